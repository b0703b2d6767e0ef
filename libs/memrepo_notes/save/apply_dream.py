"""Applies a dream's steps to any revision of a drive.

A step names its blocks as the plan saw them. A block that a session has changed, moved or removed since is not found,
and is left alone: the session always wins. A round rewrites each note once, however many steps it has.
"""

from collections.abc import Callable, Iterable, Sequence

from memrepo_notes.diff import KnownEdits, Tombstone
from memrepo_notes.files import (
    MEMORY,
    File,
    Files,
    Spot,
    block_at,
    entries_at,
    entries_of,
    is_markdown,
    links,
    new_note,
    note_at,
    note_of,
)
from memrepo_notes.markdown import HEADING, Block, Kind, Note, blocks, edit, metadata, parse
from memrepo_notes.projects import Projects, Scope, is_archived
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.draft import move_files
from memrepo_notes.save.dream_steps import Ref, Rounds, Step, block_hashes


def apply_steps(
    files: Files, rounds: Rounds, is_blocked: Callable[[str], bool] = lambda _: False
) -> tuple[Saved, list[int]]:
    """Apply the steps, round by round. Return the result, and the indexes of the steps that were skipped.

    A step that writes a new text for which `is_blocked` is true is skipped.
    """
    saved = Saved(files, edits=KnownEdits(complete=True))
    done = []
    for steps in rounds:
        one = _Round(saved, is_blocked)
        done += [one.take(step) for step in steps]
        one.finish()
    if saved.absorbed:
        saved.absorbed = _with_final_ids(saved)
    return saved, [number for number, is_done in enumerate(done) if not is_done]


