"""A platform's backend and its agents, as plain HTTP callers."""

import io
import ssl
import subprocess
import time
import zipfile
from urllib.parse import quote
from uuid import uuid4

import httpx

from scripts.launch import KEY

# Without this, each client loads the public certificates, which takes longer than most tests do.
TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def remember(text, **more):
    return {"op": "remember", "text": text, **more}


def write(path, content, **more):
    return {"op": "write", "path": path, "content": content, **more}


def forget(entry):
    return {"op": "forget", "entry": entry}


def revise(entry, text):
    return {"op": "revise", "entry": entry, "text": text}


def move(path, to):
    return {"op": "move", "path": path, "to": to}


def revert(session, card):
    return ok(session.platform.call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert response.json()["detail"]
    return response.json()


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def total(usage, what):
    return sum(day[what] for day in usage["days"])


def git(folder, *arguments, text=True):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=text, check=True).stdout


class Platform:
    def __init__(self, url, transport=None):
        limits = httpx.Limits(max_connections=None)
        self.http = httpx.Client(
            base_url=url, timeout=60, trust_env=False, verify=TRUSTS_NOBODY, limits=limits, transport=transport
        )
        self.org = uuid4().hex

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def call(self, method, path, body=None, credential=KEY, headers=None, **more):
        headers = {"Authorization": f"Bearer {credential}", **(headers or {})}
        return self.http.request(method, f"/v1{path}", json=body, headers=headers, **more)

    def opening(self, **given):
        return self.call("POST", "/sessions", {"org": self.org, "user": "ada", "origin": "user", **given})

    def open(self, **given):
        return Session(self, ok(self.opening(**given), 201))

    def switch(self, body, user=None):
        return self.call("PATCH", f"/orgs/{self.org}" + (f"/users/{user}" if user else ""), body)

    def teaming(self, team, members=None, method="PUT"):
        body = None if members is None else {"members": members}
        return self.call(method, f"/orgs/{self.org}/teams/{quote(team, safe='')}", body)

    def team(self, team, **members):
        return ok(self.teaming(team, members))["drive"]

    def usage(self, **params):
        return ok(self.call("GET", f"/orgs/{self.org}/usage", params=params))

    def expect_usage(self, days, stored_bytes=None):
        """Wait until the last 30 days have these numbers, by day, and no others but zeros."""
        deadline = time.monotonic() + 30
        while True:
            usage = self.usage()
            numbers = {day.pop("day"): {name: n for name, n in day.items() if n} for day in usage["days"]}
            found = {day: some for day, some in numbers.items() if some}, stored_bytes is None or usage["stored_bytes"]
            wanted = days, stored_bytes is None or stored_bytes
            if found == wanted:
                return
            assert time.monotonic() < deadline, f"{found} is not {wanted}"
            time.sleep(0.1)

    def clone(self, drive, folder):
        """The drive as stock git sees it, after its strictest check."""
        folder = folder / uuid4().hex
        folder.mkdir()
        response = self.call("GET", f"/drives/{drive}/export")
        assert response.status_code == 200, response.text
        (folder / "bundle").write_bytes(response.content)
        git(folder, "-c", "core.autocrlf=false", "clone", "--quiet", "bundle", "clone")
        git(folder / "clone", "fsck", "--strict", "--full")
        return folder / "clone"


class Session:
    def __init__(self, platform, answer):
        self.platform = platform
        self.answer = answer
        vars(self).update(answer)

    def on(self, mount):
        """The same session, on a mount or on the one with this name."""
        if isinstance(mount, str):
            (mount,) = (one for one in self.mounts if one["name"] == mount)
        return Session(self.platform, self.answer | mount)

    def inviting(self, user, access="write", method="PUT", **more):
        body = {"access": access, **more} if method == "PUT" else None
        return self.platform.call(method, f"/sessions/{self.session}/guests/{quote(user, safe='')}", body)

    def invite(self, user, access="write", **more):
        return self.on(ok(self.inviting(user, access, **more)))

    def dismiss(self, user):
        ok(self.inviting(user, method="DELETE"), 204)

    def get(self, route, **params):
        return self.platform.call("GET", f"/drives/{self.drive}{route}", credential=self.token, params=params)

    def saving(self, *changes, key=None, headers=None, **more):
        headers = {**({"Idempotency-Key": key} if key else {}), **(headers or {})}
        return self.platform.call(
            "POST", f"/drives/{self.drive}/changes", {"changes": changes, **more}, self.token, headers
        )

    def save(self, *changes, **more):
        return ok(self.saving(*changes, **more))

    def read(self, path="MEMORY.md", **params):
        return ok(self.get(f"/files/{quote(path)}", **params))

    def texts(self, path="MEMORY.md"):
        return [entry["text"] for entry in self.read(path)["entries"]]

    def id_of(self, text, path="MEMORY.md"):
        return next(entry["id"] for entry in self.read(path)["entries"] if entry["text"] == text)

    def paths(self):
        return [file["path"] for file in ok(self.get("/files"))["files"]]

    def tip(self):
        return ok(self.get("/files"))["revision"]

    def history(self, **params):
        return ok(self.get("/history", **params))["cards"]

    def search(self, query, **params):
        return [hit["text"] for hit in ok(self.get("/search", q=query, **params))["hits"]]

    def changing(self, **body):
        return self.platform.call("PATCH", f"/sessions/{self.session}", body)

    def recalling(self, query, **more):
        return self.platform.call("POST", f"/sessions/{self.session}/recall", {"query": query, **more}, self.token)

    def recall(self, query, **more):
        return [entry["text"] for entry in ok(self.recalling(query, **more))["entries"]]

    def telling(self, *messages, **more):
        """Text stands for a message of the user."""
        messages = [said("user", message) if isinstance(message, str) else message for message in messages]
        return self.platform.call("POST", f"/sessions/{self.session}/messages", {"messages": messages, **more})

    def tell(self, *messages, **more):
        return ok(self.telling(*messages, **more), 202)["accepted"]

    def dreams(self, **params):
        return ok(self.platform.call("GET", f"/drives/{self.drive}/dreams", params=params))

    def start_dream(self, **body):
        return ok(self.platform.call("POST", f"/drives/{self.drive}/dreams", body or None), 202)

    def dreamed(self, dream):
        def ended():
            found = ok(self.platform.call("GET", f"/drives/{self.drive}/dreams/{dream['id']}"))
            return found["status"] not in ("queued", "running") and found

        return eventually(ended, 60)

    def dream(self, **body):
        return self.dreamed(self.start_dream(**body))

    def reviewing(self, dream, verdict):
        return self.platform.call("POST", f"/drives/{self.drive}/dreams/{dream['id']}/{verdict}")

    def review(self, dream, verdict):
        return ok(self.reviewing(dream, verdict))

    def erasing(self, **body):
        return self.platform.call("POST", f"/drives/{self.drive}/erase", body)

    def erase(self, **body):
        return ok(self.erasing(**body))
