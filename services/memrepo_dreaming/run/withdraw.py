"""Removes from the stored reports what they quote of sessions that have been deleted or taken off the record."""

from collections.abc import Collection
from functools import partial

from memrepo_dreaming.journal import DreamRecord, DreamStore, Journal, report_without_sessions, sessions_quoted_in
from memrepo_dreaming.run.inputs import InputReader


async def withdraw_sessions(
    store: DreamStore,
    reader: InputReader,
    *,
    deleting: Collection[str] = (),
    only: str | None = None,
    is_expiry: bool = False,
) -> int:
    """Rewrite the reports of a drive's dreams, or of `only` one, and return how many changed.

    The sessions in `deleting` count as deleted already. A dream that is under way does this itself when it ends.
    With `is_expiry` only `left_out` changes: what an expired session taught stays, and so do the reasons for it. A held
    dream can still be approved for it.
    """
    drive, count = reader.drive, 0
    journal = await store.journal(drive)
    ended = [record for record in journal.pages if record.status != "running" and not record.saving]
    reports = [(record, await store.report(record)) for record in ended if only in (None, record.id)]
    quoted = {session for _, report in reports for session in sessions_quoted_in(report)}
    deleted, private = quoted - await reader.standing(quoted - set(deleting)), quoted & set(journal.off_the_record)
    for record, old in reports if deleted or private else ():
        outcome = await store.outcome(record)
        saved = set(range(len(old.planned))) - set(outcome.skipped) if outcome else ()
        new = report_without_sessions(old, saved, deleted - set(old.expired), private)
        if is_expiry:
            new.planned = old.planned
            if record.status == "held":
                new.expired = sorted({*old.expired, *(sessions_quoted_in(old) & set(deleting))})
        if new != old:
            name = await store.put(drive, new)
            await store.delete(await store.change(drive, partial(_swap, record, name)))
            count += 1
    if count or (deleting and journal.pages and not is_expiry):
        await store.shred_removed(drive)
    return count


def _swap(record: DreamRecord, name: str, journal: Journal) -> str:
    """Give the dream its new report, unless that has changed meanwhile. Return the name of the one that is unused."""
    stored = journal.find(record.id)
    if stored is None or stored.report != record.report or record.report is None:
        return name
    stored.report = name
    return record.report
