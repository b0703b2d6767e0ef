"""What a benchmark needs of the machine."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def workspace() -> Iterator[Path]:
    """In the checkout, since the system's temporary folder may be in memory, where a sync costs nothing."""
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-", ignore_cleanup_errors=True) as name:
        yield Path(name).absolute()


def resident_megabytes(*pids: int) -> float:
    listed = subprocess.check_output(["ps", "-o", "rss=", "-p", ",".join(map(str, pids))], text=True)
    return sum(map(int, listed.split())) * 1_024 / 1e6
