"""Builds a made-up user's memory that has something for every page: notes, links, a conflict and dreams."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from scripts.launch import KEY

ORG, USER = "acme", "ada"

# By project.
FIRST_LESSONS = {
    "web": [
        {"op": "remember", "text": "Installs packages with bun, never npm"},
        {"op": "remember", "text": "Wants British spelling", "scope": "user"},
    ],
    "billing": [
        {"op": "remember", "text": "Invoices are in cents, never floats", "description": "Usage into invoices"},
        {"op": "remember", "text": "Wants a test with every bug fix", "scope": "user"},
    ],
}

_BILLING = """\
---
project: billing
---
# Billing

The service that turns usage into invoices. It is released as [[howto/release|everything else]] is.

## Decisions
{lessons}
- Refunds go through the ledger, never straight to the provider {41}
  - a partial refund keeps the original tax rate
- Webhooks from the provider may arrive twice, so handlers key on `event_id` {26}

## Environments
| Name | Region | Deploys |
|---|---|---|
| staging | eu-west | on every merge |
| production | eu-west, us-east | by hand |
"""
_RELEASE = """\
# Releasing

1. Run `make check` on a clean checkout {33}
2. Tag the commit, and let the pipeline publish it {33}
3. Watch the error rate of [[projects/billing]] for ten minutes {12}

```sh
git tag -s v2.4.0 && git push --tags
```
"""
_SEARCH = """\
# Search

- The index is rebuilt nightly, and takes about 40 minutes {19}
- Ranking changes need a run of the offline benchmark first {8}
"""
_PREFERENCES = {
    "How I work": ["likes small pull requests, one idea in each.", "Wants the answer first and the reasoning after"],
    "Team": ["Deploys on Tuesdays", "Money questions start at [[projects/billing]]"],
}


class Caller:
    """Calls the REST API for one user, with the platform key unless another credential is given."""

    def __init__(self, http: httpx.Client, org: str = ORG, user: str = USER) -> None:
        self._http = http
        self.org, self.user = org, user

    def __call__(self, method: str, path: str, body: object = None, credential: str = KEY) -> Any:
        headers = {"Authorization": f"Bearer {credential}"}
        return self._http.request(method, f"/v1{path}", json=body, headers=headers).raise_for_status().json()

    def open(self, **given: str) -> Any:
        return self("POST", "/sessions", {"org": self.org, "user": self.user, "origin": "user", **given})

    def save(self, session: Any, *changes: dict[str, str], **more: str) -> Any:
        body = {"base": session["revision"], "changes": changes, **more}
        return self("POST", f"/drives/{session['drive']}/changes", body, session["token"])

    def dream(self, session: Any, *said: tuple[str, str], review: bool = False) -> Any:
        """Add (role, text) messages to the session's transcript, run a dream, and return it when it has finished."""
        messages = [{"role": role, "content": content} for role, content in said]
        self("POST", f"/sessions/{session['session']}/messages", {"messages": messages})
        dreams = f"/drives/{session['drive']}/dreams"
        dream = self("POST", dreams, {"review": review})
        while dream["status"] in ("queued", "running"):
            time.sleep(0.05)
            dream = self("GET", f"{dreams}/{dream['id']}")
        return dream

    def link(self, **given: str) -> str:
        url: str = self("POST", "/viewers", {"org": self.org, "user": self.user, **given})["url"]
        return url


def add_sample_memory(call: Caller) -> None:
    """Add notes, a conflict, dreams and switches to a drive that already has `FIRST_LESSONS`."""
    session = call.open()
    stamps = [f"[source: {session['source']}; added: {datetime.now(UTC) - timedelta(days):%F}]" for days in range(50)]
    notes = {"projects/billing.md": _BILLING, "projects/search.md": _SEARCH, "howto/release.md": _RELEASE}
    billing = call("GET", f"/drives/{session['drive']}/files/projects/billing.md")["content"]
    lessons = "\n".join(line for line in billing.splitlines() if line.startswith("- "))
    for path, template in notes.items():
        call.save(session, {"op": "write", "path": path, "content": template.format(*stamps, lessons=lessons)})
    for section, texts in _PREFERENCES.items():
        card = call.save(call.open(), *({"op": "remember", "text": text, "section": section} for text in texts))

    entry = card["files"][0]["added"][0]["id"]
    first, second = call.open(), call.open()
    call.save(first, {"op": "revise", "entry": entry, "text": "Deploys on Tuesdays, before 15:00"})
    call.save(second, {"op": "revise", "entry": entry, "text": "Deploys on Tuesdays, with a second reviewer"})

    call.save(call.open(), {"op": "remember", "text": "Likes small pull requests, one idea in each"})
    # The dream keeps the first, and lists the second as not kept, since the session has no project.
    said = "From now on, write commit messages in the imperative.", "In this repo, always use tabs."
    call.dream(call.open(), *(("user", text) for text in said))
    said = "Thanks. Remember that the staging database is reset every Sunday.", "From now on, keep answers short."
    call.dream(call.open(), *(("user", text) for text in said), review=True)
    call.save(call.open(), {"op": "write", "path": "importer.md", "content": "# Importer\n\n- It read CSV files\n"})
    call.save(call.open(), {"op": "move", "path": "importer.md", "to": "archive/importer.md"})

    for org in (call.org, f"{call.org}-labs"):
        call("PATCH", f"/orgs/{org}", {"enterprise": f"{call.org}-group"})
    call("PATCH", f"/orgs/{call.org}-labs", {"enabled": False})
