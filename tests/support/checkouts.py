"""An agent's checkout, with stock git."""

import os
import subprocess
from uuid import uuid4

_PLAIN = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_WHO = {f"GIT_{role}_{part}": "agent@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def run_git(folder, *arguments, stdin=None):
    environment = {"PATH": os.environ["PATH"], **_PLAIN, **_WHO}
    return subprocess.run(["git", *arguments], cwd=folder, env=environment, input=stdin, capture_output=True, text=True)


def url_of(session, token=None):
    return session.git_url.replace("://", f"://agent:{token or session.token}@")


class Clone:
    def __init__(self, session, folder, *options):
        self.path = folder / uuid4().hex
        self.path.mkdir()
        self.git("clone", *options, url_of(session), ".")

    def git(self, *arguments, fails=False, stdin=None):
        done = run_git(self.path, *arguments, stdin=stdin)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr

    def read(self, path="MEMORY.md"):
        return (self.path / path).read_text()

    def write(self, path, content):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def replace(self, old, new, path="MEMORY.md"):
        assert old in self.read(path)
        return self.write(path, self.read(path).replace(old, new))

    def add(self, text):
        return self.replace("\n## Index", f"- {text}\n\n## Index")

    def drop(self, text):
        return self.write("MEMORY.md", "".join(line for line in self.read().splitlines(True) if text not in line))

    def commit(self, message="Learn"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self

    def push(self, *options, fails=False):
        return self.git("push", *options, fails=fails)

    def pull(self):
        self.git("pull", "--ff-only")
        self.git("fsck", "--strict", "--full")
        assert self.git("status", "--porcelain") == ""
        return self


def import_earlier_export(session, folder, files):
    """Import files as an export of release 0.1.0 has them, under names that may no longer be accepted."""
    other = session.platform.open(user=uuid4().hex)
    other.save({"op": "write", "path": "gone.md", "content": ""})
    clone = Clone(other, folder)
    clone.git("rm", "gone.md")
    for path, content in files.items():
        clone.write(path, content)
    clone.git("add", "--all")
    clone.git("commit", "--amend", "--no-edit")
    clone.git("bundle", "create", str(folder / "earlier.bundle"), "HEAD")
    bundle = (folder / "earlier.bundle").read_bytes()
    return session.platform.call("POST", f"/drives/{session.drive}/import", content=bundle).raise_for_status().json()
