"""Has an earlier memrepo write the files that `test_upgrading.py` opens.

    git archive --prefix=old/ 772699b | tar -x -C /tmp
    PYTHONPATH=/tmp/old/libs:/tmp/old/services:/tmp/old python tests/support/released/make.py 772699b.tar.xz

The archive holds a data folder, a backup, a user's export, a drive's bundle, and `answers.json` with what that version
answered. Its secrets are dummies.
"""

import json
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memrepo_client import Memrepo
from scripts.launch import COMMAND, KEY, environment, serving

# Sessions and transcripts would otherwise expire by the real clock, and a held dream rests on its session.
FOREVER = str(10**9)
SETTINGS = {
    "MEMREPO_SESSION_SECONDS": FOREVER,
    "MEMREPO_TRANSCRIPT_SECONDS": FOREVER,
    "MEMREPO_DREAM_INTERVAL_SECONDS": FOREVER,
    "MEMREPO_PUBLIC_URL": "https://memory.example",
    "MEMREPO_SEARCH_MODEL": "off",
    "MEMREPO_SNAPSHOT_RECORDS": "5",
}


def fill(memrepo: Memrepo, folder: Path) -> dict[str, Any]:
    team = memrepo.set_team("acme", "platform", {"ada": "write", "bob": "read"})
    first = memrepo.open_session("acme", "ada", origin="user", teams=["platform"], external_id="first")
    first.remember("Likes small pull requests")
    first.remember("likes small pull requests.")
    first.remember("Invoices are in cents", path="projects/billing.md")
    first.remember("The ledger is in Postgres", path="projects/billing/storage.md")
    first.remember("Packages are installed with bun", path="projects/web.md")
    first.forget(first.remember("Sits on the third floor").files[0].added[0].id)
    first.mount("platform").remember("Refunds need a second approval", path="projects/billing.md")
    first.add_messages([{"role": "user", "content": "From now on, write commit messages in the imperative."}])
    drive = memrepo.drive(first.drive)
    applied = drive.get_dream(drive.start_dream().id, wait=60)
    assert {action.kind for action in applied.actions} == {"add", "merge"}, applied

    second = memrepo.open_session("acme", "ada", origin="user", external_id="second")
    second.add_messages([{"role": "user", "content": "Remember that the staging database is reset every Sunday."}])
    held = drive.get_dream(drive.start_dream(review=True).id, wait=60)
    assert held.status == "held", held

    drive.export(folder / "drive.bundle")
    (folder / "export.zip").write_bytes(memrepo.export_user("acme", "ada"))
    listed = drive.files()
    return {
        "drive": drive.id,
        "team": team.drive,
        "sessions": [first.id, second.id],
        "revision": listed.revision,
        "files": {file.path: drive.read(file.path).content for file in listed.files},
        "dreams": {"applied": applied.model_dump(mode="json"), "held": held.model_dump(mode="json")},
    }


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leave out the owner's name, and the files that each start writes anew."""
    if Path(member.name).name in ("serve.log", "lock", "server.log", "server.conf", "pid"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(archive: str) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data").mkdir()
        (folder / "data" / "token-secret").write_text("a dummy secret")
        with serving(folder, SETTINGS) as server, Memrepo(server.url, KEY) as memrepo:
            (folder / "answers.json").write_text(json.dumps(fill(memrepo, folder), indent=1))
            backup = [*COMMAND, "backup", "backups", "--data-dir", "data"]
            subprocess.run(backup, cwd=folder, env=environment({}), check=True)
        with tarfile.open(archive, "w:xz") as packed:
            for path in sorted(folder.iterdir()):
                packed.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
