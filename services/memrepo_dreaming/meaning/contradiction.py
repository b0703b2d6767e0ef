"""Whether a later entry plainly makes an earlier one untrue.

The earlier one must be a single claim about the present, or something else in it would be lost with it.
"""

import re
from collections.abc import Collection, Hashable
from typing import NamedTuple

from memrepo_dreaming.meaning.claims import CHOOSING, QUALIFIERS, REASONS, Claim, Words, claim, clauses
from memrepo_dreaming.meaning.slots import Slot, differ, slot
from memrepo_dreaming.meaning.wording import worded
from memrepo_notes.echo import listed, singular

# A claim with one of these and its opposite can both be true, or it is a record of what was.
_UNSURE = listed("""
    some sometimes often usually occasionally rarely many most may might maybe perhaps probably could would if whether
    just only yet was were did had will today yesterday tomorrow tonight temporarily ago said says ? [ [x] [X]
""")
_DATED = re.compile(r"\d{4}-\d\d-\d\d|\b(?:in|on|of) (?:\w+ ){0,2}(?:19|20)\d\d\b|~~")
_JOINS = listed("and or also plus ( which so & +")
_OURSELVES = frozenset({("team",), ("project",), ("repo",), ("this", "project"), ("this", "repo")})
_LONGEST = 400  # no plain contradiction takes more characters


class _Reading(NamedTuple):
    claim: Claim
    slot: Slot | None
    single: bool  # the entry says nothing else


def matters(text: str) -> Collection[Hashable]:
    """Keys of which two entries share one if either replaces the other."""
    reading = _read(text)
    if reading is None:
        return ()
    said = reading.claim
    keys: set[Hashable] = {_statement(said, said.thing)}
    if said.rejected:
        keys.add(_statement(said, said.rejected))
        if said.changed and not said.scope:
            keys.add(_statement(said._replace(verb="live", scope=("in", *said.rejected)), ()))
    if reading.slot:
        keys.add(reading.slot.name)
    return keys


def replaces(newer: str, older: str) -> bool:
    """Given that `newer` is the later, whether it plainly makes all of `older` untrue."""
    new, old = _read(newer), _read(older)
    return new is not None and old is not None and _replaces(new, old)


def announces_change(newer: str, older: str) -> bool:
    """Whether `newer` replaces `older`, and the wording alone tells that it is the later."""
    new, old = _read(newer), _read(older)
    return new is not None and old is not None and new.claim.changed and not old.claim.changed and _replaces(new, old)


def _read(text: str) -> _Reading | None:
    if len(text) > _LONGEST:
        return None
    parts = clauses(worded(text))
    if not parts or not _UNSURE.isdisjoint(first := parts[0]) or not all(map(_leaves_standing, parts[1:])):
        return None
    if _DATED.search(text):
        return None
    said = claim(first)
    if said.negated and said.rejected:
        return None
    commas = first.count(",") - (2 if said.rejected else first[0] in QUALIFIERS)
    single = len(parts) == 1 and commas <= 0 and _JOINS.isdisjoint(first)
    return _Reading(said, slot(said, first, text), single)


def _leaves_standing(clause: list[str]) -> bool:
    """A reason or an alternative takes nothing back from the clause before it, as "but only in CI" does."""
    if clause[0] in REASONS:
        return True
    rest = clause[1:] if clause[0] == "but" else clause
    return len(rest) > 1 and (rest[0] in CHOOSING or rest[0] == "only") and QUALIFIERS.isdisjoint(rest[1:])


def _statement(said: Claim, thing: Words) -> Hashable:
    subject = () if said.subject in _OURSELVES else said.subject
    return subject, "use" if said.verb in CHOOSING else singular(said.verb), thing, said.scope


def _replaces(newer: _Reading, older: _Reading) -> bool:
    new, old = newer.claim, older.claim
    if not older.single or (new.subject != old.subject and not new.changed):
        return False
    # "Prefers npm over yarn" still says something of yarn when bun is preferred over npm.
    if old.rejected and old.rejected != new.thing:
        return False
    before = _statement(old, old.thing)
    if new.negated != old.negated:
        return _statement(new, new.thing) == before and (new.verb == old.verb or old.verb != "use" or old.negated)
    if new.negated:
        return False
    if new.rejected and new.thing and differ(new.thing, new.rejected):
        if _statement(new, new.rejected) == before:
            return True
        if new.changed and not new.scope and old.verb == "live":
            return _statement(new._replace(verb="live", scope=("in", *new.rejected)), ()) == before
    if newer.slot and older.slot and newer.slot[:2] == older.slot[:2]:
        return _JOINS.isdisjoint(newer.slot.value) and differ(newer.slot.value, older.slot.value)
    return False
