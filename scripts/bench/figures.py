"""A figure is a ratio of two measurements from one run, beside the target that it is held to."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.table import Table


class Figure(NamedTuple):
    name: str
    unit: str  # a rate ends in "/s"; of anything else, less is better
    ours: float
    peer: str
    theirs: float
    target: float | None = None
    lost: str = ""  # acknowledged writes that were not there afterwards: ours, then the peer's
    is_own: bool = False  # the peer is memrepo under an easier load, and the ratio a cost

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.is_own or self.unit.endswith("/s") else self.theirs / self.ours

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        is_met = self.ratio <= self.target if self.is_own else self.ratio >= self.target
        return f"{'≤' if self.is_own else '≥'} {self.target:g}×{'' if is_met else ', missed'}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"


def table(title: str, figures: Sequence[Figure]) -> Table:
    made = Table("", "memrepo", "beside", "", "ratio", "target", "lost", title=title)
    for one in figures:
        ours, theirs = (f"{number(value)} {one.unit}" for value in (one.ours, one.theirs))
        made.add_row(one.name, ours, one.peer, theirs, f"{number(one.ratio)}×", one.verdict, one.lost)
    return made
