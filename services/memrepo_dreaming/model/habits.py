"""Lessons that no one session teaches: what was observed in two or more."""

from collections.abc import Iterator, Mapping, Sequence

from memrepo_dreaming.model.citations import MAX_CHARS, Supported, speaks_for_the_user
from memrepo_dreaming.model.grounding import check_grounded, substance
from memrepo_dreaming.model.questions import MAX_PATTERNS, Pattern, Patterns
from memrepo_dreaming.model.sizes import cut, tokens_of
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.findings import Finding
from memrepo_dreaming.planning.forgetting import Removals
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.planning.recency import Span

_QUOTE_TOKENS = 60


def worth_asking(plan: Plan, observations: Sequence[Supported], tokens: int) -> dict[str, Supported]:
    """By id, those that fit and share a word with one of another session."""
    removals = Removals(plan.material)
    kept = [(one, substance(one.finding.text)) for one in observations if not removals.bar(one.finding)]
    sessions: dict[str, set[str]] = {}
    for one, terms in kept:
        for term in terms:
            sessions.setdefault(term, set()).add(session_of(one))
    shown: dict[str, Supported] = {}
    for one, terms in kept:
        name = f"o{len(shown) + 1}"
        if any(len(sessions[term]) > 1 for term in terms) and (tokens := tokens - tokens_of(as_data({name: one}))) > 0:
            shown[name] = one
    return shown if len(set(map(session_of, shown.values()))) > 1 else {}


def as_data(shown: Mapping[str, Supported]) -> dict[str, object]:
    numbers = {session: at for at, session in enumerate(dict.fromkeys(map(session_of, shown.values())), 1)}
    return {
        "observations": [
            {
                "id": name,
                "session": numbers[session_of(one)],
                "role": "user" if one.is_users else "assistant",
                "quote": cut(one.passage, _QUOTE_TOKENS),
                "text": one.finding.text,
            }
            for name, one in shown.items()
        ]
    }


def lessons(plan: Plan, shown: Mapping[str, Supported], answer: Patterns) -> Iterator[Supported]:
    for pattern in answer.patterns[:MAX_PATTERNS]:
        try:
            yield _lesson(shown, pattern)
        except Unfit as unfit:
            plan.refused.append(str(unfit))


def session_of(observation: Supported) -> str:
    return observation.finding.evidence[0].session


def _lesson(shown: Mapping[str, Supported], pattern: Pattern) -> Supported:
    if not shown.keys() >= set(pattern.observations):
        raise Unfit("A pattern named an observation that the model was not shown.")
    seen = sorted((shown[name] for name in dict.fromkeys(pattern.observations)), key=lambda one: one.finding.said)
    text = " ".join(pattern.text.split())
    if len(set(map(session_of, seen))) < 2:
        raise Unfit("A pattern was not seen in two sessions.")
    terms = substance(text)
    least_shared = min(len(terms & substance(one.finding.text)) for one in seen)
    if len(text) > MAX_CHARS or not terms or 2 * least_shared < len(terms):
        raise Unfit("A pattern was not what each of its observations shows.")
    check_grounded(text, [one.finding.text for one in seen], "\n".join(one.passage for one in seen))
    is_users = all(one.is_users for one in seen)
    if not is_users and speaks_for_the_user(text):
        raise Unfit("Only the user states their own preferences and rules.")
    finding = Finding(
        text,
        list({(each.session, each.message): each for one in seen for each in one.finding.evidence}.values()),
        Span(seen[0].finding.said.earliest, max(one.finding.said.latest for one in seen)),
        "Several sessions showed this.",
        by="model",
        quotes=[quote for one in seen for quote in one.finding.quotes],
    )
    return Supported(finding, "", is_users)
