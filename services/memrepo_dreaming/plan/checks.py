"""Checks the texts and paths of any action, and decides which plans wait for review."""

import re
from fractions import Fraction

from memrepo_dreaming.rules import Reason
from memrepo_notes.errors import Refused
from memrepo_notes.files import Files, note_at, paths
from memrepo_notes.limits import Limits
from memrepo_notes.save import changes
from memrepo_runtime.secret_scan import SecretScanner

# A plan is held if it reaches both numbers of a pair: so many lines, and such a share of the drive.
_LOST_LINES, _LOST_SHARE = 5, Fraction(3, 10)
_JUDGED_LINES, _JUDGED_SHARE = 2, Fraction(1, 2)
_REWRITTEN_LINES, _REWRITTEN_SHARE = 10, Fraction(2, 3)
_STAMP = re.compile(r"\[\s*(?:source|added)\s*:|\[redacted", re.IGNORECASE)


class InvalidAction(Exception):
    """An action that may not be taken. It says why in words that quote nothing."""

    @property
    def reason(self) -> Reason:
        """Why, for the report. A fault that only a model or a programmer could put right has no code of its own."""
        why = self.args[0]
        return why if isinstance(why, Reason) else Reason(why, "failed_check")


class UnwantedAction(InvalidAction):
    """The user does not want it, so it is neither repaired nor quoted in the report."""


class DeclinedAction(UnwantedAction):
    """The user has undone or discarded the same action, or has yet to review it."""


def checked_text(text: str, limits: Limits, scanner: SecretScanner) -> str:
    """Return the text of a new entry as one line, or raise `InvalidAction`."""
    try:
        change = changes.clean(changes.RememberChange(text), limits)
    except Refused as refusal:
        raise InvalidAction("A new entry was empty, too long or not text.") from refusal
    assert isinstance(change, changes.RememberChange)
    if _STAMP.search(change.text) or scanner.find(change.text):
        raise InvalidAction("A new entry held a credential, or a source or date of its own.")
    return change.text


def checked_place(
    path: str, section: str | None, files: Files, limits: Limits, scanner: SecretScanner
) -> tuple[str, str | None]:
    try:
        change = changes.clean(changes.RememberChange("-", path, section), limits)
        assert isinstance(change, changes.RememberChange)
        if change.path not in files:
            paths.check_new(change.path, files)
            paths.check_room([change.path], files)
    except Refused as refusal:
        raise InvalidAction("A note's path or section was not one that a drive may hold.") from refusal
    if change.path in files and note_at(files, change.path) is None:
        raise InvalidAction("A note was in no known encoding.")
    if change.path not in files and len(files) >= limits.drive_files:
        raise InvalidAction(Reason("The drive has no room for another note.", "full"))
    if scanner.find(f"{change.path} {change.section}") or any(name[0] == "." for name in change.path.split("/")):
        raise InvalidAction("A note's path or section held a credential, or was hidden.")
    return change.path, change.section


def why_hold(lost: int, judged: int, rewritten: int, total: int) -> str | None:
    """Return why a plan has to wait for review, if it does.

    `lost` counts the lines that leave the drive with nothing in their place, and `judged` those of them that a model
    chose. `rewritten` counts all the entries that a model removes, replaces or merges away.
    """
    loses_much = lost >= _LOST_LINES and lost >= _LOST_SHARE * total
    if loses_much or (judged >= _JUDGED_LINES and lost >= _JUDGED_SHARE * total):
        sentence = f"It would remove {lost:,} of the drive's {total:,} entries and lines."
        return Reason(sentence, "removes_much", count=lost, total=total)
    if rewritten >= _REWRITTEN_LINES and rewritten >= _REWRITTEN_SHARE * total:
        sentence = f"It would remove or reword {rewritten:,} of the drive's {total:,} entries and lines."
        return Reason(sentence, "rewrites_much", count=rewritten, total=total)
    return None
