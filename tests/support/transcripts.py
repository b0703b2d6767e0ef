"""Reads back what a server has stored of a user's transcripts."""

import io
import json
import zipfile


def stored_messages(platform, user="ada"):
    """Return the messages of all the user's sessions, as the user's export has them."""
    response = platform.call("GET", f"/orgs/{platform.org}/users/{user}/export")
    assert response.status_code == 200, response.text
    with zipfile.ZipFile(io.BytesIO(response.content)) as export:
        names = [name for name in export.namelist() if name.startswith("transcripts/")]
        return [message for name in names for message in json.loads(export.read(name))]


def stored_texts(platform, role):
    return [message["text"] for message in stored_messages(platform) if message["role"] == role]
