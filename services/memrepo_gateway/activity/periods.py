"""Computes when a drive's dream period ends. Each drive has its own time of day, which spreads the dreams evenly."""

from dataclasses import dataclass
from hashlib import blake2b

_SLOTS = 1_440


@dataclass(frozen=True)
class Periods:
    seconds: int

    @property
    def slot(self) -> int:
        """Return the step, in seconds, at whose multiples periods end. A sweep looks up the drives of one step."""
        return max(1, self.seconds // _SLOTS)

    def end(self, drive: str, now: float) -> int:
        """Return the end of the drive's period that contains `now`, in seconds since 1970."""
        offset = int.from_bytes(blake2b(drive.encode(), digest_size=8).digest()) % self.seconds
        next_slot = (int(now) // self.slot + 1) * self.slot
        exact = next_slot + (offset - next_slot) % self.seconds
        return exact // self.slot * self.slot