class _Round:
    """Collects the changes of one round's steps with `take`, and then makes them all with `finish`."""

    def __init__(self, saved: Saved, is_blocked: Callable[[str], bool]) -> None:
        self._saved = saved
        self._old = saved.files
        self._files = dict(saved.files)
        self._is_blocked = is_blocked
        self._places: dict[str, dict[str, tuple[int, int]]] = {}
        self._replacements: dict[str, dict[tuple[int, int], list[Block]]] = {}
        self._removed: dict[Spot, tuple[Step, Spot | None]] = {}
        self._arrivals: dict[str, dict[str | None, list[Block]]] = {}
        self._additions: list[Step] = []
        self._deleted: list[str] = []
        self._unlinked: list[str] = []
        self._renamed: dict[str, str] = {}
        self._redirected: dict[str, str] = {}
        self._projects = Projects(saved.files)
        self._written_for: dict[str, set[str]] = {}  # the notes that are written for each project

    def take(self, step: Step) -> bool:
        """Record the step's changes. Return False if it no longer applies, or changes nothing."""
        keep = self._spot(step.keep) if step.keep else None
        if (step.keep and not keep) or not all(map(self._spot, step.needs)) or not self._may_go_ahead(step):
            return False
        if keep and step.lines and self._rewords_as_blocked(keep, step.lines):
            return False
        removed, moved = self._spots(step.remove), self._spots(step.move)
        for spot in (*removed, *moved):
            self._replacements.setdefault(spot.path, {})[spot[1:]] = []
        self._removed.update(dict.fromkeys(removed, (step, keep)))
        if keep and step.lines:
            self._rewrite(keep, step)
        if step.to and any(spot.position != HEADING for spot in moved):
            self._arrivals.setdefault(step.to, {}).setdefault(step.section, []).extend(map(self._block, moved))
        if step.add:
            self._additions.append(step)
        if step.delete:
            self._deleted.append(step.delete[0])
            self._redirected |= {step.delete[0]: step.links_to} if step.links_to else {}
        if step.rename:
            self._renamed[step.rename[0]] = step.rename[1]
        if step.project:
            self._written_for.setdefault(step.project, set()).add(_target_of(step))
        if step.link and step.to:
            line = blocks.bullet("", f"- {links.link_to(step.link)}\n", in_index=True)
            self._arrivals.setdefault(step.to, {}).setdefault(step.section, []).append(line)
        elif step.link:
            self._unlinked.append(step.link)
        return bool(removed or moved or step.lines or step.add or step.delete or step.link or step.rename)

    def _may_go_ahead(self, step: Step) -> bool:
        """Return whether the files are still as the step needs them, and its text may be added."""
        files = self._old
        if step.delete:
            path, content = step.delete
            return path != MEMORY and path in files and files[path].id.hex() == content
        if step.project and not Scope(self._projects, step.project).is_own(_target_of(step)):
            return False
        if step.rename and (step.rename[0] not in files or step.rename[1] in files):
            return False
        if step.rename and step.content not in (None, files[step.rename[0]].id.hex()):
            return False
        if step.missing in files or (step.link and step.link not in files):
            return False
        target = note_at(files, step.to)
        written = step.to or (MEMORY if step.add else None)
        if written and (not is_markdown(written) or (written in files and note_at(files, written) is None)):
            return False
        text = metadata.text_of(step.add or "")
        return not text or not (self._is_blocked(text) or (target and any(target.find(blocks.key_of(text)))))

    def _rewords_as_blocked(self, spot: Spot, lines: str) -> bool:
        old, new = self._block(spot), blocks.bullet("", lines, in_index=False)
        return links.without_links(new.text) != links.without_links(old.text) and self._is_blocked(new.text)

    def _spot(self, ref: Ref) -> Spot | None:
        if ref.path not in self._places:
            note = note_at(self._old, ref.path)
            self._places[ref.path] = {mark: place for place, mark in block_hashes(note).items()} if note else {}
        place = self._places[ref.path].get(ref.mark)
        return Spot(ref.path, *place) if place else None

    def _spots(self, refs: Iterable[Ref]) -> list[Spot]:
        return [spot for spot in map(self._spot, refs) if spot]

    def _block(self, spot: Spot) -> Block:
        section = note_of(self._old, spot).sections[spot.section]
        block = section.heading if spot.position == HEADING else section.body[spot.position]
        assert block is not None
        return block

    def _rewrite(self, spot: Spot, step: Step) -> None:
        old, note = block_at(self._old, spot), note_of(self._old, spot)
        lines = blocks.with_eol(step.lines or "", note.eol)
        new = blocks.bullet(old.gap, lines, in_index=note.sections[spot.section].in_index)
        self._replacements.setdefault(spot.path, {})[spot[1:]] = [new]
        if new.key != old.key:
            self._removed[spot] = step, spot
            if links.without_links(new.text) == links.without_links(old.text):
                self._saved.edits.relinked.add(new.key)

    def finish(self) -> None:
        self._leave_tombstones()
        for path, replacements in self._replacements.items():
            self._put(path, edit.rewrite(note_at(self._old, path) or parse(""), replacements))
        for path in self._deleted:
            del self._files[path]
            self._saved.touched.add(path)
        for path, sections in self._arrivals.items():
            headed = next(iter(sections.values()))[0].kind is Kind.HEADING
            self._put(path, _with_arrivals(self._open(path, titled=not headed), sections))
        for step in self._additions:
            path = step.to or MEMORY
            note, number = edit.section_for(self._open(path), step.section)
            self._put(path, edit.append(note, number, step.add or ""))
        if self._renamed or self._redirected:
            saved = self._saved
            self._files = move_files(self._files, self._renamed, saved.edits, saved.touched, self._redirected)
        for project, paths in self._written_for.items():
            claimed = Scope(self._projects, project).claim(self._files, paths)
            self._files |= claimed
            self._saved.touched |= claimed.keys()
        for path in (path for path in self._unlinked if not is_archived(path)):
            self._files[MEMORY] = links.add_to_index(self._files, path)
            self._saved.touched.add(MEMORY)
        self._saved.files = self._files

    def _leave_tombstones(self) -> None:
        spots = [spot for spot in self._removed if self._block(spot).kind is Kind.ENTRY]
        tombstones = []
        for spot, entry in entries_at(self._old, spots).items():
            step, keep = self._removed[spot]
            kept = self._replacements.get(keep.path, {}).get(keep[1:], [self._block(keep)]) if keep else []
            successors = {block.key: True for block in kept if spot == keep}
            tombstones.append(Tombstone(entry.id, step.removal == "forgotten", successors))
            if keep and kept and spot != keep and step.removal == "absorbed":
                self._saved.absorbed[entry.id] = f"{kept[0].key}{keep.path}"
            elif not keep and step.removal == "dropped" and (key := self._replacement(step)):
                self._saved.edits.replaced[entry.id] = key
        self._saved.edits.add(*tombstones)

    def _replacement(self, step: Step) -> str | None:
        """Return the key of the entry in whose favour the step removes others, if there is one."""
        if step.add:
            return blocks.key_of(metadata.text_of(step.add))
        staying = map(self._block, self._spots(ref for ref in step.needs if ref not in step.remove))
        return next((block.key for block in staying if block.kind is Kind.ENTRY), None)

    def _open(self, path: str, *, titled: bool = True) -> Note:
        """Return the note at `path`, or a new one that will be linked from the index."""
        if note := note_at(self._files, path):
            return note
        self._unlinked.append(path)
        return new_note(path) if titled else parse("")

    def _put(self, path: str, note: Note) -> None:
        self._files[path] = File(note)
        self._saved.touched.add(path)


def _target_of(step: Step) -> str:
    return step.rename[1] if step.rename else step.to or MEMORY


def _with_arrivals(note: Note, arrivals: dict[str | None, list[Block]]) -> Note:
    """Return the note with moved blocks appended. `arrivals` has them by the title of their new section."""
    for title in arrivals:
        note = edit.section_for(note, title)[0]
    more: dict[int, Sequence[Block]] = {}
    for title, content in arrivals.items():
        # Blocks that bring their own headings go at the end, so that no existing block ends up under those.
        headed = any(block.kind is Kind.HEADING for block in content)
        number = len(note.sections) - 1 if headed else edit.section_for(note, title)[1]
        more[number] = [*more.get(number, ()), *content] if headed else [*content, *more.get(number, ())]
    return edit.extend(note, more)


def _with_final_ids(saved: Saved) -> dict[str, str]:
    """Return `saved.absorbed` with the final id of each entry that another was merged into.

    Until all rounds are done, such an entry is known only by its key and its note, since a later round may move it.
    """
    ids: dict[str, str] = {}
    for path in sorted(saved.touched | {name[blocks.KEY_LENGTH :] for name in saved.absorbed.values()}):
        note = note_at(saved.files, path)
        for entry in entries_of(path, note) if note else ():
            ids.setdefault(entry.key + path, entry.id)
            ids.setdefault(entry.key, entry.id)
    return {
        entry: successor
        for entry, name in saved.absorbed.items()
        if (successor := ids.get(name) or ids.get(name[: blocks.KEY_LENGTH]))
    }
