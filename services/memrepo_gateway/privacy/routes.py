"""The routes that list users and their sessions, export a user, erase, and delete users, teams and organizations."""

import re
from contextlib import ExitStack, closing
from tempfile import TemporaryFile
from typing import Annotated

from fastapi import Query, Response

from memrepo_contracts import ids
from memrepo_contracts.erasure import Erased
from memrepo_contracts.policy import Deletion, ListUsers
from memrepo_contracts.problems import Problem
from memrepo_contracts.users import OrgDeletion, Users, UserSessions
from memrepo_gateway.auth import AuditWriter
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, HeavyWork, Id, Limit, file_response, router
from memrepo_gateway.privacy.delete_job import Deleter
from memrepo_gateway.privacy.erase_job import Erase, Eraser
from memrepo_gateway.privacy.export import Exporter
from memrepo_gateway.privacy.session_delete_job import SessionDeleter
from memrepo_gateway.sessions import SessionLister
from memrepo_runtime.bus import Bus

routes = router("People")

_ZIP = "application/zip"
_DELETION = re.compile("[a-z2-7]{1,64}")


@routes.get("/orgs/{org}/users")
async def list_users(call: ApiRequest, org: Id, limit: Limit = 100, cursor: Cursor = None) -> Users:
    """Returns the users who have a drive, in the order in which they got it."""
    actor = call.caller.as_platform(content=False)
    return await call.use(Bus).ask(ListUsers(actor=actor, org=org, limit=min(limit, MAX_PAGE), cursor=cursor))


@routes.get("/orgs/{org}/users/{user}/sessions")
async def list_sessions(
    call: ApiRequest,
    org: Id,
    user: Id,
    limit: Limit = 100,
    cursor: Cursor = None,
    external_id: Annotated[
        str | None, Query(min_length=1, max_length=1_024, description="Only the session that was opened with this.")
    ] = None,
    project: Annotated[
        ids.ProjectId | None, Query(description="With `external_id`: only if it is in this project, however spelled.")
    ] = None,
) -> UserSessions:
    """Returns each session's decision, the revision that it loaded, and its counts. The newest come first."""
    call.caller.as_platform(content=False)
    if external_id is not None:
        return await call.use(SessionLister).named(ids.drive_of(org, user), external_id, project)
    if project is not None:
        raise Problem("invalid", "'project' needs 'external_id'.")
    return await call.use(SessionLister).page(ids.drive_of(org, user), min(limit, MAX_PAGE), cursor)


@routes.get("/orgs/{org}/users/{user}/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
async def export_user(call: ApiRequest, org: Id, user: Id) -> Response:
    """Returns a zip of a user's notes, history, sessions, transcripts, dreams and switches, even with memory off."""
    actor = call.caller.as_user(org, user)
    with ExitStack() as unless_sent:
        # The zip is complete before its first byte is sent, so that a failure is an error and not a short file.
        file = unless_sent.enter_context(TemporaryFile())
        async with call.use(HeavyWork).transfers.turn():
            await call.use(Exporter).export(actor, org, user, file)
        await call.use(AuditWriter).record(call.caller, "user.exported", drive=ids.drive_of(org, user))
        unless_sent.pop_all()
    return file_response(file, _ZIP, {"Content-Disposition": 'attachment; filename="memory.zip"'})


@routes.delete("/orgs/{org}/users/{user}", status_code=204)
async def delete_user(call: ApiRequest, org: Id, user: Id) -> None:
    """Deletes a user for good, and answers once the drive, sessions, transcripts, dreams and tokens are gone."""
    actor, drive = call.caller.as_user(org, user, content=False), ids.drive_of(org, user)
    await call.use(Deleter).delete_owner(actor, drive)


@routes.delete("/orgs/{org}", status_code=202)
async def delete_org(call: ApiRequest, org: Id, response: Response) -> OrgDeletion:
    """Starts to delete every user, and then the switch and the link to the enterprise. Poll the `Location`."""
    caller, org_key = call.caller, ids.org_key(org)
    actor = caller.as_platform(content=False)
    deletion = await call.use(Deleter).delete_org(actor, org_key, caller.key.name if caller.key else None)
    response.headers["Location"] = f"{call.public_url}/v1/deletions/{org_key}"
    return _shown(deletion)


@routes.get("/deletions/{deletion}")
async def read_deletion(call: ApiRequest, deletion: str) -> OrgDeletion:
    """Returns how far an organization's latest deletion has come."""
    # This is not under the organization's path, since its enterprise's key must still reach it once the link is gone.
    scope, found = call.caller.as_watcher(), Deletion()
    if _DELETION.fullmatch(deletion) and scope.org in (None, deletion):
        found = await call.use(Deleter).deletion_of(call.caller.actor, deletion)
    return _shown(found if scope.enterprise in (None, found.enterprise_key) else Deletion())


def _shown(deletion: Deletion) -> OrgDeletion:
    if deletion.started_at is None:
        raise Problem("not_found", "There is no such deletion. Use the 'Location' of the answer that began it.")
    return OrgDeletion(
        status="running" if deletion.running else "done",
        deleted_users=deletion.users,
        started_at=deletion.started_at,
        finished_at=deletion.finished_at,
    )


@routes.post("/drives/{drive}/erase", tags=["Drives"])
async def erase(call: ApiRequest, drive: str, body: Erase) -> Erased:
    """Erases an entry, a text, a path or all from history, cards, transcripts and dreams, also while memory is off."""
    # The answer quotes what goes, so it needs a key with content, and counts as a read.
    actor, eraser = call.caller.as_owner(drive), call.use(Eraser)
    async with call.use(HeavyWork).erasures.turn():
        order, counts = await eraser.find(actor, drive, body)
    with closing(order):
        if not body.dry_run and (counts.commits or counts.messages or counts.dreams):
            # Recorded first, since a queued erasure finishes even if this gateway stops before it answers.
            await call.use(AuditWriter).record(call.caller, "drive.erased", drive=drive)
        elif call.caller.key:
            await call.use(AuditWriter).record(call.caller, "notes.read", drive=drive, via="erase")
        if not body.dry_run:
            await eraser.erase(actor, drive, order)
    return counts


@routes.delete("/orgs/{org}/teams/{team}", status_code=204, tags=["Teams"])
async def delete_team(call: ApiRequest, org: Id, team: Id) -> None:
    """Deletes a team for good, and answers once its members, its drive and its dreams are gone."""
    await call.use(Deleter).delete_owner(call.caller.as_platform(content=False), ids.team_drive_of(org, team))


@routes.delete("/sessions/{session}", status_code=204, tags=["Sessions"])
async def delete_session(call: ApiRequest, session: str) -> None:
    """Ends the session and removes its record and its transcript. What it learned stays in the drive."""
    call.caller.as_platform(content=False)
    await call.use(SessionDeleter).delete(session)
