"""Replaces all that a drive has stored: with its history less what is erased, or with a new, empty one.

The new history is one segment, and takes effect with one fenced record, so a crash leaves the old or the new.
Its receipt says that only the cleaning up is left when the request comes again.
"""

import asyncio

from memrepo_contracts.drive import DeleteDrive, EraseFromDrive
from memrepo_contracts.erasure import Rewritten
from memrepo_contracts.events import StoredEvent
from memrepo_drive.erasure.rewrite_history import History, Rewriter
from memrepo_drive.git.objects import Objects
from memrepo_drive.git.pack_writer import pack_recent
from memrepo_drive.git.repository import Repository
from memrepo_drive.log import blob_names
from memrepo_drive.log.event_relay import Relay
from memrepo_drive.log.log import Log
from memrepo_drive.log.records import Ledger, Receipt, Record, Snapshot, encode_segment
from memrepo_drive.open_drive.open_drive import OpenDrive, start
from memrepo_notes.limits import Limits
from memrepo_runtime.bus.rpc_server import AskAgain
from memrepo_runtime.telemetry.telemetry import traceparent

_RECEIPT_SECONDS = 7 * 86_400

Replacement = EraseFromDrive | DeleteDrive


async def replace(drive: OpenDrive, request: Replacement, log: Log, relay: Relay, limits: Limits, now: float) -> None:
    """Afterwards the drive in memory is out of date, and must be dropped."""

    def build() -> tuple[str, bytes]:
        history = (
            _empty(drive, now)
            if isinstance(request, DeleteDrive)
            else Rewriter(drive, request.target, limits).rewrite()
        )
        history.ledger.receipts.append(Receipt(request.operation, "", int(now) + _RECEIPT_SECONDS, history.tip, now))
        return history.tip, encode_segment(history.ledger, pack_recent(history.objects))

    drive.expire_receipts(now)
    tip, segment = await asyncio.to_thread(build)
    name = blob_names.new_name(drive.id, "segment", drive.sequence)
    await log.shelf.put(name, segment)
    erased = StoredEvent(
        id=f"evt_{request.operation}",
        type="memory.erased",
        at=now,
        trace=traceparent(),
        drive=drive.id,
        revision=tip,
        actor=request.actor.kind,
    )
    snapshot = Snapshot(covers=drive.sequence, segments=[name])
    record = Record(format=1, previous=drive.sequence, tip=tip, happenings=[erased], snapshot=snapshot)
    relay.appended(drive.id, await log.append(drive.id, record, {}), record.happenings)


async def clean_up(drive: OpenDrive, log: Log, relay: Relay) -> Rewritten:
    """Of a drive that was loaded after its replacement, while nothing else is stored for it."""
    await blob_names.sweep(log.shelf, drive.id, drive.covered + 1, [segment.name for segment in drive.segments])
    if await relay.passed(drive.id, drive.covered) < drive.covered:
        raise AskAgain
    await log.trim(drive.id, drive.covered)
    repository = drive.repository
    dreams = await asyncio.to_thread(
        lambda: {it.about.serial: it.id for it in repository.back_from(repository.tip) if it.about.actor == "dream"}
    )
    return Rewritten(revision=repository.tip.id, dreams=dreams)


def _empty(drive: OpenDrive, now: float) -> History:
    repository = Repository(Objects(), None)
    start(repository, drive.id, now, drive.repository.tip.about.epoch + 1)
    # The receipts stay, or a retry would bring a save back. Their fingerprints are digests of what was saved.
    receipts = [Receipt(old.operation, "", old.expires, repository.tip.id, now) for old in drive.receipts.values()]
    return History(repository.objects, repository.tip.id, Ledger(format=1, receipts=receipts))
