"""Lays an organization's usage out as one small bar chart for each measure."""

from typing import NamedTuple

from memrepo_contracts.orgs import DayUsage, OrgUsage
from memrepo_gateway.pages.language import N_, _

_TITLES = {
    "active_users": N_("Active users"),
    "sessions": N_("Sessions"),
    "saves": N_("Saves"),
    "searches": N_("Searches"),
    "messages": N_("Messages"),
    "dreams": N_("Dreams"),
    "input_tokens": N_("Input tokens"),
    "output_tokens": N_("Output tokens"),
}
# In percent. A day with a little must not look like a day with nothing.
_LEAST_HEIGHT = 4


class Bar(NamedTuple):
    day: DayUsage
    value: int
    height: int  # in percent of the highest


class UsageChart(NamedTuple):
    title: str
    bars: list[Bar]
    total: int | None  # None for users, since the same one is active on many days
    peak: Bar


def charts_of(usage: OrgUsage) -> list[UsageChart]:
    charts = []
    for measure, title in _TITLES.items():
        values = [getattr(day, measure) for day in usage.days]
        heights = [value and max(round(100 * value / max(values)), _LEAST_HEIGHT) for value in values]
        bars = list(map(Bar, usage.days, values, heights))
        total = None if measure == "active_users" else sum(values)
        charts.append(UsageChart(_(title), bars, total, max(reversed(bars), key=lambda bar: bar.value)))
    return charts
