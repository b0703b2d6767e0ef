"""Turns the changes of a save, as its caller sent them, into checked changes to notes."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from memrepo_contracts import changes as asked
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_notes.context import write_back
from memrepo_notes.files import MEMORY, Files, paths
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import key_of
from memrepo_notes.projects import Projects, Scope
from memrepo_notes.remarks import Remark
from memrepo_notes.save import changes, day_of

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f]")
_SOURCE = re.compile("[^\x00-\x1f\x7f-\x9f\u2028\u2029]{1,2048}")
_NO_PROJECT = (
    f"The session has no project, so this went into {MEMORY}, which every session loads. If it holds for one project "
    "only, revise it to say which."
)


def checked_changes(
    save: asked.ChangeSet, scope: Scope, base: Files, guard: CredentialGuard, limits: Limits
) -> Iterator[changes.Change]:
    """Yield the save's changes, cleaned and checked for credentials.

    `scope` describes the drive's tip, and `base` has the files as the caller read them.
    """
    as_read: Scope | None = None
    for number, one in enumerate(save.changes, 1):
        change = _translate(one, scope.path or MEMORY)
        guard.check_change(change, number, scope.projects.files)
        change = changes.clean(change, limits)
        if isinstance(change, changes.RememberChange | changes.WriteChange | changes.MoveChange):
            # A stale save may name what its base had, though that has been renamed since.
            path = change.to if isinstance(change, changes.MoveChange) else change.path
            paths.check_new(path, base if path in base else scope.projects.files)
        if isinstance(change, changes.WriteChange):
            as_read = as_read or Scope(Projects(base), scope.project)
            change = changes.WriteChange(change.path, write_back.restore_file(change.path, change.data, as_read))
        yield change
        if isinstance(one, asked.Remember | asked.Write) and one.description is not None:
            assert isinstance(change, changes.RememberChange | changes.WriteChange)
            guard.check_text(" ".join(one.description.split()), f"The description of change {number}")
            yield changes.clean(changes.DescribeChange(change.path, one.description), limits)


def check_original_stamps(save: asked.ChangeSet, actor: Actor, now: float, guard: CredentialGuard) -> None:
    """Check each `added` and `source`. Only a platform may give them, or a session could pass for another."""
    for number, one in enumerate(save.changes, 1):
        if not isinstance(one, asked.Remember) or (one.added is None and one.source is None):
            continue
        if actor.kind != "platform":
            raise Problem("forbidden", "Only a platform key may give 'added' or 'source'. Leave them out.")
        # It is already tomorrow in some time zones.
        if (_day_of(one.added) or "") > (datetime.fromtimestamp(now, UTC) + timedelta(days=1)).date().isoformat():
            raise Problem("invalid", f"'added' of change {number} is in the future. Give the day it was learned.")
        if one.source is not None and not _SOURCE.fullmatch(one.source.strip()):
            raise Problem("invalid", f"'source' of change {number} must be one line of 1 to 2,048 characters.")
        guard.check_text(one.source or "", f"The source of change {number}")


def dated_today(checked: Iterable[changes.Change], now: float) -> list[str]:
    """Return the keys of the entries whose given `added` is today, and so cannot be told from our own stamp."""
    remembered = (change for change in checked if isinstance(change, changes.RememberChange))
    return [key_of(change.text) for change in remembered if change.day == day_of(now)]


def checked_message(save: asked.ChangeSet, guard: CredentialGuard, limits: Limits) -> str:
    """Return the save's commit message, which may be empty. Refuse one that is too long or holds a credential."""
    message = (save.message or "").replace("\r\n", "\n").strip()
    if len(message) > limits.entry_chars:
        raise Problem("too_large", f"The message is over {limits.entry_chars:,} characters. Shorten it.")
    if _CONTROL.search(message):
        raise Problem("invalid", "The message holds a control character. Leave it out.")
    guard.check_text(message, "The message")
    return message


def remarks_without_project(save: asked.ChangeSet) -> list[Remark]:
    """Return a warning if a session that has no project asked to remember something for its project."""
    meant = any(isinstance(one, asked.Remember) and (one.scope, one.path) == ("project", None) for one in save.changes)
    return [Remark("no_project", MEMORY, _NO_PROJECT)] if meant else []


def _day_of(added: str | None) -> str | None:
    """Return the day of an ISO 8601 date or time, in the time's own offset."""
    try:
        return None if added is None else datetime.fromisoformat(added).date().isoformat()
    except ValueError:
        raise Problem("invalid", "'added' is not a date. Write it as 2026-03-10, or as an ISO 8601 time.") from None


def _translate(change: asked.Change, default_path: str) -> changes.Change:
    match change:
        case asked.Remember(text=text, path=path, section=section, source=source):
            if path is None:
                path = MEMORY if change.scope == "user" else default_path
            return changes.RememberChange(text, path, section, source and source.strip(), _day_of(change.added))
        case asked.Revise():
            return changes.ReviseChange(change.entry, change.text)
        case asked.Forget():
            return changes.ForgetChange(change.entry)
        case asked.Move():
            return changes.MoveChange(change.path, change.to)
        case asked.Delete():
            return changes.DeleteChange(change.path)
    assert isinstance(change, asked.Write)
    if change.encoding == "utf-8":
        return changes.WriteChange(change.path, change.content.encode())
    try:
        return changes.WriteChange(change.path, base64.b64decode("".join(change.content.split()), validate=True))
    except (binascii.Error, ValueError) as error:
        raise Problem("invalid", "A file's content is not base64, although its encoding says so.") from error
