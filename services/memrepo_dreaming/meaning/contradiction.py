"""Whether a later entry plainly makes an earlier one untrue.

The earlier one must be a single claim about the present, or something else in it would be lost with it.
"""

import re
from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple

from memrepo_dreaming.meaning.claims import CHOOSING, HERE, OURSELVES, QUALIFIERS, REASONS, Claim, Words, claim, clauses
from memrepo_dreaming.meaning.slots import Slot, differ, slot
from memrepo_dreaming.meaning.unspaced import as_english
from memrepo_dreaming.meaning.wording import worded
from memrepo_notes.stems import listed, singular

# A claim with one of these and its opposite can both be true, or it is a record of what was.
_UNSURE = listed("""
    some sometimes often usually occasionally rarely many most may might maybe perhaps probably could would if whether
    just only yet was were did had will today yesterday tomorrow tonight temporarily ago said says ? [ [x] [X]
""")
_DATED = re.compile(r"\d{4}-\d\d-\d\d|\b(?:in|on|of) (?:\w+ ){0,2}(?:19|20)\d\d\b|~~")
_SOMEONE = listed("it he she they these those his her its")  # two entries need not mean the same one
_JOINS = listed("and or also plus ( which so & +")
# When a change was made does not narrow it.
_A_CHANGE = re.compile(r"\b(?:moved|switched|migrated)\b", re.IGNORECASE)
_WHEN = re.compile(r"\b(?:just|recently) | (?:recently|yesterday|today|last (?:week|month)|on \d{4}-\d\d-\d\d)\b", re.I)
# What a tool is for. Any other word may name a project or a place, where the tool may still be in use.
_ROLES = listed("""
    my our main primary default package packages dependency dependencies manager management managing ci cd ci/cd
    continuous integration build builds building bundler bundling test tests testing unit runner framework lint linter
    linting formatter formatting type checker checking editor editing ide shell terminal browser database orm version
    control issue issues tracker tracking ticket tickets chat messaging hosting deploys deployment deployments
    monitoring logging tool system server provider runtime
""")
_LONGEST = 400  # no plain contradiction takes more characters


class _Reading(NamedTuple):
    claim: Claim
    slot: Slot | None
    single: bool  # the entry says nothing else


# A caller that compares a text many times passes one that remembers.
Reader = Callable[[str], _Reading | None]


def reading_of(text: str) -> _Reading | None:
    if len(text) > _LONGEST:
        return None
    text = as_english(text)
    text, times = _WHEN.subn("", text) if _A_CHANGE.search(text) else (text, 0)
    parts = clauses(worded(text))
    if not parts or not _UNSURE.isdisjoint(first := parts[0]) or not all(map(_leaves_standing, parts[1:])):
        return None
    if _DATED.search(text):
        return None
    said = claim(first)
    if (said.negated and said.rejected) or first[0] in _SOMEONE or said.subject in (("this",), ("that",)):
        return None
    commas = first.count(",") - (2 if said.rejected else first[0] in QUALIFIERS)
    single = len(parts) == 1 and not times and commas <= 0 and _JOINS.isdisjoint(first)
    return _Reading(said, slot(said, first, text), single)


def matters(text: str, read: Reader = reading_of) -> Collection[Hashable]:
    """Keys of which two entries share one if either replaces the other."""
    reading = read(text)
    if reading is None:
        return ()
    said = reading.claim
    keys: set[Hashable] = {
        tuple(map(singular, it)) for it in (_statement(said), _statement(_without_role(said)), *_denied(said))
    }
    if reading.slot:
        keys.add(reading.slot.name)
    return keys


def replaces(newer: str, older: str, read: Reader = reading_of) -> bool:
    """Given that `newer` is the later, whether it plainly makes all of `older` untrue."""
    new, old = read(newer), read(older)
    return new is not None and old is not None and _replaces(new, old)


def announces_change(newer: str, older: str, read: Reader = reading_of) -> bool:
    """Whether `newer` replaces `older`, and the wording alone tells that it is the later."""
    new, old = read(newer), read(older)
    return new is not None and old is not None and new.claim.changed and not old.claim.changed and _replaces(new, old)


def _leaves_standing(clause: list[str]) -> bool:
    """A reason or an alternative takes nothing back from the clause before it, as "but only in CI" does."""
    if clause[0] in REASONS:
        return True
    rest = clause[1:] if clause[0] == "but" else clause
    return len(rest) > 1 and (rest[0] in CHOOSING or rest[0] == "only") and QUALIFIERS.isdisjoint(rest[1:])


def _statement(said: Claim) -> Words:
    """All in a row, since the verb of "Kim leads billing" is only found once there is a "not" before it."""
    subject = () if said.subject in OURSELVES else said.subject
    return (*subject, "use" if said.verb in CHOOSING else said.verb, *said.thing, *said.scope)


def _denied(said: Claim) -> list[Words]:
    """The statements that "Y instead of X" and "moved from X to Y" make untrue."""
    if not (said.rejected and said.thing and differ(said.thing, said.rejected)):
        return []
    before = [said._replace(thing=said.rejected)]
    if said.scope == (HERE,):
        before.append(said._replace(thing=said.rejected, scope=()))
    if said.changed and said.verb == "use":
        before.append(said._replace(verb="live", thing=("in", *said.rejected)))
        if said.subject:
            before.append(said._replace(verb="is", thing=said.rejected))
    return [_statement(it) for it in before]


def _without_role(said: Claim) -> Claim:
    is_role = said.scope[:1] in (("as",), ("for",)) and _ROLES.issuperset(map(str.lower, said.scope[1:]))
    return said._replace(scope=()) if is_role and said.verb in CHOOSING and not said.negated else said


def _opposed(new: Claim, old: Claim) -> bool:
    """Of two claims of which one is negated, whether they are otherwise the same."""
    one, other = _statement(new), _statement(old)
    at = max(len(new.subject), len(old.subject))
    same = one[:at] == other[:at] and one[at + 1 :] == other[at + 1 :]
    same = same and [*map(singular, one[at : at + 1])] == [*map(singular, other[at : at + 1])]
    # One may use what one does not prefer.
    return same and (new.verb == old.verb or (new if new.negated else old).verb != "prefer")


def _replaces(newer: _Reading, older: _Reading) -> bool:
    new, old = newer.claim, older.claim
    # What the user prefers does not change what the project uses.
    if not older.single or ((new.subject in OURSELVES) != (old.subject in OURSELVES) and not new.changed):
        return False
    # "Prefers npm over yarn" still says something of yarn when bun is preferred over npm.
    if old.rejected and old.rejected != new.thing:
        return False
    # "Now uses npm" announces no move away from anything.
    if new.changed and not new.scope and (new.negated or new.rejected):
        old = _without_role(old)
    if new.negated != old.negated:
        return _opposed(new, old)
    if new.negated:
        return False
    if _statement(old) in _denied(new):
        return True
    if newer.slot and older.slot and newer.slot[:2] == older.slot[:2]:
        return _JOINS.isdisjoint(newer.slot.value) and differ(newer.slot.value, older.slot.value)
    return False
