"""The `policy` commands, which show and set the memory switches and make sign-in links."""

from typing import Annotated, Any, Literal, cast

import typer

from memrepo_cli.commands.common import Call, command, required
from memrepo_cli.output import screen
from memrepo_client import MemrepoError
from memrepo_client.environment import setting

app = typer.Typer(help="Show and set who has memory.", no_args_is_help=True)

Enterprise = Annotated[str | None, typer.Option(help="The enterprise, or MEMREPO_ENTERPRISE.")]

_MODES = ("default_on", "always_on", "always_off")


@app.command()
@command
def show(call: Call, enterprise: Enterprise = None) -> None:
    """Show the switches of a user, an organization or an enterprise, with those above it."""
    memrepo = call.connect()
    levels: dict[str, Any] = {}
    if enterprise is None and (call.org or call.user or setting("ORG") or not setting("ENTERPRISE")):
        levels["org"] = memrepo.get_org(call.need("org"))
        if user := call.user or setting("USER"):
            levels["user"] = memrepo.get_user(call.need("org"), user)
        enterprise = levels["org"].enterprise
    else:
        enterprise = required("enterprise", enterprise)
        levels["orgs"] = list(memrepo.orgs(enterprise))
    if enterprise:
        levels["enterprise"] = memrepo.get_enterprise(enterprise)
    _answer(call, levels)


@app.command("set")
@command
def set_switch(
    call: Call,
    level: Literal["enterprise", "org", "user"],
    value: Annotated[str, typer.Argument(help="on or off; for an enterprise default_on, always_on or always_off.")],
    enterprise: Enterprise = None,
) -> None:
    """Set a switch. While memory is off, the notes are kept."""
    if value not in (allowed := _MODES if level == "enterprise" else ("on", "off")):
        raise MemrepoError("not_configured", f"That switch takes one of {', '.join(allowed)}.")
    memrepo = call.connect()
    if level == "enterprise":
        _answer(call, {level: memrepo.set_enterprise(required("enterprise", enterprise), mode=cast(Any, value))})
    elif level == "org":
        _answer(call, {level: memrepo.set_org(call.need("org"), enabled=value == "on")})
    else:
        _answer(call, {level: memrepo.set_user(call.need("org"), call.need("user"), personal=value == "on")})


@app.command()
@command
def link(call: Call, enterprise: Enterprise = None) -> None:
    """Put an organization in an enterprise."""
    _answer(call, {"org": call.connect().set_org(call.need("org"), enterprise=required("enterprise", enterprise))})


@app.command()
@command
def viewer(
    call: Call,
    role: Annotated[
        Literal["member", "org_admin", "enterprise_admin"], typer.Option(help="An admin also gets the switches.")
    ] = "member",
) -> None:
    """Print a link that opens a user's Memory page. It works once, within an hour."""
    made = call.connect().create_viewer(call.need("org"), call.need("user"), role=role)
    call.answer(made, lambda _: print(made.url))


def _answer(call: Call, levels: dict[str, Any]) -> None:
    rows = []
    if enterprise := levels.get("enterprise"):
        rows.append(("enterprise", enterprise.enterprise, enterprise.mode, ""))
    for org in [levels["org"]] if "org" in levels else levels.get("orgs", []):
        rows.append(("org", org.org, _word(org.enabled), "locked by the enterprise" if org.locked else ""))
    if user := levels.get("user"):
        effect = "has memory" if user.enabled else f"has no memory ({user.reason})"
        rows.append(("user", call.need("user"), _word(user.personal), effect))
    call.answer(levels, lambda _: screen.table(("LEVEL", "NAME", "SWITCH", "EFFECT"), rows, empty=""))


def _word(is_on: bool) -> str:
    return "on" if is_on else "off"
