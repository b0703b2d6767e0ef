"""Keeps a drive in a local folder, by running stock git.

A sync always pushes before it pulls, because the server merges by entry where git would leave conflict markers. The
token reaches git only through the environment, and none of the user's credential helpers can store it.
"""

import os
import re
import subprocess
from os import PathLike
from pathlib import Path
from typing import TypeVar

from memrepo_client._notes import NoteCalls
from memrepo_client._transport.connection import ClientBackoff
from memrepo_client._transport.sync_async import Blocking, call
from memrepo_client.errors import MemrepoError

_CREDENTIAL_HELPER = '!f() { test "$1" = get && echo username=session && echo "password=$MEMREPO_TOKEN"; }; f'
# These are stored in the clone, so they also apply when an agent runs git itself.
_CONFIG = {
    "user.name": "memrepo session",
    "user.email": "session@memrepo.invalid",
    "core.autocrlf": "false",
    "core.hooksPath": os.devnull,
    "core.excludesFile": os.devnull,
    "core.fsmonitor": "false",
    "commit.gpgSign": "false",
    "push.gpgSign": "false",
    "merge.verifySignatures": "false",
    "pull.rebase": "false",
    "pull.ff": "only",
    "http.followRedirects": "false",
}
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"
# git sets these when it starts a process, such as a hook. They would point our commands at that other repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG",
)  # fmt: skip
_TRANSIENT = re.compile(r"unable to access|RPC failed|hung up unexpectedly|early EOF")
# The server's two formats for an error: one for a push that it has read, and one for anything else.
_REFUSALS = (
    re.compile(r"(?:Memory was not updated|Push again) \((?P<code>[a-z_]+)\)\. (?P<detail>.+)"),
    re.compile(r"(?P<detail>.+) \((?P<code>[a-z_]+)\)$", re.MULTILINE),
)
_CONTENT_ERRORS = ("invalid", "too_large", "secret_detected")


class _Checkout:
    """The calls that `Checkout` and `AsyncCheckout` share."""

    def __init__(self, notes: NoteCalls, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._notes = notes
        self._connection = notes._connection
        self._url = f"{self._connection.url}/git/{notes._drive_id()}.git"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    @call
    async def sync(self, message: str = "Update memory") -> str:
        """Commit the folder's changes, push, and pull. Return the server's report on the push.

        After a failure the changes are still in the folder, and the next sync pushes them.
        """
        await self._git("add", "--all")
        if (await self._git("diff", "--cached", "--name-only")).stdout:
            await self._git("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message)
        report = ""
        if (await self._git("rev-list", "-1", "origin/main..HEAD")).stdout:
            report = await self._push()
        await self._remote("fetch", "--quiet", "origin")
        await self._git("merge", "--quiet", "--ff-only", "--no-autostash", "origin/main")
        return report

    async def _push(self) -> str:
        try:
            report = _server_messages((await self._remote("push", "origin", "HEAD:refs/heads/main")).stderr)
        except MemrepoError as error:
            if error.code in _CONTENT_ERRORS:
                # A refused commit would make every later push fail too. Undo it, but keep its changes for the caller to
                # fix.
                base = await self._git("merge-base", "HEAD", "origin/main")
                await self._git("reset", "--quiet", "--soft", base.stdout.strip())
            raise
        # Drop the server's advice to pull, since `sync` pulls next.
        return re.sub(r"\nRun `git pull.*$", "", report)

    async def _clone(self) -> None:
        if (self.path / ".git").exists():
            found = await self._git("config", "--local", "--default=", "remote.origin.url")
            if found.stdout.strip() != self._url:
                raise MemrepoError("exists", f"{self.path} is a checkout of something else. Choose another folder.")
            await _Checkout.sync(self)
            return
        settings = [*_CONFIG.items(), ("credential.helper", ""), (f"credential.{self._url}.helper", _CREDENTIAL_HELPER)]
        self.path.mkdir(parents=True, exist_ok=True)
        options = [f"--config={name}={value}" for name, value in settings]
        await self._remote(
            "clone", "--quiet", "--no-checkout", "--template=", "--origin=origin", *options, self._url, "."
        )
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/attributes").write_text(_NO_CONVERSION)
        await self._git("reset", "--quiet", "--hard")

    async def _remote(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run a git command that reaches the server, and retry it after a transient failure.

        Retrying a push is safe: a commit that the drive already has changes nothing.
        """
        backoff = ClientBackoff(self._connection.io, self._connection.retry_seconds)
        while True:
            token = self._connection.credential
            try:
                return await self._git(*arguments)
            except MemrepoError as error:
                if error.code in ("git_failed", "token_expired"):
                    # A REST request gives a precise error where git gave none, renews an expired token, and waits out
                    # an outage.
                    await self._connection.send("GET", self._notes._route("files"), query={"limit": 1})
                if token != self._connection.credential:
                    continue
                is_transient = error.code == "git_failed" and _TRANSIENT.search(error.detail)
                if not (is_transient or error.code in ("busy", "unavailable")):
                    raise
                error.retry_after = 1
                await backoff.wait_or_raise(error)

    async def _git(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES} | {
            "MEMREPO_TOKEN": self._connection.credential,
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CEILING_DIRECTORIES": str(self.path.resolve().parent),
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(self._connection.timeout))),
            "LC_ALL": "C",
        }
        command = ["git", "-C", str(self.path), *arguments]
        try:
            done = await self._connection.io.run(
                lambda: subprocess.run(
                    command, input=stdin, env=environment, capture_output=True, encoding="utf-8", errors="replace"
                )
            )
        except FileNotFoundError as error:
            raise MemrepoError("not_configured", "A checkout needs git. Install it, and put it on PATH.") from error
        if done.returncode:
            raise _error_in(arguments[0], (done.stderr or done.stdout).replace(self._connection.credential, "…"))
        return done


def _error_in(command: str, output: str) -> MemrepoError:
    """Return the server's error if git's output quotes one, and otherwise `git_failed`."""
    report = _server_messages(output.replace("fatal: remote error: ", "remote: "))
    for refusal in _REFUSALS:
        if found := refusal.search(report):
            return MemrepoError(found["code"], found["detail"])
    return MemrepoError("git_failed", f"git {command} failed: {' '.join(output.split())}")


def _server_messages(output: str) -> str:
    lines = [line.removeprefix("remote: ").rstrip() for line in output.splitlines() if line.startswith("remote: ")]
    return "\n".join(lines).strip()


C = TypeVar("C", bound=_Checkout)


async def clone(checkout: C) -> C:
    """Clone the drive into the checkout's folder, or sync the clone that is there. Return the checkout."""
    await checkout._clone()
    return checkout


class Checkout(_Checkout, Blocking):
    """A drive as the files in the folder `path`. Get one from `Session.checkout` or `Drive.checkout`."""


class AsyncCheckout(_Checkout):
    """A `Checkout` for asyncio. Get one from `AsyncSession.checkout` or `AsyncDrive.checkout`."""
