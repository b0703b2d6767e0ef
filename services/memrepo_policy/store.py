"""Stores enterprises, organizations and members, with their switches, in one key-value bucket.

Nothing is cached: every read goes to the bucket, so each copy of the service sees a change at once. A switch
that has been lost is an error, and never its default.
"""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any, Literal

from nats.aio.client import Client
from nats.js.kv import KeyValue
from pydantic import BaseModel, Field

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditRecord
from memrepo_contracts.events import Level, StoredEvent
from memrepo_contracts.orgs import OrgSettings
from memrepo_contracts.policy import Deletion, Mode, Name
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_policy.rules import Switches
from memrepo_runtime.spans import Spans
from memrepo_runtime.storage import (
    DamageGuard,
    DataDamaged,
    GuardedTable,
    Heads,
    SealScope,
    Stores,
    Stream,
    Table,
    Versioned,
    all_subjects,
)

BUCKET = "memrepo-policy"

_UPGRADED, _ORGS_LISTED = "upgraded.off-times", "upgraded.orgs"
# In place of an enterprise's key, for the links that list every organization.
_ALL = "all"
# How long a user who comes back during their deletion waits for its end.
_RETURN_SECONDS = 8
# A switch that is unchanged is compared with its head this often.
_HEAD_SECONDS = 5


