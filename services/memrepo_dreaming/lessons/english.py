"""The lesson in an English sentence: the whole of it, or its last clauses."""

from typing import NamedTuple

from memrepo_dreaming.lessons import vocabulary as kind
from memrepo_dreaming.lessons.lead_ins import Cue, trimmed
from memrepo_dreaming.lessons.patterns import any_word, masked, one_of, pattern
from memrepo_dreaming.lessons.shapes import Setting, lasts, orders_a_change
from memrepo_dreaming.lessons.standing_alone import alone
from memrepo_notes.words import words

_SCOPES = one_of("""
    when whenever if unless for in on at before after during while with within regarding as_for every_time each_time
    any_?time next_time since because until around_here here instead_of as(?=_you'?re)
""")
_SCOPE = pattern(
    rf"{_SCOPES}\b[^,]{{0,120}}, ",
    r"(?:(?:in|for|on|at) (?:this|our|my) \w+|(?:around )?here|at work) (?=(?:we|i|always|never|use|don'?t)\b)",
    r"(?:for|in|when \w+ing) (?!the\b|now\b)[\w+#.]+ (?=use\b)|in (?:this|our) (?:repo|project|codebase|team) ",
    rf"{_SCOPES} (?:\S+ ){{1,6}}?(?=(?:always|never)\b)",
    rf"(?:when(?:ever)?|every time) (?:you|i) \w+ (?:\S+ ){{0,5}}?(?=(?:{kind.VERB}|don'?t) (?!is\b))",
)
_JOINT = pattern(r"[,;:] | [-–—]+ |—| (?=(?:and|but|so) (?:please )?(?:remember|from now on|going forward)\b)")
_HENCEFORTH = any_word("from_now_on henceforth")
_ASKS = pattern(
    r"(?:do|did|does|is|are|was|were|should|shall|can|could|would|will|have|has) (?:you|u|we|i|they|there|it)\b",
    r"(?:why|what|what'?s|how|where|who|which)\b|when (?:do|did|is|was|will)\b",
)
_CHECKS = pattern(r", (?:ok|okay|got it|remember|understood|please)\?+$")
_SOMEONE_ELSE = any_word("says? said wrote told thinks claims? according_to used_to tell(?!_me) example saying")
_CONDITION = any_word("if unless when(?:ever)? only")
_NAGS = pattern(r"(?:you keep \w+ing|you always|why (?:do you keep|did you|are you)|wrong \w+$)\b")
_ENOUGH = pattern(r"you keep (?P<doing>\w+ing [^,]+), (?:please |just )?(?:stop|don'?t)(?: it| that)?$")
_UNFINISHED = pattern(r"\b(?:the|an|and|or|as|like|such as)$|^\S+ \S+ (?:in|with)$")
_ELLIPTIC = pattern(r"(?:i|we|you|they)(?: \w+)? (?:do|don'?t|do not|did|have|are|will|can|should|must)$")
# Alone it speaks of answers; in a long message, of whatever was just named.
_KEEP_IT = pattern(r"keep it \w+(?:,? (?:and )?\w+){0,2}$")
_AND_THAT = pattern(r" and that (?=(?:i|we|they|he|she|it|my|our|the)\b)")
_ASKED = Cue.REMEMBER | Cue.HENCEFORTH
_MOST_CLAUSES = 4
_SHORT = 80


class Reading(NamedTuple):
    text: str
    asked: bool


def read(sentence: str, before: str, carried: Cue, setting: Setting) -> Reading | None:
    """`carried` holds the cues that stood alone before the sentence, as in "No. We use uv." or above a list."""
    body, cues = trimmed(sentence)
    if enough := _ENOUGH.match(body):
        body, cues = f"stop {enough['doing']}", cues | Cue.REPEATS
    seen = masked(body)
    if kind.HYPOTHETICAL.match(seen) or kind.TEMPORARY.search(seen):
        return None
    if "?" in sentence[-3:] and not (cues & (Cue.REQUEST | Cue.REPEATS) or _CHECKS.search(sentence)):
        return None
    cues |= carried
    if cues & (Cue.CORRECTS | Cue.REPEATS) and len(body) <= _SHORT:
        setting = setting._replace(terse=True)
    if reading := _clause(body, cues, before, setting):
        return reading
    # What follows a scope holds only within it, so it is never taken by itself.
    scope = _SCOPE.match(seen)
    for joint in list(_JOINT.finditer(seen, scope.end() if scope else 0))[:_MOST_CLAUSES]:
        head = seen[: joint.start()]
        if _SOMEONE_ELSE.search(head) or _CONDITION.search(head):
            break
        rest, more = trimmed(body[joint.end() :])
        more |= complaint(head)
        ordered = setting._replace(in_task=setting.in_task or orders_a_change(head))
        if reading := _clause(rest, more | (cues & ~(_ASKED | Cue.HABIT)), body[: joint.start()], ordered):
            return reading
    return None


def complaint(text: str) -> Cue:
    """What follows a complaint about the assistant is a correction."""
    return Cue.CORRECTS if _NAGS.match(text) else Cue.NONE


def _clause(body: str, cues: Cue, before: str, setting: Setting) -> Reading | None:
    scope = ""
    if opening := _SCOPE.match(masked(body)):
        scope = body[: opening.end()]
        body, more = trimmed(body[opening.end() :])
        cues |= more
    if _HENCEFORTH.search(masked(scope + body)) and not _SOMEONE_ELSE.search(body) and not _JOINT.search(body):
        cues |= Cue.HENCEFORTH
    if not body or (len(words(scope + body)) < 2 and not cues & Cue.REQUEST) or _ASKS.match(body):
        return None
    if _UNFINISHED.search(body) or _ELLIPTIC.match(body) or (not setting.terse and _KEEP_IT.match(body)):
        return None
    if not (lasts(scope, body, cues, setting) or (scope and lasts("", scope + body, cues, setting))):
        return None
    if cues & Cue.REMEMBER and " that " not in _AND_THAT.sub(" ", body) and masked(body) == body:
        body = _AND_THAT.sub(" and ", body)
    text = alone(scope + body, before)
    return Reading(text, bool(cues & (_ASKED | Cue.REMINDS))) if text else None
