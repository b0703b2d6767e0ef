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
from memrepo_contracts.dreams import Action, Cause, ExplainMessages, Explanation, MessageOutcome, MessageToExplain
from memrepo_dreaming.journal import DreamRecord, Journal, Outcome, Report
from memrepo_dreaming.plan import OFF_THE_RECORD
from memrepo_dreaming.rules import Reason, cause_of, stored_reason
from memrepo_dreaming.run.explain.memory import PresentMemory
from memrepo_notes.files import key_in
from memrepo_notes.save import Step

_MAX_REASONS = 5
_ERASED = Reason("What it said, or what was learned from it, has been erased in whole or in part.", "message_erased")
_NO_REPORT = Reason("The dream that read it is too old to be kept.", "dream_not_kept")
_NO_MODEL = Reason(
    "Without a model, only what the user marks as lasting is learned, as with “remember…” or “from now on…”.",
    "no_model",
)
_KNOWN = Reason("Memory already had it.", "known")
_PROPOSED = Reason("A dream proposes a change for it, and awaits review.", "awaits_review")
_DISCARDED = Reason("A dream proposed a change for it, and was discarded.", "discarded")
_NOT_CHOSEN = Reason("A dream proposed a change for it, which was discarded when others were approved.", "not_chosen")
_HAD_BY_THEN = Reason("Memory had it by the time that the dream was saved.", "known")
_OVERTAKEN = Reason("A dream planned a change for it, but a change to memory or a deletion came first.", "overtaken")
_UNDONE = Reason("A dream changed memory for it, and that dream was undone.", "undone")
_CHANGED = Reason("A dream changed memory for it.", "changed_memory")
_CHANGED_SINCE = Reason("The entry has since been reworded or removed.", "changed_since")
_NO_REASON = Reason("It was considered and not kept. The report lacks the reason.", "no_reason")
# A report names a message by its number alone. If that has several roles, it means the first of these.
_ROLES: dict[Role, str] = {
    "user": "",
    "assistant": "",
    "other": Reason(
        "It is from someone other than the session's user, and nothing is learned from that alone.", "from_other"
    ),
    "tool": Reason("It is a tool's call or output, and nothing is learned from that alone.", "from_tool"),
    "system": Reason("It is a system message, and dreams learn nothing from those.", "from_system"),
}


class _Finding(NamedTuple):
    outcome: MessageOutcome
    reasons: Sequence[str]
    dream: str | None

    def explanation(self) -> Explanation:
        causes = [cause_of(one) or Cause(code="as_written", values={"text": one}) for one in self.reasons]
        return Explanation(outcome=self.outcome, reason=" ".join(self.reasons), causes=causes, dream=self.dream)


class _Taken(NamedTuple):
    """An action that cites a message."""

    action: Action
    is_skipped: bool
    is_discarded: bool  # others of its dream were approved
    is_erased: bool


