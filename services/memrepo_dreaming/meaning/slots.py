"""Sentences that fill a slot which can hold only one value, such as a time zone or a default branch."""

import re
from typing import NamedTuple

from memrepo_dreaming.meaning.claims import CHOOSING, QUALIFIERS, Claim, Words
from memrepo_notes.stems import COMMON, listed, singular
from memrepo_notes.words import words

_ONLY_ONE = listed("default main primary preferred favorite current")
_SETTINGS = listed("""
    timezone port version timeout limit length width size ttl threshold budget quota locale currency age retention
    interval hostname url
""")
_DEFINITE = _ONLY_ONE | listed("the my our their")
_CHOSEN = listed("default preferred favorite")
_TONGUES = listed("english german french spanish italian portuguese dutch russian chinese japanese korean hindi arabic")
_HAS_MANY = listed("""
    goal concern problem issue reason risk task focus point thing benefit feature priority blocker bug project
    reference example guide template basis inspiration say suggest recommend
""")
_WRITTEN = listed("name message title subject branch file filename email line comment heading commit tag key id path")
_ENDS = {"start": "start", "begin": "start", "prefix": "start", "end": "end", "suffix": "end"}
_COUNT = re.compile(r"(\d+|one|two|three|four|five|six|seven|eight)(-space)?")
_NUMBER = re.compile(r"v?\d[\d.,]*")
_CASE_STYLE = re.compile(r"(?:all ?)?(?:camel|pascal|snake|kebab|upper|lower|title|screaming[ _-]snake)[ _-]?case")
# "The default branch is protected" describes the branch and does not name it.
_DESCRIBES = re.compile(
    r".{3,}(?:ed|ing|ble|ive|ous|ful|less|ly|al|ic|ent|ant|ar|y|ish|ate|ile|en)|(?:un|non)...+|.*-(?:only|free|based)"
)
_QUALITIES = listed("""
    slow fast big small large huge tiny old new good bad fine great wrong right broken down up off on out open empty
    full busy flaky stale ready safe unsafe secure insecure public private long short high low hard easy simple clean
    dirty green red frozen hidden unknown unset set free cheap strict buggy noisy heavy ugly nice okay ok ahead behind
    gone dead live remote complex quick messy healthy obsolete legacy awesome weird odd tricky correct
""")
_VAGUE_PLACES = listed("north south east west central europe asia africa america oceania scandinavia")
# A city and a country may both be where someone lives.
_REGIONS = listed("""
    argentina australia austria belgium brazil canada chile china colombia czechia denmark egypt england finland france
    germany greece hungary india indonesia iran ireland israel italy japan kenya korea mexico morocco netherlands
    zealand nigeria norway pakistan peru philippines poland portugal romania russia scotland spain sweden switzerland
    taiwan thailand turkey uk ukraine united US usa vietnam wales arizona california colorado florida georgia illinois
    massachusetts michigan ohio oregon texas virginia washington ontario quebec bavaria catalonia deutschland
    österreich schweiz bayern frankreich spanien italien allemagne espagne suisse belgique españa méxico alemania
""")


class Slot(NamedTuple):
    name: Words
    kind: str  # values of two kinds may both be true: a database is Postgres, and it is 40 GB
    value: Words


def slot(said: Claim, clause: list[str], text: str) -> Slot | None:
    if said.negated:
        return None
    if said.verb == "is":
        return _attribute(said.subject, said.thing, said.scope, text) if clause[0] not in ("a", "an") else None
    if said.verb == "live":
        return _home(said, text)
    if said.verb in _ENDS:
        return _affix(said, text)
    if said.verb in CHOOSING:
        return _choice(said, clause)
    if ":" in clause[1:4] and ((at := clause.index(":")) > 1 or clause[0] == "timezone"):
        return _attribute(tuple(clause[:at]), tuple(clause[at + 1 :]), (), text)
    return None


