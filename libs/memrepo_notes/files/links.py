"""Links between files, and the index of MEMORY.md that lists them.

A wiki link, `[[path]]`, is relative to the drive's root. A Markdown link, `[title](path)`, is relative to its note.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import quote, unquote

from memrepo_notes.files.entries import NoteEntry, entries_at
from memrepo_notes.files.files import MEMORY, File, Files, Spot, block_at, is_markdown, note_at, note_of
from memrepo_notes.markdown import STARTS_WITH_LINK, Block, Kind, Note, edit, metadata
from memrepo_notes.text import normalised

# Code and comments are matched too, so that links inside them are skipped.
_LINK = re.compile(
    r"(?<!`)(?P<ticks>`{1,8})(?!`).*?(?<!`)(?P=ticks)(?!`)|^[ \t]*+~~~.*?(?:~~~|\Z)|<!--.*?(?:-->|\Z)"
    r"|\[\[[ \t]*+(?P<wiki>[^\[\]|#\n]++)(?:[|#][^\[\]\n]*+)?\]\]"
    r"|\]\((?:<(?P<angled>[^<>#\n]{1,1024}+)|(?P<inline>[^()<>#\s]++))(?=[)#>\s])",
    re.DOTALL | re.MULTILINE,
)
_FEW = 8
ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_NOT_IN_WIKI_LINK = re.compile(r"[\[\]|#`]|<!--|^\s|\s$")


def targets(path: str, block: Block, files: Collection[str]) -> Iterator[str]:
    """Yield the paths that a block of the note at `path` links to, whether those files exist or not."""
    if block.kind is not Kind.CODE and may_hold(block.raw):
        for found in _LINK.finditer(block.raw):
            if target := _target(path, found, files):
                yield target


def link_to(path: str) -> str:
    """Return a wiki link to the file, or a Markdown link if its name has characters that a wiki link cannot hold."""
    name = path.removesuffix(".md")
    if not name or _NOT_IN_WIKI_LINK.search(name):
        return f"[{re.sub(r'[][`<]', ' ', posixpath.basename(name))}]({quote(path)})"
    return f"[[{name}]]"


def follow(files: Files, moves: Mapping[str, str]) -> dict[str, File]:
    """Update links for files that move, given as {old path: new path}.

    Return only the notes whose links changed, under their old paths.
    """
    changed = {}
    known = files if all(path in files for path in moves) else files.keys() | moves.keys()
    names = _names(*moves) if len(moves) <= _FEW else [""]
    for path in files:
        wanted = [""] if path in moves else names
        if is_markdown(path) and _may_name(files[path].text, wanted) and (note := files[path].note):
            relinked = _relink(path, note, moves, known, wanted)
            if relinked is not note:
                changed[path] = File(relinked)
    return changed


def relinked_entries(files: Files, changed: Files) -> list[tuple[NoteEntry, NoteEntry]]:
    """Return (before, after) for each entry whose text changed. `changed` is the result of `follow`."""
    spots = []
    for path in changed:
        before, after = note_at(files, path), note_at(changed, path)
        for number, (old, new) in enumerate(
            zip(before.sections, after.sections, strict=True) if before and after else ()
        ):
            if old is not new:
                spots += [
                    Spot(path, number, at)
                    for at, (was, now) in enumerate(zip(old.body, new.body, strict=True))
                    if was.key != now.key and was.kind is now.kind is Kind.ENTRY
                ]
    return list(zip(entries_at(files, spots).values(), entries_at(changed, spots).values(), strict=True))


def without_links(text: str) -> str:
    return _LINK.sub(lambda found: "" if found["wiki"] or found["inline"] or found["angled"] else found[0], text)


def may_hold(text: str) -> bool:
    """Return False if the text certainly has no link. This is much faster than searching for links."""
    return "[[" in text or "](" in text


def _names(*paths: str) -> list[str]:
    """Return the file names, one of which occurs in any link to these files that is not percent-encoded."""
    names = [posixpath.basename(path).removesuffix(".md") for path in paths]
    return list({*names, *(normalised("NFD", name) for name in names)})


def _may_name(text: str, names: list[str]) -> bool:
    """Return False if the text certainly has no link to a file with one of these names."""
    for name in (*names, "%"):
        if name in text:
            return may_hold(text)
    return False


def in_index(files: Files, path: str) -> list[tuple[int, int]]:
    """Return (section number, position) for each bullet of MEMORY.md's index whose first link is to this file."""
    memory = note_at(files, MEMORY)
    names = _names(path)
    return [
        (number, position)
        for number, section in enumerate(memory.sections if memory else ())
        if section.in_index
        for position, block in enumerate(section.body)
        if block.kind is Kind.LINK and _may_name(block.raw, names) and next(targets(MEMORY, block, files), None) == path
    ]


