"""The messages that a dream reads, by session and project."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from memrepo_contracts.activity import SessionMessage, Transcript
from memrepo_contracts.dreams import Evidence, Passage
from memrepo_dreaming import rules
from memrepo_dreaming.plan.recency import TimeRange
from memrepo_notes.lazy import lazy
from memrepo_notes.text import PassageFinder

_MAX_SPANS = 5


@dataclass(frozen=True, eq=False)
class Episode:
    """Messages of one session that follow each other and belong to one project, or to none."""

    session: str
    source: str
    project: str | None
    messages: list[SessionMessage]
    shared: bool = False  # the session had other drives mounted, so its agent may repeat what they hold
    finders: dict[str, PassageFinder] = field(default_factory=dict, repr=False)  # by the text of a cited message

    @lazy
    def reading(self) -> rules.Reading:
        turns = [rules.Turn(said.role, said.text, said.at.date()) for said in self.messages]
        return rules.read(turns, has_project=self.project is not None)


@dataclass(frozen=True, eq=False)
class Cited:
    """A message that an action rests on."""

    episode: Episode
    said: SessionMessage
    quote: str = ""  # the words that are meant

    @property
    def evidence(self) -> Evidence:
        episode, said = self.episode, self.said
        return Evidence(session=episode.session, source=episode.source, message=said.number, at=said.at)

    @property
    def when(self) -> TimeRange:
        return TimeRange((self.said.not_before.timestamp(), 0), (self.said.at.timestamp(), 1 << 62))


def evidence_of(cited: Iterable[Cited]) -> list[Evidence]:
    """Return each message once, with the place of all that is quoted of it. Of several roles, the user's counts."""
    found: dict[tuple[str, int], Evidence] = {}
    for one in cited:
        said, finders = one.said, one.episode.finders
        evidence = found.setdefault((one.episode.session, said.number), one.evidence)
        if evidence.passage is None or said.role == "user" != evidence.passage.role:
            evidence.passage = Passage(role=said.role, spans=[], chars=len(said.text), position=said.position)
        if one.quote and said.role == evidence.passage.role:
            finder = finders.get(said.text) or finders.setdefault(said.text, PassageFinder(said.text))
            evidence.passage.spans = sorted({*evidence.passage.spans, *finder.quoted(one.quote)})[:_MAX_SPANS]
    return list(found.values())


def episodes_of(transcripts: Iterable[Transcript]) -> list[Episode]:
    """Return them in the order in which their sessions began, each session's in their own order."""
    spoken = sorted((one for one in transcripts if one.messages), key=lambda one: one.messages[0].at)
    return [
        Episode(transcript.session, transcript.source, project, list(messages), transcript.shared)
        for transcript in spoken
        for project, messages in groupby(transcript.messages, key=lambda said: said.project)
    ]
