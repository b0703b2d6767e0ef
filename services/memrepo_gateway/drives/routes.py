"""The routes that read, write, import, export and erase a drive's notes."""

from typing import Annotated, Literal

from fastapi import Header, Query, Response

from memrepo_contracts.cards import Card, Cards, Imported
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.drive import (
    ExportBundle,
    FileContent,
    FileList,
    Hits,
    Import,
    ListCards,
    ListFiles,
    ListNotes,
    ListProjects,
    ProjectList,
    ReadFile,
    RevertCommit,
    SaveChanges,
    Search,
)
from memrepo_contracts.ids import ProjectId
from memrepo_contracts.messages import Body
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import UsageRecorder
from memrepo_gateway.auth import AuditWriter
from memrepo_gateway.drives.projects import checked_project
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Decoded, Limit, read_body, router
from memrepo_gateway.transcripts import Fingerprints
from memrepo_runtime.secret_scan import SecretScanner

routes = router("Drives")

_BUNDLE = "application/x-git-bundle"
_PAST_ALL_PATHS = "\U0010ffff"
_ARCHIVE = {"schema": {"type": "string", "format": "binary"}}
_IMPORT_BODY = {"required": True, "content": dict.fromkeys(("application/zip", _BUNDLE), _ARCHIVE)}

Revision = Annotated[str | None, Query(description="The newest by default.")]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=1_024,
        description="Sent again within a day, it gets the same card.",
    ),
]


class Revert(Body):
    revision: str


@routes.post("/drives/{drive}/changes")
async def save_changes(call: ApiRequest, drive: str, body: ChangeSet, key: Key = None) -> Card:
    """Saves all of the changes as one commit, or none. A save from an older `base` is merged, never refused."""
    actor = call.caller.on_drive(drive)
    if body.project:
        body.project = checked_project(body.project, call.use(SecretScanner))
    return await call.ask(
        SaveChanges(actor=actor, drive=drive, save=body, operation=call.caller.operation(key), keyed=bool(key))
    )


@routes.get("/drives/{drive}/search")
async def search(
    call: ApiRequest,
    drive: str,
    q: Annotated[str, Query(max_length=8_000)],
    limit: Limit = 10,
    revision: Revision = None,
    path: Annotated[str | None, Query(max_length=4_096, description="Only in files whose path begins so.")] = None,
    project: Annotated[ProjectId | None, Query(description="As a session in it would, or `*` for all.")] = None,
) -> Hits:
    """Finds entries and lines of other text, best first. A session does not find other projects' notes."""
    actor, project = call.caller.on_drive(drive), checked_project(project, call.use(SecretScanner))
    return await call.ask(
        Search(
            actor=actor, drive=drive, query=q, limit=min(limit, MAX_PAGE), revision=revision, path=path, project=project
        )
    )


@routes.get("/drives/{drive}/projects")
async def list_projects(call: ApiRequest, drive: str) -> ProjectList:
    """Returns the projects that have a note, by id."""
    return await call.ask(ListProjects(actor=call.caller.on_drive(drive), drive=drive))


@routes.get("/drives/{drive}/files")
async def list_files(
    call: ApiRequest, drive: str, revision: Revision = None, limit: Limit = 10_000, cursor: Cursor = None
) -> FileList:
    """Returns every file's path and size."""
    actor = call.caller.on_drive(drive)
    return await call.ask(
        ListFiles(actor=actor, drive=drive, revision=revision, limit=min(limit, 10_000), cursor=cursor)
    )


@routes.get("/drives/{drive}/files/{path:path}")
async def read_file(call: ApiRequest, drive: str, path: Decoded, revision: Revision = None) -> FileContent:
    """Returns a file, byte for byte, and its entries. What is not UTF-8 comes as base64."""
    return await call.ask(ReadFile(actor=call.caller.on_drive(drive), drive=drive, path=path, revision=revision))


@routes.get("/drives/{drive}/history")
async def list_history(
    call: ApiRequest,
    drive: str,
    path: str | None = None,
    entry: str | None = None,
    revision: Revision = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Cards:
    """Returns a card for each commit, newest first. A `path` is followed through moves, an `entry` through edits."""
    actor = call.caller.on_drive(drive)
    return await call.ask(
        ListCards(
            actor=actor,
            drive=drive,
            path=path,
            entry=entry,
            revision=revision,
            limit=min(limit, MAX_PAGE),
            cursor=cursor,
        )
    )


@routes.post("/drives/{drive}/revert")
async def revert(call: ApiRequest, drive: str, body: Revert, key: Key = None) -> Card:
    """Undoes a commit, merged with what came after it."""
    actor = call.caller.as_owner(drive)
    return await call.ask(
        RevertCommit(
            actor=actor, drive=drive, revision=body.revision, operation=call.caller.operation(key), keyed=bool(key)
        )
    )


@routes.get("/drives/{drive}/export", response_class=Response, responses={200: {"content": {_BUNDLE: {}}}})
async def export(call: ApiRequest, drive: str) -> Response:
    """Returns the drive with its history, as a bundle that `git clone` takes. It works while memory is off."""
    bundle = await call.ask(ExportBundle(actor=call.caller.as_owner(drive), drive=drive))
    await call.use(AuditWriter).record(call.caller, "drive.exported", drive=drive)
    return Response(bundle, media_type=_BUNDLE, headers={"Content-Disposition": 'attachment; filename="memory.bundle"'})


@routes.post("/drives/{drive}/import", openapi_extra={"requestBody": _IMPORT_BODY})
async def import_notes(
    call: ApiRequest,
    drive: str,
    prefix: Annotated[str, Query(max_length=4_096, description="A folder for it, linked from the index.")] = "",
    dry_run: Annotated[bool, Query(description="The same card, with nothing changed.")] = False,
    on_secret: Annotated[Literal["refuse", "skip"], Query(description="For a file with a credential.")] = "refuse",
) -> Imported:
    """Merges a git bundle or a zip of a folder into the drive. It removes nothing, and is safe to repeat."""
    call.caller.on_drive(drive)
    actor, limit = call.caller.as_platform(), call.gateway.settings.max_push_bytes
    try:
        archive = await read_body(call, limit)
    except Problem as problem:
        raise Problem(problem.code, f"The import is over {limit:,} bytes. Import less at a time.") from problem
    # An erasure stores its fingerprints before it starts an epoch, so reading the epoch first misses none of them.
    epoch = (await call.ask(ListNotes(actor=actor, drive=drive, revision=None, after=_PAST_ALL_PATHS))).epoch
    marks = (await call.use(UsageRecorder).written(drive)).marks
    return await call.ask(
        Import(
            actor=actor,
            drive=drive,
            operation=call.caller.operation(),
            archive=archive,
            prefix=prefix,
            dry_run=dry_run,
            skip_secrets=on_secret == "skip",
            epoch=epoch,
            marks=marks,
            mark_keys=call.use(Fingerprints).import_keys(drive) if marks else [],
        )
    )
