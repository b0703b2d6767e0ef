"""The parts of a sentence: who does what, in place of what, and where.

A word is either in some part of its claim or known to add nothing, so two claims with equal parts say the same.
"""

from typing import NamedTuple

from memrepo_dreaming.meaning.languages import phrases, rewritten
from memrepo_dreaming.meaning.tokens import STOP
from memrepo_dreaming.meaning.wording import ARTICLES, AUXILIARIES, INSTEAD, without_user
from memrepo_notes.stems import listed

Words = tuple[str, ...]

HERE = "here"
OURSELVES = frozenset({("team",), ("project",), ("repo",), ("this", "project"), ("this", "repo")})
CHOOSING = listed("use prefer")
QUALIFIERS = listed("""
    in on at for with without when whenever while if unless except before after during until as inside within under
    from to by via per only here
""")
REASONS = listed("because since")

_PLAINER = phrases("""
    in this repo | in this repository | in this project | in this codebase | for this project | for this repo = here
    on this project = here; no longer = no-longer; from now on | going forward | these days = now
    stopped using | quit using | has stopped using | have stopped using = no-longer use; avoid using = not use
    dislike | dislikes | hate | hates = not like; and not | but not = , not; and no longer = , no-longer
    switched back | moved back | switched over | moved over | moved away = switched; back to = to
""")
_VERBS = {
    **{form: verb for verb in ("use", "prefer", "like", "want", "live", "work", "need") for form in (verb, verb + "s")},
    **dict.fromkeys(("moved", "switched", "migrated", "changed", "upgraded", "transitioned"), "switched"),
    **{verb: verb for verb in AUXILIARIES},
    **dict.fromkeys(("love", "loves", "enjoy", "enjoys"), "like"),
    "replaced": "replaced",
    "has": "have",
}
_EMPHASIS = listed("always really strongly definitely actually still also currently")
_CHANGE = listed("now no-longer anymore again")
_BEFORE_VERB = _EMPHASIS | _CHANGE | {"not"}
_OBLIGATION = listed("must should")
_BREAKS = REASONS | {STOP, "but", "-"}
_FRONTED = QUALIFIERS - {"only", "as"}
_PUNCTUATION = listed(", ( )")
_DROPPED = ARTICLES | _PUNCTUATION


class Claim(NamedTuple):
    subject: Words  # empty for the user, and in a command
    negated: bool
    verb: str
    thing: Words
    rejected: Words
    scope: Words
    changed: bool  # says that it was otherwise before


def clauses(said: list[str]) -> list[list[str]]:
    """A reason or a "but" keeps the word that opens it."""
    said = rewritten(said, _PLAINER)
    if _BREAKS.isdisjoint(said) and "," not in said:
        return [said] if said else []
    found: list[list[str]] = [[]]
    for at, word in enumerate(said):
        # "Don't use npm, use bun"
        splice = word == "," and said[0] not in _FRONTED and not CHOOSING.isdisjoint(said[at + 1 : at + 2])
        if splice or word in _BREAKS:
            found.append([word] if word.isalpha() else [])
        else:
            found[-1].append(word)
    return [clause for clause in (found[0], *map(without_user, found[1:])) if clause]


