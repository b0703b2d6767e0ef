"""Builds and caches a drive's list of projects and the contexts that its sessions start with.

A cached value is used only while the files that it was built from are unchanged.
"""

from memrepo_contracts.drive import ListedProject, LoadContext, Loaded, Project, ProjectList
from memrepo_drive.git import Repository
from memrepo_notes.context import Context, context_of, names_projects, recall
from memrepo_notes.files import MEMORY, Files, note_at
from memrepo_notes.markdown import Kind
from memrepo_notes.projects import Projects, Scope

_MAX_CACHED = 4


class Contexts:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._projects = Projects({})
        # A revision's files, and what a context with no project is made of there.
        self._without_project: tuple[Files, object] = {}, None
        # By project, room for a task and the size asked for, each with the files that it is made of.
        self._cached: dict[tuple[str | None, bool, int | None], tuple[object, Context]] = {}

    @property
    def memory_bytes(self) -> int:
        return sum(len(context.text) for _, context in self._cached.values())

    @property
    def projects(self) -> Projects:
        if self._projects.files is not self._repository.files:
            self._projects = Projects(self._repository.files)
        return self._projects

    def is_cached(self, request: LoadContext) -> bool:
        """Return whether the cache has a current context for this request."""
        made_of, _ = self._cached.get((request.actor.project, request.has_task, request.max_bytes), (None, None))
        return made_of is self._made_of(request.actor.project)

    def load(self, request: LoadContext, budget: int) -> Loaded:
        """Return the context that a session starts with, in at most `budget` bytes."""
        project, tip = request.actor.project, self._repository.tip
        scope = Scope(self.projects, project)
        budget = min(budget, request.max_bytes or budget)
        room = min(recall.DEFAULT_BYTES, budget // 3) if request.has_task else 0
        key = project, request.has_task, request.max_bytes
        if not self.is_cached(request):
            if len(self._cached) >= _MAX_CACHED:
                del self._cached[next(iter(self._cached))]
            self._cached[key] = self._made_of(project), context_of(scope, budget - room)
        context = self._cached[key][1]
        return Loaded(
            revision=tip.id,
            serial=tip.trailer.serial,
            epoch=tip.trailer.epoch,
            budget=budget - room,
            context=context.text,
            context_truncated=context.truncated,
            keys=context.keys,
            room=room,
            project=Project(id=project, path=scope.path) if project else None,
            notes=scope.notes,
            awaits_adoption=bool(project and scope.projects.awaits_adoption(project)),
        )

    def listing(self) -> ProjectList:
        """Return the drive's projects, each with its number of entries."""
        projects = self.projects
        counts = dict.fromkeys(projects.notes, 0)
        for path in projects.files:
            if owner := projects.owner(path):
                counts[owner] += _entries_in(projects.files, path)
        listed = [ListedProject(id=one, path=projects.note_of(one), entries=counts[one]) for one in sorted(counts)]
        return ProjectList(revision=self._repository.tip.id, projects=listed)

    def _made_of(self, project: str | None) -> object:
        """Return the object that a context is built from. A save replaces it, so its identity is the cache's check."""
        files = self._repository.files
        if not project and self._without_project[0] is not files:
            self._without_project = files, files if names_projects(files) else files[MEMORY]
        return files if project else self._without_project[1]


def _entries_in(files: Files, path: str) -> int:
    note = note_at(files, path)
    return sum(block.kind is Kind.ENTRY for section in note.sections for block in section.body) if note else 0