class StoredValue(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    format: Literal[1] = 1


class StoredSwitch(StoredValue, frozen=True):
    """A value that holds the events and audit records of its changes until the outboxes have delivered them."""

    unpublished: tuple[StoredEvent, ...] = Field((), alias="untold")
    unaudited: tuple[AuditRecord, ...] = ()

    @property
    def outbox_items(self) -> dict[str, Any]:
        """The fields that a value which replaces this one must carry over."""
        return {"unpublished": self.unpublished, "unaudited": self.unaudited}


class StoredEnterprise(StoredSwitch, frozen=True):
    enterprise: str | None = None
    mode: Mode = "default_on"
    off: Spans = ()  # when its mode was `always_off`
    forced_on: Spans = ()  # when its mode was `always_on`


class StoredOrg(StoredSwitch, frozen=True):
    org: str = ""  # empty once it is deleted
    enterprise: str | None = None
    enabled: bool = True
    off: Spans = ()  # when `enabled` was false
    earlier_off: Spans = ()  # when memory was off for it before it joined its enterprise, or under release 0.1.0
    moved_at: float = 0  # when it came from another enterprise
    settings: OrgSettings = OrgSettings()
    deletion: Deletion | None = None

    @property
    def deleting(self) -> bool:
        return self.deletion is not None and self.deletion.running


class TokenHold(BaseModel, frozen=True):
    tokens: int
    used: int = 0
    until: float


class TokenCount(StoredValue, frozen=True):
    """The tokens of an organization's dreams in one month."""

    month: str
    used: int = 0  # by the dreams that have no hold any more
    holds: dict[str, TokenHold] = {}


class Roster(BaseModel, frozen=True):
    """Names the pages that hold a team's members."""

    id: str
    pages: int
    members: int  # when it was written


class StoredMember(StoredSwitch, frozen=True):
    """A user or a team: whoever has a drive. Of one who was deleted, only the switch and its times are left."""

    org: str | None = None
    user: str | None = None
    team: str | None = None
    roster: Roster | None = None
    personal: bool = True
    off: Spans = ()  # when `personal` was false
    generation: str = Field("", alias="life")  # new each time that a deleted user or team comes back
    has_drive: bool = False
    deleter: str | None = None  # the job that is deleting them
    held_until: float = 0
    deleted_at: float = 0  # audit records from before this time are shown without their id

    @property
    def exists(self) -> bool:
        """Whether they have a drive, or had one whose deletion is not finished."""
        return self.user is not None or self.team is not None or self.deleter is not None


def is_being_deleted(org: StoredOrg | None, member: StoredMember | None) -> bool:
    return bool((org and org.deleting) or (member and member.deleter))


class PolicyStore:
    def __init__(self, stores: Stores, bucket: KeyValue, guard: DamageGuard) -> None:
        self._js = stores.js
        self._keys = Stream(stores.js, f"KV_{BUCKET}")
        self.heads = Heads(stores.js, _HEAD_SECONDS)
        checked_by = self._keys, self.heads, guard
        self.enterprises = GuardedTable(bucket, StoredEnterprise, *checked_by, "This enterprise's memory switch")
        self.orgs = GuardedTable(bucket, StoredOrg, *checked_by, "This organization's memory switch")
        self.members = GuardedTable(bucket, StoredMember, *checked_by, "This user's or team's memory switch")
        self.tokens = Table(bucket, TokenCount)
        self._links = Table(bucket, StoredValue)

    async def enterprise(self, enterprise: str | None) -> StoredEnterprise:
        stored = await self.enterprises.get(enterprise_key(enterprise)) if enterprise else None
        return stored or StoredEnterprise()

    async def mode(self, enterprise: str | None) -> Mode:
        return (await self.enterprise(enterprise)).mode

    async def has_off_times(self) -> bool:
        """Return whether the switches have been given the times that only the audit log had."""
        return await self._links.get(_UPGRADED) is not None

    async def mark_off_times(self) -> None:
        await self._links.change(_UPGRADED, lambda _: StoredValue())

    async def of_drive(self, drive: str) -> tuple[StoredOrg | None, Versioned[StoredMember]]:
        return await asyncio.gather(
            self.orgs.get(f"org.{ids.split_drive(drive)[0]}"), self.members.read(member_key(drive))
        )

    async def after_deletion(self, drive: str) -> tuple[StoredOrg | None, Versioned[StoredMember]]:
        """Return a drive's organization and owner, after waiting briefly for a deletion of either to end."""
        deadline = time.monotonic() + _RETURN_SECONDS
        while True:
            org, member = await self.of_drive(drive)
            if not is_being_deleted(org, member.value):
                return org, member
            if time.monotonic() > deadline:
                raise being_deleted()
            await asyncio.sleep(0.1)

    async def switches(self, org: StoredOrg | None, member: StoredMember | None = None) -> Switches:
        mode = await self.mode(org.enterprise if org else None)
        return Switches(mode, org is None or org.enabled, member is None or member.personal)

    async def name(self, level: Level, key: str) -> Name:
        stored: BaseModel | None
        if level in ("user", "team"):
            stored = await self.members.get(member_key(key))
        else:
            stored = await (self.orgs if level == "org" else self.enterprises).get(f"{level}.{key}")
        return Name.model_validate(stored.model_dump(exclude_defaults=True)) if stored else Name()

    async def link(self, enterprise: str | None, org: str) -> None:
        """Index an organization under its enterprise, or with None among all.

        Call this before storing the organization's id or enterprise, so that links are too many but never too few.
        """
        await self._links.change(_link_key(enterprise, ids.org_key(org)), lambda _: StoredValue())

    async def enlist(self, org: str, seen: StoredOrg | None) -> None:
        """Put an organization in the list of all, unless `seen`, its record, says that it is there."""
        if seen and seen.org:
            return

        def named(stored: StoredOrg | None) -> StoredOrg:
            old = stored or StoredOrg()
            is_deleted = old.deleting or old.deletion != (seen.deletion if seen else None)
            return old if is_deleted else old.model_copy(update={"org": org})

        await self.link(None, org)
        await self.orgs.change(org_key(org), named)

    async def enlist_released(self, client: Client) -> None:
        """Once, list the organizations that release 0.1.0 stored. Of many, only a member's record has the id."""
        if await self._links.get(_ORGS_LISTED):
            return
        found = [await all_subjects(client, self._keys.name, f"$KV.{BUCKET}.{it}") for it in ("org.*", "member.*.*")]
        for key in sorted({subject.split(".")[3] for subjects in found for subject in subjects}):
            # A record that is damaged is reported when it is used, and must not stop the service from starting.
            with suppress(DataDamaged):
                org = await self.orgs.get(f"org.{key}")
                if org and org.org:
                    await self.link(None, org.org)
                    continue
                async with aclosing(self.members_of(key, 0)) as members:
                    if name := await anext((member.org async for *_, member in members if member.org), None):
                        await self.enlist(name, org)
        await self._links.change(_ORGS_LISTED, lambda _: StoredValue())

    async def links(self, enterprise_key: str | None, after: int) -> AsyncGenerator[tuple[int, str], None]:
        """Yield the position and the key of each organization that may be in an enterprise, or with None of all."""
        async for stored in self._keys.after(after, f"$KV.{BUCKET}.link.{enterprise_key or _ALL}.*"):
            yield stored.sequence, stored.subject.rpartition(".")[2]

    async def linked(self, enterprise: str) -> list[str]:
        """Return the sorted keys of the organizations that may be in an enterprise. The caller must check each."""
        links = await self._keys.subjects(f"$KV.{BUCKET}.link.{ids.enterprise_key(enterprise)}.*")
        return [f"org.{link.rpartition('.')[2]}" for link in links]

    async def unlink(self, enterprise: str | None, org_key: str) -> None:
        await self._keys.purge(f"$KV.{BUCKET}.{_link_key(enterprise, org_key)}")

    async def delete_tokens(self, org_key: str) -> None:
        await self._keys.purge(f"$KV.{BUCKET}.tokens.{org_key}")

    async def add_to_list(self, drive: str) -> None:
        """Add a drive to its organization's list. The key is written once, so its position is a stable cursor."""
        await self._links.change(_listed_key(drive), lambda _: StoredValue())

    async def remove_from_list(self, drive: str) -> None:
        await self._keys.purge(f"$KV.{BUCKET}.{_listed_key(drive)}")

    async def shred_old_values(self, key: str) -> None:
        """Make the earlier values of a member's or an organization's key unreadable in NATS's files."""
        kind, *_, owner = key.split(".")
        await self._js.rotate(
            SealScope("org" if kind == "org" else "member", owner), (self._keys, f"$KV.{BUCKET}.{key}")
        )

    async def mark_erased(self, org_key: str) -> None:
        """Let a restore of an older backup know that the organization's deletion has begun."""
        await self._js.keys.mark_erased(SealScope("org", org_key))

    async def with_drives(self, org_key: str, after: int) -> AsyncGenerator[tuple[int, str], None]:
        """Yield the position and the id of each listed drive of an organization."""
        async for stored in self._keys.after(after, f"$KV.{BUCKET}.drive.{org_key}.*"):
            yield stored.sequence, org_key + stored.subject.rpartition(".")[2]

    async def members_of(self, org_key: str, after: int) -> AsyncGenerator[tuple[int, str, StoredMember], None]:
        """Yield each member with its position and drive. One that changes meanwhile comes again; none is missed."""
        async for stored in self._keys.after(after, f"$KV.{BUCKET}.member.{org_key}.*"):
            drive = org_key + stored.subject.rpartition(".")[2]
            yield stored.sequence, drive, StoredMember.model_validate_json(stored.data or b"{}")


def being_deleted() -> Problem:
    return Problem("unavailable", "This user, team or organization is being deleted. Try again once that is done.")


def enterprise_key(enterprise: str) -> str:
    return f"enterprise.{ids.enterprise_key(enterprise)}"


def org_key(org: str) -> str:
    return f"org.{ids.org_key(org)}"


def position_in(cursor: str | None) -> int:
    """Return the position in the bucket after which a page begins."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise bad_cursor()
    return int(cursor or 0)


def _link_key(enterprise: str | None, org_key: str) -> str:
    return f"link.{ids.enterprise_key(enterprise) if enterprise else _ALL}.{org_key}"


def _listed_key(drive: str) -> str:
    return "drive.{}.{}".format(*ids.split_drive(drive))


def member_key(drive: str) -> str:
    return "member.{}.{}".format(*ids.split_drive(drive))
