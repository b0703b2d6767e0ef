"""The routes that read, search, write, revert, import and export a drive's notes."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import Annotated, Literal

from fastapi import Header, Query, Response
from pydantic import Field

from memrepo_contracts.cards import Card, Cards, Imported, ImportFormat
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.drive import (
    ConflictList,
    ExportBundle,
    FileContent,
    FileList,
    Hits,
    Import,
    ListCards,
    ListConflicts,
    ListFiles,
    ListNotes,
    ListProjects,
    ProjectList,
    ReadFile,
    RestoreNote,
    RevertCommit,
    SaveChanges,
    Search,
    SettleConflict,
)
from memrepo_contracts.ids import ProjectId
from memrepo_contracts.messages import Body, StagedFile
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.auth import AuditWriter
from memrepo_gateway.drives.projects import checked_project
from memrepo_gateway.http import (
    MAX_PAGE,
    ApiRequest,
    Cursor,
    Decoded,
    HeavyWork,
    Limit,
    file_response,
    receive_file,
    router,
)
from memrepo_gateway.transcripts import import_keys
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner

routes = router("Drives")

_BUNDLE = "application/x-git-bundle"
_PAST_ALL_PATHS = "\U0010ffff"
# In OpenAPI 3.1 raw bytes have no `type`. With "string", generated clients would take only text.
_ARCHIVES = ("application/zip", _BUNDLE, "application/octet-stream")
_IMPORT_BODY = {"required": True, "content": {kind: {"schema": {"contentMediaType": kind}} for kind in _ARCHIVES}}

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


class ArchivedNote(Body):
    path: str = Field(description="Its path now, which begins with `archive/`.")


class Settlement(Body):
    keep: list[str] = Field(min_length=1, max_length=200, description="The ids of the versions that stay.")


@routes.post("/drives/{drive}/changes")
async def save_changes(call: ApiRequest, drive: str, body: ChangeSet, key: Key = None) -> Card:
    """Saves all of the changes as one commit, or none. A save from an older `base` is merged, never refused."""
    actor = call.caller.on_drive(drive)
    if body.project:
        # A viewer only forgets, and a save in a project may also name it in a note's front matter.
        body.project = None if call.caller.viewer else checked_project(body.project, call.use(SecretScanner))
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


@routes.post("/drives/{drive}/restore")
async def restore_note(call: ApiRequest, drive: str, body: ArchivedNote, key: Key = None) -> Card:
    """Puts an archived note back in its place and in the index. If the place is taken, its name gets a number."""
    actor, operation = call.caller.as_owner(drive), call.caller.operation(key)
    return await call.ask(RestoreNote(actor=actor, drive=drive, path=body.path, operation=operation, keyed=bool(key)))


@routes.get("/drives/{drive}/conflicts")
async def list_conflicts(call: ApiRequest, drive: str) -> ConflictList:
    """Returns the entries that were reworded in different ways at once, or contradict each other, and all stand."""
    return await call.ask(ListConflicts(actor=call.caller.on_drive(drive), drive=drive))


@routes.post("/drives/{drive}/conflicts/{conflict}/settle")
async def settle_conflict(call: ApiRequest, drive: str, conflict: str, body: Settlement, key: Key = None) -> Card:
    """Forgets the versions that are not kept. Those that are kept together are never marked again."""
    actor, operation = call.caller.as_owner(drive), call.caller.operation(key)
    return await call.ask(
        SettleConflict(
            actor=actor, drive=drive, conflict=conflict, keep=body.keep, operation=operation, keyed=bool(key)
        )
    )


@routes.get("/drives/{drive}/export", response_class=Response, responses={200: {"content": {_BUNDLE: {}}}})
async def export(call: ApiRequest, drive: str) -> Response:
    """Returns the drive with its history, as a bundle that `git clone` takes. It works while memory is off."""
    request = ExportBundle(actor=call.caller.as_owner(drive), drive=drive)
    with ExitStack() as unless_sent:
        async with call.use(HeavyWork).transfers.turn():
            bundle = unless_sent.enter_context(await call.use(Bus).staging.take(await call.ask(request)))
        await call.use(AuditWriter).record(call.caller, "drive.exported", drive=drive)
        unless_sent.pop_all()
    return file_response(bundle, _BUNDLE, {"Content-Disposition": 'attachment; filename="memory.bundle"'})


@routes.post("/drives/{drive}/import", openapi_extra={"requestBody": _IMPORT_BODY})
async def import_notes(
    call: ApiRequest,
    drive: str,
    prefix: Annotated[str, Query(max_length=4_096, description="A folder for it, linked from the index.")] = "",
    dry_run: Annotated[bool, Query(description="The same card, with nothing changed.")] = False,
    on_secret: Annotated[Literal["refuse", "skip"], Query(description="For a file with a credential.")] = "refuse",
    format: Annotated[ImportFormat, Query(description="`notes` keeps every file as it is.")] = "auto",
    project: Annotated[ProjectId | None, Query(description="Takes it as entries of this project.")] = None,
    mem0_user: Annotated[str | None, Query(max_length=1_024, description="Whose, if the export has several.")] = None,
) -> Imported:
    """Merges in a git bundle, a zip, or Claude Code's or mem0's memory. It removes nothing, and can be repeated."""
    call.caller.on_drive(drive)
    actor = call.caller.as_platform()
    # The body is read in its turn, so that those which wait take no room on the disk.
    async with call.use(HeavyWork).transfers.turn(), _staged_body(call, drive) as archive:
        # An erasure stores its fingerprints before it starts an epoch, so reading the epoch first misses none of them.
        epoch = (await call.ask(ListNotes(actor=actor, drive=drive, revision=None, after=_PAST_ALL_PATHS))).epoch
        recorder = call.use(NoteUseRecorder)
        note_use = await recorder.pages.read(drive, await recorder.written(drive), for_import=True)
        return await call.ask(
            Import(
                actor=actor,
                drive=drive,
                operation=call.caller.operation(),
                archive=archive,
                prefix=prefix,
                dry_run=dry_run,
                skip_secrets=on_secret == "skip",
                format=format,
                project=checked_project(project, call.use(SecretScanner)),
                mem0_user=mem0_user or None,
                epoch=epoch,
                marks=note_use.marks,
                mark_keys=import_keys(drive, note_use),
            )
        )


@asynccontextmanager
async def _staged_body(call: ApiRequest, drive: str) -> AsyncIterator[StagedFile]:
    """Stage an import's body for the drive service. It goes to a file first, since staged parts soon expire."""
    limit = call.gateway.settings.max_import_bytes
    with TemporaryFile() as file:
        if not await receive_file(call, file, limit):
            raise Problem("too_large", f"The import is over {limit:,} bytes. Import less at a time.")
        async with call.use(Bus).staging.lend(drive, file) as staged:
            yield staged
