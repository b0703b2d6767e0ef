"""Takes a drive from a newer backup back to where an older one had it.

An erasure keeps every commit's place, serial and time. So the newer history, cut at the older one's last commit, is the
older history without what has been erased since.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memrepo_cli.backup import layout
from memrepo_drive.git import Commit, commits


def rewind(drive: str, older: Path, newer: Path, target: Path) -> None:
    """Write the drive's bundle and ledger into the folder `target`, from those in two backups."""
    bundle, ledger = layout.bundle_of(drive), layout.ledger_of(drive)
    (target / bundle).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        old, new = (_clone(backup / bundle, Path(folder) / name) for backup, name in ((older, "old"), (newer, "new")))
        then = next(_newest_first(old)).trailer
        # If the drive was emptied since, no commit is that old, and this ends at the first one.
        for tip in _newest_first(new):
            if tip.trailer.serial <= then.serial and tip.trailer.at <= then.at:
                break
        _git(new, "update-ref", "refs/heads/main", tip.id)
        (target / bundle).write_bytes(_git(new, "bundle", "create", "--quiet", "-", "HEAD", "main"))
    was, now = (json.loads((backup / ledger).read_bytes()) for backup in (older, newer))
    operations = {receipt[0] for receipt in was.get("receipts", ())}
    kept = {
        "tip": tip.id,
        "receipts": [receipt for receipt in now.get("receipts", ()) if receipt[0] in operations],
        "trails": [record for record in now.get("trails", ()) if record["serial"] <= tip.trailer.serial],
    }
    (target / ledger).write_text(json.dumps(was | kept))


def _clone(bundle: Path, path: Path) -> Path:
    _git(path.parent, "clone", "--quiet", "--bare", str(bundle.absolute()), path.name)
    return path


def _newest_first(repository: Path) -> Iterator[Commit]:
    """Yield the commits on the line of first parents."""
    revisions = _git(repository, "rev-list", "--first-parent", "main")
    printed = _git(repository, "cat-file", "--batch=%(objectsize)", stdin=revisions)
    at = 0
    for revision in revisions.decode().split():
        start = printed.index(b"\n", at) + 1
        end = start + int(printed[at:start])
        yield commits.decode(revision, printed[start:end])
        at = end + 1


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # The operator's git configuration must not change what is restored.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *arguments]
    return subprocess.run(command, input=stdin, cwd=folder, env=environment, capture_output=True, check=True).stdout
