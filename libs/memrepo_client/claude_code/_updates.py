"""Keeps a conversation from being given the same memory twice.

A resumed conversation still holds what it was given, so it is told only what has changed. The state keeps a hash of
each line that was given, and the transcript has the lines themselves.
"""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from memrepo_client.claude_code._briefing import MEMORY_LABEL
from memrepo_client.claude_code._state import short_hash

REPLACES = "This replaces the memory that you were given earlier in this conversation.\n\n"

RECALLED = "From memory, in case it bears on this request:\n"

_LABEL = re.compile(r"MEMORY\.md(?: of .*)?:|\[.*\]|#+ .*")
_CHANGED = "Memory has changed since it was loaded into this conversation.\n"
_NEW = "\nNew:\n"


class HeldMemory(NamedTuple):
    """What a conversation holds, as the hash of each line, and the transcript that has the lines."""

    given: list[str]
    recalled: list[str]
    transcript: str


def hashes_of(text: str) -> list[str]:
    return [short_hash(line) for line in _lines(text)]


def update(briefing: str, given: Collection[str], transcript: str) -> str:
    """Return what a conversation needs of the briefing, if it holds the lines with these hashes."""
    given, current = set(given), set(hashes_of(briefing))
    if not given:
        # A fork whose origin was not found may hold an older briefing.
        return briefing if transcript else REPLACES + briefing
    gone = given - current
    known = {short_hash(line): line for text in texts_given(transcript) for line in _lines(text)} if gone else {}
    removed = [line for hashed, line in known.items() if hashed in gone and not _LABEL.fullmatch(line)]
    added = without_given(briefing, given)
    changes = f"\nNo longer there, so do not rely on it:\n{_joined(removed)}" if removed else ""
    changes += _NEW + added if added else ""
    are_rules_new = not given.issuperset(hashes_of(briefing.partition(MEMORY_LABEL)[0]))
    if are_rules_new or not gone <= known.keys() or len(changes) > len(briefing) // 2:
        return REPLACES + briefing
    return changes and _CHANGED + changes


def without_given(text: str, given: Collection[str]) -> str:
    """Return the text's entries and other lines that are new, under the labels and headings that say whose they are."""
    kept: list[str] = []
    labels: list[str] = []
    for block in re.split(r"\n(?=\S)", text):
        lines = _lines(block)
        if lines and _LABEL.fullmatch(lines[0]):
            # A note's label replaces all that were above it, and a heading only the last heading.
            labels = [*(one for one in labels if lines[0][0] == "#" != one[0]), lines[0]]
        elif any(short_hash(line) not in given for line in lines):
            kept += [*labels, *lines]
            labels = []
    return _joined(kept)


def held_in(transcripts: Sequence[str]) -> HeldMemory:
    """Return what a conversation that we have no state of was given. It has the messages of one of these transcripts.

    If they differ in their briefing, the result has no lines and no transcript.
    """
    found = list(map(_held_in, transcripts))
    if not found or any(set(one.given) != set(found[0].given) for one in found):
        return HeldMemory([], [], "")
    return found[0]._replace(recalled=[one for one in found[0].recalled if all(one in held.recalled for held in found)])


def _held_in(transcript: str) -> HeldMemory:
    given: list[str] = []
    recalled: list[str] = []
    for text in texts_given(transcript):
        briefed, _, entries = text.partition(RECALLED)
        recalled += hashes_of(entries)
        if briefed.startswith(_CHANGED):
            removed, _, added = briefed.partition(_NEW)
            gone = set(hashes_of(removed))
            given = [one for one in given if one not in gone] + hashes_of(added)
        elif MEMORY_LABEL in briefed:
            given = hashes_of(briefed)
    return HeldMemory(given, recalled, transcript)


def texts_given(transcript: str) -> list[str]:
    """Return what hooks have added to the conversation since it was last compacted."""
    texts: list[str] = []
    with suppress(OSError), open(transcript, "rb") as file:
        for line in file:
            if b'"hook_' not in line and b'"compact_boundary"' not in line:
                continue
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(line)
                if record.get("subtype") == "compact_boundary":
                    texts = []
                elif record["attachment"]["type"] in ("hook_success", "hook_additional_context"):
                    content = record["attachment"]["content"]
                    texts += [content] if isinstance(content, str) else map(str, content)
    return [text.removeprefix(REPLACES) for text in texts]


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
