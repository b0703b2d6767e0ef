"""As much of a transcript as a model is shown.

System messages, and what a user only pasted, are never shown. What does not fit is cut: first the words of tools and
other people, then the middle of the assistant's messages, and the user's own words last.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memrepo_contracts.activity import Said, Transcript
from memrepo_dreaming.lessons.voice import own_words
from memrepo_dreaming.model.sizes import cut, tokens_of
from memrepo_dreaming.planning.material import Material

_FRAME = tokens_of({"n": 10_000, "role": "assistant", "text": ""})
# Who gives way, in order, and to how few tokens a message is cut before whole ones go.
_STAGES = ((("tool", "other"), 20), (("assistant",), 60), (("user",), 120))
_SHORTEST_FORGOTTEN = 8

Mask = Callable[[str], str]


class Line(NamedTuple):
    said: Said
    whole: str  # of a user's message, their own words
    shown: str

    def as_data(self) -> dict[str, object]:
        return {"n": self.said.number, "role": self.said.role, "text": self.shown}


def lines_of(transcript: Transcript, material: Material, mask: Mask) -> list[Line]:
    """Uncut, and without the text of an entry that has been forgotten since."""
    forgotten = [
        (commit.at, removed.text.rstrip("."))
        for commit in material.commits
        for removed in commit.removed
        if removed.forgotten and len(removed.text) >= _SHORTEST_FORGOTTEN
    ]
    lines = []
    for said in transcript.messages:
        if said.role == "system":
            continue
        text, since = mask(said.text), said.not_before.timestamp()
        for at, entry in forgotten:
            if said.role != "user" or since <= at:
                text = text.replace(entry, "[forgotten]")
        if text := own_words(text) if said.role == "user" else text.strip():
            lines.append(Line(said, text, text))
    return lines


def fitted(lines: Sequence[Line], tokens: int) -> list[Line]:
    sized = [(line, tokens_of(line.shown)) for line in lines]
    for roles, least in _STAGES:
        room = tokens - sum(size + _FRAME for line, size in sized if line.said.role not in roles)
        own = {at: size for at, (line, size) in enumerate(sized) if line.said.role in roles}
        most = _longest(list(own.values()), room, least)
        excess = sum(min(size, most) + _FRAME for size in own.values()) - room
        # A session's start says what it is about, and its end what came of it.
        dropped = set()
        for at in sorted(own, key=lambda at: abs(2 * at - len(sized))):
            if excess > 0:
                dropped.add(at)
                excess -= min(own[at], most) + _FRAME
        sized = [
            (line._replace(shown=cut(line.shown, most)), most) if at in own and size > most else (line, size)
            for at, (line, size) in enumerate(sized)
            if at not in dropped
        ]
    return [line for line, _ in sized]


def _longest(sizes: list[int], room: int, least: int) -> int:
    """The size to which the longest are cut so that all fit, or else `least`."""
    caps = range(least, max([least, *sizes]) + 1)
    fitting = bisect_right(caps, room, key=lambda cap: sum(min(size, cap) + _FRAME for size in sizes))
    return caps[max(fitting - 1, 0)]
