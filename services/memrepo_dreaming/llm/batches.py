"""Divides the unread messages into batches that fit a prompt, and keeps track of how far each session was read."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memrepo_contracts.activity import SessionMessage
from memrepo_dreaming import rules
from memrepo_dreaming.plan import Episode
from memrepo_dreaming.provider.tokens import estimate_tokens

# The most characters that are shown of a message. What the user says is cut last.
_CHARS = {"user": 24_000, "assistant": 2_400, "tool": 2_000, "other": 1_000}
_LABEL_TOKENS, _HEADER_TOKENS = 8, 60
# A part of a long session begins with the last messages of the part before, which it may refer to.
_OVERLAP = 2
_MAX_SESSIONS = 500


@dataclass(frozen=True)
class Part:
    episode: Episode
    messages: list[SessionMessage]  # as they are shown
    end: int  # the position in the episode at which the next part starts


class BatchQueue:
    def __init__(self, episodes: Sequence[Episode]) -> None:
        self._waiting = deque((replace(one, messages=_readable(one.messages)), 0, one) for one in episodes)
        self._alone: set[str] = set()
        self.progress: dict[str, int] = {}  # the number of each session's first message that is still unread

    def next_batch(self, room: int) -> list[Part]:
        """Return whole episodes while they fit, or else a part of the first. They stay unread until `finish`."""
        while self._waiting and not self._waiting[0][0].messages:
            self.finish([Part(self._waiting[0][0], [], 0)])
        batch: list[Part] = []
        left = room
        for episode, start, _ in self._waiting:
            part, size = _part(episode, start, room)
            is_alone = not self._alone.isdisjoint(one.episode.session for one in (part, *batch[:1]))
            if len(self.progress) + len(batch) >= _MAX_SESSIONS or (batch and (size > left or is_alone)):
                break
            batch.append(part)
            left -= size
            if part.end < len(episode.messages):
                break
        return batch

    def finish(self, batch: Sequence[Part]) -> None:
        for part in batch:
            episode, _, whole = self._waiting.popleft()
            if part.end < len(episode.messages):
                self._waiting.appendleft((episode, part.end, whole))
                self.progress[episode.session] = episode.messages[part.end].number
            else:
                self.progress[episode.session] = whole.messages[-1].number + 1

    def set_aside(self, batch: Sequence[Part]) -> None:
        """After a question that failed: try its sessions one by one, or leave its one session for the next dream."""
        sessions = {part.episode.session for part in batch}
        if len(sessions) > 1:
            self._alone |= sessions
        else:
            self._waiting = deque(one for one in self._waiting if one[0].session not in sessions)

    def skip(self, sessions: set[str]) -> None:
        """Count these sessions as read."""
        for episode, _, whole in self._waiting:
            if episode.session in sessions:
                self.progress[episode.session] = whole.messages[-1].number + 1
        self._waiting = deque(one for one in self._waiting if one[0].session not in sessions)


def _readable(messages: list[SessionMessage]) -> list[SessionMessage]:
    """A platform's system messages are not sent to the provider."""
    return [said for said in messages if said.role != "system" and said.text.strip()]


def _part(episode: Episode, start: int, room: int) -> tuple[Part, int]:
    messages = [_shown(said, room // 4) for said in episode.messages[max(start - _OVERLAP, 0) : start]]
    size, end = _HEADER_TOKENS + sum(map(_tokens, messages)), start
    while end < len(episode.messages):
        said = _shown(episode.messages[end], room)
        if end > start and size + _tokens(said) > room:
            break
        messages.append(said)
        size, end = size + _tokens(said), end + 1
    return Part(episode, messages, end), size


def _shown(said: SessionMessage, room: int) -> SessionMessage:
    role = "other" if said.role == "user" and rules.is_injected(said.text) else said.role
    text, most = said.text, min(_CHARS[role], room)
    if role == "user" and len(text) > most:
        text = f"{rules.own_words(text)[: most // 2]}\n[…]\n{_ends(text, most // 2)}"
    return said.model_copy(update={"role": role, "text": _ends(text, most)})


def _ends(text: str, most: int) -> str:
    return text if len(text) <= most + 20 else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"


def _tokens(said: SessionMessage) -> int:
    return estimate_tokens(said.text) + said.text.count("\n") + _LABEL_TOKENS
