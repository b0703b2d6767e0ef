"""The lesson in an English sentence: the whole of it, or its last clauses."""

from typing import NamedTuple

from memrepo_dreaming.lessons import vocabulary as kind
from memrepo_dreaming.lessons.lead_ins import HENCEFORTH, Cue, trimmed
from memrepo_dreaming.lessons.patterns import masked, one_of, pattern
from memrepo_dreaming.lessons.shapes import Setting, lasts, orders_a_change
from memrepo_dreaming.lessons.standing_alone import alone

_SCOPES = one_of("""
    when whenever if unless for in on at before after during while with within regarding as_for every_time each_time
    any_?time next_time since because until around_here here
""")
_SCOPE = pattern(
    rf"{_SCOPES}\b[^,]{{0,120}}, ",
    r"(?:(?:in|for|on|at) (?:this|our|my) \w+|(?:around )?here|at work) (?=(?:we|i|always|never|use|don'?t)\b)",
    rf"{_SCOPES} (?:\S+ ){{1,6}}?(?=(?:always|never)\b)",
)
_OPENS_WITH_SCOPE = pattern(rf"{_SCOPES}\b")
_OPENS_WITH_OCCASION = pattern(r"(?:whenever|every time|each time|any ?time|next time|(?:when|if) i (?:say|ask)) ")
_JOINT = pattern(r"[,;:] | [-–—]+ |—| (?=(?:and|but|so) (?:please )?(?:remember|from now on|going forward)\b)")
_HENCEFORTH = pattern(rf"\b{HENCEFORTH}\b")
_ASKS = pattern(
    r"(?:do|did|does|is|are|was|were|should|shall|can|could|would|will|have|has) (?:you|u|we|i|they|there|it)\b",
    r"(?:why|what|what'?s|how|where|who|which)\b|when (?:do|did|is|was|will)\b",
)
_CHECKS = pattern(r", (?:ok|okay|got it|remember|understood|please)\?+$")
_SOMEONE_ELSE = pattern(
    r"\b(?:says?|said|wrote|told|thinks?|claims?|according to|used to|tell (?!me)|example|saying)\b"
)
_NAGS = pattern(r"(?:you keep \w+ing|you always|why (?:do you keep|did you|are you))\b")
_ASKED = Cue.REMEMBER | Cue.HENCEFORTH
_MOST_CLAUSES = 4


class Reading(NamedTuple):
    text: str
    asked: bool


def read(sentence: str, before: str, carried: Cue, setting: Setting) -> Reading | None:
    """`carried` holds the cues that stood alone before the sentence, as in "No. We use uv." or above a list."""
    body, cues = trimmed(sentence)
    seen = masked(body)
    if kind.HYPOTHETICAL.match(seen) or kind.TEMPORARY.search(seen):
        return None
    if "?" in sentence[-3:] and not (cues & (Cue.REQUEST | Cue.REPEATS) or _CHECKS.search(sentence)):
        return None
    cues |= carried
    if reading := _clause(body, cues, before, setting):
        return reading
    if _OPENS_WITH_SCOPE.match(seen) and not _HENCEFORTH.search(seen) and seen.count(",") < 2:
        return None
    for joint in list(_JOINT.finditer(seen))[:_MOST_CLAUSES]:
        head = seen[: joint.start()]
        if _SOMEONE_ELSE.search(head) or head.lower().startswith(("if ", "unless ")):
            break
        rest, more = trimmed(body[joint.end() :])
        more |= Cue.CORRECTS if _NAGS.match(head) else Cue.NONE
        ordered = setting._replace(in_task=setting.in_task or orders_a_change(head))
        if reading := _clause(rest, more | (cues & ~_ASKED), body[: joint.start()], ordered):
            return reading
    return None


def _clause(body: str, cues: Cue, before: str, setting: Setting) -> Reading | None:
    scope = ""
    if opening := _SCOPE.match(masked(body)):
        scope = body[: opening.end()]
        body, more = trimmed(body[opening.end() :])
        cues |= more
    if _HENCEFORTH.search(masked(scope + body)) and not _SOMEONE_ELSE.search(body) and not _JOINT.search(body):
        cues |= Cue.HENCEFORTH
    if len((scope + body).split()) < 2 or not body or _ASKS.match(body):
        return None
    if not scope and _OPENS_WITH_OCCASION.match(body) and setting.terse and " you " in f" {body} ":
        cues |= Cue.HABIT
    if not lasts(scope, body, cues, setting):
        return None
    text = alone(scope + body, before)
    return Reading(text, bool(cues & (_ASKED | Cue.REMINDS))) if text else None