def differ(one: Words, other: Words) -> bool:
    """False where one value may only be the other in more detail: "Python", "Python 3.12"."""
    short, long = sorted(("".join(one), "".join(other)), key=len)
    if set(one) <= set(other) or set(other) <= set(one):
        return False
    if not long.isascii() or not short.isascii():
        return words(short) != words(long)
    if short.isdigit() and long.isdigit():
        return True
    return not long.lower().startswith(short.lower()) or (len(short) == len(long) and short != long)


def _attribute(name: Words, value: Words, scope: Words, text: str) -> Slot | None:
    if not name or not 0 < len(value) <= 3 or not COMMON.isdisjoint(word for word in value if word.islower()):
        return None
    head = name[next((at - 1 for at, word in enumerate(name) if word in QUALIFIERS or word == "of"), -1)]
    if head in _HAS_MANY or (head not in _SETTINGS and _ONLY_ONE.isdisjoint(name)) or name[0] in ("one", "another"):
        return None
    kind = _kind(value, name, head, text)
    return Slot((*name, "is", *scope), kind, value) if kind else None


def _kind(value: Words, name: Words, head: str, text: str) -> str | None:
    first = value[0]
    if _NUMBER.fullmatch(first):
        return " ".join(["number", *map(singular, value[1:])])
    if first in _TONGUES:
        return "tongue"
    if first.isalpha() and all(word not in text or not word.islower() for word in value):
        return "name"
    if len(value) > 1:
        return None
    if f"`{first}`" not in text and first.replace("-", "").isalpha():
        describes = head not in ("color", "colour") and (first in _QUALITIES or _DESCRIBES.fullmatch(first))
        if describes or head in _SETTINGS or _CHOSEN.isdisjoint(name):
            return None
    return "name" if head == "timezone" else "word"


def _home(said: Claim, text: str) -> Slot | None:
    place = said.scope[1:]
    if said.thing or said.scope[:1] != ("in",) or not 0 < len(place) <= 3 or not _VAGUE_PLACES.isdisjoint(place):
        return None
    # Code "lives in" several places at once, so the subject is the user or has a name of one word.
    if len(said.subject) > 1 or (said.subject and (" lives " not in text or text[:4].lower() == "the ")):
        return None
    if not all(word.isalpha() and word not in text for word in place):
        return None
    return Slot((*said.subject, "live"), "town" if _REGIONS.isdisjoint(place) else "region", place)


def _affix(said: Claim, text: str) -> Slot | None:
    """Only a given string: a message can start with "a verb" and with "a capital" at once."""
    if not said.thing or singular(said.thing[-1]) not in _WRITTEN or said.scope[:1] != ("with",):
        return None
    value, scope = said.scope[1:2], said.scope[2:]
    if not value or (scope and scope[0] not in QUALIFIERS):
        return None
    if value[0].replace("-", "").isalpha() and not any(f"{quote}{value[0]}{quote}" in text for quote in "`'\""):
        return None
    return Slot((*said.subject, _ENDS[said.verb], *said.thing, *scope), "affix", value)


def _choice(said: Claim, clause: list[str]) -> Slot | None:
    thing, scope = said.thing, said.scope
    if not thing or len(thing) > 4:
        return None
    if scope[:1] == ("as",) and len(scope) > 1:
        role = scope[2:] if scope[1] in ("my", "our", "their") else scope[1:]
        is_the = clause[clause.index("as") + 1] in _DEFINITE
        if role and is_the and singular(role[-1]) == role[-1] and role[-1] not in _HAS_MANY:
            return Slot((*said.subject, "as", *role), "role", thing)
    elif _CASE_STYLE.fullmatch(style := " ".join(thing).lower()) and scope:
        return Slot((*said.subject, "case", *scope), "case", (re.sub("^all|[ _-]", "", style),))
    elif len(thing) == 2 and (count := _COUNT.fullmatch(thing[0])) and (count[2] or thing[1].endswith("s")):
        counted = (count[2] or "", *map(singular, thing[1:]))
        return Slot((*said.subject, "count", *counted, *scope), "digits" if count[1].isdigit() else "word", (count[1],))
    return None
