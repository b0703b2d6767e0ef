"""Finds the few texts that may say the same as another, or contradict it, without looking at them all."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

# However many share a key, a text is compared with no more than these.
_NEAREST = 40
# How many of a text's terms are enough to find what is like it.
RAREST = 3


class Lookup(Generic[T]):
    def __init__(self) -> None:
        self._values: list[T] = []
        self._by_key: dict[Hashable, list[int]] = {}

    def add(self, keys: Iterable[Hashable], value: T) -> None:
        for key in keys:
            self._by_key.setdefault(key, []).append(len(self._values))
        self._values.append(value)

    def sharing(self, keys: Iterable[Hashable], rarest: int | None = None) -> list[T]:
        """Those that have one of the keys, or one of the few rarest, in the order in which they were added."""
        lists = sorted(filter(None, map(self._by_key.get, keys)), key=lambda found: (len(found), found[0]))[:rarest]
        half = _NEAREST // 2
        return [self._values[at] for at in sorted({at for found in lists for at in (*found[:half], *found[-half:])})]
