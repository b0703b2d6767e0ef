"""Records the spans of time in which something was so, such as a switch being off. This module does no I/O.

Spans are sorted, do not overlap, and include both of their ends, which are seconds since 1970.
"""

from collections.abc import Iterable

Span = tuple[float, float]
Spans = tuple[Span, ...]

# The end of a span that still lasts.
FOREVER = 1e12
MAX_SPANS = 200


def union(*groups: Iterable[Span]) -> Spans:
    joined: list[Span] = []
    for start, end in sorted(span for group in groups for span in group):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return tuple(joined)


def within(spans: Spans, start: float, end: float) -> Spans:
    """Return the parts of the spans that lie between two times."""
    return tuple((max(first, start), min(last, end)) for first, last in spans if first <= end and start <= last)


def without(spans: Spans, others: Spans) -> Spans:
    """Return the parts of the spans that lie outside all of the others."""
    gaps = zip((0, *(end for _, end in others)), (*(start for start, _ in others), FOREVER), strict=True)
    return tuple(part for start, end in gaps if start < end for part in within(spans, start, end))


def lasting(spans: Spans, is_so: bool) -> Spans:
    """Return the spans of a state, given whether it holds now.

    If it holds and its beginning was not recorded, it may have begun at any time since the last span.
    """
    if not is_so or (spans and spans[-1][1] == FOREVER):
        return spans
    return union(spans, [(spans[-1][1] if spans else 0, FOREVER)])


def switched(spans: Spans, was_so: bool, is_so: bool, now: float) -> Spans:
    """Return the spans of a state after a change at this time."""
    if was_so == is_so:
        return spans
    if is_so:
        return union(spans, [(now, FOREVER)])
    *earlier, (start, _) = lasting(spans, True)
    # The clock that began the span may have been ahead of this one.
    return union(earlier, [(min(start, now), max(start, now))])


def bounded(spans: Spans) -> Spans:
    """Return at most `MAX_SPANS` spans that cover all of these, by joining the oldest with the time between them."""
    return spans if len(spans) <= MAX_SPANS else ((spans[0][0], spans[-MAX_SPANS][1]), *spans[1 - MAX_SPANS :])
