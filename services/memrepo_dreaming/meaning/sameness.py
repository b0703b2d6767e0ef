"""Whether two entries say the same. Likeness never decides: every word is matched, or known to add nothing."""

from collections.abc import Hashable

from memrepo_dreaming.meaning.claims import CHOOSING, HERE, REASONS, Claim, Words, claim, clauses
from memrepo_dreaming.meaning.tokens import STOP
from memrepo_dreaming.meaning.wording import ARTICLES, worded
from memrepo_notes.echo import content, listed, stem

_PAUSES = listed(f", {STOP}")
_NEGATIONS = listed("no not")
_IGNORED = ARTICLES | {","}
_STANCES = {
    **dict.fromkeys(("use", "prefer", "want", "keep", "favor", "favour"), "use"),
    **dict.fromkeys(("like", "love", "enjoy"), "like"),
}
_OURSELVES = frozenset({("team",), ("project",), ("repo",), ("this", "project"), ("this", "repo")})
_FILLERS = listed(f"{HERE} my our their")
_EVERY = listed("all every each any")
_EXCEPTIONS = listed("but except unless only if when until however otherwise ?")
_MOST_CLAUSES = 12


def gist(text: str) -> Hashable:
    """Equal only for texts that say the same."""
    said = worded(text)
    # "No, use tabs" needs its comma, and in "plan a" there is no article.
    kept = [
        word
        for at, word in enumerate(said)
        if word not in _IGNORED or (said[at - 1] in _NEGATIONS if word == "," else at == len(said) - 1)
    ]
    return " ".join(kept) or text.strip()


def terms(text: str) -> frozenset[str]:
    """Stemmed content words. A text shares one with any that it covers, or that a retraction of it means."""
    return content(text) or frozenset([str(gist(text))])


def covers(known: str, new: str) -> bool:
    """Whether `known` already says all that `new` says."""
    return (gist(known) == gist(new) or _implies(known, new)) and not terms(known).isdisjoint(terms(new))


def _implies(known: str, new: str) -> bool:
    had, wanted = clauses(worded(known)), clauses(worded(new))
    if not had or not wanted or max(len(had), len(wanted)) > _MOST_CLAUSES:
        return False
    if any(not _EXCEPTIONS.isdisjoint(clause) for clause in had[1:] if clause[0] not in REASONS):
        return False
    claims = [plain(claim(clause)) for clause in had]
    # A later clause may hold only under the first one's condition or heading.
    if claims[0].scope or not (claims[0].thing and len(had[0]) > 1) or ":" in had[0]:
        claims = claims[:1] + [it for it in claims[1:] if it.verb in REASONS]
    return all(any(_says(it, plain(claim(clause))) for it in claims) for clause in wanted)


def plain(said: Claim) -> Claim:
    """Without number, the strength of a liking, or a "here" that narrows nothing."""

    def stems(part: Words) -> Words:
        kept = (word for word in part if word not in _FILLERS and (said.negated or word not in _EVERY))
        return tuple(stem(word, ("ing",)) if word.islower() else word for word in kept)

    thing, scope = stems(said.thing), stems(said.scope)
    if said.verb in _STANCES and scope[:2] == ("to", "be"):
        thing, scope = thing + scope[2:], ()
    verb = said.verb if said.negated and said.verb in CHOOSING else _STANCES.get(said.verb, said.verb)
    subject = () if said.subject in _OURSELVES else said.subject
    return Claim(subject, said.negated, verb, thing, stems(said.rejected), scope, said.changed)


def _says(known: Claim, new: Claim) -> bool:
    if known.subject != new.subject or known.verb != new.verb or known.scope != new.scope:
        return False
    if known.negated != new.negated:
        return new.negated and new.verb == "use" and not new.rejected and new.thing == known.rejected != ()
    if new.rejected != known.rejected and (new.rejected or new.negated):
        return False
    if new.thing == known.thing:
        return True
    if new.verb not in _STANCES or new.negated:
        return False
    # "Prefers short answers", "Keep answers short"
    if len(new.thing) == 2 and new.thing[::-1] == known.thing:
        return all(word.isalpha() for word in new.thing)
    return len(known.thing) == 3 and known.thing[1] == "and" and new.thing in (known.thing[:1], known.thing[2:])
