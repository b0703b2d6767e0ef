"""Starts the upload of a transcript, and keeps an upload that failed until the next hook can report and repeat it."""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from memrepo_client.claude_code._state import HookSettings, HookState, folder, write_private

Job = dict[str, Any]


def job_of(settings: HookSettings, state: HookState, transcript: str) -> Job:
    # The job is passed as an argument, whose length is limited.
    brief = replace(state, given=[], recalled=[])
    return {"format": 1, "owner": settings.name, "state": asdict(brief), "transcript": transcript}


def start_upload(job: Job) -> None:
    """Start the upload in a detached process, and return at once."""
    # The child gets its own process session and none of our pipes, or Claude Code would wait for it and then kill it.
    # -P keeps the project's folder, which may hold untrusted code, off the module path.
    command = [sys.executable, "-P", "-m", "memrepo_client.claude_code._upload", json.dumps(job)]
    null = subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
    child.returncode = 0  # keeps Popen from warning that the child still runs


def keep_failed(job: Job, error: str, *, may_pass: bool) -> None:
    """Record a failed upload. `may_pass` says that it is worth repeating."""
    failed = folder() / f"{job['owner']}-{job['state']['name']}.failed"
    write_private(failed, json.dumps(job | {"error": error, "may_pass": may_pass}))


def repeat_failed(settings: HookSettings) -> list[str]:
    """Start this user's failed uploads again, and return what to tell them. Call it when the server is answering."""
    notices = []
    for file in folder().glob(f"{settings.name}-*.failed"):
        # Another conversation's hook may take it first.
        with suppress(FileNotFoundError, ValueError):
            job = json.loads(file.read_bytes())
            file.unlink()
            again = " It is being sent again." if job["may_pass"] else ""
            notices.append(f"A conversation could not be sent to be learned from: {job['error']}{again}")
            if job["may_pass"]:
                start_upload(job)
    return list(dict.fromkeys(notices))
