"""The routes under `/v1/sessions`."""

from datetime import UTC, datetime

from pydantic import Field

from memrepo_contracts import ids
from memrepo_contracts.cards import Cards
from memrepo_contracts.messages import Access, Body
from memrepo_contracts.sessions import (
    Accepted,
    ChangedSession,
    ExplainedMessages,
    GuestMount,
    Interface,
    Mounts,
    Opened,
    Recalled,
    SessionActivity,
    SessionState,
)
from memrepo_gateway.auth import AuditWriter, Authenticator
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, DriveClient, Id, Limit, router
from memrepo_gateway.mounts import Guests, Mounter
from memrepo_gateway.session_store import SessionStore
from memrepo_gateway.sessions import cards, views
from memrepo_gateway.sessions.agent_instructions import about_mounts
from memrepo_gateway.sessions.open import OpenSession, SessionOpener
from memrepo_gateway.sessions.recall import Recaller
from memrepo_gateway.sessions.support import SessionExplainer
from memrepo_gateway.sessions.update import SessionPatch, SessionUpdater
from memrepo_gateway.transcripts import Messages, TranscriptIntake
from memrepo_notes.context import DEFAULT_BYTES

routes = router("Sessions")


class RecallQuery(Body):
    query: str = Field(description="What the user has just said. It is not stored.")
    max_bytes: int = Field(DEFAULT_BYTES, ge=0, description="The most that `context` may hold.")


class Guest(Body):
    access: Access
    interface: Interface | None = Field(None, description="Shapes the `instructions`.")


@routes.post("/sessions", status_code=201)
async def open_session(call: ApiRequest, body: OpenSession) -> Opened:
    """Opens a session, or resumes the one with this `external_id`. Where memory is off, `enabled` is false."""
    caller = await call.use(Authenticator).admit(call.caller, org=body.org)
    caller.as_platform()
    enterprise = await call.use(Authenticator).enterprise_to_link(caller, body.org, body.enterprise, may_move=False)
    if enterprise != body.enterprise:
        body = body.model_copy(update={"enterprise": enterprise})
    opened = await call.use(SessionOpener).open(body, call.public_url)
    # Whoever holds the token reads the notes, and those reads are not recorded.
    if opened.token and opened.drive:
        await call.use(AuditWriter).record(call.caller, "session.opened", drive=opened.drive)
    for mount in opened.mounts:
        await call.use(AuditWriter).record(call.caller, "session.opened", drive=mount.drive)
    return opened


@routes.get("/sessions/{session}")
async def read_session(call: ApiRequest, session: str) -> SessionState:
    """Returns the session as it was last opened, with its access as it takes effect."""
    call.caller.on_session(session, content=False)
    return views.state(await call.use(SessionStore).require(session))


@routes.patch("/sessions/{session}")
async def set_access(call: ApiRequest, session: str, body: SessionPatch) -> ChangedSession:
    """Changes the session's access, and with it the most that its children have; or its project."""
    call.caller.as_platform(content=body.sets_project)
    changed = await call.use(SessionUpdater).change(session, body, call.public_url)
    if changed.context is not None:
        for drive in (ids.drive_of(changed.org, changed.user), *(mount.drive for mount in changed.mounts)):
            await call.use(AuditWriter).record(call.caller, "notes.read", drive=drive, via="files")
    return changed


@routes.post("/sessions/{session}/recall")
async def recall(call: ApiRequest, session: str, body: RecallQuery) -> Recalled:
    """Returns the entries that bear on the query and that the session has not had yet, also from its mounts."""
    call.caller.on_session(session)
    recalled = await call.use(Recaller).recall(session, body.query, body.max_bytes)
    for drive in {entry.drive for entry in recalled.entries} if call.caller.key else ():
        await call.use(AuditWriter).record(call.caller, "notes.read", drive=drive, via="search")
    return recalled


