"""The commands that show and mend a drive's history: `log`, `diff`, `revert`, `conflicts` and `settle`."""

import difflib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import cards, screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client import Drive
    from memrepo_client.models import Card

Revision = Annotated[
    str | None, typer.Option("--revision", "-r", help="Read this revision; a prefix of its id will do.")
]

_FULL_LENGTH, _MIN_LENGTH = 40, 4


def resolve(notes: "Drive", revision: str | None) -> str | None:
    """Expand a revision's prefix to the full id of the newest commit that starts with it."""
    if revision is None or len(revision) >= _FULL_LENGTH:
        return revision
    if len(revision) < _MIN_LENGTH:
        raise MemrepoError("invalid", f"Give at least {_MIN_LENGTH} characters of the revision.")
    for card in notes.history(page_size=200):
        if card.revision.startswith(revision):
            return card.revision
    raise MemrepoError("not_found", f"The drive has no revision {revision}. Take one from `memrepo log`.")


@command
def log(
    call: Call,
    path: Annotated[str | None, typer.Argument(help="Only this file, through its moves.")] = None,
    entry: Annotated[str | None, typer.Option(help="Only the entry with this id, through its revisions.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1)] = 20,
) -> None:
    """List what has changed, newest first."""
    found = list(islice(call.notes().history(path=path, entry=entry, page_size=limit), limit))
    rows = (
        (card.revision[: cards.SHORT], cards.when(card.at), card.author or card.actor, _summary(card)) for card in found
    )
    call.answer(
        {"cards": found}, lambda _: screen.table(("REVISION", "TIME", "BY", "SUMMARY"), rows, empty="Nothing changed.")
    )


def _summary(card: "Card") -> str:
    states = {"all": " (reverted)", "part": " (reverted in part)", "nothing": " (reverted, to no effect)"}
    return card.summary + (states[card.reverted.undone] if card.reverted else "")


@command
def diff(
    call: Call,
    revision: Annotated[str | None, typer.Argument(help="The newest by default.")] = None,
    to: Annotated[str | None, typer.Argument(help="Compare the first revision with this one.")] = None,
) -> None:
    """Show what a commit changed, or the difference between two revisions."""
    notes = call.notes()
    first, second = resolve(notes, revision), resolve(notes, to)
    if first and second:
        diffs = dict(_between(notes, first, second))
    else:
        card = next(notes.history(revision=first, page_size=1), None)
        first, second = None, card.revision if card else first
        diffs = {file.path: file.diff for file in card.files} if card else {}
    files = [{"path": path, "diff": text} for path, text in diffs.items()]
    call.answer({"from": first, "revision": second, "files": files}, lambda _: [*map(screen.diff, diffs.values())])


@command
def revert(call: Call, revision: Annotated[str, typer.Argument(help="A prefix of its id will do.")]) -> None:
    """Undo one commit, and keep what was taught or edited since. Reverting a revert takes that back."""
    notes = call.notes(as_platform=True)
    call.answer(notes.revert(resolve(notes, revision) or revision), cards.card)


@command
def conflicts(call: Call) -> None:
    """List the versions of each open conflict."""
    found = call.notes().conflicts()
    rows = ((conflict.id, one.id, one.path, one.text) for conflict in found for one in conflict.versions)
    call.answer(
        {"conflicts": found}, lambda _: screen.table(("CONFLICT", "ENTRY", "PATH", "TEXT"), rows, empty="None is open.")
    )


@command
def settle(
    call: Call,
    conflict: Annotated[str, typer.Argument(help="Its id, from `memrepo conflicts`.")],
    keep: Annotated[list[str], typer.Argument(help="The ids of the entries that stay.")],
) -> None:
    """Keep some versions of a conflict, and forget the others."""
    call.answer(call.notes(as_platform=True).settle(conflict, keep), cards.card)


def _between(notes: "Drive", first: str, second: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the unified diff of each file that differs between two revisions."""
    from memrepo_client.content import text_of

    sides = [(revision, {file.path for file in notes.files(revision=revision).files}) for revision in (first, second)]
    for path in sorted(_touched(notes, first, second)):
        files = [notes.read(path, revision=revision) if path in paths else None for revision, paths in sides]
        old, new = (file.content if file else None for file in files)
        if old == new:
            continue
        names = [f"{side}/{path}" if file else "/dev/null" for side, file in zip("ab", files, strict=True)]
        before, after = (text_of(file) if file else "" for file in files)
        if before is None or after is None:
            yield path, f"Binary files {names[0]} and {names[1]} differ\n"
            continue
        lines = difflib.unified_diff(_lines(before), _lines(after), names[0], names[1])
        yield (
            path,
            "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines),
        )


def _touched(notes: "Drive", first: str, second: str) -> set[str]:
    """Return the paths changed by the commits between two revisions, which may be in either order."""
    paths: set[str] = set()
    unseen = {first, second}
    for card in notes.history(page_size=200):
        unseen.discard(card.revision)
        if not unseen:
            break
        if len(unseen) == 1:
            paths |= {path for file in card.files for path in (file.path, file.old_path) if path}
    return paths


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
