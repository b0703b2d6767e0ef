"""When a drive's period ends. Each drive has its own time of day, so that the dreams are spread evenly."""

from dataclasses import dataclass
from hashlib import blake2b

_SLOTS = 1_440


@dataclass(frozen=True)
class Periods:
    seconds: int

    @property
    def slot(self) -> int:
        """Periods end only at multiples of this, so a sweep can ask for one moment's drives by name."""
        return max(1, self.seconds // _SLOTS)

    def end(self, drive: str, now: float) -> int:
        """Of the period that `now` is in."""
        offset = int.from_bytes(blake2b(drive.encode(), digest_size=8).digest()) % self.seconds
        next_slot = (int(now) // self.slot + 1) * self.slot
        exact = next_slot + (offset - next_slot) % self.seconds
        return exact // self.slot * self.slot
