"""Puts verified actions into the plan, one after another, and follows each entry through the ones before."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

from memrepo_dreaming.llm import evidence
from memrepo_dreaming.llm.answers import ActionKind
from memrepo_dreaming.llm.check import Checked
from memrepo_dreaming.plan import InvalidAction, Item, Plan, Rationale, notes
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import note_at
from memrepo_notes.markdown import key_of
from memrepo_notes.save import Ref

_TAKEN = "Another action of this dream has changed the same entry."


def enact(plan: Plan, actions: Sequence[Checked]) -> Iterator[tuple[Checked, InvalidAction]]:
    """Yield the actions that could not be taken after all. Entries are changed first, then moved, and notes last."""
    enactor = _Enactor(plan)
    for action in sorted(actions, key=lambda action: get_args(ActionKind).index(action.proposal.kind)):
        try:
            enactor.take(action)
        except InvalidAction as invalid:
            yield action, invalid
        plan.settle()
    for path in sorted({item.path for action in actions for item in action.items}):
        with suppress(InvalidAction):
            notes.delete_if_empty(
                plan, path, Rationale(Reason(f"Nothing was left in '{path}'.", "note_empty", path=path), "model")
            )


class _Enactor:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._became: dict[Ref, tuple[str, str]] = {}  # the note and the key that a changed entry has now
        self._renamed: dict[str, str] = {}

    def take(self, action: Checked) -> None:
        plan, kind, text = self._plan, action.proposal.kind, action.text
        why, note = Rationale(action.proposal.reason, "model", action.cited), action.note or ""
        if kind == "flag":
            plan.flagged.append(action.items)
            return
        if kind != "move" and any(item.ref in self._became for item in action.items):
            raise InvalidAction(_TAKEN)
        items, because_of = self._now(action.items), self._now(action.because_of)
        match kind:
            case "add":
                plan.add(text, why, note, action.section, items)
                self._record(action.items, note, key_of(text))
            case "revise":
                plan.revise(items[0], text, why, because_of)
                self._record(action.items, items[0].path, key_of(text))
            case "merge":
                keep = next((item for item in items if item.path == note), items[0])
                plan.merge(keep, [item for item in items if item is not keep], why, text)
                self._record(action.items, keep.path, key_of(text))
                plan.settle()
                self._move(action.items, note or keep.path, action.section, why)
            case "remove" | "forget":
                plan.remove(items, why, for_=because_of, forget=kind == "forget")
            case "move":
                self._move(action.items, note, action.section, why)
            case "merge_note":
                self._merge_note(action.proposal.from_note or "", note, action.section, why)
            case "describe":
                path = self._renamed.get(note, note)
                if described := note_at(plan.files, path):
                    evidence.check_details(text, [path, described.text])
                    notes.describe(plan, path, text, why)

    def _move(self, seen: Sequence[Item], path: str, section: str | None, why: Rationale) -> None:
        moving = [item for item in self._now(seen) if item.path != path or (section and item.entry.section != section)]
        if moving:
            self._plan.move(moving, path, section, why)
            for old in seen:
                self._record([old], path, self._became.get(old.ref, ("", old.entry.key))[1])

    def _merge_note(self, path: str, to: str, section: str | None, why: Rationale) -> None:
        plan, to = self._plan, self._renamed.get(to, to)
        if path not in plan.files or path == to:
            raise InvalidAction("Another action of this dream has moved the same note.")
        if to in plan.files:
            notes.merge_into(plan, path, to, section, why)
        elif plan.project_of(path):
            raise InvalidAction("A project's note keeps its name.")
        else:
            notes.rename(plan, path, to, why)
        self._renamed[path] = to

    def _record(self, items: Sequence[Item], path: str, key: str) -> None:
        self._became.update(dict.fromkeys((item.ref for item in items), (path, key)))

    def _now(self, seen: Sequence[Item]) -> list[Item]:
        """Return what the entries that the model saw have become."""
        found: dict[Ref, Item] = {}
        for old in seen:
            path, key = self._became.get(old.ref, (old.path, old.entry.key))
            twins = [item for item in self._plan.items(path) if item.entry.key == key]
            now = next(
                (item for item in twins if item.ref == old.ref), twins[0] if old.ref in self._became and twins else None
            )
            if now is None:
                raise InvalidAction(_TAKEN)
            found[now.ref] = now
        return list(found.values())
