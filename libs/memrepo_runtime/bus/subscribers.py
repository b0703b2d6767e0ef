"""FastStream subscribers for our message types, and the one for notifications, which are not stored."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from faststream.message import StreamMessage
from faststream.nats import NatsBroker

from memrepo_contracts.messages import Message
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.telemetry import Telemetry

Notification = TypeVar("Notification", bound=Message)


def subscriber_options(message_type: type[Message]) -> dict[str, Any]:
    """Return the arguments with which a FastStream subscriber receives, decodes and documents a type of message."""

    async def decode(message: StreamMessage[Any]) -> Message:
        return message_type.model_validate_json(message.body)

    return {
        "subject": message_type.channel,
        "title": message_type.__name__,
        "description": message_type.__doc__,
        "decoder": decode,
        "no_reply": True,
    }


class NotificationSubscriber(Generic[Notification]):
    """Passes one type of notification to its handlers. It is subscribed while there is at least one."""

    def __init__(self, broker: NatsBroker, notification: type[Notification], telemetry: Telemetry) -> None:
        self._handlers: list[Callable[[Notification], None]] = []

        # FastStream takes the payload's schema from the annotation. It would run a plain function in a thread.
        async def receive(body: notification) -> None:  # type: ignore[valid-type]
            for handler in self._handlers:
                try:
                    handler(body)
                except Exception as error:
                    telemetry.internal_errors.inc()
                    telemetry.log.error("notification failed", notification=notification.__name__, exc_info=error)

        self._subscriber = broker.subscriber(**subscriber_options(notification))
        self._subscriber(receive)

    async def add(self, handler: Callable[[Notification], None]) -> None:
        self._handlers.append(handler)
        if len(self._handlers) == 1:
            await self._subscriber.start()

    async def remove(self, handler: Callable[[Notification], None]) -> None:
        self._handlers.remove(handler)
        if not self._handlers:
            with suppress(*OUTAGE):
                await self._subscriber.stop()
