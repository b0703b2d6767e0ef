"""Checks the project id that a platform gives, and loads the context that a session in a project starts with."""

from contextlib import suppress
from typing import overload

from memrepo_contracts import ids
from memrepo_contracts.drive import AdoptNote, LoadContext, Loaded
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem
from memrepo_notes.projects import canonical
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner


@overload
def checked_project(given: str, secret_scanner: SecretScanner) -> str: ...
@overload
def checked_project(given: str | None, secret_scanner: SecretScanner) -> str | None: ...
def checked_project(given: str | None, secret_scanner: SecretScanner) -> str | None:
    """Return the id in its canonical spelling. Refuse one with a credential, since it is written into a note."""
    project = given and canonical(given)
    if project and secret_scanner.find(project):
        raise Problem("secret_detected", "'project' holds a credential. Name the project without it.")
    return project


async def load_context(
    bus: Bus, actor: Actor, drive: str, *, has_task: bool = False, max_bytes: int | None = None
) -> Loaded:
    """Return the drive's context for the actor's project.

    If the project adopts an existing note, the note is marked with the project's id at once. Otherwise a second project
    of the same name would be given that note too.
    """
    request = LoadContext(actor=actor, drive=drive, has_task=has_task, max_bytes=max_bytes)
    loaded = await bus.ask(request)
    if loaded.awaits_adoption and actor.access == "write":
        # A session that may only read a team's drive is given the note without marking it.
        with suppress(Problem):
            await bus.ask(AdoptNote(actor=actor, drive=drive, operation=ids.random(24), keyed=False))
        loaded = await bus.ask(request)
    return loaded
