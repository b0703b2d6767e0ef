import random
from collections import Counter
from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    drives: int
    writers: int  # for each drive
    target: float  # times git's rate


class Result(NamedTuple):
    saves: int
    seconds: float
    lost: int  # acknowledged, and afterwards not there exactly once

    @property
    def rate(self) -> float:
        return self.saves / self.seconds


WORKLOADS = (
    Workload("1 writer", 1, 1, 7),
    Workload("32 writers, one drive", 1, 32, 70),
    Workload("64 drives at once", 64, 1, 6),
)

# A writer moves on to a new note after this many entries, as one must before a note's size limit.
ENTRIES_PER_NOTE = 200

_SUBJECTS = ("billing", "search", "login", "export", "mail", "queue", "cache", "report", "upload", "audit")
_FACTS = (
    "The {subject} job {n} reads from shard {m} and retries {k} times",
    "Prefers the {subject} dashboard {n} to be sorted by column {m}",
    "The owner of {subject} component {n} is team {m}",
    "Never restart {subject} worker {n} while batch {m} is running",
)
_QUESTIONS = ("Who owns {subject} component {n}?", "When is it safe to restart {subject} worker {n}?")


def facts(count: int, start: int = 0) -> list[str]:
    """No two are the same."""
    chance = random.Random(start)
    return [
        chance.choice(_FACTS).format(subject=chance.choice(_SUBJECTS), n=n, m=chance.randrange(99), k=n % 5)
        for n in range(start, start + count)
    ]


def questions(count: int) -> list[str]:
    chance = random.Random(0)
    return [chance.choice(_QUESTIONS).format(subject=chance.choice(_SUBJECTS), n=n) for n in range(count)]


def lesson(writer: int, number: int) -> tuple[str, str]:
    """The path and the text of a save. All writers of a drive add to the same notes."""
    path = f"notes/topic-{number // ENTRIES_PER_NOTE}.md"
    return path, f"Service s{writer}x{number} needs flag f{number * 7919 % 10007} before a deploy"


def count_lost(acknowledged: list[str], notes: str) -> int:
    found = Counter(line[2:].partition(" [source")[0] for line in notes.splitlines() if line.startswith("- "))
    return sum(found[text] != 1 for text in acknowledged)
