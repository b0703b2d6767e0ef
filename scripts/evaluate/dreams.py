"""Plans one dream as the service does, with no bus and no storage."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from memrepo_contracts.activity import Said, Transcript
from memrepo_contracts.dreams import Spent
from memrepo_contracts.drive import Outline
from memrepo_dreaming.model.errors import ModelFailed, OverCap
from memrepo_dreaming.planning import cautious
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.settings import Settings
from memrepo_notes.blocks import key_of
from memrepo_notes.files import MEMORY, File
from memrepo_runtime.telemetry import Telemetry

_NOW = datetime(2026, 3, 14, tzinfo=UTC)


class Dreams:
    def __init__(self, settings: Settings) -> None:
        self.spent = Spent()
        self.failures: list[str] = []
        self._finder = settings.finder
        self._room = asyncio.Semaphore(settings.max_dreams_at_once)
        self._advisor = None
        if settings.dream_model:
            from memrepo_dreaming.model.advisor import Advisor

            self._advisor = Advisor(settings, Telemetry("dreaming"))

    async def entries_after(self, entries: Sequence[str], messages: Sequence[dict[str, Any]]) -> list[str]:
        """The entries were taught a day apart. A model that fails leaves them as they are, and is counted."""
        lines = [f"- {text} [source: s://{n}; added: 2026-03-{n + 1:02}]\n" for n, text in enumerate(entries)]
        said = [
            Said(number=n, role=message["role"], text=self._finder.mask(message["content"]), at=_NOW, not_before=_NOW)
            for n, message in enumerate(messages)
        ]
        commits = [
            Outline(
                serial=n + 1,
                at=_NOW.replace(day=n + 1).timestamp(),
                actor="session",
                undoes=None,
                paths=[MEMORY],
                keys=[key_of(text)],
                removed=[],
            )
            for n, text in enumerate(entries)
        ]
        material = Material(
            {MEMORY: File(f"# Memory\n\n{''.join(lines)}\n## Index\n".encode())},
            _NOW.timestamp(),
            [Transcript(session="s", source="s://s", messages=said)] if said else [],
            commits=commits[::-1],
        )
        async with self._room:
            try:
                plan = await self._plan(material)
            except (ModelFailed, OverCap) as failure:
                self.failures.append(str(failure))
                return list(entries)
        return [item.text for item in plan.items()]

    async def close(self) -> None:
        if self._advisor:
            await self._advisor.close()

    async def _plan(self, material: Material) -> Plan:
        if self._advisor is None:
            await asyncio.sleep(0)
            return cautious.dream(material, self._finder)
        plan, spent = Plan(material, self._finder), Spent()
        try:
            await self._advisor.dream(plan, 0, spent, lambda _: asyncio.sleep(0, True))
        finally:
            self.spent = Spent(**{name: value + getattr(spent, name) for name, value in self.spent})
        return plan
