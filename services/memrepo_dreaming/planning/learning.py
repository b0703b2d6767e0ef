"""Adds the lessons that memory lacks: each once, and none that a later word has overruled."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from memrepo_dreaming.meaning.contradiction import replaces
from memrepo_dreaming.meaning.lifetime import is_preference, why_over
from memrepo_dreaming.meaning.sameness import covers
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.consolidating import prevails
from memrepo_dreaming.planning.findings import Finding, by_rules
from memrepo_dreaming.planning.forgetting import Removals, retract
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.lookup import RAREST, Lookup
from memrepo_dreaming.planning.material import day_at
from memrepo_dreaming.planning.plan import Plan, Why, said_mark
from memrepo_dreaming.planning.recency import Span
from memrepo_notes.echo import Echoes
from memrepo_notes.files import MEMORY
from memrepo_notes.words import likeness


@dataclass
class _Lesson:
    finding: Finding
    is_wanted: bool  # one that is not still overrules what was said before it


def learn(plan: Plan, findings: Sequence[Finding]) -> None:
    earlier = (found for transcript in plan.material.earlier for found in by_rules(transcript))
    old = [replace(found, is_old=True) for found in earlier if found.retracts]
    # The sort is stable, so those of one message stay in their order.
    lessons = retract(plan, sorted([*old, *findings], key=lambda finding: finding.said.latest))
    plan.settle()
    if not lessons:
        return
    items = [item for item in plan.items() if not item.stands_apart]
    by_terms, by_matter = Lookup[Item](), Lookup[Item]()
    for item in items:
        by_terms.add(_keys(plan, item.text), item)
        if not item.scope and not item.is_step:
            by_matter.add(plan.matters(item.text), item)
    saved = _saved_in_other_words(plan, items, lessons)
    wanted = [lesson for lesson in _latest_word(plan, lessons) if lesson.text not in saved]
    for lesson in wanted:
        near = by_terms.sharing(_keys(plan, lesson.text), RAREST)
        known = [item for item in near if covers(item.text, lesson.text) and _holds_for(item, lesson)]
        try:
            if not known:
                _add(plan, lesson, by_matter.sharing(plan.matters(lesson.text)))
            elif lesson.asked or known[0].path != MEMORY:
                # Otherwise it may be no more than the loaded memory, quoted.
                plan.second(known[0], Why("The user said this again.", lesson.by, lesson.evidence))
        except Unfit as unfit:
            if lesson.by == "model":
                plan.refused.append(str(unfit))


def _holds_for(item: Item, lesson: Finding) -> bool:
    """One project's rule is not the user's for all, unless the session that heard it filed it there."""
    is_own = any(evidence.source in item.sources for evidence in lesson.evidence)
    return not item.scope or is_own or item.path in (MEMORY, lesson.path) or not is_preference(lesson.text)


def _add(plan: Plan, lesson: Finding, rivals: list[Item]) -> None:
    day = day_at(lesson.said.latest[0])
    if any(prevails(plan, item.text, item.taught, lesson.text, lesson.said) for item in rivals):
        return
    if not lesson.asked and why_over(lesson.text, day, plan.material.today):
        return
    outdated = []
    for item in rivals:
        # What a dream drew from this session, it drew from an earlier message.
        is_earlier = item.sources == (lesson.evidence[0].source,) and not plan.recency.last_touch(item.entry.key)
        said = Span(lesson.said.latest, lesson.said.latest) if is_earlier else lesson.said
        if prevails(plan, lesson.text, said, item.text, item.taught):
            outdated += [item] if plan.is_free(item) and not item.entry.block.details else []
        elif item.added and not lesson.said.is_after(item.taught) and replaces(lesson.text, item.text, plan.read):
            # Nobody knows which came first, so their dates must not seem to tell the next dream.
            day = min(day, item.added)
    reason = f"{lesson.reason} It replaces what memory said." if outdated else lesson.reason
    plan.add(lesson.text, day, Why(reason, lesson.by, lesson.evidence), lesson.path, lesson.section, outdated)


def _latest_word(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    """One for each lesson, with every message that taught it, in the order in which they were last said."""
    removals = Removals(plan.material)
    lessons: list[_Lesson] = []
    by_terms, by_matter = Lookup[_Lesson](), Lookup[_Lesson]()
    for finding in reversed(findings):
        text = finding.text
        if any(replaces(later.finding.text, text, plan.read) for later in by_matter.sharing(plan.matters(text))):
            continue
        is_wanted = not removals.bar(finding) and plan.material.declined.isdisjoint(map(said_mark, finding.evidence))
        same = next(
            (
                later.finding
                for later in by_terms.sharing(_keys(plan, text), RAREST)
                if later.is_wanted and (covers(later.finding.text, text) or covers(text, later.finding.text))
            ),
            None,
        )
        if same is None:
            lessons.append(_Lesson(replace(finding), is_wanted))
            by_terms.add(_keys(plan, text), lessons[-1])
            by_matter.add(plan.matters(text), lessons[-1])
        elif is_wanted:
            same.text = same.text if covers(same.text, text) else text
            same.evidence = [*(one for one in finding.evidence if one not in same.evidence), *same.evidence]
            same.asked |= finding.asked
    return [lesson.finding for lesson in reversed(lessons) if lesson.is_wanted]


def _saved_in_other_words(plan: Plan, items: Sequence[Item], lessons: Sequence[Finding]) -> set[str]:
    """An entry that a session saved itself stands for the one lesson of that session that is most like it."""
    by_source: dict[str, list[Finding]] = {}
    for lesson in lessons:
        by_source.setdefault(lesson.evidence[0].source, []).append(lesson)
    echoes = {source: Echoes(lesson.text for lesson in own) for source, own in by_source.items()}
    saved = set()
    for item in items:
        terms = plan.terms(item.text)
        touch = plan.recency.last_touch(item.entry.key)
        for source in item.sources if touch and touch.actor == "session" else ():
            near = [by_source[source][at].text for at in echoes[source].of(item.text)] if source in echoes else []
            best = max(near, key=lambda text: likeness(terms, plan.terms(text)), default=None)
            # One that differs from the entry in a name or a noun is another rule.
            if best and not replaces(best, item.text) and (terms <= plan.terms(best) or plan.terms(best) <= terms):
                saved.add(best)
    return saved


def _keys(plan: Plan, text: str) -> list[Hashable]:
    return [("gist", plan.gist(text)), *plan.terms(text)]
