"""Begins a dream's plan as the service does, with no bus and no storage."""

from collections.abc import Sequence
from datetime import datetime

from memrepo_contracts.activity import SessionMessage, Transcript
from memrepo_dreaming.plan.episodes import Episode, episodes_of
from memrepo_dreaming.plan.exclusions import Exclusions
from memrepo_dreaming.plan.inputs import DreamInputs
from memrepo_dreaming.plan.off_the_record import on_the_record
from memrepo_dreaming.plan.plan import Plan
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File
from memrepo_runtime.secret_scan.scanner import SecretScanner
from scripts.evaluate.data import Row
from scripts.evaluate.notes import Notes, files_of


def begin(
    notes: Notes, sessions: Sequence[Row], now: datetime, scanner: SecretScanner
) -> tuple[Plan, list[Episode], Exclusions]:
    """Return an empty plan with what it is to read. The sessions are named by their numbers, from 1."""

    def said(number: int, message: Row, project: str | None) -> SessionMessage:
        at, text = message.get("at", now), scanner.mask(message["content"])
        return SessionMessage(number=number, role=message["role"], text=text, at=at, not_before=at, project=project)

    transcripts = [
        Transcript(
            session=str(name),
            source=f"https://agents.example/{name}",
            messages=[said(*numbered, session.get("project")) for numbered in enumerate(session["messages"])],
        )
        for name, session in enumerate(sessions, 1)
    ]
    plan = Plan(DreamInputs({MEMORY: File(NEW_MEMORY)} | files_of(notes), now.timestamp(), transcripts), scanner)
    episodes = on_the_record(plan, episodes_of(transcripts))
    return plan, episodes, Exclusions(plan, episodes)
