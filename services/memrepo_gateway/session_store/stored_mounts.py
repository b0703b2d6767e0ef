"""What a session's record holds of the other drives that the session has mounted.

A name stays with its drive for as long as the session exists, even after the drive is unmounted. So an agent that still
uses the name never reaches someone else's notes.
"""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from memrepo_contracts.messages import Access
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import MountKind

# What the session's own drive is called.
OWN = "personal"

_MAX_EVER = 256


class StoredMount(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    name: str
    kind: MountKind
    drive: str
    # A drive that is deleted and created again has a new generation, so an old mount does not reach it.
    generation: str | None = Field(None, alias="life")
    access: Access = "write"  # what a guest has granted; the policy service knows a team member's
    is_mounted: bool = True
    first_serial: int = 0  # this and `serial` are as in `StoredSession`, but for the mounted drive
    serial: int | None = None


def with_unique_name(mounts: Sequence[StoredMount], own_drive: str, new: StoredMount) -> StoredMount:
    """Return the new mount under the name that its drive had before in this session, or else a free one.

    A name that is taken is prefixed with the mount's kind until it is free.
    """
    known = next((mount for mount in mounts if mount.drive == new.drive), None)
    if known is None and len(mounts) >= _MAX_EVER:
        raise Problem("too_large", f"A session mounts at most {_MAX_EVER} drives in its life. Open a new session.")
    name = known.name if known else new.name
    while known is None and name in (OWN, own_drive, *(mount.name for mount in mounts)):
        name = f"{new.kind}:{name}"
    first_serial = known.first_serial if known and known.generation == new.generation else new.serial or 0
    return new.model_copy(update={"name": name, "first_serial": first_serial})


def with_mount(mounts: tuple[StoredMount, ...], new: StoredMount) -> tuple[StoredMount, ...]:
    """Return the mounts with `new` in place of the mount of the same drive, or else appended."""
    if any(mount.drive == new.drive for mount in mounts):
        return tuple(new if mount.drive == new.drive else mount for mount in mounts)
    return (*mounts, new)
