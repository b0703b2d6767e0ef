"""Replaces all that a drive has stored: with its history less what is erased, or with a new, empty history.

The new history is one segment and takes effect with one fenced record, so a crash leaves either the old or the new. If
the request comes again, its receipt shows that only the clean-up is left to do. The new history is sealed with a new
key, and the clean-up ends by overwriting the old ones.
"""

import asyncio
from pathlib import Path

from memrepo_contracts.drive import DeleteDrive, EraseFromDrive
from memrepo_contracts.erasure import Rewritten
from memrepo_contracts.events import StoredEvent
from memrepo_drive.erasure.rewrite_history import Rewriter, RewrittenHistory
from memrepo_drive.git import Objects, PackWriter, Repository, writing_pack
from memrepo_drive.log import EventRelay, Ledger, Log, Receipt, Record, Snapshot, blob_names
from memrepo_drive.open_drive import OpenDrive, start
from memrepo_notes.limits import Limits
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.storage import SealScope, spooled_file
from memrepo_runtime.telemetry import traceparent

_RECEIPT_SECONDS = 7 * 86_400

Replacement = EraseFromDrive | DeleteDrive


async def replace(
    drive: OpenDrive, request: Replacement, log: Log, relay: EventRelay, limits: Limits, now: float
) -> None:
    """Store the drive's new history. Afterwards the open drive is out of date, and must be dropped."""

    def build(files: list[Path]) -> RewrittenHistory:
        with writing_pack(files) as pack, spooled_file() as lines:
            if isinstance(request, DeleteDrive) or request.target.all:
                history = _empty(drive, now, pack)
            else:
                history = Rewriter(drive, request.target, limits, lines, pack).rewrite()
        expires = int(now) + _RECEIPT_SECONDS
        own = Receipt(request.operation, "", expires, history.tip, now, key=key.id)
        history.ledger.receipts = [*(receipt._replace(key=0) for receipt in history.ledger.receipts), own]
        return history

    drive.expire_receipts(now)
    key = await log.keys.add(SealScope.of("notes", drive.id))
    name = blob_names.new_name(drive.id, "segment", drive.sequence)
    with drive.pack_cache.scratch() as folder:
        tip, ledger, size = await asyncio.to_thread(build, files := [folder / "pack", folder / "index"])
        await log.put_segment(name, ledger, files)
    erased = StoredEvent(
        id=f"evt_{request.operation}",
        type="memory.erased",
        at=now,
        trace=traceparent(),
        drive=drive.id,
        revision=tip,
        actor=request.actor.kind,
        size=(size, drive.sequence + 1),
    )
    snapshot = Snapshot(
        covers=drive.sequence,
        segments=[name],
        file_bytes=size,
        ledger_bytes=sum(one.memory_bytes for one in ledger.save_records),
    )
    record = Record(format=1, previous=drive.sequence, tip=tip, events=[erased], snapshot=snapshot)
    relay.appended(drive.id, await log.append(drive.id, record, {}), record.events)


async def clean_up(drive: OpenDrive, log: Log, relay: EventRelay) -> Rewritten:
    """Remove the old history's blobs and log records, and return the new revisions.

    The drive must have been loaded after `replace`, and nothing else may be stored for it meanwhile.
    """
    await blob_names.sweep(log.blobs, drive.id, drive.covered + 1, [segment.name for segment in drive.segments])
    if await relay.wait_until_published(drive.id, drive.covered) < drive.covered:
        raise AskAgain
    await log.trim(drive.id, drive.covered)
    key = max((receipt.key for receipt in drive.receipts.values()), default=0)
    await log.keys.retire(SealScope.of("notes", drive.id), key)
    repository = drive.repository
    dreams = await asyncio.to_thread(
        lambda: {it.trailer.serial: it.id for it in repository.back_from(repository.tip) if it.trailer.actor == "dream"}
    )
    return Rewritten(revision=repository.tip.id, dreams=dreams)


def _empty(drive: OpenDrive, now: float, pack: PackWriter) -> RewrittenHistory:
    """Return the history of a drive that has lost all: one initial commit, in the next epoch."""
    repository = Repository(Objects(), None)
    start(repository, drive.id, now, drive.repository.tip.trailer.epoch + 1)
    # The receipts stay, or a retry would bring a save back. Their fingerprints go: they are hashes of what was saved.
    receipts = [Receipt(old.operation, "", old.expires, repository.tip.id, now) for old in drive.receipts.values()]
    pack.add_recent(repository.objects)
    return RewrittenHistory(repository.tip.id, Ledger(format=1, receipts=receipts), 0)
