"""With no model: adds what the user marked as lasting, and forgets what they plainly asked to have forgotten."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from memrepo_dreaming import rules
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.episodes import Cited, Episode
from memrepo_dreaming.plan.exclusions import Exclusions
from memrepo_dreaming.plan.inputs import day_at
from memrepo_dreaming.plan.items import Item, is_preference
from memrepo_dreaming.plan.plan import Plan, Rationale
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY
from memrepo_notes.projects import is_archived
from memrepo_notes.text import content, words

_ASKED = Reason("The user asked for this to be remembered.", "asked")
_STATED = Reason("The user stated this as a lasting rule.", "stated")
_TAKEN_BACK = Reason("The user later asked to have it forgotten.", "taken_back")
_UNCLEAR = Reason("The user asked to have something forgotten, and no one entry was plainly meant.", "forget_unclear")
_REPEATED = Reason("The user said this again.", "repeated")
_FORGET = Reason("The user asked for this to be forgotten.", "asked_to_forget")


@dataclass
class _Lesson:
    text: str
    path: str
    cited: list[Cited]
    is_asked: bool


def learn(plan: Plan, episodes: Sequence[Episode], exclusions: Exclusions) -> None:
    found: list[tuple[Cited, rules.Lesson | rules.ForgetRequest]] = []
    for episode in episodes:
        reading = episode.reading
        found += [(Cited(episode, episode.messages[one.turn], one.quote), one) for one in reading.forget_requests]
        found += [(Cited(episode, episode.messages[one.turn], one.quote), one) for one in reading.lessons]
        for passed in reading.passed:
            cited = Cited(episode, episode.messages[passed.turn])
            text = passed.text if exclusions.allows(passed.text, cited) else ""
            plan.leave_out(text, passed.reason, cited)
    lessons: list[_Lesson] = []
    for cited, one in sorted(found, key=lambda pair: pair[0].when.latest):
        if isinstance(one, rules.ForgetRequest):
            _forget(plan, one.about, cited, lessons)
            continue
        try:
            plan.check_not_declined([cited])
            exclusions.check(one.text, [], [cited])
        except InvalidAction as invalid:
            plan.refuse(one.text, invalid, cited)
            continue
        path = None if one.is_personal else plan.scope(cited.episode.project).path
        lessons.append(_Lesson(one.text, path or MEMORY, [cited], one.is_asked))
    _add_all(plan, lessons)


def _add_all(plan: Plan, lessons: list[_Lesson]) -> None:
    # Two projects may both fit a note that names none. The first to write adopts it, and the others then get their own.
    writers: dict[str, str | None] = {}
    now: list[_Lesson] = []
    later: list[_Lesson] = []
    for lesson in lessons:
        project = None if lesson.path == MEMORY else lesson.cited[0].episode.project
        lesson.path = plan.scope(project).path or MEMORY
        (now if writers.setdefault(lesson.path, project) == project else later).append(lesson)
    plan.write_for(writers.values())
    said = {word for lesson in now for word in content(lesson.text)}
    by_claim: dict[Hashable, list[Item]] = {key: [] for lesson in now for key in rules.keys_of(lesson.text)}
    for item in plan.items() if now else ():
        for claim in () if said.isdisjoint(content(item.text)) else by_claim.keys() & rules.claims_in(item.text):
            by_claim[claim].append(item)
    for lesson in _each_once(now):
        twins = [item for key in rules.keys_of(lesson.text) for item in by_claim[key]]
        try:
            _add(plan, lesson, sorted(twins, key=lambda item: (item.path, item.entry.line)))
        except InvalidAction as invalid:
            plan.refuse(lesson.text, invalid, lesson.cited[-1])
    plan.settle()
    if later:
        _add_all(plan, later)


def _each_once(lessons: Sequence[_Lesson]) -> list[_Lesson]:
    """Return one lesson for each that was taught several times, with every message that taught it."""
    once: list[_Lesson] = []
    alike: defaultdict[object, list[_Lesson]] = defaultdict(list)
    for lesson in lessons:
        others = alike[lesson.path, content(lesson.text)]
        same = next((other for other in others if rules.says_no_more(lesson.text, other.text)), None)
        if same:
            same.cited += lesson.cited
            same.is_asked |= lesson.is_asked
        else:
            others.append(lesson)
            once.append(lesson)
    return once


def _add(plan: Plan, lesson: _Lesson, twins: list[Item]) -> None:
    """Add a lesson, unless one of the entries that say it already reaches the same sessions."""
    latest = lesson.cited[-1]
    known = next((item for item in twins if _holds_for(plan, item, lesson)), None)
    if known:
        plan.already_has(cited.evidence for cited in lesson.cited)
        # A rule that the context holds may be no more than that context, quoted.
        if lesson.is_asked or (known.path != MEMORY and known.path not in plan.scope(latest.episode.project).notes):
            plan.add_sources(known, Rationale(_REPEATED, cited=lesson.cited))
    elif rules.has_expired(lesson.text, day_at(latest.when.latest[0]), plan.inputs.today):
        raise InvalidAction(Reason("Its own date has passed.", "expired"))
    else:
        plan.add(lesson.text, Rationale(_ASKED if lesson.is_asked else _STATED, cited=lesson.cited), lesson.path)


def _holds_for(plan: Plan, item: Item, lesson: _Lesson) -> bool:
    """Whether sessions that are to be given the lesson can be given this entry in its place."""
    if any(cited.episode.source in item.sources for cited in lesson.cited):
        return True
    scope = plan.scope(plan.project_of(lesson.path))
    if item.stands_apart or is_archived(item.path) or scope.is_foreign(item.path):
        return False
    # A rule in a note on one topic is not the rule for everything.
    return item.path == MEMORY or scope.is_own(item.path) or not item.subject or not is_preference(lesson.text)


def _forget(plan: Plan, about: str, request: Cited, lessons: list[_Lesson]) -> None:
    """Take back the lessons so far that the request means, and plan the removal of the entry that it means."""
    scope = plan.scope(request.episode.project)

    def is_within_reach(path: str) -> bool:
        return scope.project is None or not scope.is_foreign(path)

    taken_back = [one for one in lessons if is_within_reach(one.path) and rules.meant(about, [one.text])]
    lessons[:] = [one for one in lessons if one not in taken_back]
    for cited in (cited for one in taken_back for cited in one.cited):
        plan.leave_out("", _TAKEN_BACK, cited)
    asked = content(about)
    items = [item for item in plan.items() if is_within_reach(item.path) and not asked.isdisjoint(content(item.text))]
    meant = _meant(about, items)
    if not meant and not taken_back:
        plan.leave_out("", _UNCLEAR, request)
    if meant := [item for item in meant if not _is_taught_after(plan, item, request)]:
        try:
            plan.remove(meant, Rationale(_FORGET, cited=[request]), forget=True)
        except InvalidAction as invalid:
            plan.refuse("", invalid, request)
        plan.settle()


def _meant(about: str, items: list[Item]) -> list[Item]:
    """An entry under a subject is meant if the request names that subject, or if no other subject has the same."""
    said = set(words(about))
    named = [(item, " ".join([*sorted(item.subject & said), item.text])) for item in items if item.subject & said]
    if found := rules.meant(about, [text for _, text in named]):
        return [named[at][0] for at in found]
    plain = [item for item in items if not item.stands_apart]
    meant = [plain[at] for at in rules.meant(about, [item.text for item in plain])]
    is_one_subject = len({item.subject for item in meant if item.subject}) <= 1
    return [item for item in meant if is_one_subject or not item.subject]


def _is_taught_after(plan: Plan, item: Item, request: Cited) -> bool:
    touch = plan.recency.last_touch(item.entry.key)
    is_saved_after = bool(touch and touch.actor == "session" and (touch.at, touch.serial) > request.when.latest)
    return is_saved_after or item.taught.is_after(request.when)
