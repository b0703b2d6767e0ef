"""Turns the changes of a save, as its caller sent them, into checked changes to notes."""

import base64
import binascii
from collections.abc import Iterator
from dataclasses import dataclass

from memrepo_contracts import changes as asked
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import Guard
from memrepo_notes.context import write_back
from memrepo_notes.files.files import MEMORY, Files
from memrepo_notes.limits import Limits
from memrepo_notes.projects.projects import Projects, Scope
from memrepo_notes.remarks import Remark
from memrepo_notes.save import changes

_NO_PROJECT = (
    f"The session has no project, so this went into {MEMORY}, which every session loads. If it holds for one project "
    "only, revise it to say which."
)


@dataclass(frozen=True)
class Translator:
    guard: Guard
    limits: Limits

    def changes(self, save: asked.ChangeSet, scope: Scope, base: Files) -> Iterator[changes.Change]:
        """`scope` is of the tip, and `base` has the files that the writer read."""
        as_read: Scope | None = None
        for number, one in enumerate(save.changes, 1):
            change = _translate(one, scope.path or MEMORY)
            self.guard.check_change(change, number, scope.projects.files)
            change = changes.clean(change, self.limits)
            if isinstance(change, changes.WriteChange):
                as_read = as_read or Scope(Projects(base), scope.project)
                change = changes.WriteChange(change.path, write_back.restore_file(change.path, change.data, as_read))
            yield change
            if isinstance(one, asked.Remember | asked.Write) and one.description is not None:
                assert isinstance(change, changes.RememberChange | changes.WriteChange)
                self.guard.check_text(" ".join(one.description.split()), f"The description of change {number}")
                yield changes.clean(changes.DescribeChange(change.path, one.description), self.limits)


def remarks_without_project(save: asked.ChangeSet) -> list[Remark]:
    meant = any(isinstance(one, asked.Remember) and (one.scope, one.path) == ("project", None) for one in save.changes)
    return [Remark("no_project", MEMORY, _NO_PROJECT)] if meant else []


def _translate(change: asked.Change, default_path: str) -> changes.Change:
    match change:
        case asked.Remember(path=None):
            return changes.RememberChange(
                change.text, MEMORY if change.scope == "user" else default_path, change.section
            )
        case asked.Remember(path=str(path)):
            return changes.RememberChange(change.text, path, change.section)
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
