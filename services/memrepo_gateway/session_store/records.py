"""The stored record of a session, and the chain of ancestors that limits it. This module does no I/O.

A child session never has more than its ancestors: it has the least access of them all, and ends when any of them ends.
"""

import re
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import unquote, unquote_plus

from pydantic import BaseModel

from memrepo_contracts.activity import Role
from memrepo_contracts.drive import Loaded, Project
from memrepo_contracts.messages import Access, Actor, Origin, least
from memrepo_contracts.problems import Problem, Reason
from memrepo_gateway.session_store.activity_log import ActivityLog, Giving
from memrepo_gateway.session_store.stored_mounts import StoredMount
from memrepo_notes.context import SHORT_HASH_CHARS, short_hash, split_hashes
from memrepo_notes.lazy import lazy
from memrepo_runtime.spans import FOREVER, Spans, bounded, lasting, switched, union

# `active_at` may be behind by this much, so that resuming a session again and again writes nothing.
ACTIVE_SECONDS = 60
# These keep a record far below what one message of NATS holds.
_MAX_PROJECTS, _MAX_GIVEN = 500, 20_000


class StoredSession(BaseModel, frozen=True):
    format: Literal[1] = 1
    id: str
    org: str
    user: str
    drive: str
    origin: Origin
    external_id: str | None
    source: str
    access: Access
    unwritable: Spans = ()  # when its access was not `write`; to be read through `SessionChain`
    ancestors: tuple[str, ...]
    backfill: bool
    started_at: datetime
    start_given: bool = False  # the platform gave `started_at`, which then dates messages without a time
    opened_at: float = FOREVER  # by our own clock; release 0.1.0 did not record it
    ended_at: datetime | None = None
    reason: Reason | None = None  # why memory was off when it was last opened
    first_serial: int = 0  # its commits, and its children's, all have a later serial
    revision: str | None = None  # the revision of the drive that it last loaded, and its serial
    serial: int | None = None
    active_at: float = 0
    metered: tuple[str, float] | None = None  # its name in the meter, and when it was first opened with memory on
    messages: int = 0
    saves: int = 0
    refusals: int = 0
    dropped: int = 0  # messages that were sent and not stored
    activity: ActivityLog = ActivityLog()
    teams: tuple[str, ...] = ()  # as they were last asked for
    mounts: tuple[StoredMount, ...] = ()  # including those that have been unmounted
    had_guest: bool = False
    deleted_mounts: tuple[tuple[str, str], ...] = ()  # the drives that were deleted since, each with its generation
    # Whether the platform has named the user, or anyone else, as a message's `author` since the session was shared.
    names_user: bool = False
    names_others: bool = False
    project: str | None = None
    project_path: str | None = None  # the path of the project's note when it was last loaded
    earlier_projects: tuple[tuple[str | None, float], ...] = ()  # each with the time at which the session left it
    given: str = ""  # the concatenated short hashes of the entries that it has had in a context or by recall

    def with_access(self, access: Access | None, now: float) -> "StoredSession":
        """Return the session with another access, or unchanged for None."""
        if access in (None, self.access):
            return self
        unwritable = bounded(switched(self.unwritable, self.access != "write", access != "write", now))
        return self.model_copy(update={"access": access, "unwritable": unwritable})

    def touched(self, now: float) -> "StoredSession":
        """Return the session marked as active now, or unchanged if it was marked a moment ago."""
        return self if now - self.active_at < ACTIVE_SECONDS else self.model_copy(update={"active_at": now})

    def in_project(self, project: str | None, now: float) -> "StoredSession":
        """Return the session moved to a project, with the time at which it left its previous one."""
        if project == self.project:
            return self
        if len(self.earlier_projects) >= _MAX_PROJECTS:
            raise Problem("too_large", f"A session changes 'project' at most {_MAX_PROJECTS} times. Open a new one.")
        earlier = (*self.earlier_projects, (self.project, now))
        return self.model_copy(update={"project": project, "project_path": None, "earlier_projects": earlier})

    def with_project_note(self, project: Project | None) -> "StoredSession":
        """Return the session with the path of its project's note, unless it has changed project since."""
        return (
            self.model_copy(update={"project_path": project.path}) if project and project.id == self.project else self
        )

    @property
    def projects(self) -> list[str | None]:
        """Return all projects that the session has had, in order. Stored messages refer to them by index."""
        return [*(project for project, _ in self.earlier_projects), self.project]

    @property
    def began(self) -> float:
        return min(self.started_at.timestamp(), self.opened_at)

    @property
    def ever_mounted(self) -> set[tuple[str, str]]:
        """Return each drive that the session has ever mounted, with its generation."""
        return {*((mount.drive, mount.generation or "") for mount in self.mounts), *self.deleted_mounts}

    @property
    def unnamed_role(self) -> Role:
        """A message without an author is the user's only where the platform names the others, and never the user."""
        return "user" if self.names_others and not self.names_user else "other"

    @property
    def shared_source(self) -> str:
        """The link that stamps what the session saves in other people's drives.

        Those outlast the user's deletion, so a `url` that holds the user's id gives way to the session's own route.
        """
        route, user = f"/v1/sessions/{self.id}", self.user.casefold()
        spellings = (self.source.casefold(), unquote(self.source).casefold(), unquote_plus(self.source).casefold())
        names_user = any(
            user in one and re.search(rf"(?<![^\W_]){re.escape(user)}(?![^\W_])", one) for one in spellings
        )
        return route if names_user and not self.source.endswith(route) else self.source

    def project_at(self, at: datetime | None) -> int:
        """Return the index in `projects` of the session's project at this time, or now for None."""
        return sum(at is None or left <= at.timestamp() for _, left in self.earlier_projects)

    def after_erasure(
        self,
        drive: str,
        keys: Container[str],
        gone: Container[str],
        twins: Container[str],
        paths: Collection[str],
        *,
        is_all: bool,
    ) -> "StoredSession":
        """Return the session without its marks of the entries and paths that were erased from a drive.

        `gone` has the short hashes of the `keys`.
        """
        is_own = drive == self.drive
        update: dict[str, object] = {"given": "".join(one for one in split_hashes(self.given) if one not in gone)}
        log = self.activity
        update["activity"] = log.without_drive(drive) if is_all else log.without(drive, keys, twins, paths)
        if is_own and (is_all or self.project_path in paths):
            update["project_path"] = None
        # The history starts again, and so do its serials.
        restarted = {"first_serial": 0, "serial": None}
        if is_all and is_own:
            update |= restarted | {"given": "", "revision": None}
        elif is_all:
            update["mounts"] = tuple(
                one.model_copy(update=restarted) if one.drive == drive else one for one in self.mounts
            )
        return self.model_copy(update=update)

    def after_deletion(self, drive: str) -> "StoredSession":
        """Return the session once a drive is deleted. A guest's mount is removed, since its name is their user id."""
        deleted = {*self.deleted_mounts, *(one for one in self.ever_mounted if one[0] == drive)}
        mounts = tuple(one for one in self.mounts if one.drive != drive or one.kind == "team")
        return self.model_copy(update={"mounts": mounts, "deleted_mounts": tuple(sorted(deleted))})

    def context_givings(self, contexts: Mapping[str, Loaded], now: float) -> list[Giving]:
        """Return the givings for contexts, by drive, that were loaded for the session's present project."""
        project = len(self.earlier_projects)
        return [Giving.of_context(drive, loaded, project, now) for drive, loaded in contexts.items() if loaded.keys]

    def with_given(self, entries: Iterable[str], givings: Collection[Giving]) -> "StoredSession":
        """Return the session with these entries, by id or key, recorded as given to its agent, and with how."""
        given = "".join(dict.fromkeys([*split_hashes(self.given), *map(short_hash, entries)]))[
            -_MAX_GIVEN * SHORT_HASH_CHARS :
        ]
        activity = self.activity.adding(givings) if givings else self.activity
        return self.model_copy(update={"given": given, "activity": activity})


