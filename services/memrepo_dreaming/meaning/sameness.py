"""Whether two entries say the same. Likeness never decides: every word is matched, or known to add nothing."""

import re
from collections.abc import Hashable

from memrepo_dreaming.meaning.claims import HERE, OURSELVES, REASONS, Claim, Words, claim, clauses
from memrepo_dreaming.meaning.languages import phrases, rewritten
from memrepo_dreaming.meaning.tokens import tokens
from memrepo_dreaming.meaning.wording import ARTICLES, worded
from memrepo_notes.stems import content, listed, stem

_NEGATIONS = listed("no not")
_IGNORED = ARTICLES | {","}
_STANCES = listed("use prefer want keep like")
# To want a thing is not to use it, but either may be called a preference.
_ALIKE = [{"prefer", "use"}, {"prefer", "want"}, {"prefer", "favor"}, {"prefer", "favour"}]
_FILLERS = listed(f"{HERE} my our")
_EVERY = listed("every each")
_EXCEPTIONS = listed("but except unless only if when until however otherwise ?")
_MOST_CLAUSES = 12
_CODE = re.compile(r"`[^`]++`")
_IN_FULL = phrases("""
    db = database; repo = repository; env = environment; prod = production; config = configuration
    is named | is called = name is; is on port | runs on port | listens on port | is running on port = port is
    is on version | is at version = version is
""")
_LABELS = listed("name port version timezone address email url host branch")
AN_ADDRESS = re.compile(r"(?:I |The user |User )?[Ll]ives? at \d")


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
    """Stemmed content words, or else its gist. A text shares one with any that it covers, or a retraction means."""
    return content(f"{text} address" if AN_ADDRESS.match(text) else text) or frozenset([str(gist(text))])


def covers(known: str, new: str) -> bool:
    """Whether `known` already says all that `new` says."""
    says = gist(known) == gist(new) or _implies(known, new) or _same_value(known, new)
    return says and not terms(known).isdisjoint(terms(new))


def _same_value(known: str, new: str) -> bool:
    labelled = _labelled(known)
    return labelled is not None and labelled == _labelled(new)


def _labelled(text: str) -> tuple[Words, str] | None:
    """The label and the one word of "Cat's name: Miso", and of "The cat is called Miso"."""
    said = [word for word in worded(text) if word not in ARTICLES]
    label = rewritten(said[:-1], _IN_FULL)
    if len(label) < 2 or label[-1] not in ("is", ":") or label[-2] not in _LABELS:
        return None
    return tuple(word.removesuffix("'s") for word in label[:-1]), said[-1]


def _implies(known: str, new: str) -> bool:
    had, wanted = clauses(worded(known)), clauses(worded(new))
    if not had or not wanted or max(len(had), len(wanted)) > _MOST_CLAUSES:
        return False
    if any(not _EXCEPTIONS.isdisjoint(clause) for clause in had[1:] if clause[0] not in REASONS):
        return False
    if not set(tokens(" ".join(_CODE.findall(new)))) <= set(tokens(known)):
        return False  # `order` is not a form of `orders`
    claims = [plain(claim(clause)) for clause in had]
    # A later clause may hold only under the first one's condition or heading.
    if claims[0].scope or not (claims[0].thing and len(had[0]) > 1) or ":" in had[0]:
        claims = claims[:1] + [it for it in claims[1:] if it.verb in REASONS]
    return all(any(_says(it, plain(claim(clause))) for it in claims) for clause in wanted)


def plain(said: Claim) -> Claim:
    """Without number, or a "here" that narrows nothing."""

    def stems(part: Words) -> Words:
        kept = (word for word in part if word not in _FILLERS and (said.negated or word not in _EVERY))
        return tuple(stem(word, ("ing",)) if word.islower() else word for word in kept)

    thing, scope = stems(said.thing), stems(said.scope)
    if said.verb in _STANCES and scope[:2] == ("to", "be"):
        thing, scope = scope[2:] + thing, ()
    subject = () if said.subject in OURSELVES else said.subject
    return Claim(subject, said.negated, said.verb, thing, stems(said.rejected), scope, said.changed)


def alike(one: Claim, other: Claim) -> bool:
    """Whether two claims have the same subject and stance."""
    same_verb = one.verb == other.verb or (not one.negated and {one.verb, other.verb} in _ALIKE)
    return same_verb and one.subject == other.subject and one.negated == other.negated


def _says(known: Claim, new: Claim) -> bool:
    if known.scope != new.scope:
        return False
    if known.rejected and not known.negated and new.negated and not new.rejected:
        return (new.subject, new.verb, new.thing) == (known.subject, known.verb, known.rejected)
    if new.rejected != known.rejected and (new.rejected or new.negated):
        return False
    if len(new.thing) == 2 and {known.verb, new.verb} in ({"keep", "prefer"}, {"keep", "want"}):
        # "Prefers short answers", "Keep answers short"
        return new.thing[::-1] == known.thing and alike(known._replace(verb=new.verb), new)
    if not alike(known, new):
        return False
    is_a_pair = len(known.thing) == 3 and known.thing[1] == "and" and new.verb in _STANCES and not new.negated
    return new.thing == known.thing or (is_a_pair and new.thing in (known.thing[:1], known.thing[2:]))
