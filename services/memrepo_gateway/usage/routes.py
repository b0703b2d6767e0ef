"""The route for an organization's usage."""

import re
from datetime import UTC, date, datetime
from typing import Annotated

from fastapi import Query
from pydantic import BeforeValidator

from memrepo_contracts.ids import org_key
from memrepo_contracts.orgs import OrgUsage
from memrepo_contracts.problems import Problem
from memrepo_gateway.http import ApiRequest, Id, router
from memrepo_gateway.usage.store import TallyStore

routes = router("Usage")

_DEFAULT_DAYS, _MAX_DAYS = 30, 3_660


def _written_as_a_date(text: str) -> str:
    # pydantic would also read a number as a Unix time.
    if not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        raise ValueError("must be a date such as 2030-03-01")
    return text


Day = Annotated[date, BeforeValidator(_written_as_a_date)]


@routes.get("/orgs/{org}/usage")
async def read_usage(
    call: ApiRequest,
    org: Id,
    first: Annotated[Day | None, Query(alias="from", description="The first day; by default 29 before `to`.")] = None,
    last: Annotated[Day | None, Query(alias="to", description="The last day; by default today, in UTC.")] = None,
) -> OrgUsage:
    """Returns what the organization used on each day, and how much it stores now. It is a few seconds behind."""
    call.caller.as_admin()
    last = last or datetime.fromtimestamp(call.gateway.clock(), UTC).date()
    first = first or date.fromordinal(max(last.toordinal() - _DEFAULT_DAYS + 1, 1))
    if first > last:
        raise Problem("invalid", f"'from' ({first}) is after 'to' ({last}). Send the earlier day as 'from'.")
    if (last - first).days >= _MAX_DAYS:
        raise Problem("invalid", f"'from' and 'to' span more than {_MAX_DAYS:,} days. Ask for a shorter range.")
    return await call.use(TallyStore).usage(org_key(org), first, last)
