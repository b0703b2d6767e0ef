"""Holds the objects that routes work with, by their types. `app.py` builds them once the bus is up.

It imports no feature, so every feature's routes can use it without an import circle.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

from memrepo_runtime.service import Clock

T = TypeVar("T")


@dataclass(frozen=True)
class HttpSettings:
    """The part of the gateway's settings that routes read."""

    public_url: str | None
    max_request_bytes: int
    max_push_bytes: int
    max_import_bytes: int
    max_changes: int


class Container:
    """Only routes, MCP tools and pages receive it. Anything below them takes the parts that it needs."""

    def __init__(self, settings: HttpSettings, clock: Clock, *parts: object) -> None:
        self.settings = settings
        self.clock = clock
        self._parts: dict[type, Any] = {type(part): part for part in parts}

    def get(self, kind: type[T]) -> T:
        """Return the gateway's one object of this type."""
        part: T = self._parts[kind]
        return part
