"""Reads Claude Code's memory folders and CLAUDE.md files as facts.

Claude Code keeps a folder `projects/<checkout's path, with dashes>/memory/` for each repository. Its MEMORY.md lists
the other files, or in older folders holds the facts itself. Each of those is one memory in prose, with a `name`, a
`description` and a `type` in its front matter.

The folder's name does not give the git remote, so the client adds a manifest that does. See `docs/import.md`.
"""

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, is_markdown, links
from memrepo_notes.imports.facts import Fact, FoundFacts, Owner, Topic, one_line, uncoloured
from memrepo_notes.imports.folder import ArchiveMember, junk_in
from memrepo_notes.imports.prose_facts import facts_in, has_comments, is_reason
from memrepo_notes.markdown import Kind, Note, metadata, parse, plain
from memrepo_notes.projects import canonical
from memrepo_notes.projects import ids as project_ids
from memrepo_notes.text import encoding, normalised, words

MANIFEST = "memrepo-import.json"
INSTRUCTIONS = ("claude.md", "claude.local.md", "agents.md")

_FOLDER = re.compile(r"((?:.*/)?((?:-|[A-Za-z]--)[^/]*)/memory)/")
_TYPES = ("user", "feedback", "project", "reference")
# These are read, or are Claude Code's own bookkeeping.
_KNOWN_FIELDS = {"name", "description", "type", "modified", "metadata", "node_type", "originSessionId"}
_FIELD = re.compile(r"^( *)(\w+):[ \t]*(.*(?:\n\1 ++(?!\w+:).*)*)", re.MULTILINE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_POINTER = re.compile(r"[*_]*\[([^\[\]]*)\]\(<?([^()<>#]+)[^()]*\)[*_]*[\s:—–-]*(.*)")
_LINK = re.compile(r"(`+).*?\1|\[\[(?P<name>[^\s\[\]][^\[\]]*)\]\]|\[(?P<title>[^\[\]]*)\]\((?P<target>[^()\s]+)\)")
_INCLUDED = re.compile(r"(?<!\S)@\S{1,500}\.md\b")
_ABOUT_A_PROJECT = frozenset({"project", "repo", "repository", "codebase", "here"})
_LARGEST_MEMORY = 100_000
_NO_NOTE = "Only the Markdown files of a memory folder, and CLAUDE.md, hold memory."

_Contents = tuple[dict[str, str], list[Fact]]  # a file's front matter and facts, which are smaller than its parse


def is_memory(members: Sequence[ArchiveMember]) -> bool:
    """Return whether the archive is unmistakably Claude Code's memory, by its paths or its front matter."""
    notes = [one for one in members if is_markdown(one.name) and not one.fault and not junk_in(one.name.split("/"))]
    if any(_name(one) == MANIFEST for one in members) or any(_FOLDER.match(one.name) for one in notes):
        return True
    others = [one for one in notes if _name(one) != MEMORY.lower()]
    return len(others) < len(notes) and 2 * sum(_type_of(one) in _TYPES for one in others) > len(others)


def read(members: Sequence[ArchiveMember], project: str | None) -> FoundFacts:
    """Return the facts in the members. With `project`, they must all be one project's."""
    found = FoundFacts()
    members = sorted((one for one in members if not junk_in(one.name.split("/"))), key=lambda one: one.name)
    manifests = {posixpath.dirname(one.name): _manifest(one) for one in members if _name(one) == MANIFEST}
    has_folders = any(_FOLDER.match(one.name) for one in members)
    groups: dict[Owner, dict[ArchiveMember, _Contents]] = {}
    for member in (one for one in members if _name(one) != MANIFEST):
        owner = _owner(member, manifests, has_folders=has_folders)
        if member.fault or owner is None or not is_markdown(member.name):
            found.skipped[member.name] = member.fault or _NO_NOTE
        elif decoded := encoding.decode(member.read()):
            note = parse(uncoloured(decoded[0]))
            groups.setdefault(owner, {})[member] = _fields(note), facts_in(note)
            found.skipped |= _left_out_of(note, member.name)
        else:
            found.skipped[member.name] = "It is not text in a known encoding. Save it as UTF-8."
    if project and (manifests or has_folders) and sum(owner != Owner() for owner in groups) > 1:
        raise Refused("invalid", "The import has the memory of several projects. Name no project, or send one folder.")
    for owner, notes in groups.items():
        is_named = project and (owner != Owner() or len(groups) == 1 or not has_folders)
        found.facts += _of_folder(notes, Owner(project) if is_named else owner)
    return found


def _left_out_of(note: Note, name: str) -> dict[str, str]:
    """Return the parts of a file that become no fact, each with the reason."""
    left = {}
    if has_comments(note):
        left[f"{name} (comments)"] = "HTML comments are not memory. To import their text, take it out of them."
    if not _KNOWN_FIELDS.issuperset(_fields(note)):
        left[f"{name} (front matter)"] = "Only its name, description, type and date are read. Put the rest in the text."
    blocks = (block for section in note.sections for block in section.body if block.kind is not Kind.CODE)
    if any(_INCLUDED.search(block.raw) for block in blocks):
        left[f"{name} (@ files)"] = "The files that it includes with @ are not read. Import each of them too."
    return left


def _owner(member: ArchiveMember, manifests: dict[str, Owner], *, has_folders: bool) -> Owner | None:
    if listed := [folder for folder in manifests if member.name.startswith(f"{folder}/") or not folder]:
        return manifests[max(listed, key=len)]
    if folder := _FOLDER.match(member.name):
        return Owner(name=folder[2].strip("-").lower() or "root")
    if _name(member) in INSTRUCTIONS:
        return Owner()
    return None if has_folders else Owner(name="claude-code")


def _manifest(member: ArchiveMember) -> Owner:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        given = json.loads(member.read())
        project, name = given["project"], given["name"]
        if given["format"] == 1 and all(one is None or 0 < len(one) <= 256 for one in (project, name)):
            return Owner(canonical(one_line(project))) if project else Owner(name=name and one_line(name))
    raise Refused("invalid", f"{MANIFEST} needs the format 1, a project and a name, which may be null. Correct it.")


def _of_folder(notes: dict[ArchiveMember, _Contents], owner: Owner) -> list[Fact]:
    """Return one folder's facts. A line of its MEMORY.md that points to one of the files only describes that file."""
    by_path = {normalised("NFC", member.name).casefold(): member for member in notes}
    own = {member: facts for member, (_, facts) in notes.items()}
    pointers: dict[ArchiveMember, tuple[str, str]] = {}
    for index in (member for member in notes if _name(member) == MEMORY.lower()):
        for fact in list(own[index]):
            if (line := _POINTER.fullmatch(fact.text)) and not fact.details:
                path = posixpath.normpath(posixpath.join(posixpath.dirname(index.name), unquote(line[2])))
                if target := by_path.get(normalised("NFC", path).casefold()):
                    pointers[target] = line[1], line[3]
                    own[index].remove(fact)
    return [
        fact
        for member, (fields, _) in notes.items()
        for fact in _of_file(member, fields, own[member], pointers.get(member, ("", "")), owner)
    ]


def _of_file(
    member: ArchiveMember, fields: dict[str, str], facts: list[Fact], pointer: tuple[str, str], owner: Owner
) -> list[Fact]:
    """Return a file's facts, each with its place, source and date.

    What Claude Code loads in each conversation, the user's corrections and memories of one fact go into the note that
    sessions load. A longer memory is reference, and becomes a note of its own.
    """
    stem = posixpath.splitext(posixpath.basename(member.name))[0]
    is_loaded, kind = _name(member) in (MEMORY.lower(), *INSTRUCTIONS), fields.get("type", "").lower()
    summaries = [text for text in dict.fromkeys((fields.get("description"), pointer[1])) if text]
    topic = None
    if len(facts) > 1 and not is_loaded and kind not in ("user", "feedback"):
        name = project_ids.new_names(stem.lower())[0]
        topic = Topic(f"claude-code/{name}" if owner == Owner() else name, _unlinked(" ".join(summaries[:1])))
    facts = _with_summaries(facts, summaries[1:] if topic else summaries)
    said = {word for fact in facts for word in words(fact.text + fact.details)}
    last_name = (owner.project or owner.name or "").rpartition("/")[2].casefold()
    if kind == "user" and said.isdisjoint({*_ABOUT_A_PROJECT, last_name}):
        owner = Owner()
    title = None
    if len(facts) > 1 and not is_loaded and not topic:
        name = one_line(fields.get("name") or pointer[0] or stem)
        title = None if words(name) == words(facts[0].section or "") else name
    day = _DAY.match(fields.get("modified", ""))
    stamp = {metadata.SOURCE: f"claude-code:{quote(posixpath.basename(member.name), errors='replace')}"}
    stamp[metadata.ADDED] = day[0] if day else member.day or ""
    return [
        replace(
            fact,
            text=_unlinked(fact.text),
            details=_unlinked(fact.details),
            pairs=(*(pair for pair in stamp.items() if pair[1] and pair[0] not in dict(fact.pairs)), *fact.pairs),
            section=" / ".join(filter(None, (title, fact.section))) or None,
            origin=member.name,
            owner=owner,
            topic=topic,
        )
        for fact in facts
    ]


def _with_summaries(facts: list[Fact], summaries: list[str]) -> list[Fact]:
    """Add a memory's summaries where they say more than its body does. One that repeats it would go stale."""
    for summary in summaries:
        said, new = {word for fact in facts for word in words(fact.text + fact.details)}, set(words(summary))
        if not facts:
            facts = [Fact(summary)]
        elif is_reason(facts[0]):
            facts = [Fact(summary, f"  - {facts[0].text}\n{facts[0].details}"), *facts[1:]]
        elif 2 * len(new & said) < len(new):
            facts[0].details += f"  - In short: {summary}\n"
    return facts


def _unlinked(text: str) -> str:
    """Return the text with its links to other files as plain words, since those files are not in the drive."""

    def words_of(link: re.Match[str]) -> str:
        title, target = link["title"], link["target"]
        if target and not links.ELSEWHERE.match(target):
            return title if title.strip("`") in target else f"{title} ({target})"
        return link["name"] or link[0]

    parts = text.split("```")
    return "```".join(part if at % 2 else _LINK.sub(words_of, part) for at, part in enumerate(parts))


def _fields(note: Note) -> dict[str, str]:
    """Return the front matter's values at any depth. A model writes it, so it is often not valid YAML."""
    fields: dict[str, str] = {}
    for _, key, value in _FIELD.findall(plain(note.front)):
        value = one_line(re.sub(r"\A[>|][+-]?\n", "", value))
        if quoted := re.fullmatch(r"""(["'])(.*)\1""", value):
            value = quoted[2].replace('\\"', '"') if quoted[1] == '"' else quoted[2].replace("''", "'")
        fields.setdefault(key, value if key == "description" else value.partition(" #")[0].strip())
    return fields


def _type_of(member: ArchiveMember) -> str | None:
    decoded = encoding.decode(member.read()) if member.size < _LARGEST_MEMORY else None
    fields = _fields(parse(decoded[0][:4_000])) if decoded else {}
    return fields.get("type") if "name" in fields and "description" in fields else None


def _name(member: ArchiveMember) -> str:
    return posixpath.basename(member.name).lower()
