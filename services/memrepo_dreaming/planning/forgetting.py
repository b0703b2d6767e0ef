"""Keeps what was forgotten out, and forgets what the user asked a session to and it did not."""

from collections.abc import Sequence
from contextlib import suppress

from memrepo_contracts.drive import Outline, Removed
from memrepo_dreaming.meaning import sameness
from memrepo_dreaming.meaning.contradiction import replaces
from memrepo_dreaming.meaning.retraction import is_meant
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.findings import Finding
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.lookup import Lookup
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan, Why
from memrepo_notes.echo import Echoes
from memrepo_notes.words import words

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
                if removed.revised:
                    # Its subject is still wanted, so only its old claim is kept out.
                    is_like = number in close and sameness.terms(finding.text) <= sameness.terms(removed.text)
                else:
                    is_like = number in close or not sources.isdisjoint(removed.sources)
                # What contradicts it is what it was removed for.
                if is_like and _may_precede(finding, commit, removed) and not replaces(finding.text, removed.text):
                    return True
        return False


def _may_precede(finding: Finding, commit: Outline, removed: Removed) -> bool:
    # A dream's tidying has come after all that it read, and before all that it did not. So has any removal, for a
    # session that sends its messages as they are said, and now asks in so many words.
    is_tidying = commit.actor == "dream" and not removed.forgotten
    is_live = finding.previous is not None and finding.previous <= commit.at
    return (finding.said.latest if is_tidying or is_live else finding.said.earliest)[0] <= commit.at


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
        items = _meant(request.text, entries.sharing(terms))
        items = [item for item in items if plan.is_free(item) and not _is_taught_after(plan, item, request)]
        is_plain = 0 < len({plan.gist(item.text) for item in items}) <= _MAX_MEANT
        if is_plain and not request.is_old and max(meant, default=0) <= at:
            with suppress(Unfit):
                plan.forget(items, Why(request.reason, request.by, request.evidence))
    return [lesson for at, lesson in lessons if at not in withdrawn]


def _meant(about: str, items: list[Item]) -> list[Item]:
    """An entry under a subject is meant if the request names that subject, or if no other subject has the same."""
    said = set(words(about))
    named = [
        item
        for item in items
        if any(is_meant(about, f"{name} {item.text[:1].lower()}{item.text[1:]}") for name in item.scope & said)
    ]
    plain = [item for item in items if not item.stands_apart and is_meant(about, item.text)]
    is_one_subject = len({item.scope for item in plain if item.scope}) <= 1
    return named + [item for item in plain if (is_one_subject or not item.scope) and item not in named]


def _is_taught_after(plan: Plan, item: Item, request: Finding) -> bool:
    touch = plan.recency.last_touch(item.entry.key)
    is_saved_after = bool(touch and touch.actor == "session" and (touch.at, touch.serial) > request.said.latest)
    return is_saved_after or item.taught.is_after(request.said)
