"""Records what callers saw of one drive, and what it held in the end. Times are Unix times, on one clock."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Save:
    key: str  # its idempotency key, and its commit's message
    kind: Literal["remember", "forget"]
    text: str
    sent: float
    acknowledged: float | None = None  # for the first time
    revisions: list[str] = field(default_factory=list)  # of each acknowledgement: some are sent again on purpose


@dataclass
class Read:
    sent: float
    answered: float
    revision: str
    texts: list[str]


@dataclass
class History:
    drive: str
    org: str = ""
    sessions: list[str] = field(default_factory=list)  # of each acknowledged opening: some resume an earlier one
    saves: list[Save] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)  # the last is made after all faults, by a new instance
    commits: list[tuple[str, str]] = field(default_factory=list)  # revision and message, oldest first
    digests: list[int] = field(default_factory=list)  # the end of each stored digest's period
