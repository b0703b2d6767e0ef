from collections.abc import Hashable
from dataclasses import dataclass, field

from memrepo_gateway.auth.tokens import Credentials
from memrepo_gateway.auth.viewers import Viewers
from memrepo_gateway.dreams.note_usage import Recorder
from memrepo_gateway.dreams.schedule import Due
from memrepo_gateway.events.feed import Feed
from memrepo_gateway.http.drive_limiter import Turns
from memrepo_gateway.pages.render.backlinks import Backlinks
from memrepo_gateway.privacy.delete_job import Deleter
from memrepo_gateway.privacy.erase_job import Eraser
from memrepo_gateway.sessions.counters import Tally
from memrepo_gateway.sessions.open import Opener
from memrepo_gateway.sessions.store import Sessions
from memrepo_gateway.settings import Settings
from memrepo_gateway.transcripts.store import Transcripts
from memrepo_gateway.webhooks.store import Registry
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
