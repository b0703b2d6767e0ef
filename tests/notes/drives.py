"""A drive with no storage, for tests of what saves do to notes."""

from memrepo_notes.diff.history_index import HistoryIndex, SaveRecord
from memrepo_notes.diff.tombstones import KnownEdits
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File, note_at
from memrepo_notes.files.similar_entries import SimilarityIndex
from memrepo_notes.limits import Limits
from memrepo_notes.save import changes
from memrepo_notes.save.apply import Author, Revision, Saver
from memrepo_notes.save.checks import check_save, update_similar
from memrepo_notes.save.draft import Stamp


def tree(files):
    return {path: File(text if isinstance(text, bytes) else text.encode()) for path, text in files.items()}


def entries(files):
    return [entry for path in sorted(files) if (note := note_at(files, path)) for entry in entries_of(path, note)]


def texts(files):
    return [entry.block.text for entry in entries(files)]


class Drive:
    def __init__(self, files=None, **limits):
        self.revisions = [tree({MEMORY: NEW_MEMORY} | (files or {}))]
        self.results = [None]
        self.history = HistoryIndex()
        self.similar = SimilarityIndex()
        self.limits = Limits(**limits)

    @property
    def files(self):
        return self.revisions[-1]

    @property
    def serial(self):
        return len(self.revisions) - 1

    @property
    def texts(self):
        return texts(self.files)

    def read(self, path=MEMORY):
        return self.files[path].data.decode()

    def entry(self, text, path=None):
        return next(entry for entry in entries(self.files) if entry.block.text == text and path in (None, entry.path))

    def save(self, *wanted, base=None, by="a", loaded=None):
        cleaned = [changes.clean(change, self.limits) for change in wanted]
        revision = None if base is None else Revision(str(base), base)
        return self._commit(self._saver(by, loaded).save(cleaned, revision, stale=base != self.serial), by)

    def undo(self, serial):
        done = KnownEdits.of_commit(self.results[serial].revised, self.results[serial].record.moves)
        saved = self._saver("a", None).undo(Revision(str(serial), serial), str(serial - 1), done)
        return self._commit(saved, "a")

    def _saver(self, by, loaded):
        author = Author(Stamp(f"s://{by}", "2026-01-02"), by, loaded)
        return Saver(
            self.files, self.history, lambda revision: self.revisions[int(revision)], author, self.limits.note_lines
        )

    def _commit(self, saved, by):
        size = sum(len(file.data) for file in self.files.values())
        record = SaveRecord(self.serial + 1, str(self.serial), 0, by, source=f"s://{by}")
        result = check_save(self.files, size, saved, record, self.similar, self.limits)
        self.history.add(result.record)
        self.revisions.append(saved.files)
        self.results.append(result)
        update_similar(self.similar, result.files)
        return result


def codes(result):
    return [remark.code for remark in result.remarks]


def conflicts(result):
    return [remark for remark in result.remarks if remark.code == "conflict"]