def index_lines(files: Files) -> dict[str, dict[tuple[int, int], Block]]:
    """Return the bullets of MEMORY.md's index, by the file of their first link and then by their place."""
    memory, found = note_at(files, MEMORY), dict[str, dict[tuple[int, int], Block]]()
    for number, section in enumerate(memory.sections if memory else ()):
        for position, block in enumerate(section.body if section.in_index else ()):
            if block.kind is Kind.LINK and (path := next(targets(MEMORY, block, files), None)):
                found.setdefault(path, {})[number, position] = block
    return found


def add_to_index(files: Files, path: str) -> File:
    """Return MEMORY.md with a link to the file in its index. If it is not text, it is returned unchanged."""
    memory = note_at(files, MEMORY)
    if memory is None or in_index(files, path):
        return files[MEMORY]
    return File(edit.append(*edit.with_section(memory, "Index"), link_to(path)))


def described(files: Files, path: str, description: str) -> File:
    """Return MEMORY.md with this description after the file's link in the index. A missing link is added."""
    if note_at(files, MEMORY) is None:
        return files[MEMORY]
    files = {**files, MEMORY: add_to_index(files, path)}
    spot = Spot(MEMORY, *in_index(files, path)[0])
    return File(edit.put(note_of(files, spot), *spot[1:], with_description(block_at(files, spot), description)))


def with_description(line: Block, description: str) -> Block:
    """Return a line of the index with this text after its link."""
    return line.with_head(line.marker + metadata.join(f"{leading_link(line.text)}: {description}", line.pairs))


def leading_link(text: str) -> str:
    """Return the link that a line of the index begins with, with any emphasis around it."""
    found = STARTS_WITH_LINK.match(text)
    assert found is not None
    return found[0]


def _target(path: str, found: re.Match[str], files: Collection[str]) -> str | None:
    """Return the path that a matched link leads to, or None for code, a URL or a place outside the drive."""
    if found["wiki"]:
        # In a table, the bar before a label is written `\|`.
        name = normalised("NFC", found["wiki"].removesuffix("\\").strip()).removeprefix("./").lstrip("/")
        is_note = f"{name}.md" in files or (name not in files and "." not in posixpath.basename(name))
        target = f"{name}.md" if is_note else name
        return target if target in files or "/" in target else _by_name(target, files)
    written = found["inline"] or found["angled"]
    if not written or ELSEWHERE.match(written):
        return None
    name = normalised("NFC", unquote(written))
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), name)).lstrip("/")
    return None if target.partition("/")[0] in ("..", ".") or name.endswith("/") else target


def _by_name(name: str, files: Collection[str]) -> str:
    """Resolve a bare file name as Obsidian does: to the only file of that name, in whatever folder it is."""
    found = [path for path in files if path.endswith(f"/{name}")]
    return found[0] if len(found) == 1 else name


def _relink(path: str, note: Note, moves: Mapping[str, str], files: Collection[str], names: list[str]) -> Note:
    """Return the note with its links pointing at the moved files, also if the note itself has moved."""
    folder = posixpath.dirname(moves.get(path, path))
    changes_folder = folder != posixpath.dirname(path)

    def renamed(found: re.Match[str]) -> str:
        target = _target(path, found, files)
        if target is None or not (target in moves or (changes_folder and not found["wiki"] and target in files)):
            return found[0]
        to = moves.get(target, target)
        relative = posixpath.relpath(f"/{to}", f"/{folder}")
        if found["wiki"]:
            group, old = "wiki", found["wiki"].removesuffix("\\").rstrip()
            if not link_to(to).startswith("[["):
                return link_to(to).removesuffix(f"({quote(to)})") + f"({quote(relative)})"
            new = to if old.endswith(".md") else to.removesuffix(".md")
        else:
            group = "inline" if found["inline"] else "angled"
            old = found[group]
            new = re.sub(r"[\s()<>#%:]", lambda char: quote(char[0]), f"/{to}" if old.startswith("/") else relative)
        start = found.start(group) - found.start()
        return found[0][:start] + new + found[0][start + len(old) :]

    return edit.rewrite_lines(
        note,
        lambda block: (
            _LINK.sub(renamed, block.raw) if _may_name(block.raw, names) and block.kind is not Kind.CODE else block.raw
        ),
    )
