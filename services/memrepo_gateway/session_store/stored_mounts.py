"""What a session stores of the other drives that it has mounted.

A name stays with its drive for the session's life, also after it is taken back, so an agent that still uses the name
never reaches someone else's notes.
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
    access: Access = "write"  # what a guest has given; in a team, the policy service has the member's
    is_mounted: bool = True
    first_serial: int = 0  # these two as in `Session`, but of this drive
    serial: int | None = None


def placed(mounts: Sequence[StoredMount], own_drive: str, new: StoredMount) -> StoredMount:
    """Under the name that the session has for its drive, or else under its own with as many prefixes as it takes."""
    known = next((mount for mount in mounts if mount.drive == new.drive), None)
    if known is None and len(mounts) >= _MAX_EVER:
        raise Problem("too_large", f"A session mounts at most {_MAX_EVER} drives in its life. Open a new session.")
    name = known.name if known else new.name
    while known is None and name in (OWN, own_drive, *(mount.name for mount in mounts)):
        name = f"{new.kind}:{name}"
    first_serial = known.first_serial if known and known.generation == new.generation else new.serial or 0
    return new.model_copy(update={"name": name, "first_serial": first_serial})


def replaced(mounts: tuple[StoredMount, ...], new: StoredMount) -> tuple[StoredMount, ...]:
    if any(mount.drive == new.drive for mount in mounts):
        return tuple(new if mount.drive == new.drive else mount for mount in mounts)
    return (*mounts, new)
