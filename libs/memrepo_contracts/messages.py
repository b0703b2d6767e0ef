"""The base classes of everything on the bus: a message names its actor, and a request also its reply's type."""

from typing import ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Origin = Literal["user", "automation"]
Access = Literal["write", "read", "none"]
ActorKind = Literal["session", "dream", "platform", "viewer"]

_MAX_FIELDS = 64
_LEAST_FIRST: tuple[Access, ...] = ("none", "read", "write")

Reply = TypeVar("Reply", bound=BaseModel | bytes)


def least(*accesses: Access) -> Access:
    """Return the most restrictive of the accesses."""
    return min(accesses, key=_LEAST_FIRST.index)


class Body(BaseModel):
    """The base of what callers send. An unknown field is refused, since ignoring `bsae` would change a save."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, given: object) -> object:
        # Each unknown field would otherwise cost an error of its own.
        if isinstance(given, dict) and len(given) > _MAX_FIELDS:
            raise ValueError("has far more fields than this takes")
        return given


class Actor(BaseModel):
    """Who a message is from, as the gateway has established it."""

    kind: ActorKind
    key: str | None = Field(None, description="The name of the platform key, for the audit log.")
    home: str | None = Field(None, description="For a session or a viewer, their person's own drive.")
    mounted: str | None = Field(None, description="On a mounted drive, its generation when the session mounted it.")
    session: str | None = None
    ancestors: tuple[str, ...] = Field((), description="The session's parent, its parent, and so on.")
    origins: tuple[Origin, ...] = Field((), description="The origins of the session and its ancestors.")
    access: Access = "write"
    source: str | None = Field(None, description="The link that stamps what the session learns.")
    project: str | None = Field(None, description="The session's project.")
    loaded: int | None = Field(None, description="The serial of this drive's revision that the session started from.")


PLATFORM = Actor(kind="platform")


class Message(BaseModel):
    """Anything that is published on the bus."""

    channel: ClassVar[str]  # the subject, with its parameters in braces

    actor: Actor

    @property
    def subject(self) -> str:
        return self.channel


class Request(Message, Generic[Reply]):
    """A message that is published again until it is answered, so handling it twice must do no harm."""

    reply: ClassVar[type[BaseModel] | type[bytes]]
    writes: ClassVar[bool] = False  # whether it may change notes or dreams


class DescribeService(Request[bytes]):
    """Returns a service's part of the AsyncAPI document, as JSON."""

    channel = "memrepo.services.{service}.describe"
    reply = bytes

    service: str

    @property
    def subject(self) -> str:
        return self.channel.format(service=self.service)


class StagedFile(BaseModel):
    """A file of any size in a message. `memrepo_runtime.bus.FileStaging` makes and reads it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    start: bytes
    parts: list[str] = Field(description="The names of the blobs that hold the rest.")
    key: bytes = Field(repr=False, description="The key with which those are encrypted.")


class Done(BaseModel):
    """The reply to a request that returns nothing."""


class Readiness(BaseModel):
    ready: bool
