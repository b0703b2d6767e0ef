"""Finds Claude Code's memory folders and CLAUDE.md files on this machine, and the project that each belongs to."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memrepo_client.environment import claude_code_folder, find_project

_INSTRUCTIONS = ("claude.md", "claude.local.md", "agents.md")
_NAMED_FOR_A_PATH = re.compile(r"-|[A-Za-z]--")
# Claude Code cuts a longer name here, and adds a hash.
_NAME_CHARS = 200
_FIRST_RECORDS = 50


def memory_folders(source: Path) -> list[Path]:
    """Return the memory folders with notes in them, if `source` is one, Claude Code's own folder, or one between."""
    source = source.resolve()
    found = [source, source / "memory", *source.glob("*/memory"), *source.glob("projects/*/memory")]
    return sorted(
        folder
        for folder in found
        if folder.name == "memory" and _NAMED_FOR_A_PATH.match(folder.parent.name) and any(folder.rglob("*.md"))
    )


def holds_conversations(source: Path) -> bool:
    """Return whether this is Claude Code's own folder, its `projects`, or one project's."""
    own, source = claude_code_folder().resolve(), source.resolve()
    return source == own or own / "projects" in (source, source.parent)


def is_instructions(source: Path) -> bool:
    return source.name.lower() in _INSTRUCTIONS


def manifest_of_instructions(file: Path) -> bytes:
    """Return the manifest of a CLAUDE.md: its repository's project, or the person if it is in no repository."""
    folder = file.absolute().parent.resolve()
    is_personal = folder in (claude_code_folder().resolve(), Path.home().resolve())
    return _manifest(None if is_personal else find_project(folder), None)


def manifest_of_folder(memory: Path) -> bytes:
    """Return the manifest of a memory folder. If its checkout is gone or is no repository, it has only a name."""
    checkout = _checkout(memory.parent)
    if checkout is None:
        return _manifest(None, memory.parent.name.strip("-").lower() or "root")
    if checkout == Path.home().resolve():
        return _manifest(None, None)
    return _manifest(find_project(checkout), checkout.name.lower() or "root")


def _manifest(project: str | None, name: str | None) -> bytes:
    return json.dumps({"format": 1, "project": project, "name": name}).encode()


def _checkout(folder: Path) -> Path | None:
    """Return the path that a folder under `projects/` is named for.

    The name has a dash for every sign, so several paths can give it. The conversations in the folder say which. Claude
    Code deletes those after a month, and then the path counts only if just one exists.
    """
    for used in _working_folders(folder):
        for path in (used, *used.parents):
            if _dashed(str(path))[:_NAME_CHARS] == folder.name[:_NAME_CHARS]:
                return path
    existing = list(islice(_existing(Path("/"), folder.name), 2))
    return existing[0] if len(existing) == 1 else None


def _working_folders(folder: Path) -> Iterator[Path]:
    for transcript in folder.glob("*.jsonl"):
        with suppress(OSError), transcript.open("rb") as file:
            for line in islice(file, _FIRST_RECORDS):
                with suppress(ValueError, KeyError, TypeError):
                    yield Path(json.loads(line)["cwd"])


def _existing(parent: Path, rest: str) -> Iterator[Path]:
    """Yield the folders below `parent` whose remaining path is written as `rest`."""
    with suppress(OSError):
        for child in parent.iterdir():
            name = _dashed(f"/{child.name}")
            if f"{rest}-".startswith(f"{name}-") and child.is_dir():
                yield from [child] if rest == name else _existing(child, rest[len(name) :])


def _dashed(path: str) -> str:
    """Spell a path as Claude Code does: a dash for each UTF-16 unit that is not an ASCII letter or digit."""
    return re.sub(r"[^A-Za-z0-9]", lambda sign: "--" if ord(sign[0]) > 0xFFFF else "-", path)
