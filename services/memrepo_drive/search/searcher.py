"""Answers a search beside the drive's writer, which only hands over the files and makes the hits.

So however long indexing takes, saves go on; and policy is asked again before anything is shown.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from memrepo_contracts.cards import Hit
from memrepo_contracts.drive import Hits, Search
from memrepo_drive import reads
from memrepo_drive.cards import entry_of
from memrepo_drive.commits import Commit
from memrepo_drive.drive import Drive
from memrepo_drive.job import Job
from memrepo_drive.search.embedding import Embedder
from memrepo_drive.search.index import Found, Index
from memrepo_drive.search.lines import Line
from memrepo_drive.search.ranking import Meaning
from memrepo_drive.settings import Settings
from memrepo_notes.entries import entry_at
from memrepo_notes.files import Files, note_at
from memrepo_notes.words import words
from memrepo_runtime.answering import AskAgain
from memrepo_runtime.telemetry import Telemetry

# A search makes so many vectors itself, for at most so long. More are left to the background.
_OWN_LINES, _OWN_SECONDS = 400, 2.0
_QUICK_HITS = 20
# Of its own, so that searches cannot take all the threads that saves need.
_THREADS = 4

Submit = Callable[[Job], Awaitable[Any]]


@dataclass(frozen=True)
class _Taken:
    index: Index
    commit: Commit
    files: Files
    is_tip: bool


class Searcher:
    def __init__(self, settings: Settings, telemetry: Telemetry) -> None:
        self._max_chars = settings.max_entry_chars
        self._embedder = Embedder(settings.search_model, telemetry)
        self._threads = ThreadPoolExecutor(_THREADS, "search")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._embedder.running():
                yield
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def search(self, request: Search, submit: Submit) -> Hits:
        await self._embedder.wait_at_start()
        taken: _Taken = await submit(Job(request, lambda drive: _take(drive, request), lambda _: not request.revision))
        await taken.index.lock.acquire()
        work = asyncio.get_running_loop().run_in_executor(self._threads, self._find, taken, request)
        # The thread goes on if this request is cancelled, and must keep the lock until it ends.
        work.add_done_callback(lambda _: self._release(taken.index))
        found, indexing = await asyncio.shield(work)

        def show(drive: Drive) -> Hits | None:
            if drive.repository.tip.about.epoch != taken.commit.about.epoch:
                return None
            hits = [self._hit(drive, taken.files, *one) for one in found]
            return Hits(revision=taken.commit.id, hits=hits, indexing=indexing)

        hits: Hits | None = await submit(Job(request, show, lambda _: len(found) <= _QUICK_HITS))
        if hits is None:
            # An erasure came between.
            raise AskAgain
        return hits

    def _release(self, index: Index) -> None:
        index.lock.release()
        self._embedder.catch_up(index.vectors.backlog)

    def _find(self, taken: _Taken, request: Search) -> tuple[list[Found], bool]:
        index, meaning = taken.index, None
        view = index.view(taken.commit.tree, taken.files, is_tip=taken.is_tip)
        # In this order, since the model may arrive between the two.
        is_loading, encoder = self._embedder.is_loading, self._embedder.encoder
        if encoder or is_loading:
            index.ask_for_vectors(view)
        if encoder:
            if len(index.vectors.backlog.texts) <= _OWN_LINES and index.vectors.backlog not in self._embedder:
                index.vectors.backlog.work(encoder, _OWN_SECONDS)
            if (vector := encoder.encode(request.query)) is not None:
                asked = words(encoder.readable(request.query))
                meaning = Meaning(vector, len(asked), encoder.pieces(" ".join(asked)))
        found = index.search(view, request.query, meaning, request.limit)
        return found, index.vectors.awaited(view.rows) if encoder else is_loading

    def _hit(self, drive: Drive, files: Files, path: str, line: Line, score: float) -> Hit:
        note = note_at(files, path)
        if note and line.place:
            return Hit(**vars(entry_of(entry_at(path, note, *line.place), drive.past)), score=score)
        text = line.text.strip()[: self._max_chars]
        return Hit(id=None, path=path, line=line.number, section=line.section, text=text, score=score)


def _take(drive: Drive, request: Search) -> _Taken:
    """A revision's files never change, so another thread may read them."""
    commit = reads.commit_named(drive, request.revision)
    return _Taken(drive.index, commit, drive.repository.files_at(commit), commit.id == drive.repository.tip.id)
