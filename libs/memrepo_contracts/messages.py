"""What every message on the bus has."""

from typing import ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Origin = Literal["user", "automation"]
Access = Literal["write", "read", "none"]
ActorKind = Literal["session", "dream", "platform", "viewer"]

_MAX_FIELDS = 64
_LEAST_FIRST: tuple[Access, ...] = ("none", "read", "write")

Reply = TypeVar("Reply", bound=BaseModel | bytes)


def least(*accesses: Access) -> Access:
    return min(accesses, key=_LEAST_FIRST.index)


class Body(BaseModel):
    """Sent by a caller. A misspelt field is refused, since ignoring `bsae` would change what a save means."""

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
    key: str | None = Field(None, description="The name of the platform key, for the audit trail.")
    home: str | None = Field(None, description="Of a session or a viewer: their person's own drive.")
    mounted: str | None = Field(None, description="On another drive: the life that it had when the session mounted it.")
    session: str | None = None
    ancestors: tuple[str, ...] = Field((), description="The session's parent, its parent, and so on.")
    origins: tuple[Origin, ...] = Field((), description="Of the session and its ancestors.")
    access: Access = "write"
    source: str | None = Field(None, description="The link that stamps what the session learns.")
    project: str | None = Field(None, description="The session's project.")
    loaded: int | None = Field(None, description="The serial of this drive's revision that the session started from.")


PLATFORM = Actor(kind="platform")


class Message(BaseModel):
    channel: ClassVar[str]  # the subject, with its parameters in braces

    actor: Actor

    @property
    def subject(self) -> str:
        return self.channel


class Request(Message, Generic[Reply]):
    """Published again until it is answered, so handling it twice must do no harm."""

    reply: ClassVar[type[BaseModel] | type[bytes]]
    writes: ClassVar[bool] = False


class DescribeService(Request[bytes]):
    """Returns a service's part of the AsyncAPI document, as JSON."""

    channel = "memrepo.services.{service}.describe"
    reply = bytes

    service: str

    @property
    def subject(self) -> str:
        return self.channel.format(service=self.service)


class Readiness(BaseModel):
    ready: bool
