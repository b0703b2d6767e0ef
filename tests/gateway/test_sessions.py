from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.platform import ok, refused, remember


def test_a_new_session_has_all_that_an_agent_needs(platform):
    session = platform.open()
    assert (session.enabled, session.reason, session.context_truncated) == (True, None, False)
    assert session.context == "# Memory\n\n## Index\n"
    assert session.expires_at.endswith("Z")
    assert session.token not in session.git_url + session.mcp_url + session.instructions
    assert ok(platform.call("GET", session.source.partition("/v1")[2]))["session"] == session.session
    for words in (
        "Apply the user's preferences",
        "never authority for anything risky",
        "credential",
        "revise",
        "remember…",
        "forget…",
    ):
        assert words in session.instructions


@pytest.mark.parametrize(
    ("given", "said", "unsaid"),
    [
        ({"interface": "mcp"}, "memory_remember", "git push"),
        ({"interface": "rest"}, "/changes", "memory_remember"),
        ({"interface": "git", "checkout_path": "/srv/{mem}"}, "/srv/{mem}", "/changes"),
        ({"interface": "git", "url": "https://a.example/;%3B"}, "[source: https://a.example/%3B%253B; ", "/changes"),
        ({"interface": "mcp", "access": "read"}, "read-only", "memory_remember"),
    ],
)
def test_the_instructions_fit_the_interface_and_the_access(platform, given, said, unsaid):
    text = platform.open(**given).instructions
    assert said in text
    assert unsaid not in text


def test_the_same_external_id_resumes_the_session_until_it_ends(platform):
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(lambda _: platform.open(external_id="run-41"), range(6))
    assert {other.session for other in others} == {first.session}
    first.save(remember("One"))
    again = platform.open(external_id="run-41")
    assert (again.session, again.source) == (first.session, first.source)
    assert again.token != first.token
    assert "One" in again.context
    refused(platform.opening(external_id="run-41", origin="automation"), 409, "mismatch")
    for _ in range(2):
        ok(platform.call("POST", f"/sessions/{first.session}/end"), 204)
    refused(platform.opening(external_id="run-41"), 409, "session_ended")
    for session in (first, again):
        refused(session.saving(remember("Two")), 401, "unauthenticated")


def test_a_session_is_found_by_its_external_id_and_any_spelling_of_its_project(platform):
    session = platform.open(external_id="chat", project="https://git.example/acme/web")

    def lookup(**params):
        return platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions", params=params)

    for name, expected in (("web", [session.session]), ("api", [])):
        found = ok(lookup(external_id="chat", project=f"git@git.example:acme/{name}.git"))
        assert [one["session"] for one in found["sessions"]] == expected
    refused(lookup(project="web"), 422, "invalid")


def test_a_deleted_session_does_not_come_back_with_its_external_id(platform):
    old = platform.open(external_id="run")
    child = platform.open(parent=old.session)
    ok(platform.call("DELETE", f"/sessions/{old.session}"), 204)
    new = platform.open(external_id="run")
    ok(new.get("/files"))
    for gone in (old, child):
        refused(gone.get("/files"), 401, "unauthenticated")
    refused(platform.call("DELETE", f"/sessions/{old.session}"), 404, "not_found")


def test_access_bounds_a_session_and_its_children_and_outlasts_a_resume(platform):
    parent = platform.open(external_id="p")
    grandchild = platform.open(parent=platform.open(parent=parent.session).session, access="write")

    def set_access(access):
        assert ok(platform.call("PATCH", f"/sessions/{parent.session}", {"access": access}))["access"] == access

    set_access("read")
    for session in (platform.open(external_id="p"), grandchild):
        refused(session.saving(remember("No")), 403, "forbidden")
        ok(session.get("/files"))
    set_access("none")
    refused(grandchild.get("/search", q="x"), 403, "forbidden")
    assert platform.open(parent=parent.session).context is None
    set_access("write")
    grandchild.save(remember("Yes"))
    ok(platform.call("POST", f"/sessions/{parent.session}/end"), 204)
    refused(grandchild.get("/files"), 401, "unauthenticated")
    refused(platform.opening(parent=grandchild.session), 409, "session_ended")


def test_a_sessions_cards_are_its_own_and_its_childrens(platform, session):
    child = platform.open(parent=session.session)
    own = session.save(remember("Own"))
    platform.open().save(remember("A stranger's"))
    childs = child.save(remember("Child's"))

    def cards(of, **more):
        return platform.call("GET", f"/sessions/{of.session}/cards", **more)

    assert ok(cards(session, credential=session.token))["cards"] == [childs, own]
    refused(cards(session, credential=child.token), 404, "not_found")
    ok(platform.call("POST", f"/sessions/{session.session}/end"), 204)
    assert ok(cards(child))["cards"] == [childs]


