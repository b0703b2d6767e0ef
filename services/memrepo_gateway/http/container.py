from collections.abc import Hashable
from dataclasses import dataclass, field

from memrepo_gateway.auth.tokens import Tokens
from memrepo_gateway.auth.viewers import Viewers
from memrepo_gateway.dreams.note_usage import UsageRecorder
from memrepo_gateway.dreams.schedule import DreamSchedule
from memrepo_gateway.events.feed import Feed
from memrepo_gateway.http.drive_limiter import DriveLimiter
from memrepo_gateway.pages.render.backlinks import Backlinks
from memrepo_gateway.privacy.delete_job import Deleter
from memrepo_gateway.privacy.erase_job import Eraser
from memrepo_gateway.session_store.counters import SessionCounters
from memrepo_gateway.session_store.store import SessionStore
from memrepo_gateway.sessions.open import SessionOpener
from memrepo_gateway.settings import GatewaySettings
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_gateway.webhooks.store import Registry
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.secret_scan.scanner import SecretScanner
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class Gateway:
    """What a way in works with, once the bus is up."""

    bus: Bus
    tokens: Tokens
    sessions: SessionStore
    opener: SessionOpener
    transcripts: TranscriptStore
    usage: UsageRecorder
    schedule: DreamSchedule
    secret_scanner: SecretScanner
    clock: Clock
    limiter: DriveLimiter
    settings: GatewaySettings
    feed: Feed
    webhooks: Registry
    eraser: Eraser
    deleter: Deleter
    counters: SessionCounters
    viewers: Viewers
    backlinks: Backlinks
    # The routine deeds that this gateway has seen into the audit trail, by the minute.
    audited: dict[int, set[Hashable]] = field(default_factory=dict)
