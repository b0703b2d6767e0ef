"""Which notes of a drive belong to which project.

A project is a note under `projects/` whose front matter names it, with any notes in the folder of the same name. No
note belongs to two projects, and one that is in the archive belongs where it did before.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from memrepo_notes.files import MEMORY, File, Files, is_markdown, links, new_note, note_at, original_of
from memrepo_notes.lazy import lazy
from memrepo_notes.markdown import Note, parse
from memrepo_notes.projects import ids as project_ids
from memrepo_notes.remarks import Remark

FOLDER = "projects/"
ARCHIVE = "archive/"
# It keeps what the index said of each archived note, for the day on which the note comes back.
DESCRIPTIONS = f"{ARCHIVE}archived-notes.md"


class Projects:
    """The projects of one revision of a drive.

    Only the front matter of notes is read, and on first use, so a session without a project pays nothing for this.
    """

    def __init__(self, files: Files) -> None:
        self.files = files

    @lazy
    def notes(self) -> dict[str, list[str]]:
        """The paths of the notes that name each project. There are several only after an import or a copy."""
        notes: dict[str, list[str]] = {}
        for path, project in self._by_path.items():
            notes.setdefault(project, []).append(path)
        return notes

    @lazy
    def _paths(self) -> list[str]:
        """The paths that may belong to a project. An import with a prefix puts its `projects/` further down."""
        return sorted((path for path in self.files if f"/{FOLDER}" in f"/{path.lower()}"), key=_rank)

    @lazy
    def _by_path(self) -> dict[str, str]:
        notes = filter(is_markdown, self._paths)
        return {path: project for path in notes if (project := project_ids.named_in(self.files[path].front))}

    @lazy
    def _by_folder(self) -> dict[str, str]:
        return {_folder_of(path): project for path, project in reversed(self._by_path.items())}

    def named_by(self, path: str) -> str | None:
        """Return the project whose note this is."""
        return self._by_path.get(path)

    def owner(self, path: str) -> str | None:
        """Return the project that a file belongs to, whether the file exists or not."""
        if path in self._by_path:
            return self._by_path[path]
        folder = path.removeprefix(ARCHIVE).casefold()
        while folder := folder.rpartition("/")[0]:
            if folder in self._by_folder:
                return self._by_folder[folder]
        return None

    def is_spelt_out(self, path: str, prefix: str) -> bool:
        """Return whether `prefix` names the path's note or folder in full.

        `projects/web` does so for `projects/web.md` and `projects/web/a.md`, but not for `projects/web-admin.md`.
        """
        name = prefix.removeprefix(ARCHIVE).rstrip("/").casefold()
        return path == prefix or ("/" in name and _is_at(path, name))

    def note_of(self, project: str) -> str:
        """Return the path of the project's note.

        That is the note whose front matter names the project, else an unowned note with a matching file name, which the
        project will adopt, else the path for a new note.
        """
        if project in self.notes:
            return self.notes[project][0]
        free: dict[str, str] = {}
        for note in self._unnamed():
            free.setdefault(_name_of(note), note)
        new_names = project_ids.new_names(project)
        for name in (*map(project_ids.folded, new_names), *project_ids.known_as(project)):
            if name in free:
                return free[name]
        # The folder may be spelt with capitals already, and a drive holds only one spelling.
        root = next((path[: len(FOLDER)] for path in self._paths if path.lower().startswith(FOLDER)), FOLDER)
        return next(f"{root}{name}.md" for name in new_names if f"{FOLDER}{name}" not in self._by_folder)

    def awaits_adoption(self, project: str) -> bool:
        """Return whether no note names the project yet, but an unowned note or folder has its name."""
        if project in self.notes:
            return False
        folder = _folder_of(self.note_of(project))
        return any(_is_at(path, folder) for path in self._paths)

    def moves_for(self, imported: Files) -> dict[str, str]:
        """Return {old path: new path} for imported project files that would land on another project's note."""
        theirs, moves = Projects(imported), dict[str, str]()
        for note, project in theirs._by_path.items():
            folder = _folder_of(note)
            if self._by_folder.get(folder, project) != project:
                to = self.note_of(project)
                inside = (path for path in imported if path != note and _is_at(path, folder) and theirs.owner(path))
                depth = note.count("/") + 1
                moves |= {path: "/".join([posixpath.splitext(to)[0], *path.split("/")[depth:]]) for path in inside}
                moves[note] = to
        return moves

    def moves_after_notes(self, new: Iterable[str], moved: Callable[[str], str | None]) -> dict[str, str]:
        """Return {path: better path} for new files in the former folder of a project, whose writer missed its move.

        `moved` returns where a note has gone since the writer last looked, if anywhere.
        """
        moves = {}
        for path in sorted(filter(_is_under_projects, new)):
            folder = path
            while path not in moves and "/" in (folder := posixpath.dirname(folder)):
                if (home := moved(f"{folder}.md")) and self.named_by(home) and self.owner(path) is None:
                    moves[path] = posixpath.splitext(home)[0] + path.removeprefix(folder)
        return moves

    def names_kept(self, files: Files, touched: Iterable[str]) -> dict[str, File]:
        """Return each project's note from which a save removed the front matter, with its project named again.

        A context shows no front matter, so a writer may not know that there is any. Without it, another project could
        adopt the note. `files` is the drive after the save, and `touched` has the paths that the save wrote.
        """
        kept = {}
        for path in touched:
            had_front = path in self.files and self.files[path].front
            if had_front and path in self._by_path and (new := note_at(files, path)) and not new.front:
                kept[path] = File(naming(new, self._by_path[path]))
        return kept

    def notes_left(self, goes: Callable[[str], bool]) -> dict[str, File]:
        """Return an empty note for each project's note that goes without all of its folder, to keep that in it."""
        staying = [path for path in self._paths if not goes(path) and path not in self._by_path]
        return {
            note: File(naming(new_note(note), project))
            for note, project in self._by_path.items()
            if goes(note) and any(_is_at(path, _folder_of(note)) for path in staying)
        }

    def _unnamed(self) -> Iterator[str]:
        """Yield the notes under `projects/` that belong to no project, then a note's path for each such folder."""
        free = [path for path in self._paths if _is_under_projects(path) and self.owner(path) is None]
        yield from (path for path in free if is_markdown(path) and self.files[path].is_text)
        for folder in dict.fromkeys(posixpath.dirname(path) for path in free):
            if "/" in folder.removeprefix(ARCHIVE) and f"{folder}.md" not in self.files:
                yield f"{folder}.md"


