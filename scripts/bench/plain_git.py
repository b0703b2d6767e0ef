"""git's side: each writer has a clone of a bare repository on the same disk. It commits and pushes, and when the push
is refused it pulls and tries again. Appends are joined by git's union merge, or every such pull would conflict."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from uuid import uuid4

from scripts.bench.workload import Result, Workload, count_lost, lesson

_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "bench" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "bench@localhost" for who in ("AUTHOR", "COMMITTER")},
}


def measure(folder: Path, workload: Workload, seconds: float) -> Result:
    origins = [_origin(folder / f"drive-{number}") for number in range(workload.drives)]
    clones = [(origin, writer, _clone(origin, str(writer))) for origin in origins for writer in range(workload.writers)]
    acknowledged: dict[Path, list[str]] = {origin: [] for origin in origins}
    started = time.perf_counter()

    def write(origin: Path, writer: int, clone: Path) -> None:
        for number in count():
            path, text = lesson(writer, number)
            is_new = not (clone / path).exists()
            with (clone / path).open("a") as note:
                note.write(f"- {text} [source: https://a.example/1; added: 2026-01-01]\n")
            if is_new:
                _git(clone, "add", path)
            _git(clone, "commit", "--quiet", "--all", "--message", "Remember")
            while _git(clone, "push", "--quiet", check=False).returncode:
                # One that is still being refused at the end gives up, so the run is not a long tail of few writers.
                if time.perf_counter() - started > seconds and acknowledged[origin]:
                    return
                _git(clone, "pull", "--quiet", "--rebase")
            acknowledged[origin].append(text)
            if time.perf_counter() - started > seconds:
                return

    with ThreadPoolExecutor(len(clones)) as pool:
        list(pool.map(lambda writer: write(*writer), clones))
    elapsed = time.perf_counter() - started
    lost = sum(
        count_lost(texts, "".join(note.read_text() for note in _clone(origin, "check").glob("notes/*.md")))
        for origin, texts in acknowledged.items()
    )
    return Result(sum(map(len, acknowledged.values())), elapsed, lost)


def from_bundle(folder: Path, bundle: bytes) -> Path:
    """A bare repository, in one pack."""
    folder.mkdir()
    (folder / "drive.bundle").write_bytes(bundle)
    _git(folder, "clone", "--quiet", "--bare", "drive.bundle", "origin.git")
    return folder / "origin.git"


def time_clone(origin: Path) -> float:
    """From a path on the same disk, where git only links the pack: its best case."""
    started = time.perf_counter()
    _clone(origin, uuid4().hex)
    return time.perf_counter() - started


def _origin(folder: Path) -> Path:
    seed = folder / "seed"
    (seed / "notes").mkdir(parents=True)
    (seed / ".gitattributes").write_text("*.md merge=union\n")
    (seed / lesson(0, 0)[0]).write_text("# Topic\n\n")
    _git(seed, "init", "--quiet", "--initial-branch=main")
    _git(seed, "add", ".")
    _git(seed, "commit", "--quiet", "--message", "Start")
    _git(folder, "clone", "--quiet", "--bare", "seed", "origin.git")
    return folder / "origin.git"


def _clone(origin: Path, name: str) -> Path:
    _git(origin.parent, "clone", "--quiet", origin.name, name)
    return origin.parent / name


def _git(folder: Path, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], cwd=folder, env=_ENVIRONMENT, capture_output=True, check=check)
