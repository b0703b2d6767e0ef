"""The commands for a whole drive: `export`, `import` and `erase`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import progress, screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client.models import Erased, Imported

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what it would do, and change nothing.")]


@command
def export(call: Call, file: Annotated[Path, typer.Argument(help="`git clone` reads it.")]) -> None:
    """Write the drive with its history to a file, as a git bundle."""
    with progress.spinner("Export") as stage:
        stage("downloading")
        size = len(call.notes(as_platform=True).export(file))
    call.answer({"path": str(file), "size": size}, lambda _: screen.say(f"Wrote {file} ({size:,} bytes)"))


@command
def import_(
    call: Call,
    source: Annotated[Path, typer.Argument(help="A folder, a zip or a git bundle.")],
    prefix: Annotated[str | None, typer.Option(help="Put it in this folder, linked from the index.")] = None,
    dry_run: DryRun = False,
    skip_secrets: Annotated[bool, typer.Option("--skip-secrets", help="Leave out what holds a credential.")] = False,
) -> None:
    """Merge notes into the drive. Nothing is removed, and importing them again changes nothing."""
    drive = call.notes(as_platform=True)
    with progress.spinner("Import") as stage:
        stage("sending and merging")
        try:
            card = drive.import_notes(source, prefix=prefix, dry_run=dry_run, skip_secrets=skip_secrets)
        except MemrepoError as error:
            error.detail = error.detail.replace("on_secret=skip", "--skip-secrets")
            raise
    call.answer(card, _show_import)


@command
def erase(
    call: Call,
    text: Annotated[
        str | None, typer.Option(help="Erase every line with this text. `-` reads it from standard input.")
    ] = None,
    path: Annotated[str | None, typer.Option(help="A file or a folder.")] = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a text or a file from all history, transcripts and dreams. It cannot be undone."""
    if (text is None) == (path is None):
        raise MemrepoError("not_configured", "Name what to erase with either --text or --path.")
    drive = call.notes(as_platform=True)
    if text == "-":
        text = _read_text()
    if dry_run or not yes:
        found = drive.erase(text=text, path=path, dry_run=True)
        if dry_run or not (found.commits or found.messages or found.dreams):
            call.answer(found, lambda _: screen.say(f"Would erase {_counts(found)}."))
            return
        if not sys.stdin.isatty():
            raise MemrepoError("not_configured", f"This would erase {_counts(found)}. Pass --yes to do it.")
        typer.confirm(f"Erase {_counts(found)}, for good?", abort=True, err=True)
    with progress.spinner("Erase") as stage:
        stage("rewriting the history")
        erased = drive.erase(text=text, path=path)
    call.answer(erased, lambda _: screen.say(f"Erased {_counts(erased)}."))


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Text to erase", hide_input=True, err=True))
    return sys.stdin.read().removeprefix("\ufeff").rstrip("\r\n")


def _counts(found: "Erased") -> str:
    counts = {name: getattr(found, f"{name}s") for name in ("line", "file", "commit", "message", "dream")}
    parts = [f"{count:,} {name}{'' if count == 1 else 's'}" for name, count in counts.items() if count]
    return ", ".join(parts) or "nothing"


def _show_import(card: "Imported") -> None:
    screen.say(f"{'Dry run: ' if card.dry_run else ''}{screen.one_line(card.summary)}")
    for file in card.files:
        screen.say(f"  {file.status} {screen.one_line(file.path)} (new entries: {len(file.added):,})", "green")
    for one in card.skipped:
        screen.say(screen.one_line(f"Skipped {one.path}: {one.reason}"), "yellow")
    for kind, remarks in (("Conflict", card.conflicts), ("Warning", card.warnings)):
        for remark in remarks:
            screen.say(screen.one_line(f"{kind} in {remark.path}: {remark.detail}"), "yellow")
