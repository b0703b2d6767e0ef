"""Loads the process's one embedding model in the background, and embeds the drives' waiting lines on one thread."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memrepo_drive.search.model_files import NoModel, fetch
from memrepo_drive.search.vectors import EmbeddingQueue
from memrepo_drive.settings import NO_SEARCH_MODEL
from memrepo_runtime.fairness import FairQueue, current_tenant, work_for
from memrepo_runtime.tasks import Tasks, wait_for
from memrepo_runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from memrepo_drive.search.encoder import Encoder

# A model that is on the disk loads within this time, and a search waits for it.
_START_SECONDS = 4
# After this long search no longer says that it is catching up, though a download goes on.
_WARN_AFTER_SECONDS, _DOWNLOAD_SECONDS = 30, 600
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 900.0
_TURN_SECONDS = 0.05
# Any nicer, and it would be kept off the core while it holds the interpreter's lock, which saves wait for.
_NICENESS = 5


class Embedder:
    """Owns the model. `encoder` is None until it has loaded, and search is by words alone until then."""

    def __init__(self, model: str, telemetry: Telemetry) -> None:
        self.encoder: Encoder | None = None
        self._model = model
        self._log = telemetry.log
        self._started = time.monotonic()
        self._settled = asyncio.Event()  # the model is there, or has been given up on for now
        self._backlogs: set[EmbeddingQueue] = set()
        self._turns = FairQueue("indexing", 1)
        self._tasks = Tasks(self._log)
        self._thread = ThreadPoolExecutor(1, "embedding", _lower_priority)
        ready = telemetry.gauge("search_model_loaded", "1 if search ranks by meaning, 0 if by words alone.")
        ready.set_function(lambda: self.encoder is not None)
        waiting = telemetry.gauge("search_backlog_lines", "Lines that wait for their vectors.")
        waiting.set_function(lambda: sum(len(backlog.texts) for backlog in list(self._backlogs)))

    def __contains__(self, backlog: EmbeddingQueue) -> bool:
        return backlog in self._backlogs

    @property
    def is_loading(self) -> bool:
        return not self._settled.is_set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._started = time.monotonic()
        if self._model == NO_SEARCH_MODEL:
            self._settled.set()
        else:
            self._tasks.start(self._run())
        with self._thread:
            try:
                yield
            finally:
                await self._tasks.close()
                # A search that is still under way must start no more work.
                self.encoder = None
                self._settled.set()

    async def wait_at_start(self) -> None:
        """Wait for the model, but only during the service's first few seconds."""
        if self.is_loading:
            await wait_for(self._settled, self._started + _START_SECONDS - time.monotonic())

    def catch_up(self, backlog: EmbeddingQueue) -> None:
        """Have the background thread work through the waiting lines of a drive of the current organization."""
        if backlog and backlog not in self._backlogs and (self.encoder or self.is_loading):
            self._backlogs.add(backlog)
            self._tasks.start(self._embed(backlog, current_tenant().org))

    async def _run(self) -> None:
        self.encoder = await self._load()
        self._settled.set()
        self._log.info("search ranks by meaning", model=self._model)

    async def _embed(self, backlog: EmbeddingQueue, org: str) -> None:
        """Embed a drive's lines for a moment at a time. Organizations take turns, and so do the drives of each."""
        work_for(org)
        await self._settled.wait()
        while backlog and (encoder := self.encoder):
            try:
                async with self._turns.turn():
                    await asyncio.get_running_loop().run_in_executor(self._thread, backlog.work, encoder, _TURN_SECONDS)
            except Exception as error:
                self._log.warning("a line got no vector", exc_info=error)
        self._backlogs.remove(backlog)

    async def _load(self) -> "Encoder":
        """Fetch and open the model, retrying with backoff until that succeeds."""
        late = f"it has not come within {_WARN_AFTER_SECONDS} seconds"
        warning = asyncio.get_running_loop().call_later(_WARN_AFTER_SECONDS, self._do_without, late)
        pause = _FIRST_RETRY_SECONDS
        try:
            while True:
                began = time.monotonic()
                try:
                    return await asyncio.to_thread(_open, await fetch(self._model, _DOWNLOAD_SECONDS))
                except (NoModel, OSError) as error:
                    self._do_without(str(error))
                # Trying takes no more than a tenth of the time.
                pause = min(max(pause, 10 * (time.monotonic() - began)), _LAST_RETRY_SECONDS)
                await asyncio.sleep(pause)
                pause *= 2
        finally:
            warning.cancel()

    def _do_without(self, cause: str) -> None:
        """Stop waiting for the model, and warn once."""
        if self.is_loading:
            self._settled.set()
            self._log.warning(
                "search is by words alone until its model can be had",
                model=self._model,
                cause=cause,
                remedy="It is tried again. Run `memrepo install-model`, or name a folder in MEMREPO_SEARCH_MODEL.",
            )


def _open(folder: Path) -> "Encoder":
    try:
        from memrepo_drive.search.encoder import Encoder

        return Encoder(folder)
    except NoModel:
        raise
    except Exception as error:
        raise NoModel(f"the files in {folder} cannot be run: {str(error)[:300]}") from error


def _lower_priority() -> None:
    """Lower this thread's priority."""
    # Elsewhere a priority is the whole process's.
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(_NICENESS)
