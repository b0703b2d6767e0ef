"""Answers searches and recalls outside the drive's writer, which only hands over the files and builds the hits.

Saves therefore go on however long indexing takes, and policy is checked again before anything is shown.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from memrepo_contracts.cards import Hit
from memrepo_contracts.drive import (
    ALL_PROJECTS,
    CompareMeanings,
    FindRelevant,
    HitsAtSerial,
    Match,
    Relevant,
    RelevantEntries,
    Search,
)
from memrepo_contracts.erasure import Compared
from memrepo_drive.git import Commit
from memrepo_drive.handlers import reads
from memrepo_drive.history import entry_of
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import Room, memory_to_parse
from memrepo_drive.search.arrays import Flags
from memrepo_drive.search.embedding_worker import Embedder
from memrepo_drive.search.index import Found, Index, RevisionView
from memrepo_drive.search.lines import Line
from memrepo_drive.search.matches import around_first, matching_words
from memrepo_drive.search.ranking import Meaning
from memrepo_drive.search.vector_format import Rows
from memrepo_drive.settings import DriveSettings
from memrepo_drive.snapshots import VectorSpace, VectorStore
from memrepo_drive.writer import Job, WriterPool
from memrepo_notes.context import excerpt, short_hash, split_hashes
from memrepo_notes.files import Files, Spot, block_at, entry_at, note_at
from memrepo_notes.projects import Scope, is_archived
from memrepo_notes.text import normalised, words
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.telemetry import Telemetry

# A search embeds up to this many lines itself, for at most this long. More are left to the background worker.
_OWN_LINES, _OWN_SECONDS = 400, 2.0
_QUICK_HITS = 20
_START_CHARS, _END_CHARS = 600, 300

T = TypeVar("T")


@dataclass(frozen=True)
class _SearchInput:
    """What a search takes from the writer, to work on in another thread."""

    index: Index
    commit: Commit
    files: Files
    is_tip: bool
    drive: str
    sequence: int  # of the drive's newest record


class Searcher:
    def __init__(self, settings: DriveSettings, telemetry: Telemetry) -> None:
        self._max_chars = settings.max_entry_chars
        self._embedder = Embedder(settings.search_model, telemetry)
        # An organization's searches cannot take all of its threads, which its saves need too.
        self._turns = FairQueue("searches", 12, per_org=3)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._embedder.running():
            yield

    async def search(self, request: Search, writers: WriterPool, store: VectorStore) -> HitsAtSerial:
        """Return the lines that best match a query."""

        def find(index: Index, view: RevisionView) -> list[Found]:
            asked = view, request.query, self._meaning(request.query), _searched(view, request), request.limit
            if not request.with_matches:
                return index.search(*asked)
            found, doubts = index.search_with_doubts(*asked)
            matches.clear()
            for at, ((path, line, score), is_weak) in enumerate(zip(found, doubts, strict=True)):
                matches.append(Match(words=matching_words(line.text, request.query), is_weak=is_weak))
                found[at] = path, line._replace(text=around_first(line.text, matches[-1].words, self._max_chars)), score
            return found

        matches: list[Match] = []
        answer = partial(self._answer, request, request.revision, writers, store, find, self._hit)
        commit, hits, indexing = await writers.with_room(request.drive, answer)
        serial = commit.trailer.serial
        return HitsAtSerial(revision=commit.id, serial=serial, hits=hits, indexing=indexing, matches=matches)

    async def find_relevant(self, request: FindRelevant, writers: WriterPool, store: VectorStore) -> RelevantEntries:
        """Return the entries that bear on a task, and that the session has not been given yet."""

        def find(index: Index, view: RevisionView) -> list[Found]:
            among = view.lines_in(lambda path: not is_archived(path), Scope(view.projects, project).is_foreign)
            # Those that the session has had are passed over here, or they could take every place in the answer.
            given = set(split_hashes(request.given))
            found = [
                (path, line, score)
                for part in _parts_of(request.query)
                for path, line, score in index.recall(
                    view, part, self._meaning(part), among, request.limit + len(given)
                )
                if _hash_of(view.projects.files, path, line) not in given
            ]
            return sorted(found, key=lambda one: -one[2])[: request.limit]

        project = request.actor.project
        answer = partial(self._answer, request, None, writers, store, find, _relevant)
        commit, found, _ = await writers.with_room(request.drive, answer)
        return RelevantEntries(serial=commit.trailer.serial, found=found)

    async def compare(self, request: CompareMeanings) -> Compared:
        """Return the cosine of each entry with each sentence. No vector is kept."""

        def cosines() -> list[list[float | None]]:
            encoder = self._embedder.encoder
            entries, sentences = (
                [encoder.encode(text) if encoder else None for text in texts]
                for texts in (request.entries, request.sentences)
            )
            return [[None if one is None or to is None else float(one @ to) for to in sentences] for one in entries]

        await self._embedder.wait_at_start()
        async with self._turns.turn():
            return Compared(cosines=await asyncio.to_thread(cosines))

    async def _answer(
        self,
        request: Search | FindRelevant,
        revision: str | None,
        writers: WriterPool,
        store: VectorStore,
        find: Callable[[Index, RevisionView], list[Found]],
        shown: Callable[[OpenDrive, Files, str, Line, float], T],
        room: Room,
    ) -> tuple[Commit, list[T], bool]:
        """Return the commit, what `shown` makes of each line that is found, and whether vectors are still to come."""
        await self._embedder.wait_at_start()
        taken: _SearchInput = await writers.submit(
            Job(request, lambda drive: _take(drive, revision), lambda _: not revision, room)
        )
        await taken.index.lock.acquire()
        work = asyncio.create_task(self._find_in_turn(taken, store, find, room))
        # The thread goes on if this request is cancelled, and must keep the lock until it ends.
        work.add_done_callback(lambda _: self._release(taken.index))
        found, indexing = await asyncio.shield(work)

        def show(drive: OpenDrive) -> list[T] | None:
            if drive.repository.tip.trailer.epoch != taken.commit.trailer.epoch:
                return None
            return [shown(drive, taken.files, *one) for one in found]

        def is_quick(_: OpenDrive) -> bool:
            return len(found) <= _QUICK_HITS and all(
                taken.files[path].is_parsed for path, line, _ in found if line.place
            )

        results: list[T] | None = await writers.submit(Job(request, show, is_quick, room))
        if results is None:
            # An erasure came between.
            raise AskAgain
        return taken.commit, results, indexing

    async def _find_in_turn(
        self, taken: _SearchInput, store: VectorStore, find: Callable[[Index, RevisionView], list[Found]], room: Room
    ) -> tuple[list[Found], bool]:
        """Fetch the drive's stored vectors, the first time that there is a model, and then run `_find` in a thread."""
        room.require(
            sum(map(memory_to_parse, taken.index.unindexed(taken.commit.tree, taken.files, is_tip=taken.is_tip)))
        )
        async with self._turns.turn():
            index, stored = taken.index, list[Rows]()
            if (encoder := self._embedder.encoder) and not index.has_stored_vectors:
                space = VectorSpace(taken.drive, taken.commit.trailer.epoch, taken.sequence, encoder.id, encoder.size)
                stored, index.has_stored_vectors = await store.open(space, index), True
            return await asyncio.to_thread(self._find, taken, stored, find)

    def _release(self, index: Index) -> None:
        index.lock.release()
        self._embedder.catch_up(index.vectors.backlog)

    def _find(
        self, taken: _SearchInput, stored: list[Rows], find: Callable[[Index, RevisionView], list[Found]]
    ) -> tuple[list[Found], bool]:
        """Update the index and run `find` on it. Also return whether some vectors are still missing."""
        index = taken.index
        view = index.view(taken.commit.tree, taken.files, is_tip=taken.is_tip)
        # In this order, since the model may arrive between the two.
        is_loading, encoder = self._embedder.is_loading, self._embedder.encoder
        if not (encoder and index.has_stored_vectors):
            return find(index, view), is_loading or encoder is not None
        while stored:
            index.vectors.add(stored.pop())
        index.ask_for_vectors(view)
        if len(index.vectors.backlog.texts) <= _OWN_LINES and index.vectors.backlog not in self._embedder:
            index.vectors.backlog.work(encoder, _OWN_SECONDS)
        return find(index, view), index.vectors.awaited(view.rows)

    def _meaning(self, query: str) -> Meaning | None:
        """Return the query's embedding, or None if there is no model or it cannot read the query."""
        encoder = self._embedder.encoder
        if encoder is None or (vector := encoder.encode(query)) is None:
            return None
        asked = words(encoder.readable(query))
        return Meaning(vector, len(asked), encoder.pieces(" ".join(asked)))

    def _hit(self, drive: OpenDrive, files: Files, path: str, line: Line, score: float) -> Hit:
        if line.place and (note := note_at(files, path)):
            return Hit(**vars(entry_of(entry_at(path, note, *line.place), drive.history_index)), score=score)
        text = line.text.strip()[: self._max_chars]
        return Hit(id=None, path=path, line=line.number, section=line.section, text=text, score=score)


