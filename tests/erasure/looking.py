"""Reads all that is stored or shown of one user."""

import io
import json
import zipfile

from memrepo_runtime.storage import Stream
from tests.support.platform import git, ok
from tests.support.traces import unpacked


def export_of(session):
    return session.platform.call("GET", f"/orgs/{session.platform.org}/users/ada/export").content


def transcript(session):
    """The texts of the session's stored messages."""
    with zipfile.ZipFile(io.BytesIO(export_of(session))) as archive:
        name = f"transcripts/{session.session}.json"
        return [one["text"] for one in json.loads(archive.read(name))] if name in archive.namelist() else []


def stored(world, session, store=""):
    """Every record in NATS whose subject names the user, decrypted and inflated."""
    owner = session.drive[16:]

    async def read(js):
        found = {}
        for info in await js.streams_info():
            stream = Stream(js, info.config.name)
            for subject in (subject for subject in await stream.subjects(">") if owner in subject and store in subject):
                found[subject] = b"".join([message.data async for message in stream.after(0, subject)])
        return found

    return b"\n".join(map(unpacked, world.inspect(read).values())).decode(errors="replace")


def git_objects(session, folder):
    clone = session.platform.clone(session.drive, folder)
    return git(clone, "cat-file", "--batch-all-objects", "--batch", text=False).decode(errors="replace")


def everywhere(world, session, folder):
    answers = [session.history(), session.dreams(), ok(session.get("/search", q="the service uses"))]
    return "\n".join([stored(world, session), git_objects(session, folder), json.dumps(answers, ensure_ascii=False)])
