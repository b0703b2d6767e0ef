"""Keeps what was forgotten out, and forgets what the user asked a session to and it did not."""

from collections.abc import Sequence
from contextlib import suppress

from memrepo_dreaming.meaning.retraction import is_meant
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.findings import Finding
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.lookup import Lookup
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan, Why
from memrepo_notes.echo import Echoes

# A request that fits more entries than this is not plain.
_MAX_MEANT = 5


class Removals:
    def __init__(self, material: Material) -> None:
        self._removed = [(commit, removed) for commit in material.commits for removed in commit.removed]
        self._echoes = Echoes(removed.text for _, removed in self._removed)

    def bar(self, finding: Finding) -> bool:
        """Whether it may have been said before an entry like it was removed."""
        sources = {evidence.source for evidence in finding.evidence}
        for text in (finding.text, *finding.quotes):
            close = set(self._echoes.of(text))
            for number in close.union(self._echoes.of(text, loosely=True)):
                commit, removed = self._removed[number]
                # An earlier dream's tidying has come after all that it read, and before all that it did not.
                is_tidying = commit.actor == "dream" and not removed.forgotten
                said = finding.said.latest if is_tidying else finding.said.earliest
                if said[0] <= commit.at and (number in close or not sources.isdisjoint(removed.sources)):
                    return True
        return False


def retract(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    """`findings` are in the order in which they were said. Returns the lessons that were not taken back."""
    lessons = [(at, finding) for at, finding in enumerate(findings) if not finding.retracts]
    if len(lessons) == len(findings):
        return list(findings)
    entries, taught = Lookup[Item](), Lookup[tuple[int, Finding]]()
    for item in plan.items():
        entries.add(plan.terms(item.text), item)
    for at, lesson in lessons:
        taught.add(plan.terms(" ".join([lesson.text, *lesson.quotes])), (at, lesson))
    withdrawn = set()
    for at, request in enumerate(findings):
        if not request.retracts:
            continue
        terms = plan.terms(request.text)
        meant = [
            when
            for when, lesson in taught.sharing(terms)
            if any(text == request.text or is_meant(request.text, text) for text in (lesson.text, *lesson.quotes))
        ]
        withdrawn |= {when for when in meant if when < at}
        items = [
            item
            for item in entries.sharing(terms)
            if plan.is_free(item) and is_meant(request.text, item.text) and not _is_taught_after(plan, item, request)
        ]
        if 0 < len({plan.gist(item.text) for item in items}) <= _MAX_MEANT and max(meant, default=0) <= at:
            with suppress(Unfit):
                plan.forget(items, Why(request.reason, request.by, request.evidence))
    return [lesson for at, lesson in lessons if at not in withdrawn]


def _is_taught_after(plan: Plan, item: Item, request: Finding) -> bool:
    """Where the message has no time, another session that saved the entry while this one ran counts as later."""
    if item.taught.is_after(request.said):
        return True
    touch = plan.recency.last_touch(item.entry.key)
    if touch is None or touch.actor != "session":
        return False
    is_own = request.evidence[0].source in item.sources
    return (touch.at, touch.serial) > (request.said.latest if is_own else request.said.earliest)
