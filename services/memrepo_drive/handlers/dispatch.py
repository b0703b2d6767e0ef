"""The open drives of this copy: finds each request its writer, and closes those least recently used."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import (
    DriveRequest,
    ExportBundle,
    Fetch,
    FindRelevant,
    Import,
    LoadContext,
    Push,
    Search,
    WriteRequest,
)
from memrepo_contracts.ids import partition_of
from memrepo_drive.erasure.new_epoch import Replacement
from memrepo_drive.handlers import reads
from memrepo_drive.handlers.git_remote import Remote
from memrepo_drive.handlers.search import Searcher
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.writer import Writer
from memrepo_runtime.bus.rpc_server import AskAgain
from memrepo_runtime.tasks import after_the_answer


class Drives:
    def __init__(self, shared: WriterDependencies, holds: Callable[[int], bool], searcher: Searcher) -> None:
        self._searcher = searcher
        self._shared = shared
        self._holds = holds
        self._log = shared.telemetry.log.bind()
        self._limits = shared.settings.limits
        self._remote = Remote(shared.settings, self._submit)
        self._writers: OrderedDict[str, Writer] = OrderedDict()
        self._weights: dict[str, tuple[int, int]] = {}
        self._memory = self._disk = 0
        gauge = shared.telemetry.gauge
        gauge("open_drives", "Drives in memory.").set_function(lambda: len(self._writers))
        gauge("memory_bytes", "Memory that the open drives use, by estimate.").set_function(lambda: self._memory)
        gauge("cache_bytes", "Disk that the open drives use.").set_function(lambda: self._disk)

    async def handle(self, request: DriveRequest[Any]) -> BaseModel | bytes:
        await self._shared.permits.require(request)
        partition = partition_of(request.drive)
        try:
            result = await self._answer(request)
        finally:
            # Not even a refusal leaves a copy that may have been replaced meanwhile.
            if not self._holds(partition):
                raise AskAgain
        if isinstance(result, Card):
            after_the_answer(self._say_saved, result)
        return result

    def _say_saved(self, card: Card) -> None:
        self._log.info("saved", drive=card.drive, session=card.session, revision=card.revision, changed=card.changed)

    def leave(self, partition: int) -> None:
        for drive in [drive for drive in self._writers if partition_of(drive) == partition]:
            self._close(drive)

    async def _answer(self, request: DriveRequest[Any]) -> BaseModel | bytes:
        match request:
            case Search():
                return await self._searcher.search(request, self._submit)
            case FindRelevant():
                return await self._searcher.find_relevant(request, self._submit)
            case Fetch():
                return await self._remote.fetch(request)
            case ExportBundle():
                return await self._remote.bundle(request)
            case Push():
                request = await self._remote.check(request)
            case Import():
                request = await self._remote.unpack(request)
        result: BaseModel = await self._submit(self._job(request))
        return result

    def _submit(self, job: Job) -> Awaitable[Any]:
        if not self._holds(partition_of(job.request.drive)):
            raise AskAgain
        return self._writer(job.request.drive).submit(job)

    def _job(self, request: DriveRequest[Any]) -> Job:
        if isinstance(request, WriteRequest | Replacement):
            return Job(request, None)
        return Job(
            request,
            lambda drive: reads.read(drive, request, self._limits),
            lambda drive: isinstance(request, LoadContext) and reads.has_context(drive, request),
        )

    def _writer(self, drive: str) -> Writer:
        if drive in self._writers:
            self._writers.move_to_end(drive)
        else:
            self._writers[drive] = Writer(drive, self._shared, self._on_idle)
        return self._writers[drive]

    def _on_idle(self, writer: Writer) -> None:
        if self._writers.get(writer.id) is not writer:
            return
        self._weigh(writer.id, (writer.drive.memory_bytes, writer.drive.disk_bytes) if writer.drive else None)
        # The drive that was just used stays, even if it is over a bound by itself: it would only be loaded again.
        while self._over_bounds and (
            oldest := next((other for other in self._writers.values() if other.idle and other is not writer), None)
        ):
            self._close(oldest.id)

    @property
    def _over_bounds(self) -> bool:
        settings = self._shared.settings
        return (
            len(self._writers) > settings.max_open_drives
            or self._memory > settings.max_memory_bytes
            or self._disk > settings.max_cache_bytes
        )

    def _weigh(self, drive: str, weight: tuple[int, int] | None) -> None:
        old, new = self._weights.pop(drive, (0, 0)), weight or (0, 0)
        self._memory += new[0] - old[0]
        self._disk += new[1] - old[1]
        if weight:
            self._weights[drive] = weight

    def _close(self, drive: str) -> None:
        self._weigh(drive, None)
        self._writers.pop(drive).close()
