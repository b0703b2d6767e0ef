"""Runs a tool call, by making the same request to the drive that the REST API would."""

import re

from memrepo_contracts.cards import Card
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.drive import FileContent, ListFiles, ListProjects, ReadFile, SaveChanges, Search
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Authenticator, Caller
from memrepo_gateway.drives import checked_project
from memrepo_gateway.http import Container, DriveClient
from memrepo_gateway.mcp import results, tools
from memrepo_gateway.session_store import OWN, SessionCounters
from memrepo_gateway.sessions import Recaller
from memrepo_notes.files import is_markdown
from memrepo_runtime.secret_scan import SecretScanner

_MAX_FILES = 1_000
_MAX_HITS = 100
_LINK = re.compile(r"\s*\[\[([^\[\]|#]++)(?:[|#][^\[\]]*+)?\]\]\s*")
_ENTRY_ID = re.compile(r"\n([0-9a-f]+): ")
_OPS: dict[type[tools.Arguments], str] = {
    tools.RememberArguments: "remember",
    tools.ReviseArguments: "revise",
    tools.ForgetArguments: "forget",
    tools.WriteArguments: "write",
    tools.MoveArguments: "move",
    tools.DeleteArguments: "delete",
}


async def run(
    gateway: Container, caller: Caller, arguments: tools.Arguments, key: str | None
) -> tuple[str, Card | None]:
    """Run one tool call. Return the text for the model, and the card if the call was a save."""
    caller = await gateway.get(Authenticator).refresh_mounts(caller, arguments.drive)
    drive = _drive(caller, arguments.drive)
    actor = caller.on_drive(drive)

    def given(answer: object, text: str) -> tuple[str, None]:
        """Note the entries that there was room for, which the text names by their ids."""
        gateway.get(SessionCounters).note_given(actor.session or "", drive, answer, set(_ENTRY_ID.findall(text)))
        return text, None

    match arguments:
        case tools.ListArguments():
            limit = min(arguments.limit, _MAX_FILES)
            listing = ListFiles(
                actor=actor, drive=drive, revision=arguments.revision, limit=limit, cursor=arguments.cursor
            )
            others = _mount_names(caller) if drive == caller.drive else []
            files = await gateway.get(DriveClient).ask(caller, listing)
            projects = (
                []
                if arguments.cursor
                else (await gateway.get(DriveClient).ask(caller, ListProjects(actor=actor, drive=drive))).projects
            )
            return results.files(files, projects, others), None
        case tools.RecallArguments():
            recaller = gateway.get(Recaller)
            return results.recalled(
                await recaller.recall(actor.session or "", arguments.query, arguments.max_bytes)
            ), None
        case tools.ReadArguments():
            file = await _read(gateway, caller, drive, arguments)
            return given(file, results.file(file, arguments.offset))
        case tools.SearchArguments():
            limit = min(arguments.limit, _MAX_HITS)
            search = Search(
                actor=actor,
                drive=drive,
                query=arguments.query,
                limit=limit,
                revision=arguments.revision,
                path=arguments.path and (_link_target(arguments.path) or arguments.path),
                project=checked_project(arguments.project, gateway.get(SecretScanner)),
            )
            hits = await gateway.get(DriveClient).ask(caller, search, is_shown_whole=False)
            return given(hits, results.hits(hits, limit))
    assert isinstance(arguments, tools.SavingArguments)
    change = arguments.model_dump(exclude={"base", "message", "drive"}, exclude_none=True) | {
        "op": _OPS[type(arguments)]
    }
    for name in change.keys() & {"path", "to"}:
        if linked := _link_target(change[name]):
            change[name] = _as_note(linked)
    save = ChangeSet.model_validate({"changes": [change], "base": arguments.base, "message": arguments.message})
    card = await gateway.get(DriveClient).ask(
        caller, SaveChanges(actor=actor, drive=drive, save=save, operation=caller.operation(key), keyed=bool(key))
    )
    return results.card(card, arguments), card


def _drive(caller: Caller, name: str | None) -> str:
    """Return the id of the drive that a `drive` argument names, by a mount's name or by id. None is the user's own."""
    own = caller.own_drive()
    if name in (None, OWN, own):
        return own
    mounts = caller.mounts
    drives = {mount.drive: mount.drive for mount in mounts} | {mount.name: mount.drive for mount in mounts}
    if name not in drives:
        raise Problem("not_found", results.no_such_mount(_mount_names(caller)))
    return drives[name]


def _mount_names(caller: Caller) -> list[str]:
    return [mount.name for mount in caller.mounts]


async def _read(gateway: Container, caller: Caller, drive: str, arguments: tools.ReadArguments) -> FileContent:
    """Read a file by its path or by a `[[link]]`, trying the name both with and without `.md`."""
    linked = _link_target(arguments.path)
    name = linked or arguments.path.removeprefix("./")
    missing = []
    for path in dict.fromkeys((_as_note(name), name) if linked else (name, _as_note(name))):
        read = ReadFile(actor=caller.on_drive(drive), drive=drive, path=path, revision=arguments.revision)
        try:
            return await gateway.get(DriveClient).ask(caller, read, is_shown_whole=False)
        except Problem as problem:
            if problem.code != "not_found":
                raise
            missing.append(problem)
    raise missing[0]


def _link_target(path: str) -> str | None:
    """Return the path inside a `[[link]]`, or None if the text is not one."""
    link = _LINK.fullmatch(path)
    return link[1].strip().removeprefix("./").lstrip("/") if link else None


def _as_note(name: str) -> str:
    return name if is_markdown(name) else f"{name}.md"
