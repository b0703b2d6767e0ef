"""Registers every subcommand, and turns a failure to start into one line of output."""

import gc
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from memrepo_cli.commands import (
    claude_code,
    cluster,
    dreams,
    drives,
    history,
    install_model,
    notes,
    orgs,
    policy,
    sessions,
    teams,
    usage,
    why,
)

app = typer.Typer(
    help="Memory for agent platforms. Settings are MEMREPO_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print notes and keys.
    pretty_exceptions_enable=False,
)


class ServiceName(StrEnum):
    GATEWAY = "session-gateway"
    POLICY = "policy"
    DRIVE = "drive"
    DREAMING = "dreaming"


Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="The HTTP port; 0 for any that is free.")]


@app.command()
def serve(
    data_dir: Annotated[Path, typer.Option(help="Where all memory is kept.")] = Path(".memrepo"),
    port: Port = 8080,
    host: Host = "127.0.0.1",
) -> None:
    """Run all four services and a nats-server on this machine."""
    from memrepo_cli.commands import serve as serving

    serving.serve(data_dir, host, port)


@app.command()
def run(
    service: ServiceName,
    port: Port = 8080,
    host: Host = "127.0.0.1",
    data_dir: Annotated[Path | None, typer.Option(help="For caches only; a temporary folder by default.")] = None,
) -> None:
    """Run one service against MEMREPO_NATS_URL."""
    from memrepo_cli.commands import serve as serving

    serving.run(service.value, data_dir, host, port)


@app.command()
def install_nats() -> None:
    """Get a nats-server through the system's package manager, unless there is one. Prints its path."""
    from memrepo_cli.commands import install_nats as nats_install

    print(nats_install.ensure())


app.command()(install_model.install_model)
for _operation in (cluster.backup, cluster.restore, cluster.repair, cluster.doctor):
    app.command()(_operation)
for _command in (
    notes.remember,
    notes.revise,
    notes.forget,
    notes.ls,
    notes.cat,
    notes.search,
    notes.recall,
    notes.projects,
    history.log,
    history.diff,
    history.revert,
    history.conflicts,
    history.settle,
    dreams.dream,
):
    app.command(rich_help_panel="Notes")(_command)
for _name, _command in (
    ("export", drives.export),
    ("import", drives.import_),
    ("erase", drives.erase),
):
    app.command(_name, rich_help_panel="The whole drive")(_command)
app.command(rich_help_panel="Sessions and switches")(why.why)
app.add_typer(sessions.app, name="session", rich_help_panel="Sessions and switches")
app.add_typer(teams.app, name="team", rich_help_panel="Sessions and switches")
app.add_typer(claude_code.app, name="claude-code", rich_help_panel="Sessions and switches")
app.add_typer(orgs.app, name="org", rich_help_panel="Sessions and switches")
app.add_typer(policy.app, name="policy", rich_help_panel="Sessions and switches")
app.command(rich_help_panel="Sessions and switches")(usage.usage)


@app.command(rich_help_panel="Sessions and switches")
def hook() -> None:
    """Handle an event of Claude Code. `memrepo claude-code install` sets this up."""
    from memrepo_client.claude_code import hook

    hook.main(sys.argv[2:], subcommand=["hook"])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version as version_of

        print(f"memrepo {version_of('memrepo')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Modules and open drives are many small objects that live long, so collecting often finds nothing.
    gc.set_threshold(20_000, 20, 20)
    if sys.argv[1:2] == ["hook"]:
        # Skip the parser: its exit status for a usage error would block Claude Code.
        hook()
        return
    try:
        app(prog_name="memrepo")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"memrepo: Cannot use {error.filename} ({error.strerror}). Fix that, or choose another --data-dir.")
    except Exception as error:
        # Imported only on failure, because that module loads the NATS client.
        from memrepo_runtime.errors import CannotStart

        if not isinstance(error, CannotStart):
            raise
        sys.exit(f"memrepo: {error}")
