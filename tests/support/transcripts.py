"""Reads back what a server has stored of a user's transcripts."""

import io
import json
import zipfile

from memrepo_contracts.activity import NoteUse
from memrepo_gateway.activity.fingerprint_pages import count_in
from memrepo_runtime.storage import Stream


def stored_messages(platform, user="ada"):
    """Return the messages of all the user's sessions, as the user's export has them."""
    response = platform.call("GET", f"/orgs/{platform.org}/users/{user}/export")
    assert response.status_code == 200, response.text
    with zipfile.ZipFile(io.BytesIO(response.content)) as export:
        names = [name for name in export.namelist() if name.startswith("transcripts/")]
        return [message for name in names for message in json.loads(export.read(name))]


def stored_texts(platform, role):
    return [message["text"] for message in stored_messages(platform) if message["role"] == role]


def count_fingerprints(world, drive):
    """Return how many fingerprints of erased text the drive's record and its pages have."""

    async def count(js):
        values = [one async for one in Stream(js, "KV_memrepo-usage").after(0, ">") if one.subject.endswith(drive)]
        return sum(count_in(NoteUse.model_validate_json(one.data)) for one in values)

    return world.inspect(count)
