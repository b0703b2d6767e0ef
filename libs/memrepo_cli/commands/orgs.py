"""The `org` commands, which list organizations and show and change their settings."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client.models import Org

app = typer.Typer(help="List organizations, and show and change their settings.", no_args_is_help=True)

_DEFAULT = "default"


@app.command("list")
@command
def list_orgs(call: Call) -> None:
    """List the organizations that the key reaches."""
    orgs = list(call.connect().orgs())
    rows = [(org.org, "on" if org.enabled else "off", *_settings(org).values()) for org in orgs]
    columns = ("ORG", "MEMORY", "MODE", "MODEL", "MONTHLY TOKENS", "DRIVE BYTES")
    call.answer({"orgs": orgs}, lambda _: screen.table(columns, rows, empty="There is no organization yet."))


@app.command()
@command
def show(call: Call) -> None:
    """Show an organization's settings."""
    call.answer(call.connect().get_org(call.need("org")), _show)


@app.command("set")
@command
def set_settings(
    call: Call,
    mode: Annotated[Literal["apply", "review", "off"] | None, typer.Option(help="What becomes of dreams.")] = None,
    guidance: Annotated[str | None, typer.Option(help="What to keep and what never to keep. '' clears it.")] = None,
    model: Annotated[str | None, typer.Option(help="A name from `org models`. '' is the default model.")] = None,
    monthly_tokens: Annotated[str | None, typer.Option(help="For all dreams in a month. '' is no limit.")] = None,
    max_drive_bytes: Annotated[str | None, typer.Option(help="For each drive. '' is the server's limit.")] = None,
) -> None:
    """Change the settings that are given, and no others."""
    texts = {"mode": mode, "guidance": guidance, "model": model}
    dreaming: Any = {name: text or None for name, text in texts.items() if text is not None}
    if monthly_tokens is not None:
        dreaming["monthly_tokens"] = _number("--monthly-tokens", monthly_tokens)
    size = ... if max_drive_bytes is None else _number("--max-drive-bytes", max_drive_bytes)
    if not dreaming and size is ...:
        raise MemrepoError("not_configured", "Name a setting to change. See `memrepo org set --help`.")
    call.answer(call.connect().set_org(call.need("org"), dreaming=dreaming, max_drive_bytes=size), _show)


@app.command()
@command
def models(call: Call) -> None:
    """List the models that an organization's dreams can use."""
    found = call.connect().models()
    rows = [(f"({_DEFAULT})", found.default or "none"), *((one.name, one.model) for one in found.models)]
    call.answer(found, lambda _: screen.table(("NAME", "MODEL"), rows, empty=""))


def _number(option: str, text: str) -> int | None:
    try:
        return int(text) if text else None
    except ValueError:
        raise MemrepoError("not_configured", f"{option} takes a whole number, or '' to clear it.") from None


def _settings(org: "Org") -> dict[str, str]:
    dreaming = org.dreaming
    return {
        "mode": dreaming.mode,
        "model": dreaming.model or f"({_DEFAULT})",
        "monthly tokens": "no limit" if dreaming.monthly_tokens is None else f"{dreaming.monthly_tokens:,}",
        "max drive bytes": f"{org.max_drive_bytes:,}" if org.max_drive_bytes else f"({_DEFAULT})",
    }


def _show(org: "Org") -> None:
    screen.table(("SETTING", "VALUE"), list(_settings(org).items()), empty="")
    if org.dreaming.guidance:
        screen.say(f"\nGuidance:\n{org.dreaming.guidance}")
