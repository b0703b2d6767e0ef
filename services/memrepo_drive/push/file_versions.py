"""The objects that a push or a bundle brings. Each is held as a splice, so memory follows the changes."""

from collections import OrderedDict

from memrepo_drive.git.objects import Kind, Objects
from memrepo_drive.git.repository import Repository

_WHOLE_BYTES = 16 << 20


class Versions:
    def __init__(self) -> None:
        self._objects = Objects()
        # The latest that were read. They are read in order, so the next is one splice away.
        self._whole: OrderedDict[bytes, bytes] = OrderedDict()
        self._whole_bytes = 0

    def __contains__(self, oid: bytes) -> bool:
        return oid in self._objects.recent

    @property
    def size(self) -> int:
        return self._objects.recent_bytes

    def add(self, oid: bytes, kind: Kind, data: bytes, like: tuple[bytes, bytes] | None) -> None:
        """After the one that it is like, unless the drive has that."""
        self._objects.add(oid, kind, data, like)

    def read(self, oid: bytes, known: Objects) -> bytes:
        """One of these, or of the drive."""
        splices, base = [], oid
        while base not in self._whole and (piece := self._objects.recent.get(base)) and piece.base:
            splices.append(piece)
            base = piece.base
        if (data := self._whole.get(base)) is None:
            data = piece.data if (piece := self._objects.recent.get(base)) else known.read(base)
        if splices:
            buffer = bytearray(data)
            for splice in reversed(splices):
                buffer[splice.head : splice.head + splice.cut] = splice.data
            data = self._whole[oid] = bytes(buffer)
            self._whole_bytes += len(data)
            while self._whole_bytes > _WHOLE_BYTES:
                self._whole_bytes -= len(self._whole.popitem(last=False)[1])
        return data

    def add_to(self, repository: Repository) -> None:
        for oid, piece in self._objects.recent.items():
            like = (piece.base, self.read(piece.base, repository.objects)) if piece.base else None
            repository.add(oid, piece.kind, self.read(oid, repository.objects), like)
