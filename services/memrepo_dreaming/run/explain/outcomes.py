"""Decides each message's outcome, and words its reason. This module does no I/O.

The first row that fits a message decides.

| The message | Is |
|---|---|
| led to an action that was saved, and not undone or erased | `learned` |
| is from a session that is off the record | `left_out` |
| led to an action that awaits review, or is unread | `waiting` |
| says what memory had, or what the agent saved | `known` |
| led to no action of the rules, which stood in for a model | `waiting` |
| led to an action that was undone, discarded or skipped, or is listed as left out | `left_out` |
| did none of these | `nothing` |
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_contracts.activity import Role
from memrepo_contracts.dreams import Action, ExplainMessages, Explanation, MessageOutcome, MessageToExplain
from memrepo_dreaming.journal import DreamRecord, Journal, Report
from memrepo_dreaming.run.explain.memory import PresentMemory
from memrepo_notes.files import key_in
from memrepo_notes.save import Step

_MAX_REASONS = 5
_OFF_THE_RECORD = "The user asked for this conversation not to be remembered."
_ERASED = "What it said, or what was learned from it, has been erased in whole or in part."
_NO_REPORT = "The dream that read it is too old to be kept."
_NO_MODEL = "Without a model, only what the user marks as lasting is learned, as with “remember…” or “from now on…”."
# A report names a message by its number alone. If that has several roles, it means the first of these.
_ROLES: dict[Role, str] = {
    "user": "",
    "assistant": "",
    "other": "It is from someone other than the session's user, and nothing is learned from that alone.",
    "tool": "It is a tool's call or output, and nothing is learned from that alone.",
    "system": "It is a system message, and dreams learn nothing from those.",
}


class _Finding(NamedTuple):
    outcome: MessageOutcome
    reason: str
    dream: str | None


class PastDream:
    """What one dream did with one session."""

    def __init__(self, record: DreamRecord, report: Report, session: str, skipped: set[int]) -> None:
        self.record = record
        self.read = range(*report.read.get(session, (0, 0)))
        self.known = set(report.known.get(session, ()))
        self.left_out: dict[int, list[str]] = {number: [] for number in report.passed.get(session, ())}
        for one in report.left_out:
            if one.session == session and one.message is not None:
                self.left_out.setdefault(one.message, []).append(one.reason)
        # Each with whether it was skipped, and whether it has been emptied by an erasure.
        self.actions: dict[int, list[tuple[Action, bool, bool]]] = defaultdict(list)
        for at, planned in enumerate(report.planned):
            for number in {one.message for one in planned.action.evidence if one.session == session}:
                is_skipped = at in skipped or planned.withdrawn
                self.actions[number].append((planned.action, is_skipped, planned.step == Step() and not is_skipped))

    def spans(self, position: int) -> bool:
        """Whether the dream moved the journal past this position. Release 0.1.0 recorded no more than that."""
        return (self.record.since or 0) < position <= self.record.through


@dataclass(frozen=True)
class SessionOutcomes:
    request: ExplainMessages
    journal: Journal
    dreams: Sequence[PastDream]  # oldest first
    memory: PresentMemory
    is_off: bool  # the organization has turned dreaming off

    def explain_all(self) -> list[Explanation]:
        by_rank = sorted(self.request.messages, key=lambda said: list(_ROLES).index(said.role), reverse=True)
        meant = {said.number: said.role for said in by_rank}
        found = [self._explain(said, is_meant=meant[said.number] == said.role) for said in self.request.messages]
        return [Explanation(**one._asdict()) for one in found]

    def _explain(self, said: MessageToExplain, *, is_meant: bool) -> _Finding:
        journal, session = self.journal, self.request.session
        readers = [one for one in self.dreams if said.number in one.read]
        reader = readers[-1] if readers else next((one for one in self.dreams if one.spans(said.position)), None)
        dream = reader.record.id if reader else None
        is_read = said.position <= journal.read or said.number < journal.progress.get(session, 0)
        is_private = session in journal.off_the_record
        found = [one for past in self.dreams if is_meant for one in self._findings(past, said, is_private=is_private)]

        def of(*outcomes: MessageOutcome) -> list[_Finding]:
            return [one for outcome in outcomes for one in found if one.outcome == outcome]

        if of("learned"):
            return _joined(of("learned", "waiting", "left_out"))
        if is_private:
            return _Finding("left_out", _OFF_THE_RECORD, dream)
        if of("waiting"):
            return _joined(of("waiting"))
        if self.request.is_orphaned and not readers:
            return _Finding("nothing", "A parent of its session has been deleted, so no dream reads it.", None)
        if not is_read:
            return _Finding("waiting", self._why_waiting(), None)
        if said.role == "user" and not of("known"):
            found += self._in_memory(said, dream, is_decided=bool(found))
        if said.is_cut and not of("learned", "known"):
            return _Finding("nothing", _ERASED, dream)
        awaits_model = journal.model_read and said.position > journal.model_read[0] and not of("learned", "known")
        if awaits_model and reader and reader.record.model_withheld and not reader.actions.get(said.number):
            return _Finding("waiting", reader.record.error or _NO_MODEL, dream)
        return _joined(of("learned", "known", "left_out", "nothing") or [self._nothing(said, reader)])

    def _findings(self, dream: PastDream, said: MessageToExplain, *, is_private: bool) -> Iterator[_Finding]:
        record = dream.record
        for action, is_skipped, is_erased in dream.actions.get(said.number, ()):
            is_kept = any(key_in(one.id) in self.memory.keys for one in action.after)
            if is_erased:
                yield _Finding("nothing", _ERASED, record.id)
            elif (action.by, action.kind) == ("rules", "merge"):
                yield _Finding("known", "Memory already had it.", record.id)
            elif is_kept or not is_private:
                yield _Finding(*self._fate(record, action, is_skipped=is_skipped, is_kept=is_kept), record.id)
        if said.number in dream.known:
            yield _Finding("known", "Memory already had it.", record.id)
        if said.number in dream.left_out:
            for reason in dream.left_out[said.number] or [
                "It was considered and not kept. The report lacks the reason."
            ]:
                yield _Finding("left_out", reason, record.id)

    def _fate(
        self, record: DreamRecord, action: Action, *, is_skipped: bool, is_kept: bool
    ) -> tuple[MessageOutcome, str]:
        if record.status == "held":
            return "waiting", f"A dream proposes a change for it, and awaits review. {record.held_because}"
        if record.status == "discarded":
            return "left_out", f"A dream proposed a change for it, and was discarded. {record.error or ''}".strip()
        if is_skipped and is_kept:
            return "known", "Memory had it by the time that the dream was saved."
        if is_skipped:
            return "left_out", "A dream planned a change for it, but a change to memory or a deletion came first."
        if record.status == "undone" or (record.revision in self.memory.reverted and not is_kept):
            return "left_out", "A dream changed memory for it, and that dream was undone."
        since = " The entry has since been reworded or removed." if action.after and not is_kept else ""
        return "learned", f"{action.reason or 'A dream changed memory for it.'}{since}"

    def _in_memory(self, said: MessageToExplain, dream: str | None, *, is_decided: bool) -> Iterator[_Finding]:
        """Yield what the notes show. They tell what the agent saved, and what a dream did that is no longer kept."""
        memory = self.memory
        same, restating = memory.saying(said), memory.restating(said)
        entries = [same] if same else restating
        if any(map(memory.is_from_the_agent, entries)):
            yield _Finding("known", "The agent saved it itself.", dream)
        elif dream is None and any(map(memory.is_from_a_dream, entries)):
            yield _Finding("learned", f"Memory has an entry that was learned from it. {_NO_REPORT}", None)
        elif same and not (is_decided and memory.is_from_a_dream(same)):
            reason = (
                "It was learned from another message." if memory.is_from_a_dream(same) else "Memory already had it."
            )
            yield _Finding("known", reason, dream)

    def _nothing(self, said: MessageToExplain, reader: PastDream | None) -> _Finding:
        dream = reader.record.id if reader else None
        if reason := _ROLES[said.role]:
            return _Finding("nothing", reason, dream)
        if reader is None:
            return _Finding("nothing", f"No entry in memory says what it does. {_NO_REPORT}", None)
        if reader.record.model and not reader.record.model_withheld:
            return _Finding("nothing", "The model read it, and found nothing new to keep.", dream)
        return _Finding("nothing", _NO_MODEL if said.role == "user" else f"It is the agent's own. {_NO_MODEL}", dream)

    def _why_waiting(self) -> str:
        if self.is_off:
            return "Dreaming is off for the organization. A dream reads it once that is on again."
        if self.journal.awaits_review:
            return "Too many dreams await review. A dream reads it once one of them is approved or discarded."
        if any(record.status in ("queued", "running") for record in self.journal.pages):
            return "A dream is under way, and has yet to finish with it."
        if self.journal.pages and (error := self.journal.pages[0].error):
            return f"No dream has read it yet. The last one did not finish: {error}"
        return "No dream has read it yet. The next one will."


def _joined(findings: Sequence[_Finding]) -> _Finding:
    """Return the first finding, with the reasons of the others too. Parts of a message may have had different fates."""
    first = findings[0]
    reasons = dict.fromkeys(one.reason for one in findings if one.outcome == first.outcome)
    others = dict.fromkeys(one.reason for one in findings if one.outcome == "left_out" != first.outcome)
    also = ["Not kept:", *list(others)[:_MAX_REASONS]] if others and first.outcome == "learned" else []
    return first._replace(reason=" ".join([*list(reasons)[:_MAX_REASONS], *also]))
