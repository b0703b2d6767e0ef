"""Turns a tool's arguments into the request that REST would make."""

import re

from memrepo_contracts.cards import Card
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.drive import FileContent, ListFiles, ListProjects, ReadFile, SaveChanges, Search
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.caller import Caller
from memrepo_gateway.drives.projects import checked_project
from memrepo_gateway.http.container import Gateway
from memrepo_gateway.mcp import results, tools
from memrepo_gateway.session_store.stored_mounts import OWN
from memrepo_notes.files.files import is_markdown

_MAX_FILES = 1_000
_MAX_HITS = 100
_LINK = re.compile(r"\s*\[\[([^\[\]|#]++)(?:[|#][^\[\]]*+)?\]\]\s*")
_OPS: dict[type[tools.Arguments], str] = {
    tools.RememberArguments: "remember",
    tools.ReviseArguments: "revise",
    tools.ForgetArguments: "forget",
    tools.WriteArguments: "write",
    tools.MoveArguments: "move",
    tools.DeleteArguments: "delete",
}


async def run(gateway: Gateway, caller: Caller, asked: tools.Arguments, key: str | None) -> tuple[str, Card | None]:
    """The text for the model, and the card if it was a save."""
    caller = await gateway.authenticator.refresh_mounts(caller, asked.drive)
    drive = _drive(caller, asked.drive)
    actor = caller.on_drive(drive)
    match asked:
        case tools.ListArguments():
            limit = min(asked.limit, _MAX_FILES)
            listing = ListFiles(actor=actor, drive=drive, revision=asked.revision, limit=limit, cursor=asked.cursor)
            others = _names(caller) if drive == caller.drive else []
            files = await gateway.drives.ask(caller, listing)
            projects = (
                []
                if asked.cursor
                else (await gateway.drives.ask(caller, ListProjects(actor=actor, drive=drive))).projects
            )
            return results.files(files, projects, others), None
        case tools.RecallArguments():
            recaller = gateway.recaller
            return results.recalled(await recaller.recall(actor.session or "", asked.query, asked.max_bytes)), None
        case tools.ReadArguments():
            return results.file(await _read(gateway, caller, drive, asked), asked.offset), None
        case tools.SearchArguments():
            limit = min(asked.limit, _MAX_HITS)
            search = Search(
                actor=actor,
                drive=drive,
                query=asked.query,
                limit=limit,
                revision=asked.revision,
                path=asked.path and (_linked(asked.path) or asked.path),
                project=checked_project(asked.project, gateway.secret_scanner),
            )
            return results.hits(await gateway.drives.ask(caller, search), limit), None
    assert isinstance(asked, tools.SavingArguments)
    change = asked.model_dump(exclude={"base", "message", "drive"}, exclude_none=True) | {"op": _OPS[type(asked)]}
    for name in change.keys() & {"path", "to"}:
        if linked := _linked(change[name]):
            change[name] = _as_note(linked)
    save = ChangeSet.model_validate({"changes": [change], "base": asked.base, "message": asked.message})
    card = await gateway.drives.ask(
        caller, SaveChanges(actor=actor, drive=drive, save=save, operation=caller.operation(key), keyed=bool(key))
    )
    return results.card(card, asked), card


def _drive(caller: Caller, name: str | None) -> str:
    """A mount's name, or any of the session's drives by its id."""
    own = caller.own_drive()
    if name in (None, OWN, own):
        return own
    mounts = caller.mounts
    drives = {mount.drive: mount.drive for mount in mounts} | {mount.name: mount.drive for mount in mounts}
    if name not in drives:
        raise Problem("not_found", results.no_such_mount(_names(caller)))
    return drives[name]


def _names(caller: Caller) -> list[str]:
    return [mount.name for mount in caller.mounts]


async def _read(gateway: Gateway, caller: Caller, drive: str, asked: tools.ReadArguments) -> FileContent:
    linked = _linked(asked.path)
    name = linked or asked.path.removeprefix("./")
    missing = []
    for path in dict.fromkeys((_as_note(name), name) if linked else (name, _as_note(name))):
        try:
            return await gateway.drives.ask(
                caller, ReadFile(actor=caller.on_drive(drive), drive=drive, path=path, revision=asked.revision)
            )
        except Problem as problem:
            if problem.code != "not_found":
                raise
            missing.append(problem)
    raise missing[0]


def _linked(path: str) -> str | None:
    """What a `[[link]]` names."""
    link = _LINK.fullmatch(path)
    return link[1].strip().removeprefix("./").lstrip("/") if link else None


def _as_note(name: str) -> str:
    return name if is_markdown(name) else f"{name}.md"
