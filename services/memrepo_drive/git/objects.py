"""Stores a drive's git objects: those since the last snapshot in memory, older ones in packs that libgit2 reads."""

from hashlib import sha1
from pathlib import Path
from typing import Literal, NamedTuple

import pygit2
from pygit2.enums import Option

from memrepo_notes.text import common_ends

Kind = Literal["commit", "tree", "blob"]
WholeObjects = dict[bytes, tuple[Kind, bytes]]  # objects by id

TYPE_NUMBERS: dict[Kind, int] = {"commit": 1, "tree": 2, "blob": 3}
KINDS = {number: kind for kind, number in TYPE_NUMBERS.items()}

# By default libgit2 keeps every page of a pack that it has read, and 256 MB of commits and trees.
pygit2.option(Option.SET_MWINDOW_SIZE, 4 << 20)
pygit2.option(Option.SET_MWINDOW_MAPPED_LIMIT, 16 << 20)
pygit2.option(Option.SET_CACHE_MAX_SIZE, 8 << 20)


class CacheLost(Exception):
    """The packs on disk are missing or damaged. Loading the drive again restores them."""


class HistoryNeeded(CacheLost):
    """The drive was loaded from a tip cache, which lacks something. Loading the whole drive supplies it."""


class Delta(NamedTuple):
    """An object as the log stores it: whole, or as one splice into a base object.

    Splices keep a log record as small as the change, however large the file is.
    """

    kind: Kind
    data: bytes
    base: bytes | None = None
    head: int = 0  # bytes kept from the start of the base
    cut: int = 0  # bytes of the base that `data` replaces
    tail: int = 0  # bytes kept from its end


def object_id(kind: Kind, data: bytes) -> bytes:
    return sha1(b"%s %d\0%s" % (kind.encode(), len(data), data), usedforsecurity=False).digest()


def delta_of(kind: Kind, data: bytes, like: tuple[bytes, bytes] | None) -> Delta:
    """Return an object as a splice into `like`, the id and content of an earlier version, or else whole."""
    head, tail = common_ends(like[1], data) if like else (0, 0)
    if like and head + tail > 40:
        return Delta(kind, data[head : len(data) - tail], like[0], head, len(like[1]) - head - tail, tail)
    return Delta(kind, data)


class Objects:
    """The object store of one drive."""

    def __init__(self) -> None:
        self.recent: dict[bytes, Delta] = {}
        self.recent_bytes = 0
        self.tip_cache: WholeObjects = {}  # read in place of packs, if the drive was loaded from a tip cache
        self._bases: set[bytes] = set()
        self._packs: pygit2.Odb | None = None
        self._pack_files: list[Path] = []

    def frozen(self) -> "Objects":
        """Return a copy that another thread can read while this store grows."""
        copy = Objects()
        copy.recent, copy._packs, copy._pack_files = dict(self.recent), self._packs, self._pack_files
        return copy

    def use_packs(self, folder: Path, files: list[Path]) -> None:
        """Read older objects from these pack files from now on."""
        self._packs = pygit2.Odb()
        self._pack_files = files
        try:
            self._packs.add_backend(pygit2.OdbBackendPack(str(folder)), 1)
        except pygit2.GitError as error:
            raise CacheLost from error

    def forget(self, packed: dict[bytes, Delta]) -> None:
        """Drop from memory the objects that a snapshot has put into a pack."""
        rest = [(oid, delta) for oid, delta in self.recent.items() if oid not in packed]
        self.recent, self.recent_bytes, self._bases = {}, 0, set()
        for oid, delta in rest:
            self.keep(oid, delta)

    def keep(self, oid: bytes, delta: Delta) -> None:
        """Store an object that is already in the form of a delta."""
        self.recent[oid] = delta
        self.recent_bytes += len(delta.data)
        if delta.base:
            self._bases.add(delta.base)

    def add(self, oid: bytes, kind: Kind, data: bytes, like: tuple[bytes, bytes] | None = None) -> Delta | None:
        """Store an object and return its delta, or None if the object is already known.

        `like` is the id and content of an earlier version, which the delta uses as its base.
        """
        # An object that is a base must not become a splice itself, or reading it would never end.
        if oid in self.recent or oid in self._bases or (like and like[0] == oid):
            return None
        self.keep(oid, delta := delta_of(kind, data, like))
        return delta

    def read(self, oid: bytes) -> bytes:
        """Return the content of an object that the drive is known to have."""
        splices = []
        while (delta := self.recent.get(oid)) and delta.base:
            splices.append(delta)
            oid = delta.base
        data = delta.data if delta else self._packed(oid)[1]
        if not splices:
            return data
        buffer = bytearray(data)
        for splice in reversed(splices):
            buffer[splice.head : splice.head + splice.cut] = splice.data
        return bytes(buffer)

    def kind_of(self, oid: bytes) -> Kind | None:
        """Return an object's kind, or None if the drive has no such object."""
        if delta := self.recent.get(oid):
            return delta.kind
        if self.tip_cache:
            return self._packed(oid)[0]
        if self._packs is not None and any(oid) and self._packs.exists(pygit2.Oid(raw=oid)):
            return self._packed(oid)[0]
        self.pack_files()  # raises if the object is unknown only because a pack is missing
        return None

    def pack_files(self) -> list[Path]:
        """Return the pack files. Raise `CacheLost` if one is missing from the disk."""
        if self.tip_cache:
            raise HistoryNeeded
        if not all(file.exists() for file in self._pack_files):
            raise CacheLost
        return self._pack_files

    def _packed(self, oid: bytes) -> tuple[Kind, bytes]:
        if self._packs is None:
            if oid not in self.tip_cache:
                raise HistoryNeeded if self.tip_cache else CacheLost
            return self.tip_cache[oid]
        try:
            kind, data = self._packs.read(pygit2.Oid(raw=oid))
        except (KeyError, OSError, ValueError, pygit2.GitError) as error:
            raise CacheLost from error
        return KINDS[kind], data
