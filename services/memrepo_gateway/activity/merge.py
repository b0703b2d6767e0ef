"""Adds what a gateway has recorded of a drive to the drive's stored record. This module does no I/O."""

from memrepo_contracts.activity import MAX_COUNTED, NoteUse

# These keep a record within what one message of NATS holds.
_MAX_NOTES = 12_000
_MAX_WITHHELD = 2_000
_MAX_ERASURES = 8
_DAY = 86_400


def merged(old: NoteUse, pending: NoteUse) -> NoteUse:
    """Return the stored record with the pending use added. Each list is cut to its limit, but for the fingerprints."""
    sessions = sorted((pending.sessions | old.sessions).items(), key=lambda item: item[1])
    latest = old.notes | {key: max(at, old.notes.get(key, 0)) for key, at in pending.notes.items()}
    notes = sorted(latest.items(), key=lambda item: item[1])
    unseen = old.unseen | {name: flag and old.unseen.get(name, True) for name, flag in pending.unseen.items()}
    return NoteUse(
        unseen=dict(list(unseen.items())[-MAX_COUNTED:]),
        sessions=dict(sessions[-MAX_COUNTED:]),
        days=sorted({*old.days, *(int(at // _DAY) for at in pending.sessions.values())})[-MAX_COUNTED:],
        notes=dict(notes[-_MAX_NOTES:]),
        fetched=max(old.fetched, pending.fetched),
        erased=max(old.erased, pending.erased),
        fingerprints=list(dict.fromkeys(old.fingerprints + pending.fingerprints)),
        sentences=list(dict.fromkeys(old.sentences + pending.sentences)),
        cleared=max(old.cleared, pending.cleared),
        for_hosts=list(dict.fromkeys(old.for_hosts + pending.for_hosts)),
        emptied=old.emptied,
        marks=list(dict.fromkeys(old.marks + pending.marks)),
        pages=old.pages,
        paged=old.paged,
        lost=old.lost,
        recorded=dict(list((old.recorded | pending.recorded).items())[-_MAX_ERASURES:]),
        withheld=list(dict.fromkeys(old.withheld + pending.withheld))[-_MAX_WITHHELD:],
        earlier_keys=old.earlier_keys,
        others=max([old.others, *(at for _, at in notes[:-_MAX_NOTES])]),
    )
