"""The `usage` command, which prints what an organization used on each day."""

from typing import TYPE_CHECKING, Annotated

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import screen

if TYPE_CHECKING:
    from memrepo_client.models import OrgUsage

_HEAD = ("DAY", "USERS", "SESSIONS", "SAVES", "SEARCHES", "MESSAGES", "DREAMS", "INPUT", "OUTPUT")


@command
def usage(
    call: Call,
    first: Annotated[str | None, typer.Option("--from", help="The first day, such as 2030-03-01.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="The last day; today by default.")] = None,
) -> None:
    """Show an organization's usage for each day in UTC, by default the last 30. INPUT and OUTPUT are tokens."""
    call.answer(call.connect().usage(call.need("org"), first=first, last=last), _show)


def _show(found: "OrgUsage") -> None:
    screen.table(_HEAD, [list(day.model_dump().values()) for day in found.days], empty="")
    screen.hint(f"Stored now: {found.stored_bytes:,} bytes.")
