"""Takes the model through a dream: the unread sessions in batches, then the changed notes that it has not yet seen.

A question that fails loses only itself. Its sessions are tried one by one, and then without the notes that they can do
without, since any of those may be the cause. A session that was not read waits for the next dream. So does a note,
but only once: notes do not expire, and every later dream would pay for the same refusal.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memrepo_contracts.cards import Hit
from memrepo_dreaming.llm import prompts
from memrepo_dreaming.llm.batches import BatchQueue, Part
from memrepo_dreaming.llm.propose import review
from memrepo_dreaming.llm.view import PromptView
from memrepo_dreaming.plan import Episode, Exclusions, Plan
from memrepo_dreaming.provider.errors import OutOfTokens, OverBudget, Overflow, Unanswered, Unavailable
from memrepo_dreaming.provider.tokens import estimate_tokens
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY, key_in
from memrepo_notes.projects import is_archived

if TYPE_CHECKING:
    from memrepo_dreaming.provider.client import Calls

Change = tuple[int, str]  # the serial of a note's last change, and its path

# A model reads less carefully, and its answer grows too long, when one question holds more than this.
_MAX_SESSION_TOKENS, _MAX_NOTE_TOKENS = 30_000, 30_000
_LEAST_TOKENS = 400
_MAX_FAILURES = 5
_MAX_QUERIES, _QUERY_CHARS = 12, 500
_OVER_BUDGET = "The dream's tokens did not last for all that was new."
_TOO_SMALL = "The model's context or the dream's tokens are too few for one question. Raise the MEMREPO_DREAM_* limits."
_UNREVIEWED = Reason("The model gave no answer about this note, so it is left as it is until it changes.", "unreviewed")


def least_tokens(guidance: str | None) -> int:
    """Return the fewest tokens with which a dream can ask a model anything."""
    return 3 * (estimate_tokens(prompts.guided(prompts.PROPOSE, guidance)) + 2 * _LEAST_TOKENS)


@dataclass
class ModelReader:
    plan: Plan
    exclusions: Exclusions
    calls: "Calls"
    search: Callable[[str, str | None], Awaitable[list[Hit]]]  # by query and project
    # Asked before each call. It returns those of the sessions that still exist, and raises if memory is off.
    standing: Callable[[set[str]], Awaitable[set[str]]]
    tidied: Change  # the model has seen every note whose last change is not after this
    unanswered_before: Collection[str] = ()  # as in the journal

    def __post_init__(self) -> None:
        self.error: str | None = None
        self.has_read = self.is_out_of_tokens = False
        self._instructions = prompts.guided(prompts.PROPOSE, self.plan.inputs.guidance)
        self.unanswered: set[str] = set()
        self._unread = BatchQueue([])
        self._seen: set[str] = set()
        # Three questions may hold the same batch, and the last has the proposals on top.
        most = min(self.calls.prompt_tokens, self.calls.tokens_left // 3)
        self._room = (most - estimate_tokens(self._instructions)) * 3 // 4

    @property
    def progress(self) -> dict[str, int]:
        return self._unread.progress

    async def read(self, episodes: Sequence[Episode]) -> None:
        self._unread, changes = BatchQueue(episodes), await asyncio.to_thread(self._changes)
        try:
            await self._read_all(changes)
        except (Unavailable, OverBudget) as error:
            self.error, self.is_out_of_tokens = str(error), isinstance(error, OutOfTokens)
        for change in changes:
            if change[1] not in self._seen and change[1] in self.plan.files:
                return
            self.tidied = change
        self.tidied = (max((commit.serial for commit in self.plan.inputs.commits), default=0) + 1, "")

    async def _read_all(self, changes: list[Change]) -> None:
        failures, room, skipped, is_narrow = 0, self._room, set[str](), False
        while failures < _MAX_FAILURES:
            self._unread.skip(self.plan.off_the_record)
            batch = await asyncio.to_thread(self._unread.next_batch, min(room * 3 // 5, _MAX_SESSION_TOKENS))
            batch, done = self._without_rivals(batch), self._seen | skipped
            unseen = [path for _, path in changes if path in self.plan.files and path not in done]
            if not batch and not unseen:
                return
            if self._room < _LEAST_TOKENS:
                raise OverBudget(_TOO_SMALL)
            sessions = {part.episode.session for part in batch}
            if deleted := sessions - await self.standing(sessions):
                self._unread.skip(deleted)
                continue
            needed = self._needed_notes(batch, unseen)
            view = await self._view(batch, unseen, room, only=needed if is_narrow else None)
            # A note that is too long is seen in part once it has been the first in line.
            seen = (view.notes.keys() - view.cut) | (set() if batch else set(unseen[:1]))
            try:
                await self._review(view, sessions)
            except (Overflow, Unanswered) as error:
                size = estimate_tokens(view.prompt())
                if isinstance(error, Overflow) and min(room, size) // 2 >= _LEAST_TOKENS:
                    room = min(room, size) // 2
                    continue
                if len(sessions) <= 1 and not view.notes.keys() <= set(needed):
                    is_narrow = True
                    continue
                if not batch:
                    failures += 1
                    skipped.add(unseen[0])
                    self._set_note_aside(next(one for one in changes if one[1] == unseen[0]), str(error))
                    continue
                is_narrow = False
                # Sessions that always fail would otherwise end every dream before it reached the later ones.
                failures += len(sessions) != 1 or sessions.isdisjoint(self.unanswered_before)
                self.unanswered |= sessions if len(sessions) == 1 else set()
                self.error = self.error if len(sessions) > 1 else str(error)
                self._unread.set_aside(batch)
                skipped |= seen if len(sessions) == 1 else set()
            except _Deleted:
                continue
            else:
                # The next session gets all of the notes again, since this failure may have been by chance.
                failures, self.has_read, is_narrow = 0, True, is_narrow and not batch
                self._unread.finish(batch)
                self._seen |= seen

    def _needed_notes(self, batch: list[Part], unseen: list[str]) -> list[str]:
        """Return the notes without which a question makes no sense, the most needed first."""
        if not batch:
            return [unseen[0], MEMORY]
        return [MEMORY, *(path for part in batch for path in self.plan.scope(part.episode.project).notes)]

    def _set_note_aside(self, change: Change, error: str) -> None:
        """Leave a note for the next dream, or count it as seen if an earlier dream got no answer either."""
        serial, path = change
        # The journal gets the commit and not the path, which may be erased.
        if (name := f"commit {serial}") in self.unanswered_before:
            self._seen.add(path)
            self.has_read = True
            self.plan.leave_out(path, _UNREVIEWED)
        else:
            self.unanswered.add(name)
            self.error = error

    def _without_rivals(self, batch: list[Part]) -> list[Part]:
        """End a batch before a project that would adopt the same note as an earlier one."""
        writers: dict[str | None, str | None] = {}
        for at, project in enumerate(part.episode.project for part in batch):
            if writers.setdefault(self.plan.scope(project).path, project) != project:
                batch = batch[:at]
                break
        self.plan.write_for(writers.values())
        return batch

    async def _review(self, view: PromptView, sessions: set[str]) -> None:
        async def ask(name: str, instructions: str, prompt: str, answer: type[Any]) -> Any:
            if await self.standing(sessions) != sessions:
                raise _Deleted
            return await self.calls.ask(name, prompts.guided(instructions, self.plan.inputs.guidance), prompt, answer)

        # A batch is begun only if its proposals can be verified too.
        if self.has_read and self.calls.tokens_left < 2 * estimate_tokens(self._instructions + view.prompt()):
            raise OutOfTokens(_OVER_BUDGET)
        await review(view, self.exclusions, ask)

    async def _view(self, batch: list[Part], unseen: list[str], room: int, only: list[str] | None) -> PromptView:
        """Show `only` these notes, or the whole drive. If that does not fit, what bears on the batch comes first."""
        plan, view = self.plan, PromptView(self.plan, batch)
        room = min(room - estimate_tokens(view.prompt()), _MAX_NOTE_TOKENS)
        if only:
            await asyncio.to_thread(view.show_notes, only, room)
            return view
        every = [path for path in sorted(plan.files) if not is_archived(path)]
        hits: list[Hit] = []
        if sum(len(plan.files[path].data) for path in every) > 3 * room:
            asked = [
                (said.text, part.episode.project) for part in batch for said in part.messages if said.role == "user"
            ]
            asked = asked or [(item.text, None) for item in plan.items(unseen[0] if unseen else MEMORY)[-_MAX_QUERIES:]]
            for query, project in asked[:: len(asked) // _MAX_QUERIES + 1]:
                hits += await self.search(query[:_QUERY_CHARS], project)
        found = [hit.path for hit in hits if not is_archived(hit.path)]
        first = [*self._needed_notes(batch, unseen), *([*found, *unseen] if batch else [*unseen, *found])]
        await asyncio.to_thread(view.show_notes, [*first, *every], room, {key_in(hit.id) for hit in hits if hit.id})
        return view

    def _changes(self) -> list[Change]:
        """Return the notes that have changed since the model saw them, other than by a dream, oldest first."""
        inputs = self.plan.inputs
        commits = [commit for commit in reversed(inputs.commits) if commit.actor != "dream" and not commit.undoes]
        serials = {path: commit.serial for commit in commits for path in commit.paths}
        changes = sorted((serials.get(path, 0), path) for path in inputs.files if not is_archived(path))
        return [change for change in changes if change > self.tidied and self.plan.items(change[1])]


class _Deleted(Exception):
    """A session of the batch was deleted while the model was at work."""
