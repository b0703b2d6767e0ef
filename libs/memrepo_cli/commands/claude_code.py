"""The commands that set Claude Code up with memrepo, and take it out again."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.commands.drives import show_import
from memrepo_cli.output import screen
from memrepo_client import MemrepoError
from memrepo_client.claude_code import setup
from memrepo_client.environment import claude_code_folder, find_key, find_url

app = typer.Typer(help="Give Claude Code a memory.", no_args_is_help=True)

SettingsFile = Annotated[
    Path | None, typer.Option("--settings", help="Claude Code's settings file; ~/.claude/settings.json by default.")
]


@app.command()
@command
def install(
    call: Call,
    file: SettingsFile = None,
    import_memory: Annotated[
        bool | None, typer.Option("--import/--no-import", help="Import Claude Code's own memory; asks by default.")
    ] = None,
) -> None:
    """Add the hooks to Claude Code's settings, allow the memory commands, and switch off its own memory."""
    setup.adopt_variables(file, call.url)
    url, org, user = find_url(call.url), call.need("org"), call.need("user")
    call.api_key = call.api_key or find_key(url, call.data_dir)
    memrepo = call.connect()
    # This fails on a wrong URL or key, before anything is changed.
    drive = memrepo.drive(memrepo.get_user(org, user).drive)
    variables = {"URL": url, "API_KEY": call.api_key, "ORG": org, "USER": user}
    variables |= {"TEAMS": ",".join(call.team)} if call.team else {}
    done = setup.install(variables, setup.hook_command(["hook"]), file)
    offer, card = setup.import_offer(), None
    if not call.json:
        screen.say(done)
    if offer and import_memory is None and sys.stdin.isatty():
        import_memory = typer.confirm(f"{offer} Import it?", default=True, err=True)
    if offer and import_memory:
        try:
            card = drive.import_notes(claude_code_folder(), skip_secrets=True)
        except MemrepoError as error:
            error.detail = f"The setup is done, but not the import. {error.detail}"
            raise
    elif offer:
        again = ["memrepo", "claude-code", "install", "--import", *(["--settings", str(file)] if file else [])]
        screen.hint(f"{offer} To import it, run: {shlex.join(again)}")
    call.answer({"detail": done, "imported": card}, lambda _: show_import(card) if card else None)


@app.command()
@command
def uninstall(call: Call, file: SettingsFile = None) -> None:
    """Undo `install`, and keep the rest of the settings. The notes stay on the server."""
    done = setup.uninstall(file)
    call.answer({"detail": done}, lambda _: screen.say(done))
