"""Lays an organization's usage out as one small bar chart for each measure."""

from typing import NamedTuple

from memrepo_contracts.orgs import DayUsage, OrgUsage

_TITLES = {
    "active_users": "Active users",
    "sessions": "Sessions",
    "saves": "Saves",
    "searches": "Searches",
    "messages": "Messages",
    "dreams": "Dreams",
    "input_tokens": "Input tokens",
    "output_tokens": "Output tokens",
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
        charts.append(UsageChart(title, bars, total, max(reversed(bars), key=lambda bar: bar.value)))
    return charts
