"""Lists a user's sessions, and turns stored sessions into what the API shows of them."""

import re
from dataclasses import dataclass
from datetime import UTC

from memrepo_contracts.drive import Project
from memrepo_contracts.problems import bad_cursor
from memrepo_contracts.sessions import SessionState
from memrepo_contracts.users import SessionSummary, UserSessions
from memrepo_gateway.session_store import SessionChain, SessionCounters, SessionStart, SessionStore, new_id
from memrepo_notes.projects import canonical

_CURSOR = re.compile(r"(-?[0-9]{1,19})\.([a-z2-7]+)")


@dataclass(frozen=True)
class SessionLister:
    sessions: SessionStore
    counters: SessionCounters

    async def chains(self, drive: str) -> list[SessionChain]:
        """Return the drive's sessions, newest first, after writing this gateway's pending counts."""
        await self.counters.flush(drive)
        sessions = {session.id: session for session, _ in await self.sessions.of_drive(drive)}
        found = [SessionChain(session, tuple(map(sessions.get, session.ancestors))) for session in sessions.values()]
        return sorted(found, key=lambda chain: SessionStart.of(chain.session), reverse=True)

    async def named(self, drive: str, external_id: str, project: str | None) -> UserSessions:
        """Return the session with this `external_id`, unless it is in another project. Only its slot is read."""
        await self.counters.flush(drive)
        session, _ = await self.sessions.read_slot(new_id(drive, external_id))
        if session is None or (project and canonical(project) != session.project):
            return UserSessions(sessions=[], next=None)
        return UserSessions(sessions=[summary(await self.sessions.chain(session))], next=None)

    async def page(self, drive: str, limit: int, cursor: str | None) -> UserSessions:
        last = _CURSOR.fullmatch(cursor or "")
        if cursor and not last:
            raise bad_cursor()
        await self.counters.flush(drive)
        found = await self.sessions.newest(drive, limit + 1, SessionStart(int(last[1]), last[2]) if last else None)
        return UserSessions(
            sessions=list(map(summary, found[:limit])),
            next="{}.{}".format(*SessionStart.of(found[limit - 1].session)) if len(found) > limit else None,
        )


def state(chain: SessionChain) -> SessionState:
    session = chain.session
    return SessionState(
        **session.model_dump(include=SessionState.model_fields.keys() - {"access", "started_at", "project"}),
        project=Project(id=session.project, path=session.project_path) if session.project else None,
        started_at=session.started_at.astimezone(UTC),
        session=session.id,
        parent=next(iter(session.ancestors), None),
        access=chain.actor.access,
        ended=chain.ended,
    )


def summary(chain: SessionChain) -> SessionSummary:
    counts = chain.session.model_dump(include={"messages", "saves", "refusals"})
    return SessionSummary(**dict(state(chain)), enabled=not chain.session.reason, **counts)