class Scope:
    """The part of a drive that a session sees, given the project that it works in, if any."""

    def __init__(self, projects: Projects, project: str | None) -> None:
        self.projects = projects
        self.project = project
        self.path = projects.note_of(project) if project else None

    @property
    def notes(self) -> list[str]:
        """The paths of the project's notes that may go into a session's context, the main note first."""
        if self.project is None or self.path is None or self.path not in self.projects.files:
            return []
        main, *others = self.projects.notes.get(self.project, [self.path])
        return [main, *(path for path in others if original_of(path) == path)]

    def is_own(self, path: str) -> bool:
        """Return whether the file belongs to this scope's project."""
        if self.path is None:
            return False
        owner = self.projects.owner(path)
        return owner == self.project if owner else _is_at(path, _folder_of(self.path))

    def is_foreign(self, path: str) -> bool:
        """Return whether the file belongs to another project.

        For a session with a project, every other file under `projects/` counts as foreign too.
        """
        if self.project is None:
            return self.projects.owner(path) is not None
        return (_is_under_projects(path) or self.projects.owner(path) is not None) and not self.is_own(path)

    def claim(self, files: Files, touched: set[str]) -> dict[str, File]:
        """Return the files to change after a save, so that each note it wrote for the project names the project.

        `files` is the drive after the save, and `touched` has the paths that the save wrote.
        """
        project, main = self.project, self.path
        if project is None or main is None:
            return {}
        # The session may have been given a generated name for the note before there was a note to adopt.
        names = {*project_ids.known_as(project), *map(project_ids.folded, project_ids.new_names(project))}
        new = [path for path in touched if path in files and path not in self.projects.files]
        wanted = {path for path in new if _is_under_projects(path) and _name_of(path) in names}
        # A folder of notes that has no note beside it gets one, since only a note can name the project.
        needs_note = project not in self.projects.notes and any(map(self.is_own, touched))
        if (main in touched and main in files) or (needs_note and any(map(self.is_own, files))):
            wanted.add(main)
        changed: dict[str, File] = {}
        for path in sorted(wanted):
            note = note_at(files, path) if path in files else new_note(path)
            if note and not project_ids.named_in(note.front) and self.projects.owner(path) in (None, project):
                changed[path] = File(naming(note, project))
                if path not in self.projects.files:
                    changed[MEMORY] = links.add_to_index({**files, **changed}, path)
        return changed


def other_project_warnings(scope: Scope, paths: Iterable[str]) -> list[Remark]:
    """Return a warning for each of these notes that the sessions of the writer's project will not see."""
    detail = (
        "This note is not part of the project that you are working in, whose sessions will not be given it. What is "
        f"about this project goes in {scope.path}, or in the folder of that name."
    )
    return [Remark("other_project", path, detail) for path in sorted(paths) if scope.project and scope.is_foreign(path)]


def naming(note: Note, project: str) -> Note:
    """Return the note with front matter that names the project."""
    return parse(replace(note, front=project_ids.with_name(note.front, project, note.eol)).text)


def is_archived(path: str) -> bool:
    return path.startswith(ARCHIVE)


def is_restorable(path: str) -> bool:
    return is_archived(path) and path != DESCRIPTIONS


def _is_under_projects(path: str) -> bool:
    return path.removeprefix(ARCHIVE).lower().startswith(FOLDER)


def _folder_of(note: str) -> str:
    """Return the folder that goes with a note, in lower case: `projects/web` for `projects/Web.md`."""
    return posixpath.splitext(note.removeprefix(ARCHIVE))[0].casefold()


def _is_at(path: str, folder: str) -> bool:
    """Return whether the file is in this folder, or is the note of the same name beside it."""
    is_note = is_markdown(path) and _folder_of(path) == folder
    return is_note or path.removeprefix(ARCHIVE).casefold().startswith(f"{folder}/")


def _name_of(note: str) -> str:
    return project_ids.folded(_folder_of(note).removeprefix(FOLDER))


def _rank(path: str) -> tuple[bool, bool, bool, str]:
    """Return a sort key that puts a project's real note before conflict copies, archived notes and imported ones."""
    return original_of(path) != path, is_archived(path), not _is_under_projects(path), path
