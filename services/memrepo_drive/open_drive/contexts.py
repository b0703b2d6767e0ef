"""A drive's projects and the contexts of its sessions, kept for as long as the files that they are made of stay."""

from memrepo_contracts.drive import ListedProject, LoadContext, Loaded, Project, ProjectList
from memrepo_drive.git.repository import Repository
from memrepo_notes.context import recall
from memrepo_notes.context.context import Context, context_of
from memrepo_notes.files.files import MEMORY, Files, note_at
from memrepo_notes.markdown.blocks import Kind
from memrepo_notes.projects.projects import Projects, Scope

_MAX_KEPT = 4


class Contexts:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._projects = Projects({})
        # By project and by whether room is left for a task, each with the files that it is made of.
        self._kept: dict[tuple[str | None, bool], tuple[object, Context]] = {}

    @property
    def memory_bytes(self) -> int:
        return sum(len(context.text) for _, context in self._kept.values())

    @property
    def projects(self) -> Projects:
        if self._projects.files is not self._repository.files:
            self._projects = Projects(self._repository.files)
        return self._projects

    def is_kept(self, request: LoadContext) -> bool:
        made_of, _ = self._kept.get((request.actor.project, request.has_task), (None, None))
        return made_of is self._made_of(request.actor.project)

    def load(self, request: LoadContext, budget: int) -> Loaded:
        project, tip = request.actor.project, self._repository.tip
        scope = Scope(self.projects if project else Projects(self._repository.files), project)
        room = min(recall.DEFAULT_BYTES, budget // 3) if request.has_task else 0
        key = project, request.has_task
        if not self.is_kept(request):
            if len(self._kept) >= _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = self._made_of(project), context_of(scope, budget - room)
        context = self._kept[key][1]
        return Loaded(
            revision=tip.id,
            serial=tip.about.serial,
            context=context.text,
            context_truncated=context.truncated,
            keys=context.keys,
            room=room,
            project=Project(id=project, path=scope.path) if project else None,
            notes=scope.notes,
            awaits_adoption=bool(project and scope.projects.awaits_adoption(project)),
        )

    def listing(self) -> ProjectList:
        projects = self.projects
        counts = dict.fromkeys(projects.notes, 0)
        for path in projects.files:
            if owner := projects.owner(path):
                counts[owner] += _entries_in(projects.files, path)
        listed = [ListedProject(id=one, path=projects.note_of(one), entries=counts[one]) for one in sorted(counts)]
        return ProjectList(revision=self._repository.tip.id, projects=listed)

    def _made_of(self, project: str | None) -> object:
        return self._repository.files if project else self._repository.files[MEMORY]


def _entries_in(files: Files, path: str) -> int:
    note = note_at(files, path)
    return sum(block.kind is Kind.ENTRY for section in note.sections for block in section.body) if note else 0
