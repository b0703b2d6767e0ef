"""One wording for the ways of saying a thing that are safe to take as equal.

Every step keeps the order of what is named, and its negation, tense and modality.
"""

from memrepo_dreaming.meaning.languages import in_english, phrases, rewritten
from memrepo_dreaming.meaning.tokens import tokens
from memrepo_notes.stems import listed, singular

ARTICLES = listed("a an the")
AUXILIARIES = listed("is are was were have has had do does did can could will would shall should must may might")
INSTEAD = "instead-of"

_SAME = phrases("""
    please | kindly = ; do not | does not | never | do not ever | never ever = not; cannot = can not; am = is
    rather than | instead of = instead-of; the user's | user's = my; favourite = favorite; time zone = timezone
    prefer to use | prefers to use | prefer using | prefers using = prefer; any more | any longer = anymore
    a few = a-few; a little = a-little
""")
_OPENINGS = phrases("""
    could you | can you | would you | remember that | note that | remember to | make sure to | be sure to = ;
""")
# Only these lose their -s: any other first word may be a name, and Andreas is not Andrea.
_VERBS = listed("""
    add address adore allow answer appreciate ask avoid begin believe bike build buy call care check choose close code
    collect commit communicate cook create cycle delete deploy develop dislike document drink drive eat edit end enjoy
    expect explain favor favour feel find finish follow format get give go hate hold import include indent insist
    install keep know lead learn leave like lint listen live log love maintain make manage merge name need open own pay
    pin plan play practice prefer prefix push put read rebase refuse reply require respond review ride run say send set
    ship sign skip sleep sort speak squash start stay store study swim tag take teach tell test think track travel
    treat try update use value visit wake walk want watch wear work wrap write
""")
_ADVERBS = listed("always not usually often sometimes also now still really strongly only generally currently")
# After these "user" is the person; in "the user table" it is not.
_OF_A_PERSON = (AUXILIARIES | _ADVERBS) | listed("no prefer moved switched migrated stopped used preferred")
_OF_A_NOUN = listed("is are was were :")
# In "prefers links to docs" nothing is compared.
_TAKES_TO = listed("""
    access link links change changes reply replies answer answers response responses reference references updates
    commits pushes deploys flights trips close next up sent attention messages emails calls logs
""")
_THANKS = listed("thanks thx danke merci gracias")
_PRONOUNS = ("我", "私は", "僕は", "用户", "ユーザーは", "나는", "저는", "사용자는")


def worded(text: str) -> list[str]:
    """The tokens of a text, with the user as its subject left out and its first verb in the plain form."""
    said = rewritten(in_english(tokens(text)), _SAME)
    if len(said) > 2 and said[-1] in _THANKS and said[-2] in ",;":
        del said[-2:]
    while said and said[-1] == ",":
        said.pop()
    said = without_user(said)
    if "prefer" in said:
        _compare(said)
    return said


def without_user(said: list[str]) -> list[str]:
    if said[:1] == [","]:
        said = said[1:]
    if said and said[0] in _OPENINGS and len(opening := rewritten(said[:3], _OPENINGS)) < len(said[:3]):
        said = opening + said[3 : -1 if said[-1] == "?" else None]
    if len(said) < 2:
        return said
    at = 1 if said[0] == "the" else 0
    if said[0] in ("i", "we"):
        said = ["is", *said[2:]] if said[1] == "are" else said[1:]
    elif said[at] == "user" and at + 1 < len(said) and (said[at + 1] in _OF_A_PERSON or _is_verb(said, at + 1)):
        said = said[at + 1 :]
    elif said[0] in ("my", "our") and said[1] != "own":
        return ["the", *said[1:]]
    elif len(said[0]) == 1:
        start = "".join(said[:5])
        return said[next((len(it) for it in _PRONOUNS if start.startswith(it) and start[len(it) :][:1] != "们"), 0) :]
    at = 0
    while at < len(said) - 1 and (said[at] in _ADVERBS or said[at] in ARTICLES):
        at += 1
    if said[at] == "has" or _is_verb(said, at):
        return [*said[:at], "have" if said[at] == "has" else singular(said[at]), *said[at + 1 :]]
    return said


def _is_verb(said: list[str], at: int) -> bool:
    """In the third person."""
    return said[at][-1] == "s" and singular(said[at]) in _VERBS and _OF_A_NOUN.isdisjoint(said[at + 1 : at + 2])


def _compare(said: list[str]) -> None:
    """After "prefer", both "to" and "over" name what is not wanted."""
    start = said.index("prefer") + 1
    rest = said[start:]
    if INSTEAD in rest:
        return
    if "over" in rest[1:-1]:
        said[start + rest.index("over", 1)] = INSTEAD
    elif rest.count("to") == 1 and 0 < (at := rest.index("to")) < len(rest) - 1:
        going_somewhere = any(word.endswith("ing") for word in rest[:at]) and not rest[at + 1].endswith("ing")
        if not going_somewhere and rest[at - 1] not in _TAKES_TO and rest[at + 1] not in _VERBS | {"be", "have"}:
            said[start + at] = INSTEAD
