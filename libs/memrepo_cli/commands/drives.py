"""The commands for a whole drive: `export`, `import` and `erase`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import progress, screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client.models import Erased, Imported

_FLAGS = {
    "on_secret=skip": "--skip-secrets",
    "format=": "--format ",
    "'project'": "--project",
    "'prefix'": "--prefix",
    "'mem0_user'": "--mem0-user",
    "mem0_user": "--mem0-user",
}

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
    source: Annotated[
        Path, typer.Argument(help="A folder, a zip, a git bundle, ~/.claude, a CLAUDE.md or mem0's JSON.")
    ],
    prefix: Annotated[str | None, typer.Option(help="Put it in this folder, linked from the index.")] = None,
    dry_run: DryRun = False,
    skip_secrets: Annotated[bool, typer.Option("--skip-secrets", help="Leave out what holds a credential.")] = False,
    format: Annotated[
        Literal["auto", "notes", "claude-code", "mem0"], typer.Option(help="notes keeps every file as it is.")
    ] = "auto",
    project: Annotated[str | None, typer.Option(help="Take it as entries of this project.")] = None,
    mem0_user: Annotated[str | None, typer.Option(help="Whose memories, if the export has several users.")] = None,
) -> None:
    """Merge notes into the drive. Nothing is removed, and importing them again changes nothing."""
    drive = call.notes(as_platform=True)
    with progress.spinner("Import") as stage:
        stage("sending and merging")
        try:
            card = drive.import_notes(
                source,
                prefix=prefix,
                dry_run=dry_run,
                skip_secrets=skip_secrets,
                format=format,
                project=project,
                mem0_user=mem0_user,
            )
        except MemrepoError as error:
            error.detail = _with_flags(error.detail)
            raise
    call.answer(card, show_import)


@command
def erase(
    call: Call,
    entry: Annotated[
        str | None, typer.Option(help="An entry's id. Its earlier wordings and its evidence go too.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="Erase every line with this text. `-` reads it from standard input.")
    ] = None,
    ignore_case: Annotated[bool, typer.Option("--ignore-case", "-i", help="Match the text in any case.")] = False,
    path: Annotated[str | None, typer.Option(help="A file or a folder.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All notes, history, transcripts and dreams.")] = False,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove an entry, a text, a file or all from history, transcripts and dreams. It cannot be undone."""
    if sum(one is not None for one in (entry, text, path, everything or None)) != 1:
        raise MemrepoError("not_configured", "Name what to erase with one of --entry, --text, --path and --all.")
    if ignore_case and text is None:
        raise MemrepoError("not_configured", "--ignore-case needs --text.")
    drive = call.notes(as_platform=True)
    text = _read_text() if text == "-" else text
    ask = partial(drive.erase, entry=entry, text=text, ignore_case=ignore_case, path=path, all=everything)
    if dry_run or not yes:
        found = ask(dry_run=True)
        if dry_run or not (found.commits or found.messages or found.dreams):
            call.answer(found, _show_preview)
            return
        if not sys.stdin.isatty():
            raise MemrepoError("not_configured", f"This would erase {_counts(found)}. Pass --yes to do it.")
        for line in _listed(found):
            screen.hint(line)
        typer.confirm(f"Erase {_counts(found)}, for good?", abort=True, err=True)
    with progress.spinner("Erase") as stage:
        stage("rewriting the history")
        erased = ask()
    # The result does not quote what went, which would put it into a script's log.
    discarded = "".join(f" Discarded the held dream {dream}." for dream in erased.discarded_dreams)
    call.answer(erased, lambda _: screen.say(f"Erased {_counts(erased)}.{discarded}"))


def _show_preview(found: "Erased") -> None:
    screen.say(f"Would erase {_counts(found)}.")
    for line in _listed(found):
        screen.say(f"  {screen.one_line(line)}")


def _listed(found: "Erased") -> list[str]:
    return [
        *(f"line: {line}" for line in found.note_lines),
        *(f"path: {path}" for path in found.paths),
        *(f"copy in: {path}" for path in found.copied_in),
        *(f"{one.role}, in message {one.message} of {one.session}: {one.text}" for one in found.sentences),
        *(f"held dream, to be discarded: {dream}" for dream in found.discarded_dreams),
        *(["…and more than can be listed"] if found.truncated else []),
    ]


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Text to erase", hide_input=True, err=True))
    return sys.stdin.read().removeprefix("\ufeff").rstrip("\r\n")


def _counts(found: "Erased") -> str:
    counts = {name: getattr(found, f"{name}s") for name in ("line", "file", "commit", "message", "dream")}
    parts = [f"{count:,} {name}{'' if count == 1 else 's'}" for name, count in counts.items() if count]
    return ", ".join(parts) or "nothing"


def _with_flags(text: str) -> str:
    """Return a message of the server with this command's flags in place of the route's parameters."""
    for parameter, flag in _FLAGS.items():
        text = text.replace(parameter, flag)
    return text


def show_import(card: "Imported") -> None:
    screen.say(f"{'Dry run: ' if card.dry_run else ''}{screen.one_line(card.summary)}")
    for file in card.files:
        screen.say(f"  {file.status} {screen.one_line(file.path)} (new entries: {len(file.added):,})", "green")
    for one in card.skipped:
        screen.say(screen.one_line(f"Skipped {one.path}: {one.reason}"), "yellow")
    for kind, remarks in (("Conflict", card.conflicts), ("Warning", card.warnings)):
        for remark in remarks:
            screen.say(screen.one_line(f"{kind} in {remark.path}: {_with_flags(remark.detail)}"), "yellow")
    for line in card.loads.detail.splitlines():
        screen.say(screen.one_line(_with_flags(line)))
