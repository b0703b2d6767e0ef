"""Finds the broken promises in a drive's history. No I/O.

Every text is remembered by one save and forgotten by at most one, so each answer can be judged without a search for
an order of the operations. A save that was never acknowledged may have been applied or not.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from math import inf
from typing import Literal, NamedTuple

from scripts.faults.history import History


class Violation(NamedTuple):
    kind: Literal["lost", "doubled", "resurrected", "stale", "digest", "usage", "unavailable", "alarm"]
    drive: str
    detail: str


def of_saves(history: History) -> Iterator[Violation]:
    """Yield a violation for each acknowledged save that has no commit, and each save that has more than one."""
    messages, made = dict(history.commits), Counter(message for _, message in history.commits)
    for save in history.saves:
        if made[save.key] > 1 or len(set(save.revisions)) > 1:
            detail = f"{save.key} has {made[save.key]} commits, and was answered with {sorted(set(save.revisions))}"
            yield Violation("doubled", history.drive, detail)
        elif save.revisions and messages.get(save.revisions[0]) != save.key:
            detail = f"{save.key} was acknowledged as {save.revisions[0]}, which is not its commit in the history"
            yield Violation("lost", history.drive, detail)


def of_reads(history: History) -> Iterator[Violation]:
    """Yield a violation for each read that is stale, lacks a saved entry, or shows a forgotten or doubled one."""
    serials = {revision: serial for serial, (revision, _) in enumerate(history.commits)}
    saves = sorted((save for save in history.saves if save.acknowledged), key=lambda save: save.acknowledged or 0)
    times = [save.acknowledged or 0 for save in saves]
    newest = [-1, *accumulate((serials.get(save.revisions[0], -1) for save in saves), max)]
    forgets = {save.text: save for save in history.saves if save.kind == "forget"}
    known: set[str] = set()  # remembered, and not forgotten, by the saves that were acknowledged before the read
    count = 0
    for read in sorted(history.reads, key=lambda read: read.sent):
        before, count = count, bisect_left(times, read.sent)
        for save in saves[before:count]:
            (known.add if save.kind == "remember" else known.discard)(save.text)
        at = f"the read at {read.sent:.3f}"
        if read.revision not in serials:
            yield Violation("lost", history.drive, f"{at} saw {read.revision}, which is not in the history")
        elif serials[read.revision] < newest[count]:
            detail = f"{at} saw commit {serials[read.revision]}, after {newest[count]} had been acknowledged"
            yield Violation("stale", history.drive, detail)
        for text, times_seen in Counter(read.texts).items():
            if text in forgets and (forgets[text].acknowledged or inf) < read.sent:
                yield Violation("resurrected", history.drive, f"{at} saw '{text}', which had been forgotten")
            if times_seen > 1:
                yield Violation("doubled", history.drive, f"{at} saw '{text}' {times_seen} times")
        for text in sorted(known.difference(read.texts)):
            if text not in forgets or forgets[text].sent > read.answered:
                yield Violation("lost", history.drive, f"{at} lacks '{text}', which had been acknowledged")


def of_words(drive: str, kept: list[str], erased: list[str], notes: str, history: str) -> Iterator[Violation]:
    """Yield a violation for each kept word that the notes lack, and each erased word that the history has."""
    yield from (Violation("lost", drive, f"the notes lack '{word}'") for word in kept if word not in notes)
    yield from (Violation("resurrected", drive, f"'{word}' was erased") for word in erased if word in history)


def of_usage(org: str, histories: Sequence[History], days: Sequence[Mapping[str, int]]) -> Iterator[Violation]:
    """Yield a violation unless the organization's days add up to the saves and sessions that were acknowledged."""
    own = [history for history in histories if history.org == org]
    acknowledged = {
        "saves": sum(bool(save.acknowledged) for history in own for save in history.saves),
        "sessions": sum(len(set(history.sessions)) for history in own),
    }
    for what, count in acknowledged.items():
        if (counted := sum(day[what] for day in days)) != count:
            yield Violation("usage", f"any of {org}", f"{counted:,} {what} were counted, and {count:,} acknowledged")


def of_digests(history: History, end_of: Callable[[float], int], margin: float, until: float) -> Iterator[Violation]:
    """Yield a violation for each period with a save that does not have exactly one digest.

    A save in the last `margin` seconds of a period may count for the next period. A period that ends after `until` may
    still get its digest.
    """
    stored = Counter(history.digests)
    for end in sorted(stored.keys() | periods_due(history, end_of, margin, until)):
        if stored[end] != 1:
            yield Violation("digest", history.drive, f"the period that ended at {end} has {stored[end]} digests")
        elif end != end_of(end - 1):
            yield Violation("digest", history.drive, f"there is a digest for {end}, when no period ended")


def periods_due(history: History, end_of: Callable[[float], int], margin: float, until: float) -> set[int]:
    """Return the ends of the periods that must have a digest by now."""
    ends = ((end_of(save.sent), save.acknowledged or inf) for save in history.saves)
    return {end for end, acknowledged in ends if acknowledged + margin <= end <= until}
