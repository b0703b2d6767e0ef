"""The `team` commands, which list, show, set and delete an organization's teams."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client.models import Team

app = typer.Typer(help="Show and set an organization's teams.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="TEAM")]


@app.command("list")
@command
def list_teams(call: Call) -> None:
    """List the teams; with --user, those that the user is in."""
    teams = list(call.connect().teams(call.need("org"), user=call.user))
    head = ("TEAM", "ID", "ACCESS")[: 3 if call.user else 2]
    rows = ((team.team, team.drive, team.access)[: len(head)] for team in teams)
    call.answer({"teams": teams}, lambda _: screen.table(head, rows, empty="There is no team."))


@app.command()
@command
def show(call: Call, name: Name) -> None:
    """Show a team's members."""
    _answer(call, call.connect().get_team(call.need("org"), name))


@app.command("set")
@command
def set_members(
    call: Call,
    name: Name,
    write: Annotated[list[str] | None, typer.Option(help="A member who may save. Give it for each.")] = None,
    read: Annotated[list[str] | None, typer.Option(help="A member who may only read. Give it for each.")] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Leave it with no member.")] = False,
) -> None:
    """Make a team, or replace all of its members."""
    if empty == bool(write or read):
        raise MemrepoError("not_configured", "Name all of its members with --write and --read, or else pass --empty.")
    if set(write or ()) & set(read or ()):
        raise MemrepoError("not_configured", "A member is given with both --write and --read. Give each once.")
    members: dict[str, Literal["write", "read"]] = dict.fromkeys(write or (), "write")
    members.update(dict.fromkeys(read or (), "read"))
    _answer(call, call.connect().set_team(call.need("org"), name, members))


@app.command()
@command
def delete(call: Call, name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete a team with its notes and their history. It cannot be undone."""
    memrepo, org, shown = call.connect(), call.need("org"), screen.one_line(name)
    memrepo.get_team(org, name)
    if not yes:
        if not sys.stdin.isatty():
            raise MemrepoError("not_configured", "Deleting a team cannot be undone. Pass --yes to do it.")
        typer.confirm(f"Delete {shown} with all of its notes?", abort=True, err=True)
    memrepo.delete_team(org, name)
    call.answer({"team": name, "deleted": True}, lambda _: screen.say(f"Deleted {shown}"))


def _answer(call: Call, team: "Team") -> None:
    call.answer(team, lambda _: screen.table(("MEMBER", "ACCESS"), team.members.items(), empty="It has no member."))
