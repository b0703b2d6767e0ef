"""What the transcripts teach, or take back, with the messages that say so."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from memrepo_contracts.activity import Said, Transcript
from memrepo_contracts.dreams import Evidence
from memrepo_dreaming.lessons.drawing import Lesson, Turn, draw
from memrepo_dreaming.planning.plan import By
from memrepo_dreaming.planning.recency import Span
from memrepo_notes.files import MEMORY


@dataclass
class Finding:
    text: str  # the lesson, or what is to be forgotten
    evidence: list[Evidence]
    said: Span
    reason: str
    retracts: bool = False
    is_old: bool = False  # an earlier dream has acted on it, and it only takes back what was said before it
    asked: bool = False  # the user said in so many words that it is to be kept
    by: By = "rules"
    quotes: list[str] = field(default_factory=list)  # the words that a model has put otherwise
    previous: float | None = None  # with no time of its own: when its session's request before it came
    path: str = MEMORY
    section: str | None = None


def cite(transcript: Transcript, said: Said) -> tuple[list[Evidence], Span]:
    evidence = Evidence(session=transcript.session, source=transcript.source, message=said.number, at=said.at)
    return [evidence], Span((said.not_before.timestamp(), 0), (said.at.timestamp(), 1 << 62))


def retraction(about: str, transcript: Transcript, said: Said, by: By = "rules") -> Finding:
    return Finding(about, *cite(transcript, said), "The user asked for this to be forgotten.", retracts=True, by=by)


def by_rules(transcript: Transcript) -> Iterator[Finding]:
    """In the order in which they were said."""
    for found in draw([Turn(said.role, said.text, said.at.date()) for said in transcript.messages]):
        message = transcript.messages[found.turn]
        evidence, said = cite(transcript, message)
        if not isinstance(found, Lesson):
            yield retraction(found.about, transcript, message)
        elif found.asked:
            reason, previous = "The user asked for this to be remembered.", message.previous
            yield Finding(
                found.text, evidence, said, reason, asked=True, previous=previous.timestamp() if previous else None
            )
        else:
            yield Finding(found.text, evidence, said, "The user stated this as a lasting rule or correction.")
