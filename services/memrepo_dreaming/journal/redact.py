"""Removes what is erased from a dream's report and card, and what a report holds of a session that is withdrawn."""

from collections.abc import Collection, Container, Iterable, Iterator
from typing import TypeVar

from pydantic import BaseModel

from memrepo_contracts.cards import Card, Entry
from memrepo_contracts.dreams import Action, Cause, LeftOut
from memrepo_contracts.erasure import CitedMessage, Target
from memrepo_dreaming.journal.reports import Report
from memrepo_dreaming.plan import Planned
from memrepo_notes.erasure import EntryQuotes, Phrase, erased_text_of, text_of
from memrepo_notes.files import key_in
from memrepo_notes.markdown import key_of
from memrepo_notes.save import Step

Model = TypeVar("Model", bound=BaseModel)

# Fields that hold our own words and ids.
_OURS = ("kind", "by", "removal", "code", "id", "session", "added", "role")
# The fields by which an erased entry is looked for. Its note's name and its sources are other entries' too.
_TEXTS = ("text", "before", "after", "entry", "step", "add", "lines", "detail")
_ERASED = {"reason": "What this was about has been erased.", "cause": Cause(code="erased")}
_WITHDRAWN = {
    "reason": "The session that this rests on has been deleted or taken off the record.",
    "cause": Cause(code="withdrawn"),
}


class DreamRedactor:
    def __init__(self, target: Target, lines: Iterable[str]) -> None:
        """`lines` are those that go from the notes."""
        self._quotes = erased_text_of(target)
        self._lines = set(lines)
        self._keys = set(target.lineage.keys if target.lineage else ())
        self._twins = set(target.lineage.twins if target.lineage else ())
        self._cut = {(sentence.session, sentence.message) for sentence in target.sentences}
        said = {one.text for one in target.sentences if target.lineage and one.role == "user"}
        self._evidence = list(map(Phrase.of, said))

    def report(self, report: Report) -> Report:
        """Return the report without what is erased. Actions keep their positions, by which `skipped` names them."""
        keys = self._keys_in(report)
        planned = [self._planned(one, keys) for one in report.planned]
        left_out = [one for one in report.left_out if not self._holds(one.model_dump()) and not self._paraphrases(one)]
        # An id is a hash of its entry's text, which may be only in the plan.
        erased = keys | set(map(key_of, self._lines))
        groups = report.contradictions if planned == report.planned else []
        contradictions = [group for group in groups if erased.isdisjoint(map(key_in, group))]
        return report.model_copy(update={"planned": planned, "left_out": left_out, "contradictions": contradictions})

    def card(self, card: Card, revision: str) -> Card:
        files = [
            file.model_copy(
                update={name: self._clean(getattr(file, name)) for name in ("added", "removed", "revised")}
                | {"diff": "".join(line for line in file.diff.splitlines(True) if not self._is_in_diff(line))}
            )
            for file in card.files
            if self._keys or not self._holds([file.path, file.old_path])
        ]
        remarks = {name: self._clean(getattr(card, name)) for name in ("conflicts", "warnings")}
        return card.model_copy(update={"revision": revision, "files": files, **remarks})

    def citations(self, report: Report) -> Iterator[CitedMessage]:
        """Yield the messages from which the dream learned the erased entry."""
        keys = self._keys_in(report)
        taught: dict[tuple[str, int], list[Entry]] = {}
        for action in (planned.action for planned in report.planned):
            for evidence in action.evidence:
                taught.setdefault((evidence.session, evidence.message), []).extend(action.after)
        for (session, message), entries in taught.items():
            if len(others := [one.text for one in entries if not self._is_erased(one.id, keys)]) < len(entries):
                yield CitedMessage(session=session, message=message, also_taught=others)

    def _keys_in(self, report: Report) -> set[str]:
        """Return the entry's keys, with those of the wordings that it had only between two rounds of this dream."""
        written = {key_in(entry.id) for planned in report.planned for entry in planned.action.after}
        keys = set(self._keys)
        for action in (planned.action for planned in reversed(report.planned)):
            if any(self._is_erased(entry.id, keys) for entry in action.after) and action.kind != "move":
                keys |= written & {key_in(entry.id) for entry in action.before}
        return keys

    def _planned(self, planned: Planned, keys: set[str]) -> Planned:
        action = planned.action
        may_quote = action.by == "model" or action.kind in ("move", "index", "archive")
        parts = planned.model_dump(include={"step", "unused"}) | action.model_dump(exclude={"reason", "cause"})
        if not self._holds(parts, keys):
            is_cut = any((one.session, one.message) in self._cut for one in action.evidence)
            reason = _reason_of(action)
            is_given_away = self._gives_away if action.by == "model" else self._quotes.found_in
            if not may_quote or not (is_given_away(reason) or (is_cut and self._mentions(reason))):
                return planned
            return planned.model_copy(update={"action": action.model_copy(update=_ERASED)})
        # What an erased entry was to become is a wording of it too, even if that was never saved.
        rewords = planned.step.lines or planned.step.add
        is_reworded = rewords and any(self._is_erased(entry.id, keys) for entry in action.before)
        update = {
            **(_ERASED if may_quote else {}),
            "before": self._clean(action.before, keys),
            "after": [] if is_reworded else self._clean(action.after, keys),
            "evidence": [one.model_copy(update={"passage": None}) for one in self._clean(action.evidence)],
            "paths": [path for path in action.paths if keys or not self._quotes.found_in(path)],
        }
        changed = action.model_copy(update=update)
        return Planned(round=planned.round, action=changed, step=Step(), marks=[], withdrawn=planned.withdrawn)

    def _paraphrases(self, left_out: LeftOut) -> bool:
        is_cut = (left_out.session, left_out.message) in self._cut
        written = f"{left_out.text}\n{_reason_of(left_out)}"
        return self._gives_away(written) or (is_cut and self._mentions(written))

    def _gives_away(self, reason: str) -> bool:
        """A model sees the whole drive, so it may speak of the entry in its reason for anything else."""
        quotes = self._quotes
        return quotes.found_in(reason) or (isinstance(quotes, EntryQuotes) and quotes.alludes(reason, self._evidence))

    def _mentions(self, text: str) -> bool:
        return isinstance(self._quotes, EntryQuotes) and self._quotes.without_mentions(text) != text

    def _is_in_diff(self, line: str) -> bool:
        return text_of(line[1:]) in self._lines or self._quotes.found_in(line)

    def _is_erased(self, entry: str, keys: Container[str]) -> bool:
        return key_in(entry) in keys and entry not in self._twins

    def _clean(self, items: list[Model], keys: Collection[str] = ()) -> list[Model]:
        return [item for item in items if not self._holds(item.model_dump(), keys)]

    def _holds(self, value: object, keys: Collection[str] = ()) -> bool:
        if isinstance(value, dict) and self._keys:
            if self._is_erased(value.get("id", ""), keys or self._keys):
                return True
            # A warning may name the entry by its id.
            names_it = any(key in value.get("detail", "") for key in self._keys)
            return names_it or self._holds([value.get(name) for name in _TEXTS], keys)
        if isinstance(value, dict):
            return self._holds([*(one for name, one in value.items() if name not in _OURS), *value.get("meta", ())])
        if isinstance(value, list | tuple):
            return any(self._holds(one, keys) for one in value)
        return isinstance(value, str) and self._quotes.found_in(value)


