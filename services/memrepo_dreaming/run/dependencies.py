"""Works out which actions of a held plan can be approved only together with others. This module does no I/O.

| An action that | Needs the one that |
|---|---|
| names a line which the dream wrote, moved or relinked | did so |
| links to, renames or lists a note that the dream made | made it |
| deletes a note, or needs it as the dream left it | changed it |
| drops a link to a note that the dream took away, or takes that note's name | took it away |
| leaves a note with no link to it | puts it into the index |
| moves lines out of a note that is merged into another | deletes that note, and turns its links |
| removes an entry in favour of a new one | adds that one |

So any choice that has what its actions need leaves no link broken, no note unlisted and no entry half replaced.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from memrepo_dreaming.plan import Planned
from memrepo_notes.files import MEMORY, Files, links, note_at
from memrepo_notes.markdown import HEADING, Block, blocks
from memrepo_notes.save import Ref, Step, apply_steps, block_hashes
from memrepo_notes.text import content


def dependencies(files: Files, planned: Sequence[Planned]) -> list[list[int]]:
    """Return the positions of the actions that each one needs directly. `files` is what the dream read."""
    tracer = _Tracer(files, planned)
    for _, own in groupby(range(len(planned)), key=lambda at: planned[at].round):
        tracer.follow_round(list(own))
    tracer.follow_links()
    tracer.follow_replacements()
    return [sorted(needed - {at}) for at, needed in enumerate(tracer.needs)]


class _Tracer:
    def __init__(self, files: Files, planned: Sequence[Planned]) -> None:
        self.needs: list[set[int]] = [set() for _ in planned]
        self._planned = planned
        self._files = files
        self._original, self._current = _BlockIndex(files), _BlockIndex(files)
        # The actions so far that did something to a line, by its words, or to a note, by its path.
        self._wrote = defaultdict[str, set[int]](set)
        self._changed = defaultdict[str, set[int]](set)
        self._vacated = defaultdict[str, set[int]](set)
        self._unlinked = defaultdict[str, set[int]](set)
        self._led_to = defaultdict[str, set[int]](set)  # renamed a note to the path, or turned links to it
        self._made: dict[str, int] = {}

    def follow_round(self, own: list[int]) -> None:
        for at in own:
            self._find_needs(at, self._planned[at].step)
        for at in own:
            self._record(at, self._planned[at].step)
        self._files = apply_steps(self._files, [[self._planned[at].step for at in own]])[0].files
        self._current = _BlockIndex(self._files)

    def follow_links(self) -> None:
        """A new line may link to a note that only a later action makes."""
        for at, step in enumerate(one.step for one in self._planned):
            if new := _new_block(step):
                self.needs[at] |= self._makers(self._targets(step.keep.path if step.keep else step.to or MEMORY, new))

    def follow_replacements(self) -> None:
        """A model may replace an entry in two actions, which then share a message and a subject, or all their words."""
        actions = list(enumerate(one.action for one in self._planned))
        added = [(at, one, content(one.after[0].text)) for at, one in actions if one.kind == "add" and one.after]
        for at, removal in actions:
            if (removal.by, removal.kind, self._planned[at].step.removal) == ("model", "prune", "dropped"):
                cited = {(one.session, one.message) for one in removal.evidence}
                for old in (content(entry.text) for entry in removal.before):
                    for other, addition, new in added:
                        is_same_message = any((one.session, one.message) in cited for one in addition.evidence)
                        if old == new or (is_same_message and not old.isdisjoint(new)):
                            self.needs[at].add(other)

    def _find_needs(self, at: int, step: Step) -> None:
        needs = self.needs[at]
        for ref in (*step.needs, *step.remove, *step.move, *filter(None, [step.keep])):
            if self._original.get(ref) is None and (block := self._current.get(ref)):
                targets = self._targets(ref.path, block)
                needs |= self._wrote[_words_of(block)] | self._makers(targets)
                needs.update(*(self._led_to[path] for path in (ref.path, *targets)))
        if step.rename:
            source, target = step.rename
            needs |= self._makers([source]) | self._vacated[target] | (self._changed[source] if step.content else set())
        if step.delete:
            needs |= self._changed[step.delete[0]] | self._makers(filter(None, [step.links_to]))
            for other in self._changed[step.delete[0]] if step.links_to else ():
                if self._planned[other].step.to == step.links_to and self._planned[other].step.move:
                    self.needs[other].add(at)
        if step.to in self._made:
            needs |= self._led_to[step.to]
        if step.missing:
            needs |= self._vacated[step.missing]
        if step.link:
            needs |= self._makers([step.link])
            for other in self._unlinked[step.link] | self._makers([step.link]):
                self.needs[other].add(at)

    def _record(self, at: int, step: Step) -> None:
        for path in self._planned[at].action.paths:
            self._changed[path].add(at)
        for block in filter(None, (_new_block(step), *map(self._current.get, step.move))):
            self._wrote[_words_of(block)].add(at)
        if step.link:
            self._wrote[links.link_to(step.link)].add(at)
        for ref in (*step.remove, *step.move, *filter(None, [step.keep])):
            for target in self._targets(ref.path, self._current.get(ref)):
                self._unlinked[target].add(at)
        if step.to and step.to not in self._files:
            self._made.setdefault(step.to, at)
        if step.rename:
            self._made[step.rename[1]] = at
        if left := step.rename or step.delete:
            self._vacated[left[0]].add(at)
            for line in self._current.of(left[0]).values():
                for target in self._targets(left[0], line):
                    self._unlinked[target].add(at)
        if successor := step.rename[1] if step.rename else step.links_to:
            self._led_to[successor].add(at)

    def _makers(self, paths: Iterable[str]) -> set[int]:
        return {self._made[path] for path in paths if path in self._made}

    def _targets(self, path: str, block: Block | None) -> list[str]:
        return list(links.targets(path, block, self._files)) if block else []


class _BlockIndex:
    """The blocks of one state of the drive, by the references that steps have to them."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._by_path: dict[str, dict[str, Block | None]] = {}

    def get(self, ref: Ref) -> Block | None:
        return self.of(ref.path).get(ref.mark)

    def of(self, path: str) -> dict[str, Block | None]:
        if path not in self._by_path and (note := note_at(self._files, path)):
            self._by_path[path] = {
                mark: note.sections[number].heading if at == HEADING else note.sections[number].body[at]
                for (number, at), mark in block_hashes(note).items()
            }
        return self._by_path.get(path, {})


def _new_block(step: Step) -> Block | None:
    lines = f"- {step.add}\n" if step.add else step.lines
    return blocks.bullet("", lines, in_index=False) if lines else None


def _words_of(block: Block) -> str:
    """Return what tells a line from others, and stays the same when a note that it links to moves."""
    text = block.text if block.is_bullet else block.raw.strip()
    return links.without_links(text).strip() or text