@dataclass(frozen=True)
class SessionChain:
    """A session with its ancestors, nearest first."""

    session: StoredSession
    ancestors: tuple[StoredSession | None, ...]  # None for one that was deleted

    @lazy
    def ended(self) -> bool:
        return any(session is None or session.ended_at for session in (self.session, *self.ancestors))

    @property
    def orphaned(self) -> bool:
        return None in self.ancestors

    @property
    def began(self) -> float:
        """Return when the conversation began. A child may have been given what was said to its ancestors."""
        return min(one.began for one in self.everyone)

    @property
    def ever_mounted(self) -> set[tuple[str, str]]:
        """Return the drives that the session has mounted, or an ancestor, which may have told it of them."""
        return {mount for one in self.everyone for mount in one.ever_mounted}

    @property
    def unwritable(self) -> Spans:
        """Return the times at which the session or one of its ancestors had no write access."""
        return union(*(lasting(one.unwritable, one.access != "write") for one in self.everyone))

    @property
    def everyone(self) -> list[StoredSession]:
        return [self.session, *filter(None, self.ancestors)]

    @lazy
    def actor(self) -> Actor:
        """Return the actor for the session's own drive, with the least access of the whole chain."""
        own, everyone = self.session, self.everyone
        return Actor(
            kind="session",
            home=own.drive,
            session=own.id,
            ancestors=own.ancestors,
            origins=tuple(sorted({session.origin for session in everyone})),
            access=least(*(session.access for session in everyone)),
            source=own.source,
            project=own.project,
            loaded=own.serial,
        )

    @property
    def mounts(self) -> list[StoredMount]:
        """Return the mounts in effect: this session's guests, and the teams that its ancestors have too."""
        return [mount for mount in self.session.mounts if mount.is_mounted and self.may_have(mount)]

    def may_have(self, mount: StoredMount) -> bool:
        """Return whether the ancestors allow the mount. A team's drive must be mounted in all of them."""
        wanted = mount.drive, mount.generation, True
        return mount.kind == "guest" or all(
            ancestor and any((one.drive, one.generation, one.is_mounted) == wanted for one in ancestor.mounts)
            for ancestor in self.ancestors
        )

    def actor_on(self, mount: StoredMount) -> Actor:
        """Return the actor for a mounted drive, whose access the mount may lower further."""
        actor = self.actor
        return actor.model_copy(
            update={
                "mounted": mount.generation,
                "access": least(actor.access, mount.access),
                "loaded": mount.serial,
                "source": self.session.shared_source,
            }
        )

    def actor_on_drive(self, drive: str | None) -> Actor | None:
        """Return the session's actor on the session's own drive or a mounted one, and None for any other drive."""
        if drive == self.session.drive:
            return self.actor
        return next((self.actor_on(mount) for mount in self.mounts if mount.drive == drive), None)

    @property
    def hears_others(self) -> bool:
        """Return whether a message without an author may be from someone other than the user.

        It may be a guest's, or come from a parent's agent that quotes another drive.
        """
        return self.session.had_guest or any(one.had_guest or one.mounts for one in filter(None, self.ancestors))