def _reason_of(one: Action | LeftOut) -> str:
    """Return the reason, with the texts of its cause that it lacks because it was shortened."""
    texts = (value for value in (one.cause.values.values() if one.cause else ()) if isinstance(value, str))
    return "\n".join([one.reason, *(text for text in texts if text not in one.reason)])


def sessions_quoted_in(report: Report) -> set[str]:
    cited = {evidence.session for planned in report.planned for evidence in planned.action.evidence}
    return cited | {one.session for one in report.left_out if one.session}


def report_without_sessions(report: Report, saved: Container[int], deleted: set[str], private: set[str]) -> Report:
    """Return the report without what it holds of the sessions that are deleted, or `private`: off the record.

    `saved` has the positions of the actions that reached the drive. Their entries stay, as they do in its history.
    """

    def without(at: int, planned: Planned) -> Planned:
        action = planned.action
        if all(one.session not in deleted and one.session not in private for one in action.evidence):
            return planned
        if action.by == "model":
            action = action.model_copy(update=_WITHDRAWN)
        if at in saved or not (action.after or planned.step.add or planned.step.lines):
            return planned.model_copy(update={"action": action})
        action = action.model_copy(update={"before": [], "after": [], "paths": []})
        return Planned(round=planned.round, action=action, step=Step(), marks=planned.marks, withdrawn=True)

    left_out = [one for one in report.left_out if one.session not in deleted]
    planned = [without(at, one) for at, one in enumerate(report.planned)]
    return report.model_copy(
        update={
            "planned": planned,
            "contradictions": [] if any(one.withdrawn for one in planned) else report.contradictions,
            "left_out": [one for one in left_out if not (one.text and one.session in private)],
        }
    )