def _relevant(drive: OpenDrive, files: Files, path: str, line: Line, score: float) -> Relevant:
    note = note_at(files, path)
    assert note is not None
    assert line.place is not None
    entry = entry_of(entry_at(path, note, *line.place), drive.history_index)
    return Relevant(entry=entry, score=score, **excerpt(path, note, *line.place)._asdict())


def _searched(view: RevisionView, request: Search) -> Flags:
    """Flag the lines to search.

    Other projects' notes are left out, unless the request asks for all projects or its path leads into one.
    """
    prefix = normalised("NFC", request.path or "").removeprefix("./").lstrip("/")
    project = None if request.project == ALL_PROJECTS else request.project or request.actor.project
    scope = Scope(view.projects, project)

    def is_hidden(path: str) -> bool:
        if project is None or not scope.is_foreign(path):
            return False
        return not (view.projects.owner(prefix) or view.projects.is_spelt_out(path, prefix))

    return view.lines_in(lambda path: path.startswith(prefix), is_hidden)


def _hash_of(files: Files, path: str, line: Line) -> str:
    assert line.place is not None
    return short_hash(block_at(files, Spot(path, *line.place)).key)


def _parts_of(task: str) -> list[str]:
    """Split a long task into its start and its end, to be searched separately.

    The model reads only the start of a text, and the question about a long paste often comes after it.
    """
    return [task] if len(task) <= _START_CHARS else [task[:_START_CHARS], task[-_END_CHARS:]]


def _take(drive: OpenDrive, revision: str | None) -> _SearchInput:
    """Take a revision's files for another thread to read, which is safe because they never change."""
    commit = reads.commit_named(drive, revision)
    files, is_tip = drive.repository.files_at(commit), commit.id == drive.repository.tip.id
    return _SearchInput(drive.index, commit, files, is_tip, drive.id, drive.sequence)
