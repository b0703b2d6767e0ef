"""The commands that read and change notes."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memrepo_cli.commands.common import Call, command, session_id
from memrepo_cli.commands.history import Revision, resolve
from memrepo_cli.output import cards, screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client import Drive

Words = Annotated[list[str], typer.Argument(metavar="TEXT", show_default=False)]
ProjectFilter = Annotated[
    str | None, typer.Option(help="Look as a session in this project would, or * in all of them.")
]


@command
def remember(
    call: Call,
    text: Words,
    path: Annotated[str | None, typer.Option(help="The note; by default the project's, or else MEMORY.md.")] = None,
    scope: Annotated[Literal["project", "user"] | None, typer.Option(help="user is MEMORY.md.")] = None,
    project: Annotated[str | None, typer.Option(help="Its id or git remote; the session's by default.")] = None,
    description: Annotated[str | None, typer.Option(help="What the index says of the note.")] = None,
    section: Annotated[str | None, typer.Option(help="The heading to put it under.")] = None,
    added: Annotated[str | None, typer.Option(help="When it was first learned, as 2026-03-10. Needs the key.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it was learned. Needs the key.")] = None,
) -> None:
    """Add an entry. With - for the text, it is read from standard input."""
    card = call.notes().remember(
        _text(text),
        scope=scope,
        path=path,
        section=section,
        description=description,
        added=added,
        source=source,
        project=project,
    )
    call.answer(card, cards.card)


@command
def revise(
    call: Call,
    entry: Annotated[str, typer.Argument(help="Its id, or its whole text.")],
    text: Words,
    project: ProjectFilter = None,
) -> None:
    """Replace an entry's text."""
    notes, new = call.notes(), _text(text)
    changes = [{"op": "revise", "entry": id, "text": new} for id in _ids(notes, entry, project)]
    call.answer(notes.save(*changes), cards.card)


@command
def forget(
    call: Call,
    entries: Annotated[list[str], typer.Argument(help="Their ids, or whole texts.")],
    project: ProjectFilter = None,
) -> None:
    """Remove entries. The history keeps them."""
    notes = call.notes()
    ids = dict.fromkeys(id for entry in entries for id in _ids(notes, entry, project))
    call.answer(notes.save(*({"op": "forget", "entry": id} for id in ids)), cards.card)


@command
def ls(call: Call, folder: Annotated[str, typer.Argument()] = "", revision: Revision = None) -> None:
    """List the files."""
    notes, folder = call.notes(), folder.strip("/")
    found = notes.files(revision=resolve(notes, revision))
    if folder not in ("", "."):
        found.files = [file for file in found.files if f"{file.path}/".startswith(f"{folder}/")]
        if not found.files:
            raise MemrepoError("not_found", f"There is no folder '{folder}'. `memrepo ls` lists every file.")
    rows = ((file.path, file.size) for file in found.files)
    call.answer(found, lambda _: screen.table(("PATH", "BYTES"), rows, empty="There are no files."))


@command
def cat(call: Call, path: Annotated[str, typer.Argument()] = "MEMORY.md", revision: Revision = None) -> None:
    """Print a file, byte for byte. On a terminal it is shown as text, with control characters spelt out."""
    from memrepo_client.content import bytes_of, text_of

    notes = call.notes()
    revision = resolve(notes, revision)
    try:
        file = notes.read(path, revision=revision)
    except MemrepoError as error:
        if error.code != "not_found" or "." in path.rpartition("/")[2]:
            raise
        # Links name a note without its extension.
        file = notes.read(f"{path}.md", revision=revision)
    if call.json:
        print(screen.as_json(file))
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(bytes_of(file))
    elif (text := text_of(file)) is None:
        raise MemrepoError("invalid", f"'{path}' is a binary file. Redirect the output to a file.")
    else:
        screen.say(text.removesuffix("\n"))


@command
def search(
    call: Call,
    text: Words,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1)] = 10,
    path: Annotated[str | None, typer.Option(help="Only in files whose path starts with this.")] = None,
    project: ProjectFilter = None,
    revision: Revision = None,
) -> None:
    """Find entries and other lines, best first."""
    notes = call.notes()
    found = notes.search(" ".join(text), limit=limit, revision=resolve(notes, revision), path=path, project=project)
    rows = ((hit.id or "-", f"{hit.path}:{hit.line}", hit.text) for hit in found.hits)
    call.answer(found, lambda _: screen.table(("ID", "WHERE", "TEXT"), rows, empty="Nothing was found."))


@command
def recall(
    call: Call,
    text: Words,
    session: Annotated[str | None, typer.Option(help="MEMREPO_SESSION by default.")] = None,
    max_bytes: Annotated[int | None, typer.Option(min=0, help="1,500 by default.")] = None,
) -> None:
    """Print the entries that are relevant to a request and new to the session. - reads standard input."""
    memrepo = call.connect(as_platform=session is not None)
    recalled = memrepo.recall(session_id(session), _text(text), max_bytes=max_bytes)
    if recalled.entries or call.json:
        call.answer(recalled, lambda _: screen.say(recalled.context.strip("\n")))
    else:
        screen.hint("No new entries are relevant.")


@command
def projects(call: Call) -> None:
    """List the projects that have a note."""
    found = call.notes().projects()
    rows = ((one.id, one.path, one.entries) for one in found)
    call.answer(
        {"projects": found},
        lambda _: screen.table(("PROJECT", "NOTE", "ENTRIES"), rows, empty="There are no projects."),
    )


def _text(words: list[str]) -> str:
    return sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape") if words == ["-"] else " ".join(words)


def _ids(notes: "Drive", entry: str, project: str | None) -> list[str]:
    """Return the ids of the entries whose whole text is `entry`, or else `entry` itself as an id.

    A partial match never counts, since it could change the wrong entry.
    """
    hits = notes.search(entry, limit=100, project=project).hits if entry.strip() else []
    paths = {hit.id: hit.path for hit in hits if hit.id and hit.text.casefold().split() == entry.casefold().split()}
    if project is None and len(paths) > 1 and _projects_among(notes, list(paths.values())) > 1:
        raise MemrepoError("invalid", "Several projects have that entry. Name one with --project, or all with '*'.")
    if paths:
        return list(paths)
    if not entry.isalnum():
        raise MemrepoError("not_found", "No entry has that whole text. Find its id with `memrepo search`.")
    return [entry]


def _projects_among(notes: "Drive", paths: list[str]) -> int:
    """Count the projects whose note or folder holds one of these paths."""
    folders = {path: path.rpartition(".")[0] + "/" for one in notes.projects() if (path := one.path)}
    return sum(any(path == note or path.startswith(folder) for path in paths) for note, folder in folders.items())
