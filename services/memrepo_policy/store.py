"""The switches, in a key-value bucket. Every read goes to the bucket, so each copy sees a change at once."""

import asyncio
from typing import Literal

from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.events import Happening, Level
from memrepo_contracts.policy import Mode, Name
from memrepo_policy.rules import Switches
from memrepo_runtime.sequences import Stream
from memrepo_runtime.stores import Stores, Table, Versioned

BUCKET = "memrepo-policy"


class Stored(BaseModel, frozen=True):
    format: Literal[1] = 1


class StoredSwitch(Stored, frozen=True):
    untold: tuple[Happening, ...] = ()  # for the outbox


class StoredEnterprise(StoredSwitch, frozen=True):
    enterprise: str | None = None
    mode: Mode = "default_on"


class StoredOrg(StoredSwitch, frozen=True):
    org: str
    enterprise: str | None = None
    enabled: bool = True


class StoredMember(StoredSwitch, frozen=True):
    org: str | None = None
    user: str
    personal: bool = True


class Store:
    def __init__(self, stores: Stores, bucket: KeyValue) -> None:
        self._keys = Stream(stores.js, f"KV_{BUCKET}")
        self.enterprises = Table(bucket, StoredEnterprise)
        self.orgs = Table(bucket, StoredOrg)
        self.members = Table(bucket, StoredMember)
        self._links = Table(bucket, Stored)

    async def mode(self, enterprise: str | None) -> Mode:
        stored = await self.enterprises.get(enterprise_key(enterprise)) if enterprise else None
        return (stored or StoredEnterprise()).mode

    async def of_drive(self, drive: str) -> tuple[StoredOrg | None, Versioned[StoredMember]]:
        return await asyncio.gather(
            self.orgs.get(f"org.{ids.split_drive(drive)[0]}"), self.members.read(member_key(drive))
        )

    async def switches(self, org: StoredOrg | None, member: StoredMember | None = None) -> Switches:
        mode = await self.mode(org.enterprise if org else None)
        return Switches(mode, org is None or org.enabled, member is None or member.personal)

    async def name(self, level: Level, key: str) -> Name:
        stored: BaseModel | None
        if level == "user":
            stored = await self.members.get(member_key(key))
        else:
            stored = await (self.orgs if level == "org" else self.enterprises).get(f"{level}.{key}")
        return Name.model_validate(stored, from_attributes=True) if stored else Name()

    async def link(self, enterprise: str, org: str) -> None:
        """Written before the organization names the enterprise, so the links may be too many but never too few."""
        await self._links.change(f"link.{ids.enterprise_key(enterprise)}.{ids.org_key(org)}", lambda _: Stored())

    async def linked(self, enterprise: str) -> list[str]:
        """The keys of the organizations that may be in an enterprise, in order."""
        links = await self._keys.subjects(f"$KV.{BUCKET}.link.{ids.enterprise_key(enterprise)}.*")
        return [f"org.{link.rpartition('.')[2]}" for link in links]


def enterprise_key(enterprise: str) -> str:
    return f"enterprise.{ids.enterprise_key(enterprise)}"


def org_key(org: str) -> str:
    return f"org.{ids.org_key(org)}"


def member_key(drive: str) -> str:
    return "member.{}.{}".format(*ids.split_drive(drive))
