from collections.abc import Hashable
from dataclasses import dataclass, field

from memrepo_gateway.core.backlinks import Backlinks
from memrepo_gateway.core.counting import Tally
from memrepo_gateway.core.credentials import Credentials
from memrepo_gateway.core.deleting import Deleter
from memrepo_gateway.core.due import Due
from memrepo_gateway.core.erasing import Eraser
from memrepo_gateway.core.feed import Feed
from memrepo_gateway.core.opening import Opener
from memrepo_gateway.core.sessions import Sessions
from memrepo_gateway.core.transcripts import Transcripts
from memrepo_gateway.core.turns import Turns
from memrepo_gateway.core.usage import Recorder
from memrepo_gateway.core.viewers import Viewers
from memrepo_gateway.core.webhooks import Registry
from memrepo_gateway.settings import Settings
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.secret_scan.scanner import Finder
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class Gateway:
    """What a way in works with, once the bus is up."""

    bus: Bus
    credentials: Credentials
    sessions: Sessions
    opener: Opener
    transcripts: Transcripts
    usage: Recorder
    due: Due
    finder: Finder
    clock: Clock
    turns: Turns
    settings: Settings
    feed: Feed
    webhooks: Registry
    eraser: Eraser
    deleter: Deleter
    tally: Tally
    viewers: Viewers
    backlinks: Backlinks
    # The routine deeds that this gateway has seen into the audit trail, by the minute.
    audited: dict[int, set[Hashable]] = field(default_factory=dict)
