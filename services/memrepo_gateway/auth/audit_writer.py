"""Writes entries to the audit log, which the policy service stores."""

import time
from collections.abc import Hashable
from uuid import uuid4

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditKind, RecordAuditEntry, Via
from memrepo_gateway.auth.caller import Caller
from memrepo_runtime.bus import Bus

# These happen so often that the log keeps one entry a minute for each key and drive.
_ROUTINE = ("notes.read", "session.opened")


class AuditWriter:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._recorded: dict[int, set[Hashable]] = {}  # the routine entries that this gateway has stored, by minute

    async def record(
        self,
        caller: Caller,
        kind: AuditKind,
        *,
        drive: str,
        via: Via | None = None,
        session: str | None = None,
        change: dict[str, str] | None = None,
    ) -> None:
        """Store an audit entry, and return once it is stored.

        Record a change before making it, once it can no longer be refused. Record a read after making it, before the
        answer is sent.
        """
        is_routine, minute = kind in _ROUTINE, int(time.time() // 60)
        key_name = caller.key.name if caller.key else None
        entry = kind, caller.actor.kind, key_name, drive, via
        if entry in self._recorded.get(minute, ()):
            return
        await self._bus.ask(
            RecordAuditEntry(
                actor=caller.actor,
                key=key_name,
                org_key=ids.split_drive(drive)[0],
                kind=kind,
                drive=drive,
                via=via,
                session=session,
                change=change,
                operation=None if is_routine else uuid4().hex,
            )
        )
        if is_routine:
            if minute not in self._recorded:
                self._recorded.clear()
            self._recorded.setdefault(minute, set()).add(entry)