@routes.post("/sessions/{session}/messages", status_code=202)
async def add_messages(call: ApiRequest, session: str, body: Messages) -> Accepted:
    """Adds to the transcript that dreams read, with credentials masked. What was said without memory is dropped."""
    call.caller.as_platform(content=False)
    return await call.use(TranscriptIntake).accept(session, body)


@routes.get("/sessions/{session}/messages")
async def list_messages(call: ApiRequest, session: str, limit: Limit = 100, cursor: Cursor = None) -> ExplainedMessages:
    """Returns the stored transcript, oldest first, with what the dreams made of each message and why."""
    explainer = call.use(SessionExplainer)
    chain = await explainer.session_for(call.caller, session)
    page = await explainer.messages(call.caller, chain, min(limit, MAX_PAGE), cursor)
    await call.use(AuditWriter).record(call.caller, "notes.read", drive=chain.session.drive, via="messages")
    return page


@routes.get("/sessions/{session}/activity")
async def read_activity(call: ApiRequest, session: str) -> SessionActivity:
    """Returns the entries that the session was given and how, and the requests that it was refused."""
    explainer = call.use(SessionExplainer)
    chain = await explainer.session_for(call.caller, session)
    activity = await explainer.activity(call.caller, chain)
    await call.use(AuditWriter).record(call.caller, "notes.read", drive=chain.session.drive, via="activity")
    return activity


@routes.post("/sessions/{session}/end", status_code=204)
async def end_session(call: ApiRequest, session: str) -> None:
    """Ends the session and its children. Their tokens stop working within a second."""
    call.caller.as_platform(content=False)
    now = datetime.fromtimestamp(call.gateway.clock(), UTC)
    await call.use(SessionStore).change(session, lambda old: old.model_copy(update={"ended_at": old.ended_at or now}))


@routes.get("/sessions/{session}/cards")
async def list_cards(call: ApiRequest, session: str, limit: Limit = 100, cursor: Cursor = None) -> Cards:
    """Returns what this session and its children changed, in its mounts too. The newest come first."""
    call.caller.on_session(session)
    chain = await call.use(SessionStore).require(session)
    if "automation" in (chain.session.origin, chain.session.reason):
        return Cards(cards=[], next=None)
    caller = call.caller._replace(chain=chain) if call.caller.chain else call.caller
    return await cards.page(call.use(DriveClient), caller, chain, min(limit, MAX_PAGE), cursor)


@routes.get("/sessions/{session}/mounts")
async def list_mounts(call: ApiRequest, session: str) -> Mounts:
    """Returns the teams' and guests' drives that the session may use now, each with its newest context."""
    call.caller.on_session(session)
    chain = await call.use(SessionStore).require(session)
    found = await call.use(Mounter).load_allowed(chain, [] if chain.ended else chain.mounts)
    for one in found if call.caller.key else ():
        await call.use(AuditWriter).record(call.caller, "notes.read", drive=one.mount.drive, via="files")
    return Mounts(mounts=[one.shown(call.public_url) for one in found])


@routes.put("/sessions/{session}/guests/{user}")
async def mount_guest(call: ApiRequest, session: str, user: Id, body: Guest) -> GuestMount:
    """Mounts the drive of someone of the same organization who has chosen to share it. The token stays the same."""
    call.caller.as_platform()
    chain = await call.use(SessionStore).require(session)
    mount = (await call.use(Guests).mount(call.caller, chain, user, body.access)).shown(call.public_url)
    await call.use(AuditWriter).record(call.caller, "session.opened", drive=mount.drive)
    return GuestMount(**dict(mount), instructions=about_mounts(chain.session, body.interface, [mount], call.public_url))


@routes.delete("/sessions/{session}/guests/{user}", status_code=204)
async def remove_guest(call: ApiRequest, session: str, user: Id) -> None:
    """Takes the guest's drive back. The session is refused there within a second."""
    call.caller.as_platform(content=False)
    await call.use(Guests).unmount(call.caller, await call.use(SessionStore).require(session), user)
