"""Records which organization the current task works for. The tasks and threads that it starts inherit that."""

from contextvars import ContextVar
from typing import NamedTuple

from memrepo_contracts import ids


class Tenant(NamedTuple):
    org: str  # The organization's key. It is empty for work that is no organization's, which all shares one turn.
    is_bulk: bool  # It is a background job or a large request, which nobody expects to be quick.


_NOBODY = Tenant("", False)
_current = ContextVar("tenant", default=_NOBODY)


def work_for(owner: object, *, is_bulk: bool = False) -> None:
    """Book the rest of this task to an organization.

    `owner` is a drive's id, an organization's key, or a message with either in its field `drive` or `org_key`.
    """
    key = owner if isinstance(owner, str) else getattr(owner, "drive", None) or getattr(owner, "org_key", None)
    _current.set(Tenant(ids.split_drive(key or "")[0], is_bulk))


def current_tenant() -> Tenant:
    return _current.get()
