"""A drive's git objects: those since the last snapshot in memory, the older ones in packs that libgit2 reads."""

from hashlib import sha1
from pathlib import Path
from typing import Literal, NamedTuple

import pygit2

from memrepo_notes.text.sequence_diff import common_ends

Kind = Literal["commit", "tree", "blob"]
Whole = dict[bytes, tuple[Kind, bytes]]  # objects by id

TYPE_NUMBERS: dict[Kind, int] = {"commit": 1, "tree": 2, "blob": 3}
KINDS = {number: kind for kind, number in TYPE_NUMBERS.items()}


class CacheLost(Exception):
    """The packs on disk are gone or damaged. Loading the drive again brings them back."""


class Delta(NamedTuple):
    """An object as the log holds it: whole, or as one splice into its base, so that a save's size is its change's."""

    kind: Kind
    data: bytes
    base: bytes | None = None
    head: int = 0  # bytes kept from the start of the base
    cut: int = 0  # bytes of the base that `data` replaces
    tail: int = 0  # bytes kept from its end


def object_id(kind: Kind, data: bytes) -> bytes:
    return sha1(b"%s %d\0%s" % (kind.encode(), len(data), data), usedforsecurity=False).digest()


class Objects:
    def __init__(self) -> None:
        self.recent: dict[bytes, Delta] = {}
        self.recent_bytes = 0
        self.front: Whole = {}  # of a drive that has no packs at hand
        self._bases: set[bytes] = set()
        self._packs: pygit2.Odb | None = None
        self._pack_files: list[Path] = []

    def frozen(self) -> "Objects":
        """A copy that another thread can read while this one grows."""
        copy = Objects()
        copy.recent, copy._packs, copy._pack_files = dict(self.recent), self._packs, self._pack_files
        return copy

    def use_packs(self, folder: Path, files: list[Path]) -> None:
        self._packs = pygit2.Odb()
        self._pack_files = files
        try:
            self._packs.add_backend(pygit2.OdbBackendPack(str(folder)), 1)
        except pygit2.GitError as error:
            raise CacheLost from error

    def forget(self, packed: dict[bytes, Delta]) -> None:
        """Drops from memory what a snapshot has put in a pack."""
        rest = [(oid, piece) for oid, piece in self.recent.items() if oid not in packed]
        self.recent, self.recent_bytes, self._bases = {}, 0, set()
        for oid, piece in rest:
            self.keep(oid, piece)

    def keep(self, oid: bytes, piece: Delta) -> None:
        self.recent[oid] = piece
        self.recent_bytes += len(piece.data)
        if piece.base:
            self._bases.add(piece.base)

    def add(self, oid: bytes, kind: Kind, data: bytes, like: tuple[bytes, bytes] | None = None) -> Delta | None:
        """`like` is the id and content of an earlier version. Returns None for an object that is known."""
        # An object that is a base must not become a splice itself, or reading it would go round in a circle.
        if oid in self.recent or oid in self._bases or (like and like[0] == oid):
            return None
        piece = Delta(kind, data)
        if like:
            head, tail = common_ends(like[1], data)
            if head + tail > 40:
                piece = Delta(kind, data[head : len(data) - tail], like[0], head, len(like[1]) - head - tail, tail)
        self.keep(oid, piece)
        return piece

    def read(self, oid: bytes) -> bytes:
        """An object that the drive is known to have."""
        splices = []
        while (piece := self.recent.get(oid)) and piece.base:
            splices.append(piece)
            oid = piece.base
        data = piece.data if piece else self._packed(oid)[1]
        if not splices:
            return data
        buffer = bytearray(data)
        for splice in reversed(splices):
            buffer[splice.head : splice.head + splice.cut] = splice.data
        return bytes(buffer)

    def kind_of(self, oid: bytes) -> Kind | None:
        """None if the drive has no such object."""
        if piece := self.recent.get(oid):
            return piece.kind
        if self._packs is not None and any(oid) and self._packs.exists(pygit2.Oid(raw=oid)):
            return self._packed(oid)[0]
        self.pack_files()
        return None

    def pack_files(self) -> list[Path]:
        if not all(file.exists() for file in self._pack_files):
            raise CacheLost
        return self._pack_files

    def _packed(self, oid: bytes) -> tuple[Kind, bytes]:
        try:
            if self._packs is None:
                return self.front[oid]
            kind, data = self._packs.read(pygit2.Oid(raw=oid))
        except (KeyError, OSError, ValueError, pygit2.GitError) as error:
            raise CacheLost from error
        return KINDS[kind], data
