"""Events and webhooks as callers see them, and events and the meter's records as they are stored and passed on."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from memrepo_contracts.dreams import Status
from memrepo_contracts.messages import ActorKind, Done, Message, Request

EventType = Literal["memory.updated", "memory.erased", "dream.finished", "policy.changed"]
Level = Literal["enterprise", "org", "user", "team"]
DeliveryError = Literal["status", "timeout", "connection", "host_not_allowed"]

# On the answer that opens an event stream: the `Last-Event-ID` that stands for its start.
POSITION_HEADER = "Memrepo-Position"


class EventData(BaseModel):
    """An event's ids. Those that do not apply are left out, as are those of a user who has been deleted."""

    enterprise: str | None = None
    org: str | None = None
    user: str | None = None
    team: str | None = None
    drive: str | None = None
    session: str | None = None
    revision: str | None = None
    actor: ActorKind | None = None
    dream: str | None = None
    status: Status | None = None
    level: Level | None = Field(None, description="Which switch changed, or that a team's members did.")


class CloudEvent(BaseModel):
    """A CloudEvent. It holds ids, and nothing that a user or an agent wrote."""

    specversion: Literal["1.0"] = "1.0"
    id: str = Field(description="The same in every delivery of the event.")
    source: str = "/memrepo"
    type: EventType
    subject: str | None = Field(None, description="The drive.")
    time: datetime
    datacontenttype: Literal["application/json"] = "application/json"
    traceparent: str | None = None
    data: EventData


class Webhook(BaseModel):
    id: str
    url: str
    types: list[EventType] | None = Field(description="Null for all, those of later releases too.")
    created_at: datetime
    paused: bool = Field(description="The receiver fails on everything, so events wait while a few probe it.")
    missed_at: datetime | None = Field(description="When events last expired before they could be tried.")
    disabled_at: datetime | None = Field(None, description="When the receiver answered 410. It is sent nothing more.")
    throttled_until: datetime | None = Field(None, description="The end of the last wait that the receiver asked for.")


class WebhookWithSecret(Webhook):
    secret: str = Field(description="Verifies the signatures. No other answer shows it.")


class Webhooks(BaseModel):
    webhooks: list[Webhook]
    next: str | None


class FailedDelivery(BaseModel):
    event: str = Field(description="The event's id.")
    type: EventType
    attempts: int
    error: DeliveryError
    status: int | None = Field(description="The HTTP status of the last answer, where the error is `status`.")
    tried_at: datetime
    next_at: datetime | None = Field(description="The earliest next attempt. Null once it has been given up.")


class FailedDeliveries(BaseModel):
    failures: list[FailedDelivery]
    next: str | None


class StoredEvent(BaseModel, frozen=True):
    """An event as it is stored. It names people only by hash, so a deleted user's id does not linger in it."""

    id: str
    type: EventType
    at: float
    trace: str | None = None
    enterprise: str | None = None
    org: str | None = None
    drive: str | None = None
    session: str | None = None
    ancestors: tuple[str, ...] = ()
    revision: str | None = None
    actor: ActorKind | None = None
    dream: str | None = None
    status: Status | None = None
    level: Level | None = None
    # The rest is for counting usage, and is in no CloudEvent.
    author: str | None = None  # the personal drive of whoever saved to another
    size: tuple[int, int] | None = None  # the drive's `bytes` and `sequence` afterwards, as in `DriveSize`
    tokens: tuple[int, int] | None = None  # input and output; only in the first event of a dream


class DriveSize(NamedTuple):
    drive: str
    bytes: int  # of the files at its tip
    sequence: int  # in its log, so that of two sizes the later is known


class Batch(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """One message of the stream of events."""

    format: Literal[1]
    events: list[StoredEvent] = Field(alias="happenings")
    through: list[int] = Field([], description="From the relay: how far it has come in each stream of logs.")
    sizes: list[DriveSize] = Field([], description="From the survey of the drives, which has no events.")


class EventsStored(Message):
    """Says that the event log has grown. It may be lost, so readers also poll."""

    channel = "memrepo.events.stored"

    sequence: int


class RecordsAppended(Message):
    """Hands the relay the events that another instance has just logged. If it is lost, the relay reads the log."""

    channel = "memrepo.relay.appended"

    records: list[tuple[int, int, list[StoredEvent]]] = Field(description="The stream, sequence and events of each.")


class FlushRelay(Request[Done]):
    """Publishes the events of every save that has been acknowledged."""

    channel = "memrepo.relay.flush"
    reply = Done


class WebhookChanged(Message):
    """Tells the gateway that delivers to a webhook that it was changed or deleted. It may be lost."""

    channel = "memrepo.events.webhook.changed"

    webhook: str
    deleted: bool


class Use(NamedTuple):
    """Something that happened at a gateway, and is in no event."""

    what: Literal["sessions", "searches", "messages"]
    day: int  # since 1970
    org: str  # its key
    user: str | None  # the drive of the user who was active, if any


class MeterRecord(BaseModel):
    """One message of the meter's stream."""

    format: Literal[1] = 1
    uses: list[tuple[Use, int]] = Field(default_factory=list, description="Each with how often. 0 is activity alone.")
    claimed_by: str | None = None


class UsesRecorded(Message):
    """Hands the counter what another gateway has just recorded. If it is lost, the counter reads the stream."""

    channel = "memrepo.usage.recorded"

    records: dict[int, MeterRecord] = Field(description="By sequence.")
