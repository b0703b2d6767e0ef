"""The objects that routes work with. `app.py` builds them once the bus is up."""

from dataclasses import dataclass

from memrepo_gateway.activity.note_usage import UsageRecorder
from memrepo_gateway.activity.schedule import DreamSchedule
from memrepo_gateway.auth.audit_writer import AuditWriter
from memrepo_gateway.auth.authenticator import Authenticator
from memrepo_gateway.auth.tokens import Tokens
from memrepo_gateway.auth.viewers import Viewers
from memrepo_gateway.events.feed import EventFeed
from memrepo_gateway.http.drive_client import DriveClient
from memrepo_gateway.http.drive_limiter import DriveLimiter
from memrepo_gateway.mounts.guests import Guests
from memrepo_gateway.mounts.mounter import Mounter
from memrepo_gateway.privacy.delete_job import Deleter
from memrepo_gateway.privacy.erase_job import Eraser
from memrepo_gateway.privacy.export import Exporter
from memrepo_gateway.session_store.store import SessionStore
from memrepo_gateway.sessions.open import SessionOpener
from memrepo_gateway.sessions.recall import Recaller
from memrepo_gateway.sessions.update import SessionUpdater
from memrepo_gateway.sessions.views import SessionLister
from memrepo_gateway.settings import GatewaySettings
from memrepo_gateway.transcripts.fingerprints import Fingerprints
from memrepo_gateway.transcripts.intake import TranscriptIntake
from memrepo_gateway.webhooks.store import WebhookStore
from memrepo_runtime.bus.asyncapi import BusDocument
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.secret_scan.scanner import SecretScanner
from memrepo_runtime.service import Clock


@dataclass(frozen=True, kw_only=True)
class Gateway:
    """The container that routes, MCP tools and pages receive. Anything below them takes only the parts it needs."""

    settings: GatewaySettings
    bus: Bus
    bus_document: BusDocument
    clock: Clock
    secret_scanner: SecretScanner

    tokens: Tokens
    viewers: Viewers
    authenticator: Authenticator
    audit: AuditWriter

    drives: DriveClient
    limiter: DriveLimiter
    usage: UsageRecorder
    schedule: DreamSchedule

    sessions: SessionStore
    opener: SessionOpener
    updater: SessionUpdater
    recaller: Recaller
    session_lister: SessionLister
    mounter: Mounter
    guests: Guests
    intake: TranscriptIntake
    fingerprints: Fingerprints

    exporter: Exporter
    eraser: Eraser
    deleter: Deleter

    feed: EventFeed
    webhooks: WebhookStore
