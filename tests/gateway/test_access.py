"""Every route with every credential, the ways around a key's limit, and the setting that gives the keys."""

import json
from contextlib import contextmanager
from uuid import uuid4

import pytest

from memrepo_cli.commands.serve import run
from memrepo_contracts import ids
from memrepo_contracts.drive import ListFiles
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.caller import Caller
from memrepo_gateway.auth.platform_keys import KeyScope, PlatformKey, read_keys
from memrepo_gateway.http.drive_client import DriveClient
from memrepo_runtime.errors import CannotStart
from scripts.launch import KEY, serving
from tests.support.access_table import (
    CREDENTIALS,
    LEVELS,
    NOTE,
    ROUTES,
    TEAM_CREDENTIALS,
    TEAM_ROUTES,
    YES,
    Target,
    TeamTarget,
    call,
    outcome,
    revive,
)
from tests.support.checkouts import Clone
from tests.support.disks import Disks
from tests.support.keyring import ENTERPRISE, KEYS, ORG, ORG_PATH, SETTING, audit_log, link
from tests.support.platform import Platform, ok, refused, remember, said
from tests.support.receivers import Receiver, Stream
from tests.support.traces import holding, in_routes

SECRET = "hush-hush-hush-hush"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"MEMREPO_PLATFORM_KEYS": SETTING, "MEMREPO_WEBHOOK_ALLOWED_HOSTS": "localhost"}
    with serving(tmp_path_factory.mktemp("keys"), settings | {"MEMREPO_MAX_WEBHOOKS": "200"}) as process:
        yield process
    assert not [word for word in ('"level": "error"', *KEYS.values()) if word in process.log.read_text()]


@pytest.fixture
def platform(server):
    with Platform(server.url) as platform:
        yield link(platform)


def opening(platform, key, **given):
    return platform.call("POST", "/sessions", {"org": ORG, "user": "ada", "origin": "user", **given}, KEYS[key])


@contextmanager
def watching(platform, key, **params):
    headers = {"Authorization": f"Bearer {KEYS[key]}"}
    with platform.http.stream("GET", "/v1/events", params=params, headers=headers) as response:
        assert response.status_code == 200, response.read()
        yield Stream(response)


@pytest.fixture(scope="module")
def targets(server):
    """The newest is shared by the requests that leave it as it is. Its organization has been deleted once before."""
    with Platform(server.url) as platform:
        ok(link(platform).call("DELETE", ORG_PATH), 202)
        yield [Target(revive(platform))]


