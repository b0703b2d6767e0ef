"""Changes a running session's access or project."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from memrepo_contracts.ids import ProjectId
from memrepo_contracts.messages import Access
from memrepo_contracts.sessions import ChangedSession
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.drives import checked_project
from memrepo_gateway.mounts import Mounter
from memrepo_gateway.session_store import SessionStore, StoredSession, session_ended
from memrepo_gateway.sessions import views
from memrepo_gateway.sessions.agent_instructions import InterfaceOptions, guidance_for, instructions
from memrepo_gateway.sessions.open import SessionOpener
from memrepo_runtime.secret_scan import SecretScanner
from memrepo_runtime.service import Clock


class SessionPatch(InterfaceOptions):
    access: Access | None = None
    project: ProjectId | None = Field(None, description="Null for none. The answer then has the new `context`.")

    @property
    def sets_project(self) -> bool:
        return "project" in self.model_fields_set

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.access is None and not self.sets_project:
            raise ValueError("needs 'access' or 'project'")
        return self


@dataclass(frozen=True)
class SessionUpdater:
    sessions: SessionStore
    opener: SessionOpener
    mounter: Mounter
    note_use: NoteUseRecorder
    secret_scanner: SecretScanner
    clock: Clock

    async def change(self, session_id: str, patch: SessionPatch, base_url: str) -> ChangedSession:
        """Apply the patch. If it sets the project, the answer also has the new context and instructions."""
        sessions, project = self.sessions, checked_project(patch.project, self.secret_scanner)
        if (await sessions.require(session_id)).ended:
            raise session_ended()

        def patched(old: StoredSession) -> StoredSession:
            new = old.with_access(patch.access, self.clock())
            return new.in_project(project, self.clock()) if patch.sets_project else new

        chain = await sessions.chain(await sessions.change(session_id, patched))
        is_loading = patch.sets_project and not chain.session.reason
        _, loaded = await self.opener.load(chain) if is_loading else (None, None)
        if loaded is None:
            return ChangedSession(**dict(views.state(chain)))
        mounts = await self.mounter.load_allowed(chain, chain.mounts)
        contexts = {chain.session.drive: loaded} | {one.mount.drive: one.loaded for one in mounts if one.loaded}
        keys = [key for one in contexts.values() for key in one.keys]
        givings = chain.session.context_givings(contexts, self.clock())
        session = await sessions.change(
            session_id, lambda old: old.with_given(keys, givings).with_project_note(loaded.project)
        )
        for drive, context in contexts.items():
            self.note_use.use(drive, context.notes)
        guidance = await guidance_for(self.opener.bus, chain.actor, session.drive)
        shown = [one.shown(base_url) for one in mounts]
        return ChangedSession(
            **dict(views.state(chain)) | {"project": loaded.project},
            context=loaded.context,
            context_truncated=loaded.context_truncated,
            instructions=instructions(patch, session, chain.actor.access, shown, base_url, guidance),
            mounts=shown,
        )