def claim(said: list[str]) -> Claim:
    if said[0] in _FRONTED and "," in said[:-1]:
        at = said.index(",")
        said = without_user(said[at + 1 :]) + said[:at]
    elif said[0] in ("now", HERE) and len(said) > 2:
        said = [*without_user(said[1:]), said[0]]
    subject, adverbs, verb, rest = _around_verb(said)
    if "now" in rest[:-1] and "for" not in rest:
        adverbs.append(rest.pop(rest.index("now")))
    if subject and not _OBLIGATION.isdisjoint(adverbs):
        subject += ("must",)  # what the API should do and what it does are two facts
    while rest[-2:] != ["for", "now"] and rest and (rest[-1] in _CHANGE or rest[-1] in (",", "instead", "always")):
        adverbs.append(rest.pop())
    negations = adverbs.count("not") + adverbs.count("no-longer")
    if negations > 1 or (negations and "always" in adverbs):
        return Claim((), False, "", tuple(said), (), (), False)  # "not always" is neither yes nor no
    changed = not _CHANGE.isdisjoint(adverbs)
    if "no-longer" in rest[1:-1] and rest[(at := rest.index("no-longer", 1)) - 1] == "," and _is_name(rest[at + 1 :]):
        rest, changed = [*rest[:at], "not", *rest[at + 1 :]], True
    if verb == "avoid" and not negations:
        verb, negations = "use", 1
    if not negations and (sides := _change(verb, rest)):
        (thing, scope), (rejected, other) = map(_scoped, sides)
        return Claim(subject, False, "use", thing, rejected, other + scope, True)
    chosen, unwanted = _sides(rest)
    (thing, scope), (rejected, other) = _scoped(chosen), _scoped(unwanted)
    if unwanted and not rejected:  # "in tests, not in scripts"
        (thing, scope), rejected, other = _scoped(rest), (), ()
    return Claim(subject, bool(negations), verb, thing, rejected, scope + other, changed)


def _is_name(said: list[str]) -> bool:
    return len(said) <= 2 and said[0] not in _VERBS and said[0] not in QUALIFIERS


def _around_verb(said: list[str]) -> tuple[Words, list[str], str, list[str]]:
    """The subject, the adverbs, the verb and the rest. With no verb that is known, the first word stands for it."""
    start = 0
    for at, word in enumerate(said[:8]):
        if word in _VERBS or word in _BEFORE_VERB:
            start = at
            break
        if word in ("that", "who", "which", "to", "when", "if", ",", INSTEAD):
            break
    adverbs = []
    at = start
    while at < len(said) - 1:
        word, following = said[at], said[at + 1]
        helps = word in ("have", "has") and _VERBS.get(following) in ("switched", "replaced")
        helps = helps or (word == "is" and following == "switched")  # "ist gewechselt", "est passé"
        if not (word in _BEFORE_VERB or word in _OBLIGATION or helps):
            break
        adverbs.append(word)
        at += 1
    if not start:
        while at < len(said) - 1 and said[at] in ARTICLES:
            at += 1
    verb = said[at]
    at += 1
    while verb in AUXILIARIES and at < len(said) - 1 and said[at] in _BEFORE_VERB:
        adverbs.append(said[at])
        at += 1
    subject = tuple([word for word in said[:start] if word not in ARTICLES and word != "you"])
    return subject, adverbs, _VERBS.get(verb, verb), said[at:]


def _change(verb: str, rest: list[str]) -> tuple[list[str], list[str]] | None:
    """The new and the old."""
    if verb == "replaced" and rest.count("with") == 1:
        return rest[rest.index("with") + 1 :], rest[: rest.index("with")]
    if verb != "switched" or rest[:1] not in (["from"], ["to"]) or not rest.count("from") == rest.count("to") == 1:
        return None
    at = max(rest.index("from"), rest.index("to"))
    return (rest[at + 1 :], rest[1:at]) if rest[0] == "from" else (rest[1:at], rest[at + 1 :])


def _sides(rest: list[str]) -> tuple[list[str], list[str]]:
    if INSTEAD in rest:
        at = rest.index(INSTEAD)
    elif "not" in rest[1:]:
        at = rest.index("not", 1)
        if rest[at - 1] not in _PUNCTUATION and at > 1:
            return rest, []
    else:
        return rest, []
    return (rest[:at], rest[at + 1 :]) if rest[at + 1 :] else (rest, [])


def _scoped(said: list[str]) -> tuple[Words, Words]:
    kept = tuple([word for word in said if word not in _DROPPED])
    for at, word in enumerate(kept):
        if word in QUALIFIERS:
            return kept[:at], kept[at:]
    return kept, ()
