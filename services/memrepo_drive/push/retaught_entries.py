"""Tells the removed entries that a push deliberately adds again from those that it only carries along.

A rebase, a stash or a manual merge can put an old line into a commit that descends from the line's removal. Such a line
is recognised by its commit, which was authored before the removal and committed after, or by another session's stamp.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from memrepo_contracts.messages import Actor
from memrepo_drive.git import commits, trees
from memrepo_notes.diff import HistoryIndex, Pushed
from memrepo_notes.files import is_markdown
from memrepo_notes.markdown import blocks, metadata
from memrepo_notes.text import encoding


@dataclass
class RetaughtEntries:
    history_index: HistoryIndex
    read: Callable[[bytes], bytes]
    actor: Actor
    placed: Mapping[str, Pushed]  # the new commits
    own: frozenset[int]  # the serials of the commits that merged the pusher's earlier pushes

    def __post_init__(self) -> None:
        self._keys: set[str] = set()  # of the bullets that the commits add
        self._removed_since = lru_cache(4)(
            lambda serial: self.history_index.since(serial, self.own, self._keys).tombstones
        )

    def oldest(self, serial: int) -> int:
        """Return the serial after which the pusher may not know of a removal. It is at most `serial`."""
        return min(
            [serial, *map(self._written_at, self.placed), *([] if self.actor.loaded is None else [self.actor.loaded])]
        )

    def taught(self, oldest: int) -> set[str]:
        """Return the keys of entries that were removed after `oldest`, and that the pusher added knowing that."""
        keys = set()
        if self.history_index.removals_since(oldest):
            self._keys = {block.key for revision in self.placed for block in self._added(revision)}
        for revision in self.placed if self._removed_since(oldest) else ():
            unknown = self._removed_since(self._written_at(revision))
            for block in self._added(revision):
                if block.key in self._removed_since(oldest) and block.key not in unknown and not self._is_copy(block):
                    keys.add(block.key)
        return keys

    def _written_at(self, revision: str) -> int:
        """Return the serial of the newest commit that a pushed commit's author can have seen."""
        serial = self.placed[revision].serial
        authored, committed = commits.times_of(self.read(bytes.fromhex(revision)))
        return min(serial, self.history_index.serial_before(authored, serial)) if authored < committed else serial

    def _is_copy(self, block: blocks.Block) -> bool:
        """Return whether a block is a copy of another session's line that was removed while this session ran.

        A line that was only reworded does not count, since undoing an edit rightly keeps the old stamp.
        """
        sources, loaded = metadata.sources(block.pairs), self.actor.loaded
        if not sources or self.actor.source in sources or loaded is None:
            return False
        return any(
            not tombstone.heirs
            for rows in self._removed_since(loaded).get(block.key, {}).values()
            for _, tombstone in rows
        )

    def _added(self, revision: str) -> Iterator[blocks.Block]:
        """Yield the bullets that a commit has and none of its parents has."""
        tree, parents = commits.tree_and_parents(self.read(bytes.fromhex(revision)))
        olds: Sequence[bytes | None] = [
            commits.tree_and_parents(self.read(bytes.fromhex(one)))[0] for one in parents
        ] or [None]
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
