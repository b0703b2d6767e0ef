"""Which removed entries a push teaches again, and which it only carries along.

A rebase, a stash or a merge by hand can put an old line into a commit that descends from its removal. Such a line is
told by its commit, which was written before the removal and changed after, or by another session's stamp.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from memrepo_contracts.messages import Actor
from memrepo_drive.git import commits, trees
from memrepo_notes.diff.history_index import HistoryIndex, Pushed
from memrepo_notes.files.files import is_markdown
from memrepo_notes.markdown import blocks, metadata
from memrepo_notes.text import encoding


@dataclass
class Teaching:
    past: HistoryIndex
    read: Callable[[bytes], bytes]
    actor: Actor
    placed: Mapping[str, Pushed]  # the new commits
    own: frozenset[int]  # the serials of the commits that merged the writer's earlier pushes

    def __post_init__(self) -> None:
        self._departed = cache(lambda serial: self.past.since(serial, but=self.own).tombstones)

    def oldest(self, serial: int) -> int:
        """The serial after which a removal may be news to the checkout."""
        return min(
            [serial, *map(self._written_at, self.placed), *([] if self.actor.loaded is None else [self.actor.loaded])]
        )

    def taught(self, oldest: int) -> set[str]:
        """The keys of entries that left after `oldest`, and that the writer has added knowing that."""
        keys = set()
        for revision in self.placed if self._departed(oldest) else ():
            unknown = self._departed(self._written_at(revision))
            for block in self._added(revision):
                if block.key in self._departed(oldest) and block.key not in unknown and not self._is_copy(block):
                    keys.add(block.key)
        return keys

    def _written_at(self, revision: str) -> int:
        serial = self.placed[revision].serial
        authored, committed = commits.times_of(self.read(bytes.fromhex(revision)))
        return min(serial, self.past.serial_before(authored, serial)) if authored < committed else serial

    def _is_copy(self, block: blocks.Block) -> bool:
        """Of a line that was removed while this session ran. An edit that is taken back keeps its stamp rightly."""
        sources, loaded = metadata.sources(block.pairs), self.actor.loaded
        if not sources or self.actor.source in sources or loaded is None:
            return False
        return any(not stone.heirs for rows in self._departed(loaded).get(block.key, {}).values() for _, stone in rows)

    def _added(self, revision: str) -> Iterator[blocks.Block]:
        """The bullets that it has and none of its parents has, in the notes that differ."""
        tree, parents = commits.links_of(self.read(bytes.fromhex(revision)))
        olds: Sequence[bytes | None] = [commits.links_of(self.read(bytes.fromhex(one)))[0] for one in parents] or [None]
        new: list[set[str]] = []
        for old in olds:
            changes = [pair for path, pair in trees.differences(self.read, old, tree).items() if is_markdown(path)]
            before, after = ({line for pair in changes for line in self._lines(pair[side])} for side in (0, 1))
            new.append(after - before)
        for line in set.intersection(*new):
            if blocks.BULLET.match(line):
                yield blocks.bullet("", f"{line}\n", in_index=False)

    def _lines(self, item: trees.Item | None) -> list[str]:
        decoded = encoding.decode(self.read(item[1])) if item else None
        return decoded[0].removeprefix(encoding.BOM).splitlines() if decoded else []
