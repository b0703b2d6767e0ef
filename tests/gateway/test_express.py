"""The three routes that skip FastAPI answer as they would through it."""

import json

from memrepo_gateway.http.express import Express
from scripts.launch import KEY
from tests.support.platform import remember
from tests.support.world import running

QUERIES = [
    *("", "q", "q=", "q=tea", "q=a&q=tea", "q=%ff%00", "q=t+%2B%C3%A9", "q=tea;limit=1", "q=tea&drive=x&call=y"),
    *(f"q=tea&{more}" for more in ("limit=", "limit=1.0", "limit=%201", "limit=0&limit=1", "limit=0", "revision=")),
    f"q=tea&limit={10**30}",
]


def requests_for(session):
    drive = f"/v1/drives/{session.drive}"
    save = json.dumps({"changes": [remember("Likes green tea")], "base": None}).encode()
    opening = {"org": session.platform.org, "user": "ada", "origin": "user", "external_id": "run"}
    keyed = [("Idempotency-Key", "one")]
    yield from (("GET", f"{drive}/search?{query}", [], b"") for query in QUERIES)
    yield "GET", f"{drive}/search?q=tea", [], b"not json"
    yield "GET", "/v1/drives/nothing/search?q=tea", [], b""
    for body in (save, b"\xef\xbb\xbf" + save, b"", b"null", b"[]", b'{"changes": []}', b'{"body": %s}' % save):
        yield "POST", f"{drive}/changes?key=two&body=x", keyed, body
    for headers in ([*keyed, ("Idempotency-Key", "two")], [*keyed, ("Content-Type", "text/plain")]):
        yield "POST", f"{drive}/changes", headers, save
    yield "POST", f"{drive}/changes", [("Idempotency-Key", "")], save
    for more in ({}, {"url": None, "backfill": "no"}, {"origin": "automation"}, {"user": 1}, {"unknown": 1}):
        yield "POST", "/v1/sessions", [], json.dumps(opening | more).encode()


def answer_to(platform, method, url, headers, body):
    response = platform.http.request(method, url, headers=[("Authorization", f"bearer  {KEY}"), *headers], content=body)
    document = {name: value for name, value in response.json().items() if name not in ("trace_id", "token")}
    return response.status_code, sorted(response.headers), response.headers["content-type"], document


async def pass_by(self, scope, receive, send):
    await self._app(scope, receive, send)


def test_odd_requests_get_the_same_answer_on_both_ways(tmp_path, monkeypatch):
    with running(tmp_path, search_model="off") as world, world.platform() as platform:
        session = platform.open()
        session.save(remember("Likes tea"), remember("Buys tea"))
        statuses = set()
        for request in requests_for(session):
            quick = answer_to(platform, *request)
            with monkeypatch.context() as patch:
                patch.setattr(Express, "__call__", pass_by)
                assert answer_to(platform, *request) == quick, request
            statuses.add(quick[0])
    assert statuses == {200, 201, 404, 409, 422}
