"""Only a key without a limit links an organization to an enterprise.

Organizations share one space of ids, so an enterprise's key that could link would take over any that has no enterprise,
or claim an id before its owner comes. An organization's key could leave the enterprise that locks its switch.
"""

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.caller import Caller


async def enterprise_to_link(caller: Caller, org: str, asked: str | None, *, may_move: bool) -> str | None:
    """A limited key may name the enterprise that is linked. That is not passed on, or it could undo a move."""
    if asked is None or not caller.is_limited:
        return asked
    linked = await caller.gateway.feed.names.enterprise_of(ids.org_key(org))
    if linked == asked:
        return None
    if linked and not may_move:
        raise Problem("mismatch", "The organization belongs to another enterprise. Name that one, or none.")
    raise Problem("forbidden", "A limited key cannot link an organization to an enterprise. Use one without a limit.")
