"""Holds the objects that a push or a bundle brings, as deltas, so that memory grows only with the changes."""

from collections import OrderedDict

from memrepo_drive.git import Kind, Objects, Repository

_WHOLE_BYTES = 16 << 20


class IncomingObjects:
    def __init__(self) -> None:
        self._objects = Objects()
        # The objects that were read last. Versions are read in order, so the next is one splice away.
        self._whole: OrderedDict[bytes, bytes] = OrderedDict()
        self._whole_bytes = 0

    def __contains__(self, oid: bytes) -> bool:
        return oid in self._objects.recent

    @property
    def size(self) -> int:
        return self._objects.recent_bytes

    def add(self, oid: bytes, kind: Kind, data: bytes, like: tuple[bytes, bytes] | None) -> None:
        """Store an object. The earlier version in `like` must have been added before, or be in the drive."""
        self._objects.add(oid, kind, data, like)

    def read(self, oid: bytes, known: Objects) -> bytes:
        """Return the content of one of these objects, or else of one in `known`."""
        splices, base = [], oid
        while base not in self._whole and (delta := self._objects.recent.get(base)) and delta.base:
            splices.append(delta)
            base = delta.base
        if (data := self._whole.get(base)) is None:
            data = delta.data if (delta := self._objects.recent.get(base)) else known.read(base)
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
        """Copy all of the objects into a drive's repository."""
        for oid, delta in self._objects.recent.items():
            like = (delta.base, self.read(delta.base, repository.objects)) if delta.base else None
            repository.add(oid, delta.kind, self.read(oid, repository.objects), like)