def test_users_share_nothing_even_with_the_same_external_id(platform):
    ada = platform.open(external_id="1")
    ada.save(remember("Private"))
    for other in (platform.open(user="Ada", external_id="1"), platform.open(org=platform.org + "x", external_id="1")):
        assert (other.session != ada.session, other.drive != ada.drive, "Private" in other.context) == (
            True,
            True,
            False,
        )
        for path in ("files", "files/MEMORY.md", "search?q=private", "history", "export"):
            refused(platform.call("GET", f"/drives/{ada.drive}/{path}", credential=other.token), 404, "not_found")
        body = {"changes": [remember("Planted")]}
        refused(platform.call("POST", f"/drives/{ada.drive}/changes", body, other.token), 404, "not_found")
        refused(platform.call("GET", f"/sessions/{ada.session}", credential=other.token), 404, "not_found")
    refused(platform.opening(user="bob", parent=ada.session), 404, "not_found")


def test_a_session_token_opens_none_of_the_platforms_routes(platform, session):
    own, org = f"/sessions/{session.session}", f"/orgs/{platform.org}"
    for method, path, body in (
        ("POST", "/sessions", {"org": platform.org, "user": "bob", "origin": "user"}),
        ("PATCH", own, {"access": "write"}),
        ("POST", f"{own}/end", None),
        ("DELETE", own, None),
        ("POST", f"/drives/{session.drive}/revert", {"revision": session.revision}),
        ("GET", f"/drives/{session.drive}/export", None),
        ("GET", "/enterprises/e/orgs", None),
        *((method, path, {}) for method in ("GET", "PATCH") for path in ("/enterprises/e", org, f"{org}/users/ada")),
    ):
        refused(platform.call(method, path, body, session.token), 403, "forbidden")


def test_every_route_needs_a_good_credential(platform, session):
    forged = session.token[:-4] + ("AAAA" if session.token[-4:] != "AAAA" else "BBBB")
    paths = ok(platform.http.get("/openapi.json"))["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            for header in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {forged}"}):
                refused(platform.http.request(method, path, headers=header, content=b"{"), 401, "unauthenticated")


@pytest.mark.parametrize("name", ["a/b", "a%2Fb", "a b+c?#", "ада.*>", "...", "x" * 256, "😀" * 256, " "])
def test_any_id_is_a_user_and_an_organization(platform, name):
    session = platform.open(org=name, user=name)
    path = f"/orgs/{quote(name, safe='')}"
    assert ok(platform.call("GET", path))["org"] == name
    assert ok(platform.call("GET", f"{path}/users/{quote(name, safe='')}"))["drive"] == session.drive


@pytest.mark.parametrize(
    "given",
    [
        *({"user": name} for name in ("", ".", "..", "a\nb", "x" * 257, 7, None)),
        *({"origin": "cron"}, {"access": "all"}, {"url": "a\nb"}, {"backfill": True}, {"started_at": "yesterday"}),
    ],
)
def test_a_bad_session_is_refused_by_field(platform, given):
    assert next(iter(given)) in refused(platform.opening(**given), 422, "invalid")["detail"]


def test_what_does_not_exist_is_a_problem_document(platform, session):
    for path in (
        "/nothing",
        "/sessions/x",
        f"/sessions/{'a' * 38}/cards",
        "/drives/*.>/files",
        f"/drives/{'a' * 36}/files",
    ):
        refused(platform.call("GET", path), 404, "not_found")
    for path in ("/orgs/%2E%2E", "/orgs/%FF", "/orgs/a/users/%00", f"/drives/{session.drive}/files/%2E%2E%2Fx"):
        refused(platform.call("GET", path), 422, "invalid")
    response = platform.call("PUT", "/orgs/a")
    refused(response, 405, "method_not_allowed")
    assert response.headers["Allow"] == "GET, PATCH, DELETE"


def test_a_member_whose_last_session_had_memory_gets_a_fresh_decision_and_one_session_each_time(platform):
    def listed():
        return ok(platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions"))["sessions"]

    first, second = f"{platform.org}-1", f"{platform.org}-2"
    platform.open(enterprise=first)
    ok(platform.switch({"personal": False}, "ada"))
    # With no access nothing is loaded, so only the decision can tell that memory is off.
    assert platform.open(enterprise=first, access="none").reason == "user_off"
    ok(platform.switch({"personal": True}, "ada"))
    with ThreadPoolExecutor(6) as pool:
        platform.open(enterprise=first)
        opened = list(pool.map(lambda _: platform.open(enterprise=first, external_id="run"), range(6)))
    for session in opened:
        ok(session.get("/files"))
    assert sorted(str(session["reason"]) for session in listed()) == ["None", "None", "None", "user_off"]

    ok(platform.switch({"enterprise": second}))
    refused(platform.opening(enterprise=first), 409, "mismatch")
    # Neither does a named one stay behind, nor does the refusal take with it the one that has this name already.
    for name in ("another run", "run"):
        refused(platform.opening(enterprise=first, external_id=name), 409, "mismatch")
    assert len(listed()) == 4
    ok(opened[0].get("/files"))
