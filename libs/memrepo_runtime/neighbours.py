"""Services that share a process call each other's handlers for the requests that an agent waits for.

It is only for a process that is alone on its NATS, as `serve` is. What cannot be answered now takes the bus.
"""

from memrepo_runtime.bus.rpc_server import Handler


class Neighbours:
    def __init__(self) -> None:
        self._handlers: dict[str, Handler] = {}

    def join(self, subject: str, handler: Handler) -> None:
        """The subject ends in `*`."""
        self._handlers[subject] = handler

    def leave(self, subject: str) -> None:
        self._handlers.pop(subject, None)

    def handler(self, subject: str) -> Handler | None:
        return self._handlers.get(f"{subject.rpartition('.')[0]}.*")
