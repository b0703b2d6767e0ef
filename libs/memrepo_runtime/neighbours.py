"""Services that share a process hand each other their requests and replies, and spare them the way through NATS.

They are the same bytes under the same subjects. It is only for a process that is alone on its NATS, as `serve` is.
"""

from collections.abc import Awaitable, Callable

from nats.aio.msg import Msg

Receive = Callable[[Msg], Awaitable[None]]


class Neighbours:
    def __init__(self) -> None:
        self._receivers: dict[str, Receive] = {}

    def join(self, subject: str, receive: Receive) -> None:
        """Only the last part of the subject may be a `*`."""
        self._receivers[subject] = receive

    def leave(self, subject: str) -> None:
        self._receivers.pop(subject, None)

    def receiver(self, subject: str) -> Receive | None:
        return self._receivers.get(f"{subject.rpartition('.')[0]}.*") or self._receivers.get(subject)
