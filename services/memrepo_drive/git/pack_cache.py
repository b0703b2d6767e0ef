"""Keeps the packs of the open drives on disk. This is only a cache: any of it may be deleted at any time."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from memrepo_runtime.errors import CannotStart

_PREFIX = "memrepo-drives-"


class PackCache:
    """The packs of one open drive, laid out as git's `objects` folder. The first write creates the folder."""

    def __init__(self, cache: Path, drive: str) -> None:
        self.path = cache / f"{drive}-{uuid4().hex[:8]}"

    def files(self, name: str) -> list[Path]:
        """Return the paths of a pack and of its index."""
        return [self.path / "pack" / f"pack-{name}.{extension}" for extension in ("pack", "idx")]

    @contextmanager
    def adding(self, name: str) -> Iterator[list[Path]]:
        """Yield the paths at which to write a pack and its index, and then give them this name."""
        self._make()
        partial = [file.with_name(f"{file.name}.partial") for file in self.files(name)]
        yield partial
        # git uses a pack as soon as its index exists, so the index comes last.
        for written, file in zip(partial, self.files(name), strict=True):
            written.rename(file)

    def discard(self, name: str) -> None:
        for file in reversed(self.files(name)):
            file.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a temporary folder on the same file system, so that packs can be hard-linked into it."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path.parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def _make(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / "pack").mkdir(parents=True, exist_ok=True)


@contextmanager
def open_cache(parent: Path | None) -> Iterator[Path]:
    """Yield a cache folder for this process, after removing those that killed processes left in `parent`."""
    try:
        if parent:
            parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for stale in parent.glob(f"{_PREFIX}*"):
                shutil.rmtree(stale, ignore_errors=True)
        path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).absolute()
    except OSError as error:
        raise CannotStart(
            f"Cannot write the cache in {parent} ({error.strerror}). Choose another --data-dir."
        ) from error
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