def test_the_table_has_every_route(platform):
    paths = ok(platform.http.get("/openapi.json"))["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} | {"POST /mcp"} == set(ROUTES)
    assert {route.about for route in ROUTES.values()} == set(LEVELS)


@pytest.mark.parametrize("name", ROUTES)
def test_a_route_serves_whom_it_should_and_audits_what_it_shows_to_a_key(targets, name):
    route, shared, found = ROUTES[name], targets[-1], {}
    expected = {who: expect(route) for who, (_, expect) in CREDENTIALS.items()}
    if route.slow:
        expected = {who: it for who, it in expected.items() if it != YES or who == "enterprise's key without content"}
    for who in sorted(expected, key=lambda who: expected[who] == YES):
        is_served, make = expected[who] == YES, CREDENTIALS[who][0]
        # On a drive of its own, an entry cannot be another route's.
        is_audited = is_served and route.content and route.audited and who == "organization's key"
        target = shared
        if is_audited or (is_served and route.spends):
            route.before(target := Target(shared.platform))
        response = call(name, target, shared.credentials[who] if target is shared else make(target))
        found[who] = outcome(route, response)
        if not (is_served and route.content) or who in ("other user's session", "namesake's session"):
            assert b"Zorblatt" not in response.content, who
        if is_audited:
            (newest,) = audit_log(shared.platform, limit=1)
            assert (newest["key"], newest["drive"]) == ("org", target.drive)
        if route.ends_org and is_served:
            revive(shared.platform)
    if route.ends_org:
        targets.append(Target(shared.platform))
    assert found == expected
    assert route.ends_org or NOTE in shared.opened.texts()


def test_a_teams_drive_serves_its_members_and_its_platform_and_nobody_else(platform, targets):
    shared, found, expected = TeamTarget(platform), {}, {}
    for name in TEAM_ROUTES:
        route = ROUTES[name]
        for who, (make, expect) in TEAM_CREDENTIALS.items():
            expected[name, who], target = expect(name, route), shared
            if route.spends and expected[name, who] == YES:
                route.before(target := TeamTarget(platform))
            response = call(name, target, shared.credentials[who] if target is shared else make(target))
            found[name, who] = outcome(route, response)
            assert found[name, who] == YES or b"Zorblatt" not in response.content
    assert found == expected


def test_a_limited_key_links_and_moves_no_organization(platform):
    alone, unseen = platform.open(org=uuid4().hex), uuid4().hex
    for org in (ok(platform.call("GET", f"/sessions/{alone.session}"))["org"], unseen, "rival"):
        before = ok(platform.call("GET", f"/orgs/{org}"))
        refused(opening(platform, "enterprise", org=org, enterprise=ENTERPRISE), 404, "not_found")
        body = {"enterprise": ENTERPRISE}
        refused(platform.call("PATCH", f"/orgs/{org}", body, KEYS["enterprise"]), 404, "not_found")
        assert ok(platform.call("GET", f"/orgs/{org}")) == before
    for key in ("enterprise", "org"):
        refused(
            platform.call("PATCH", ORG_PATH, {"enterprise": "others", "enabled": False}, KEYS[key]), 403, "forbidden"
        )
        refused(opening(platform, key, enterprise="others"), 409, "mismatch")
        assert ok(opening(platform, key, enterprise=ENTERPRISE), 201)["enabled"]
        assert ok(platform.call("PATCH", ORG_PATH, {"enterprise": ENTERPRISE}, KEYS[key]))["enterprise"] == ENTERPRISE


def test_what_is_anothers_is_refused_in_the_words_for_what_does_not_exist(platform):
    theirs = platform.open(org="rival")
    unknown = theirs.session[:-5] + "aaaaa"

    def told(key, path):
        return refused(platform.call("GET", path, credential=KEYS[key]), 404, "not_found")["detail"]

    for key in ("org", "enterprise"):
        assert told(key, f"/sessions/{theirs.session}") == told(key, f"/sessions/{unknown}")
        assert told(key, f"/events?session={theirs.session}") == told(key, f"/events?session={unknown}")
        assert told(key, "/orgs/rival") == told(key, "/orgs/nobody")
        drives = (theirs.drive, ids.drive_of(ORG, "nobody"), ids.org_key(ORG), "%ff")
        assert len({told(key, f"/drives/{drive}/files") for drive in drives}) == 1
        refused(opening(platform, key, parent=theirs.session), 404, "not_found")
        refused(platform.call("GET", "/orgs/%ff", credential=KEYS[key]), 422, "invalid")


def test_an_organization_that_moves_changes_hands_at_once(platform):
    session = platform.open(org=(org := uuid4().hex), enterprise=ENTERPRISE)
    paths = (f"/drives/{session.drive}/files", f"/sessions/{session.session}", f"/orgs/{org}/audit")

    def statuses(key):
        return {platform.call("GET", path, credential=KEYS[key]).status_code for path in paths}

    assert (statuses("enterprise"), statuses("others")) == ({200}, {404})
    with watching(platform, "enterprise", org=org), watching(platform, "enterprise") as stream:
        card = session.save(remember("Before"))
        assert stream.revisions(1) == [card["revision"]]
        ok(platform.call("PATCH", f"/orgs/{org}", {"enterprise": "others"}))
        assert (statuses("enterprise"), statuses("others")) == ({404}, {200})
        session.save(remember("After"))
        card = platform.open(user=uuid4().hex).save(remember("Still ours"))
        assert stream.revisions(1) == [card["revision"]]


def test_the_event_stream_is_narrowed_to_the_key(platform):
    rival, sister, own = (platform.open(org=org, user=uuid4().hex) for org in ("rival", "sister", ORG))
    with watching(platform, "blind-org") as of_org, watching(platform, "enterprise") as of_enterprise:
        for enterprise in ("others", ENTERPRISE):
            for mode in ("always_on", "default_on"):
                ok(platform.call("PATCH", f"/enterprises/{enterprise}", {"mode": mode}))
        _, second, third = (session.save(remember("One"))["revision"] for session in (rival, sister, own))
        for stream in (of_org, of_enterprise):
            assert [event["data"]["enterprise"] for event in stream.take(2)] == [ENTERPRISE] * 2
        assert (of_org.revisions(1), set(of_enterprise.revisions(2))) == ([third], {second, third})


def test_a_webhook_is_narrowed_to_its_keys_limit_and_seen_by_no_other(platform):
    def seen(key):
        return {hook["id"] for hook in ok(platform.call("GET", "/webhooks", credential=KEYS[key]))["webhooks"]}

    rival, sister, own = (platform.open(org=org, user=uuid4().hex) for org in ("rival", "sister", ORG))
    with Receiver() as of_org, Receiver() as of_enterprise:
        first, second = (
            ok(platform.call("POST", "/webhooks", {"url": receiver.url}, KEYS[key]), 201)["id"]
            for key, receiver in (("org", of_org), ("enterprise", of_enterprise))
        )
        _, *cards = (session.save(remember("One")) for session in (rival, sister, own))
        of_org.wait_for(cards[1])
        of_enterprise.wait_for(*cards)
        views = {key: seen(key) & {first, second} for key in ("org-next", "enterprise", "rival", "others", "named")}
        assert list(views.values()) == [{first}, {second}, set(), set(), {first, second}]
        for key, webhook in (("org-next", first), ("enterprise", second)):
            refused(platform.call("DELETE", f"/webhooks/{webhook}", credential=KEYS["sister"]), 404, "not_found")
            ok(platform.call("DELETE", f"/webhooks/{webhook}", credential=KEYS[key]), 204)
    assert (len(of_org.accepted), len(of_enterprise.accepted)) == (1, 2)


def test_one_tenant_cannot_use_up_the_webhooks_of_all(platform):
    body = {"url": "http://localhost:9/", "types": ["memory.erased"]}
    answers = [platform.call("POST", "/webhooks", body, KEYS["sister"]) for _ in range(5)]
    refused(answers[-1], 413, "too_large")
    ok(platform.call("POST", "/webhooks", body, KEYS["others"]), 201)
    page = ok(platform.call("GET", "/webhooks?limit=3", credential=KEYS["sister"]))
    rest = ok(platform.call("GET", f"/webhooks?cursor={page['next']}", credential=KEYS["sister"]))
    assert (len(page["webhooks"]), len(rest["webhooks"]), rest["next"]) == (3, 1, None)


async def test_a_route_that_forgets_a_limit_refuses_the_key():
    drive = ids.drive_of(ORG, "ada")
    listing = ListFiles(actor=PLATFORM, drive=drive, revision=None, limit=1, cursor=None)
    for key in (PlatformKey(scope=KeyScope(org=ids.org_key(ORG))), PlatformKey(content=False)):
        caller = Caller(PLATFORM, key=key)
        for check, given in ((caller.as_platform, ()), (caller.on_drive, (drive,)), (caller.on_session, ("s",))):
            with pytest.raises(Problem):
                check(*given)
        with pytest.raises(Problem):
            await DriveClient(None, None, None, None, None, None).ask(caller, listing)


def test_a_pasted_token_is_in_no_git_object_log_event_or_stored_byte(server, platform, tmp_path):
    token, session = "ghp_" + "q7W3" * 9, platform.open(user=uuid4().hex)
    with watching(platform, "org") as stream:
        refused(session.saving(remember(f"Deploy with {token}.")), 422, "secret_detected")
        Clone(session, tmp_path).add(f"Deploy with {token}").commit().push(fails=True)
        session.tell(f"Remember that the office is in Porto. Remember that I deploy with {token}", said("tool", token))
        assert session.dream()["status"] == "applied"
        stream.take(2)
    assert list(Disks(server.log.parent).giving_back(["Porto", token[4:]])) == ["Porto"]
    assert holding(token[4:], in_routes(session, tmp_path), {"events": stream.text.encode()}) == []


@pytest.mark.parametrize(
    ("listed", "told"),
    [
        (SECRET, "is not JSON at line 1"),
        ({"key": SECRET}, "must be a list"),
        ([SECRET], "entry 1 must be an object"),
        ([{SECRET: "acme"}], "entry 1 needs 'key'"),
        ([{"key": "hush"}], "entry 1 needs 'key' to be 16 to"),
        ([{"key": SECRET, "orgs": "acme"}], "has a field that is none of"),
        ([{"key": SECRET, "org": None}], "needs 'org'"),
        ([{"key": SECRET, "enterprise": ""}], "needs 'enterprise'"),
        ([{"key": SECRET, "content": "false"}], "true or false"),
        ([{"key": SECRET, "org": "a", "enterprise": "b"}], "has both"),
        ([{"key": SECRET, "name": SECRET}], "its key in its name"),
        ([{"key": SECRET}, {"key": SECRET, "org": "a"}], "entry 2 repeats"),
        ([{"key": KEY, "org": "a"}], "also in MEMREPO_API_KEY"),
        (f'[{{"key": "{SECRET}", "content": false, "content": true}}]', "same field twice"),
    ],
)
def test_bad_keys_stop_the_start_with_a_line_that_holds_none_of_them(monkeypatch, listed, told):
    given = {"NATS_URL": "nats://127.0.0.1:9", "API_KEY": KEY, "TOKEN_SECRET": "s"}
    for name, value in (given | {"PLATFORM_KEYS": listed if isinstance(listed, str) else json.dumps(listed)}).items():
        monkeypatch.setenv(f"MEMREPO_{name}", value)
    with pytest.raises(CannotStart, match=r"^MEMREPO_PLATFORM_KEYS: ") as stopped:
        run("session-gateway", None, "127.0.0.1", 0)
    line = str(stopped.value)
    assert (told in line, "hush" in line, KEY in line, "\n" in line) == (True, False, False, False), line


def test_a_plain_key_can_be_given_a_name():
    keys = read_keys([KEY, "old"], json.dumps([{"key": KEY, "name": "backend"}]))
    assert keys == {KEY: PlatformKey(name="backend"), "old": PlatformKey()}


def test_an_organizations_key_makes_no_enterprise_admin(platform):
    body = {"org": ORG, "user": "ada", "role": "enterprise_admin"}
    refused(platform.call("POST", "/viewers", body, KEYS["org"]), 403, "forbidden")
    ok(platform.call("POST", "/viewers", body, KEYS["enterprise"]), 201)
    ok(platform.call("POST", "/viewers", body | {"role": "org_admin"}, KEYS["org"]), 201)
