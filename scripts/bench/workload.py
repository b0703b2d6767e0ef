from collections import Counter
from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    drives: int
    writers: int  # for each drive


class Result(NamedTuple):
    saves: int
    seconds: float
    lost: int  # acknowledged, and afterwards not there exactly once

    @property
    def rate(self) -> float:
        return self.saves / self.seconds


WORKLOADS = (Workload("1 writer", 1, 1), Workload("32 writers, one drive", 1, 32), Workload("64 drives at once", 64, 1))

# A writer moves on to a new note after this many entries, as one must before a note's size limit.
ENTRIES_PER_NOTE = 200


def lesson(writer: int, number: int) -> tuple[str, str]:
    """The path and the text of a save. All writers of a drive add to the same notes."""
    path = f"notes/topic-{number // ENTRIES_PER_NOTE}.md"
    return path, f"Service s{writer}x{number} needs flag f{number * 7919 % 10007} before a deploy"


def count_lost(acknowledged: list[str], notes: str) -> int:
    found = Counter(line[2:].partition(" [source")[0] for line in notes.splitlines() if line.startswith("- "))
    return sum(found[text] != 1 for text in acknowledged)
