"""A dream with a model: lessons from each session, then patterns across them, then changes to the entries."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic_ai.models import Model

from memrepo_contracts.activity import Transcript
from memrepo_contracts.dreams import Spent
from memrepo_dreaming.meaning.contradiction import replaces
from memrepo_dreaming.meaning.lifetime import is_preference
from memrepo_dreaming.model import citations, habits
from memrepo_dreaming.model.batches import Batches, surroundings, unseen_commits
from memrepo_dreaming.model.calling import Caller, Deleted, MayRead
from memrepo_dreaming.model.citations import Reading
from memrepo_dreaming.model.connecting import Connection, connect, keep_quiet
from memrepo_dreaming.model.excerpts import Line, Mask, fitted, lines_of
from memrepo_dreaming.model.proposals import Proposals
from memrepo_dreaming.model.questions import CHANGES, LESSONS, PATTERNS
from memrepo_dreaming.model.sizes import tokens_of
from memrepo_dreaming.planning import cautious
from memrepo_dreaming.planning.findings import Finding, by_rules
from memrepo_dreaming.planning.lookup import Lookup
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.settings import Settings
from memrepo_runtime.telemetry import Telemetry

# The shares of a dream's tokens and time by which each part is to be done. The rest is for retries and bad estimates.
_LESSONS_BY, _PATTERNS_BY, _CHANGES_BY = 0.65, 0.7, 0.9
# Of data: a call with room for less is not made, and a session gets this much even if others then get none.
_LEAST_TOKENS, _FAIR_TOKENS = 200, 3_000


class Advisor:
    def __init__(self, settings: Settings, telemetry: Telemetry, model: Model | None = None) -> None:
        keep_quiet()
        self._settings, self._telemetry = settings, telemetry
        self._connection = Connection(model) if model else connect(settings)
        self._finder = settings.finder

    async def dream(self, plan: Plan, since: int, spent: Spent, may_read: MayRead) -> None:
        """Fills a fresh plan. Raises `ModelFailed` or `OverCap`, after which the plan is of no use."""
        caller = Caller(self._connection.model, self._settings, self._telemetry, spent, may_read)
        dream = _Dream(plan, caller, self._finder.mask)
        await dream.draw_lessons()
        await dream.find_patterns()
        await asyncio.to_thread(dream.take_in)
        if plan.material.transcripts or unseen_commits(plan.material, since):
            await dream.consolidate(since)
        await asyncio.to_thread(cautious.keep_house, plan)

    async def close(self) -> None:
        if self._connection.close:
            await self._connection.close()


@dataclass
class _Dream:
    plan: Plan
    caller: Caller
    mask: Mask
    readings: dict[str, Reading] = field(default_factory=dict)  # by session
    shown: dict[str, list[Line]] = field(default_factory=dict)
    across: Reading = field(default_factory=Reading)
    deleted: set[str] = field(default_factory=set)

    async def draw_lessons(self) -> None:
        # The short ones first, so that the long ones share what is left.
        waiting = sorted(self.plan.material.transcripts, key=lambda one: sum(len(said.text) for said in one.messages))
        for done, transcript in enumerate(waiting):
            fair = max(self.caller.tokens_left(_LESSONS_BY) // (len(waiting) - done), _FAIR_TOKENS)
            try:
                reading = await self._read(transcript, min(fair, self.caller.room(LESSONS, _LESSONS_BY)))
            except Deleted:
                self.deleted.add(transcript.session)
            else:
                self.readings[transcript.session] = reading or await asyncio.to_thread(_by_rules, transcript)

    async def _read(self, transcript: Transcript, tokens: int) -> Reading | None:
        if tokens < _LEAST_TOKENS:
            self.plan.refused.append("Some sessions did not fit the dream's tokens or time, and were read by rules.")
            return None
        lines, data = await asyncio.to_thread(self._excerpt, transcript, tokens)
        if not any(line.said.role in ("user", "assistant") for line in lines):
            return None
        drawn = await self.caller.ask(LESSONS, data, [transcript.session])
        if drawn is None:
            self.plan.refused.append("The model gave no usable answer on a session, which was read by rules.")
            return None
        self.shown[transcript.session] = lines
        return await asyncio.to_thread(citations.read, self.plan, transcript, lines, drawn)

    def _excerpt(self, transcript: Transcript, tokens: int) -> tuple[list[Line], dict[str, object]]:
        data = surroundings(self.plan, transcript.source, tokens // 5, self.mask)
        lines = fitted(lines_of(transcript, self.plan.material, self.mask), tokens - tokens_of(data))
        return lines, data | {"messages": [line.as_data() for line in lines]}

    async def find_patterns(self) -> None:
        observations = [one for reading in self._standing() for one in reading.observations]
        room = self.caller.room(PATTERNS, _PATTERNS_BY)
        shown = await asyncio.to_thread(habits.worth_asking, self.plan, observations, room) if observations else {}
        if not shown:
            return
        try:
            answer = await self.caller.ask(PATTERNS, habits.as_data(shown), set(map(habits.session_of, shown.values())))
        except Deleted as deleted:
            self.deleted.add(deleted.session)
            await self.find_patterns()
            return
        for lesson in habits.lessons(self.plan, shown, answer) if answer else ():
            (self.across.findings if lesson.is_users else self.across.found_out).append(lesson.finding)

    def take_in(self) -> None:
        users = [finding for reading in self._standing() for finding in reading.findings]
        cautious.take_in(self.plan, users + _not_overruling(self.plan, self._found_out(), users))

    async def consolidate(self, since: int) -> None:
        plan = self.plan
        batches = await asyncio.to_thread(Batches, plan, since, self.shown, self.mask)
        proposals = Proposals(plan, {finding.text for finding in self._found_out()})
        while batches.waiting:
            room = self.caller.room(CHANGES, _CHANGES_BY)
            batch = await asyncio.to_thread(batches.next, room)
            if not batch:
                plan.refused.append("Some changed entries did not fit the dream's tokens or time, and were left as is.")
                break
            while True:
                data = await asyncio.to_thread(batches.as_data, batch, self.deleted, room)
                try:
                    answer = await self.caller.ask(CHANGES, data, batches.quoted(batch) - self.deleted)
                    break
                except Deleted as deleted:
                    self.deleted.add(deleted.session)
            if answer is None:
                plan.refused.append("The model gave no usable answer on some entries, which were left as they are.")
            else:
                await asyncio.to_thread(proposals.take, batch, answer)
        await asyncio.to_thread(plan.settle)

    def _standing(self) -> list[Reading]:
        return [reading for session, reading in self.readings.items() if session not in self.deleted] + [self.across]

    def _found_out(self) -> list[Finding]:
        return [finding for reading in self._standing() for finding in reading.found_out]


def _by_rules(transcript: Transcript) -> Reading:
    return Reading(list(by_rules(transcript)))


def _not_overruling(plan: Plan, found_out: Sequence[Finding], users: Sequence[Finding]) -> list[Finding]:
    """A later lesson replaces what it contradicts, which the agent's may not do to the user's."""
    if not found_out:
        return []
    said = Lookup[str]()
    for text in (*(item.text for item in plan.items() if is_preference(item.text)), *(one.text for one in users)):
        said.add(plan.matters(text), text)
    kept = [one for one in found_out if not any(replaces(one.text, it) for it in said.sharing(plan.matters(one.text)))]
    if len(kept) < len(found_out):
        plan.refused.append("What the agent found out does not replace a preference.")
    return kept
