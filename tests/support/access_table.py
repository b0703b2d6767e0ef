"""Every route, with every kind of credential. A new route is a row of ROUTES, a new credential one of CREDENTIALS."""

from collections.abc import Callable
from functools import cached_property
from hashlib import sha1
from string import Formatter
from typing import NamedTuple
from uuid import uuid4

from memrepo_contracts import ids
from scripts.launch import KEY
from tests.support.keyring import ENTERPRISE, KEYS, ORG, ORG_PATH, link
from tests.support.platform import eventually, ok, remember, zipped

NOTE = "Sees Dr Zorblatt on Mondays"
YES, NO, GONE, WHO = "served", (403, "forbidden"), (404, "not_found"), (401, "unauthenticated")


class Target:
    """A new user, with one of each thing that a path can name."""

    enterprise, org, path = ENTERPRISE, ORG_PATH.removeprefix("/orgs/"), "MEMORY.md"
    deletion = ids.org_key(ORG)

    def __init__(self, platform):
        self.platform, self.user = platform, uuid4().hex
        self.opened = self.open()
        self.session, self.drive = self.opened.session, self.opened.drive
        self.revision = self.opened.save(remember(NOTE))["revision"]

    def open(self, **given):
        return self.platform.open(**{"user": self.user, **given})

    def viewer(self, role="member", **given):
        body = {"org": ORG, "user": self.user, "role": role, **given}
        return ok(self.platform.call("POST", "/viewers", body), 201)

    def ended(self):
        session = self.open()
        ok(self.platform.call("POST", f"/sessions/{session.session}/end"), 204)
        return session

    def hosted(self, access="write"):
        """Another user's session, with which this one has shared their drive."""
        session = self.open(user="bob")
        session.invite(self.user, access or "write")
        if access is None:
            session.dismiss(self.user)
        return session

    @cached_property
    def team(self):
        ok(self.platform.call("PUT", f"{ORG_PATH}/teams/{self.user}", MEMBERS))
        return self.user

    @cached_property
    def dream(self):
        self.opened.tell("Remember that the office is in Porto.")
        return self.opened.dream(review=True)["id"]

    @cached_property
    def versions(self):
        """An open conflict."""
        saved = self.opened.save(remember("Standup is at nine", path="standup"))
        (entry,) = self.opened.read("standup.md")["entries"]
        for text in ("Standup is at ten", "Standup is at noon"):
            self.opened.save({"op": "revise", "entry": entry["id"], "text": text}, base=saved["revision"])
        return self.opened.read("standup.md")["conflicts"][0]

    @property
    def conflict(self):
        return self.versions["id"]

    def teach(self):
        """Save an entry that the session has not been given."""
        self.opened.save(remember(f"{NOTE} {uuid4().hex}", path="health"))

    def archive(self):
        self.opened.save({"op": "write", "path": "archive/old.md", "content": "- Was on call in May\n"})

    def approve(self):
        self.opened.review({"id": self.dream}, "approve")

    @cached_property
    def webhook(self):
        return ok(self.platform.call("POST", "/webhooks", {"url": "http://localhost:9/", "types": ERASED}), 201)["id"]

    @cached_property
    def credentials(self):
        return {name: make(self) for name, (make, _) in CREDENTIALS.items()}


class TeamTarget(Target):
    """The same with a team's drive, in which the user writes and "bob" reads."""

    def __init__(self, platform):
        self.platform, self.user = platform, uuid4().hex
        self.seat(**{self.user: "write", "bob": "read", "left": "write"})
        self.opened, self.left = (self.open(user=user).on(self.user) for user in (self.user, "left"))
        self.seat(**{self.user: "write", "bob": "read"})
        self.session, self.drive = self.opened.session, self.opened.drive
        self.revision = self.opened.save(remember(NOTE))["revision"]

    def seat(self, **members):
        ok(self.platform.call("PUT", f"{ORG_PATH}/teams/{self.user}", {"members": members}))

    def open(self, **given):
        return super().open(**{"teams": [self.user], **given})

    @cached_property
    def dream(self):
        self.opened.save(remember("The office is in Porto"), remember("the office is in Porto."))
        return self.opened.dream(review=True)["id"]

    @cached_property
    def credentials(self):
        return {name: make(self) for name, (make, _) in TEAM_CREDENTIALS.items()}