class PastDream:
    """What one dream did with one session."""

    def __init__(self, record: DreamRecord, report: Report, session: str, outcome: Outcome | None) -> None:
        skipped, discarded = (set(outcome.skipped), set(outcome.discarded)) if outcome else (set(), set())
        self.record = record
        self.read = range(*report.read.get(session, (0, 0)))
        self.known = set(report.known.get(session, ()))
        self.left_out: dict[int, list[str]] = {number: [] for number in report.passed.get(session, ())}
        for one in report.left_out:
            if one.session == session and one.message is not None:
                self.left_out.setdefault(one.message, []).append(stored_reason(one.reason, one.cause))
        self.actions: dict[int, list[_Taken]] = defaultdict(list)
        for at, planned in enumerate(report.planned):
            for number in {one.message for one in planned.action.evidence if one.session == session}:
                is_skipped = at in skipped or planned.withdrawn
                is_erased = planned.step == Step() and not is_skipped
                self.actions[number].append(_Taken(planned.action, is_skipped, at in discarded, is_erased))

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
        return [one.explanation() for one in found]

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
            return _Finding("left_out", [OFF_THE_RECORD], dream)
        if of("waiting"):
            return _joined(of("waiting"))
        if self.request.is_orphaned and not readers:
            reason = Reason("A parent of its session has been deleted, so no dream reads it.", "orphaned")
            return _Finding("nothing", [reason], None)
        if not is_read:
            return _Finding("waiting", self._why_waiting(), None)
        if said.role == "user" and not of("known"):
            found += self._in_memory(said, dream, is_decided=bool(found))
        if said.is_cut and not of("learned", "known"):
            return _Finding("nothing", [_ERASED], dream)
        awaits_model = journal.model_read and said.position > journal.model_read[0] and not of("learned", "known")
        if awaits_model and reader and reader.record.model_withheld and not reader.actions.get(said.number):
            return _Finding("waiting", _error_of(reader.record) or [_NO_MODEL], dream)
        return _joined(of("learned", "known", "left_out", "nothing") or [self._nothing(said, reader)])

    def _findings(self, dream: PastDream, said: MessageToExplain, *, is_private: bool) -> Iterator[_Finding]:
        record = dream.record
        for taken in dream.actions.get(said.number, ()):
            is_kept = any(key_in(one.id) in self.memory.keys for one in taken.action.after)
            if taken.is_erased:
                yield _Finding("nothing", [_ERASED], record.id)
            elif (taken.action.by, taken.action.kind) == ("rules", "merge"):
                yield _Finding("known", [_KNOWN], record.id)
            elif is_kept or not is_private:
                yield _Finding(*self._fate(record, taken, is_kept=is_kept), record.id)
        if said.number in dream.known:
            yield _Finding("known", [_KNOWN], record.id)
        if said.number in dream.left_out:
            for reason in dream.left_out[said.number] or [_NO_REASON]:
                yield _Finding("left_out", [reason], record.id)

    def _fate(self, record: DreamRecord, taken: _Taken, *, is_kept: bool) -> tuple[MessageOutcome, list[str]]:
        action = taken.action
        if record.status == "held":
            return "waiting", [_PROPOSED, stored_reason(record.held_because or "", record.held_cause)]
        if record.status == "discarded":
            return "left_out", [_DISCARDED, *_error_of(record)]
        if taken.is_discarded:
            return "left_out", [_NOT_CHOSEN]
        if taken.is_skipped:
            return ("known", [_HAD_BY_THEN]) if is_kept else ("left_out", [_OVERTAKEN])
        if record.status == "undone":
            return "left_out", [_UNDONE]
        since = [_CHANGED_SINCE] if action.after and not is_kept else []
        return "learned", [stored_reason(action.reason, action.cause) or _CHANGED, *since]

    def _in_memory(self, said: MessageToExplain, dream: str | None, *, is_decided: bool) -> Iterator[_Finding]:
        """Yield what the notes show. They tell what the agent saved, and what a dream did that is no longer kept."""
        memory = self.memory
        same, restating = memory.saying(said), memory.restating(said)
        entries = [same] if same else restating
        if any(map(memory.is_from_the_agent, entries)):
            yield _Finding("known", [Reason("The agent saved it itself.", "agent_saved")], dream)
        elif dream is None and any(map(memory.is_from_a_dream, entries)):
            reason = Reason("Memory has an entry that was learned from it.", "changed_memory")
            yield _Finding("learned", [reason, _NO_REPORT], None)
        elif same and not memory.is_from_a_dream(same):
            yield _Finding("known", [_KNOWN], dream)
        elif same and not is_decided:
            yield _Finding("known", [Reason("It was learned from another message.", "other_message")], dream)

    def _nothing(self, said: MessageToExplain, reader: PastDream | None) -> _Finding:
        if reason := _ROLES[said.role]:
            reasons = [reason]
        elif reader is None:
            reasons = [Reason("No entry in memory says what it does.", "no_entry"), _NO_REPORT]
        elif reader.record.model and not reader.record.model_withheld:
            reasons = [Reason("The model read it, and found nothing new to keep.", "nothing_new")]
        else:
            reasons = (
                [_NO_MODEL] if said.role == "user" else [Reason("It is the agent's own.", "from_agent"), _NO_MODEL]
            )
        return _Finding("nothing", reasons, reader.record.id if reader else None)

    def _why_waiting(self) -> list[str]:
        if self.is_off:
            return [
                Reason("Dreaming is off for the organization. A dream reads it once that is on again.", "dreaming_off")
            ]
        if self.journal.awaits_review:
            sentence = "Too many dreams await review. A dream reads it once one of them is approved or discarded."
            return [Reason(sentence, "too_many_held")]
        if any(record.status in ("queued", "running") for record in self.journal.pages):
            return [Reason("A dream is under way, and has yet to finish with it.", "under_way")]
        if self.journal.pages and (error := _error_of(self.journal.pages[0])):
            return [Reason("No dream has read it yet. The last one did not finish:", "unread_after_error"), *error]
        return [Reason("No dream has read it yet. The next one will.", "unread")]


def _error_of(record: DreamRecord) -> list[str]:
    return [stored_reason(record.error, record.error_cause)] if record.error else []


def _joined(findings: Sequence[_Finding]) -> _Finding:
    """Return the first finding, with the reasons of the others too. Parts of a message may have had different fates."""

    def reasons_for(outcome: MessageOutcome) -> list[str]:
        distinct = dict.fromkeys(tuple(one.reasons) for one in findings if one.outcome == outcome)
        return [reason for reasons in list(distinct)[:_MAX_REASONS] for reason in reasons]

    first = findings[0]
    others = reasons_for("left_out") if first.outcome == "learned" else []
    also = [Reason("Not kept:", "partly_kept"), *others] if others else []
    return first._replace(reasons=[*reasons_for(first.outcome), *also])