class Route(NamedTuple):
    about: str  # one of LEVELS
    content: bool = False  # it shows notes, or tells of them
    session: str | None = None  # the access with which a session's token is served
    body: object = None
    status: int = 200
    query: str = ""
    spends: bool = False  # it can be served only once for a target
    slow: bool = False  # of those that it serves, only one limited key is tried
    ends_org: bool = False
    before: Callable = lambda target: None
    headers: dict | None = None
    names_org: bool = True
    audited: bool = True  # under the target's drive, if it shows content
    guest: bool = False  # its user is not the target
    viewer: str | None = None  # "own" for a person's own, or the least admin role that is served


# What a route is about. "own" is what each key has of its own, "operator" is an unlimited key's webhook, and "agent"
# is a way in that takes no key.
LEVELS = ("own", "operator", "enterprise", "org", "session", "drive", "agent", "mcp")
ERASED = ["memory.erased"]
MEMBERS = {"members": {"carol": "read"}}
CALL = {"name": "memory_read", "arguments": {"path": "MEMORY.md"}}

ROUTES = {
    # First, while the organization has few users.
    "DELETE /v1/orgs/{org}": Route("org", status=202, slow=True, ends_org=True),
    "POST /v1/sessions": Route(
        "org", True, status=201, body=lambda target: {"org": ORG, "user": target.user, "origin": "user"}
    ),
    "POST /v1/viewers": Route("org", True, status=201, body=lambda target: {"org": ORG, "user": target.user}),
    "GET /v1/sessions/{session}": Route("session", session="none"),
    "PATCH /v1/sessions/{session}": Route("session", body={"access": "write"}),
    "POST /v1/sessions/{session}/recall": Route("session", True, "read", {"query": NOTE}, before=Target.teach),
    "POST /v1/sessions/{session}/messages": Route("session", body={"messages": []}, status=202),
    "GET /v1/sessions/{session}/messages": Route("session", True, viewer="own"),
    "GET /v1/sessions/{session}/activity": Route("session", True, viewer="own"),
    "POST /v1/sessions/{session}/end": Route("session", status=204, spends=True),
    "DELETE /v1/sessions/{session}": Route("session", status=204, spends=True),
    "GET /v1/sessions/{session}/cards": Route("session", True, "read"),
    "GET /v1/sessions/{session}/mounts": Route("session", True, "none", audited=False),
    "PUT /v1/sessions/{session}/guests/{user}": Route(
        "session", True, body={"access": "read"}, audited=False, guest=True
    ),
    "DELETE /v1/sessions/{session}/guests/{user}": Route("session", status=204, guest=True),
    "GET /v1/drives/{drive}/files": Route("drive", True, "read"),
    "GET /v1/drives/{drive}/files/{path}": Route("drive", True, "read"),
    "GET /v1/drives/{drive}/search": Route("drive", True, "read", query="q=Mondays"),
    "GET /v1/drives/{drive}/projects": Route("drive", True, "read"),
    "GET /v1/drives/{drive}/history": Route("drive", True, "read"),
    "POST /v1/drives/{drive}/changes": Route("drive", True, "write", {"changes": [remember("Likes tea")]}),
    "POST /v1/drives/{drive}/revert": Route(
        "drive", True, body=lambda target: {"revision": target.revision}, spends=True
    ),
    "POST /v1/drives/{drive}/restore": Route(
        "drive", True, body={"path": "archive/old.md"}, spends=True, before=Target.archive
    ),
    "GET /v1/drives/{drive}/conflicts": Route("drive", True, "read"),
    "POST /v1/drives/{drive}/conflicts/{conflict}/settle": Route(
        "drive", True, body=lambda target: {"keep": [target.versions["versions"][0]["id"]]}, spends=True
    ),
    "GET /v1/drives/{drive}/export": Route("drive", True),
    "POST /v1/drives/{drive}/import": Route("drive", True, body=zipped({"tea.md": "- Likes green tea\n"})),
    "POST /v1/drives/{drive}/erase": Route("drive", True, body={"text": "Zorblatt", "dry_run": True}),
    "POST /v1/drives/{drive}/dreams": Route("drive", True, status=202, spends=True),
    "GET /v1/drives/{drive}/dreams": Route("drive", True),
    "GET /v1/drives/{drive}/dreams/{dream}": Route("drive", True),
    "POST /v1/drives/{drive}/dreams/{dream}/approve": Route("drive", True, spends=True),
    "POST /v1/drives/{drive}/dreams/{dream}/discard": Route("drive", True, spends=True),
    "POST /v1/drives/{drive}/dreams/{dream}/undo": Route("drive", True, spends=True, before=Target.approve),
    "GET /v1/enterprises/{enterprise}": Route("enterprise"),
    "PATCH /v1/enterprises/{enterprise}": Route("enterprise", body={"mode": "default_on"}),
    "GET /v1/enterprises/{enterprise}/orgs": Route("enterprise"),
    "GET /v1/orgs": Route("own", query="limit=3"),
    "GET /v1/models": Route("own"),
    "GET /v1/orgs/{org}": Route("org"),
    "PATCH /v1/orgs/{org}": Route("org", body={"enabled": True, "dreaming": {"mode": "apply"}}),
    "GET /v1/orgs/{org}/usage": Route("org", query="to=2020-01-31"),
    "GET /v1/orgs/{org}/audit": Route("org", query="limit=3"),
    "GET /v1/orgs/{org}/users/{user}": Route("org"),
    "PATCH /v1/orgs/{org}/users/{user}": Route("org", body={"personal": True}),
    "GET /v1/orgs/{org}/users": Route("org", query="limit=3"),
    "GET /v1/orgs/{org}/users/{user}/sessions": Route("org"),
    "GET /v1/orgs/{org}/users/{user}/export": Route("org", True),
    "DELETE /v1/orgs/{org}/users/{user}": Route("org", status=204, spends=True, slow=True),
    "GET /v1/orgs/{org}/users/{user}/teams": Route("org"),
    "GET /v1/orgs/{org}/teams": Route("org", query="limit=3"),
    "GET /v1/orgs/{org}/teams/{team}": Route("org"),
    "PUT /v1/orgs/{org}/teams/{team}": Route("org", body=MEMBERS),
    "DELETE /v1/orgs/{org}/teams/{team}": Route("org", status=204, spends=True, slow=True),
    "GET /v1/deletions/{deletion}": Route("org", names_org=False),
    # The stream would never end. Its position is looked at only once the caller has been let in.
    "GET /v1/events": Route("org", query="org={org}", headers={"Last-Event-ID": "none"}, status=422, names_org=False),
    "POST /v1/webhooks": Route("own", body={"url": "http://localhost:9/", "types": ERASED}, status=201),
    "GET /v1/webhooks": Route("own"),
    "GET /v1/webhooks/{webhook}": Route("operator"),
    "DELETE /v1/webhooks/{webhook}": Route("operator", status=204, spends=True),
    "GET /v1/webhooks/{webhook}/failures": Route("operator"),
    "POST /v1/webhooks/{webhook}/retry": Route("operator", status=202),
    "GET /git/{drive}.git/info/refs": Route("agent", True, "read", query="service=git-upload-pack"),
    "POST /git/{drive}.git/git-upload-pack": Route("agent", True, "read", b"0000"),
    "POST /git/{drive}.git/git-receive-pack": Route("agent", True, "write", lambda target: push_of(target.revision)),
    "POST /mcp": Route("mcp", True, "read", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": CALL}),
}

_DRIVE = "/v1/drives/{drive}"
_VIEWERS = {
    "own": [
        *(name for name in ROUTES if _DRIVE in name and not name.endswith(("/changes", "/import"))),
        *(name for name in ROUTES if name.endswith(("/users/{user}", "/users/{user}/export", "/users/{user}/teams"))),
    ],
    "org_admin": ["GET /v1/orgs/{org}", "PATCH /v1/orgs/{org}", "GET /v1/orgs/{org}/usage", "GET /v1/orgs/{org}/audit"],
    "enterprise_admin": [name for name in ROUTES if "/enterprises/" in name],
}
ROUTES |= {name: ROUTES[name]._replace(viewer=who) for who, names in _VIEWERS.items() for name in names}


def revive(platform):
    """Links the organization again once its deletion is done."""
    eventually(lambda: ok(platform.call("GET", f"/deletions/{Target.deletion}"))["status"] == "done")
    return link(platform)


def push_of(revision):
    command = f"{'0' * 40} {revision} refs/heads/main\0report-status\n"
    pack = b"PACK\0\0\0\2\0\0\0\0"
    return f"{len(command) + 4:04x}{command}0000".encode() + pack + sha1(pack).digest()


def key(*, operator=GONE, enterprise=YES, org=YES, content=YES):
    def expected(route):
        if route.about in ("agent", "mcp"):
            return NO
        reach = {"own": YES, "operator": operator, "enterprise": enterprise}.get(route.about, org)
        return content if route.content and reach == YES else reach

    return expected


def token(access="write", *, session=True, drive=True):
    """Whether the target's session, and its drive, are the token's own."""

    def expected(route):
        if route.about in ("drive", "agent") and not drive:
            return GONE
        if route.about == "session" and route.session and not session:
            return GONE
        ranks = ["none", "read", "write", None]
        return YES if ranks.index(access) >= ranks.index(route.session) else NO

    return expected


def viewer(role="member", *, own=False, org=True, enterprise=True):
    """Whether the target's drive is the token's own, and its organization and enterprise are in the token's reach."""

    def expected(route):
        if route.about == "enterprise":
            return NO if role != "enterprise_admin" else YES if enterprise else GONE
        if (route.about == "drive" or route.viewer == "own") and not own:
            return GONE
        if route.about == "org" and not org and route.names_org:
            return GONE
        return YES if route.viewer == "own" or (route.viewer and role != "member") else NO

    return expected


def viewing(role="member", **given):
    return lambda target: target.viewer(role, **given)["token"]


CREDENTIALS = {
    "none": (lambda _: None, lambda _: WHO),
    "garbage": (lambda _: KEY[:-1], lambda _: WHO),
    "forged token": (lambda target: target.opened.token.rpartition(".")[0] + ".AAAA", lambda _: WHO),
    "ended session": (lambda target: target.ended().token, lambda _: WHO),
    "full key": (lambda _: KEY, key(operator=YES)),
    "enterprise's key": (lambda _: KEYS["enterprise"], key()),
    "organization's key": (lambda _: KEYS["org"], key(enterprise=NO)),
    "key without content": (lambda _: KEYS["blind"], key(operator=YES, content=NO)),
    "enterprise's key without content": (lambda _: KEYS["blind-enterprise"], key(content=NO)),
    "organization's key without content": (lambda _: KEYS["blind-org"], key(enterprise=NO, content=NO)),
    "other enterprise's key": (lambda _: KEYS["others"], key(enterprise=GONE, org=GONE)),
    "sister organization's key": (lambda _: KEYS["sister"], key(enterprise=NO, org=GONE)),
    "other organization's key": (lambda _: KEYS["rival"], key(enterprise=NO, org=GONE)),
    "other organization's key without content": (lambda _: KEYS["blind-rival"], key(enterprise=NO, org=GONE)),
    "own session": (lambda target: target.opened.token, token()),
    "child session": (lambda target: target.open(parent=target.session).token, token(session=False)),
    "session that reads": (lambda target: target.open(access="read").token, token("read", session=False)),
    "session without access": (lambda target: target.open(access="none").token, token("none", session=False)),
    "other user's session": (lambda target: target.open(user="bob").token, token(session=False, drive=False)),
    "namesake's session": (lambda target: target.open(org="rival").token, token(session=False, drive=False)),
    "host's session": (lambda target: target.hosted().token, token(session=False)),
    "host's session that reads": (lambda target: target.hosted("read").token, token("read", session=False)),
    "former host's session": (lambda target: target.hosted(None).token, token(session=False, drive=False)),
    "sign-in link": (lambda target: target.viewer()["url"].rpartition("=")[2], lambda _: WHO),
    "own viewer": (viewing(), viewer(own=True)),
    "own viewer as an admin": (viewing("enterprise_admin"), viewer("enterprise_admin", own=True)),
    "other user's viewer": (viewing(user="bob"), viewer()),
    "organization's admin": (viewing("org_admin", user="bob"), viewer("org_admin")),
    "sister organization's admin": (viewing("org_admin", org="sister"), viewer("org_admin", org=False)),
    "enterprise's admin": (viewing("enterprise_admin", org="sister"), viewer("enterprise_admin")),
    "other enterprise's admin": (
        viewing("enterprise_admin", org="rival"),
        viewer("enterprise_admin", org=False, enterprise=False),
    ),
}


def member(access):
    """A viewer's. Only the platform saves, imports and erases."""

    def expected(name, route):
        writes = name.startswith("POST")
        is_served = route.viewer and not name.endswith("/erase") and (access == "write" or not writes)
        return YES if is_served else NO

    return expected


def as_on_any_drive(expect):
    return lambda _, route: expect(route)


def stranger(name, route):
    """A viewer's. What no viewer may do is refused before the drive is looked at."""
    return GONE if route.viewer else NO


TEAM_ROUTES = [name for name, route in ROUTES.items() if route.about in ("drive", "agent")]
TEAM_CREDENTIALS = {
    **{
        name: (CREDENTIALS[name][0], as_on_any_drive(CREDENTIALS[name][1]))
        for name in (
            "organization's key", "key without content", "other organization's key",
            "own session", "child session", "session that reads", "session without access", "namesake's session",
        )
    },
    "reader's session": (lambda target: target.open(user="bob").token, as_on_any_drive(token("read"))),
    "member's session without the team": (
        lambda target: target.open(teams=[]).token, as_on_any_drive(token(drive=False))
    ),
    "stranger's session": (lambda target: target.open(user="eve").token, as_on_any_drive(token(drive=False))),
    "former member's session": (
        lambda target: target.left.token, lambda _, route: GONE if route.session else NO
    ),
    "writer's viewer": (viewing(), member("write")),
    "reader's viewer": (viewing(user="bob"), member("read")),
    "admin who is no member": (viewing("org_admin", user="eve"), stranger),
}  # fmt: skip


def call(name, target, credential):
    route, (method, path) = ROUTES[name], name.split()
    path = path.replace("{user}", "guest") if route.guest else path
    path += f"?{route.query}" * bool(route.query)
    path = path.format(**{field: getattr(target, field) for _, field, _, _ in Formatter().parse(path) if field})
    body = route.body(target) if callable(route.body) else route.body
    headers = {"Accept": "application/json, text/event-stream", **(route.headers or {})}
    headers |= {"Authorization": f"Bearer {credential}"} if credential else {}
    return target.platform.http.request(
        method, path, headers=headers, **{"content" if isinstance(body, bytes) else "json": body}
    )


def outcome(route, response):
    if route.about == "mcp" and response.is_success and response.json()["result"]["isError"]:
        return NO
    if response.status_code == route.status:
        return YES
    return response.status_code, response.json().get("code") if response.is_error else None
