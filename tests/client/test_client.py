"""The Python client's calls, retries and errors, against a real server."""

import pickle
import time
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from uuid import uuid4

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider

from memrepo_client import AsyncMemrepo, Memrepo, MemrepoError
from scripts.launch import KEY, free_port
from tests.support.platform import eventually, remember, said


class Wire(httpx.HTTPTransport):
    """A transport to the real server. Each function in `faults` intercepts one request, and may pass it on."""

    def __init__(self):
        super().__init__(verify=False)
        self.faults, self.requests = [], []

    def handle_request(self, request):
        def pass_on():
            response = httpx.HTTPTransport.handle_request(self, request)
            response.read()
            return response

        self.requests.append(request)
        return self.faults.pop(0)(pass_on) if self.faults else super().handle_request(request)


def lose_answer(pass_on):
    pass_on()
    raise httpx.ReadError("Connection reset")


def refuse_connection(_):
    raise httpx.ConnectError("Connection refused")


def answer(status, headers=None, **body):
    return lambda _: httpx.Response(status, headers=headers, json=body)


@contextmanager
def refusal(code):
    with pytest.raises(MemrepoError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def memrepo(server, wire):
    with httpx.Client(transport=wire) as http:
        yield Memrepo(server.url, KEY, http=http)


@pytest.fixture
def org():
    return uuid4().hex


@pytest.fixture
def ada(memrepo, org):
    return memrepo.open_session(org, "ada", origin="user")


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    return pauses


def texts(notes, path="MEMORY.md"):
    return [entry.text for entry in notes.read(path).entries]


def test_what_a_session_saves_is_in_the_prompt_of_the_next_and_leaving_ends_it(memrepo, org):
    with memrepo.open_session(org, "ada", origin="user", url="https://agents.example/1") as session:
        assert session.remember("Prefers bun").files[0].added[0].sources == ["https://agents.example/1"]
    assert memrepo.get_session(session.id).ended
    later = memrepo.open_session(org, "ada", origin="user")
    assert later.prompt.startswith(later.instructions)
    assert "- Prefers bun" in later.prompt


async def test_the_asynchronous_client_has_the_same_calls(server, org):
    async with AsyncMemrepo(server.url, KEY) as memrepo:
        async with memrepo.open_session(org, "ada", origin="user") as session:
            for text in ("One", "Two"):
                await session.remember(text)
            assert await session.add_messages([said("user", "Hello")]) == 1
            assert len([card async for card in session.cards()]) == 2
        assert (await memrepo.get_session(session.id)).ended
        later = await memrepo.open_session(org, "ada", origin="user")
        assert [card.files[0].added[0].text async for card in later.history(page_size=1)][:2] == ["Two", "One"]
        with refusal("not_found"):
            await later.read("missing.md")


async def test_the_blocking_client_works_inside_an_event_loop(ada):
    card = ada.remember("One")
    assert next(ada.history()) == card


def test_every_change_and_read_reaches_its_route(memrepo, ada):
    path, data = "ü 100%/a&b#c.bin", bytes(range(256))
    entry = ada.remember("Uses npm", path="tools", section="JavaScript").files[-1].added[0]
    revised = ada.revise(entry.id, "Uses bun")
    ada.write(path, data)
    ada.move("tools.md", "work/tools.md", message="Filed")
    assert ada.read_bytes(path) == data
    assert ada.read("tools.md", revision=revised.revision).entries[0].section == "JavaScript"
    forgotten = ada.forget(ada.search("bun").hits[0].id)
    ada.delete(path)
    assert [file.path for file in ada.files().files] == ["MEMORY.md", "work/tools.md"]
    assert [card.summary for card in ada.history(path="work/tools.md", page_size=1)][1] == "Filed"
    drive = memrepo.drive(ada.drive)
    drive.revert(forgotten.revision)
    assert texts(drive, "work/tools.md") == ["Uses bun"]
    assert drive.export().startswith(b"# v2 git bundle")


def test_a_sandbox_needs_only_the_sessions_environment(ada, monkeypatch):
    for name, value in (ada.environment | {"MEMREPO_API_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    with Memrepo() as sandbox:
        assert sandbox.drive().remember("From the sandbox").session == ada.id
    with refusal("not_configured"):
        Memrepo(credential="")


def test_dreams_are_started_waited_for_and_reviewed(memrepo, ada):
    drive = memrepo.drive(ada.drive)
    ada.add_messages([said("user", "From now on, always use tabs in Makefiles.", at=datetime.now(UTC))])
    first = drive.get_dream(drive.start_dream(review=True).id, wait=60)
    assert drive.approve_dream(first.id).status == "applied"
    assert drive.undo_dream(first.id).status == "undone"
    ada.add_messages([said("user", "From now on, never deploy on Fridays.")])
    second = drive.get_dream(drive.start_dream(review=True).id, wait=60)
    assert drive.discard_dream(second.id).status == "discarded"
    assert [dream.id for dream in drive.dreams(page_size=1)] == [second.id, first.id]
    assert drive.dream_schedule().next_at


def test_ids_of_any_text_reach_their_own_switches(memrepo, org):
    enterprise, orgs = f"{org}/../e?", {f"{org}/%2F #ü{number}" for number in range(3)}
    for one in orgs:
        memrepo.set_org(one, enterprise=enterprise)
    assert {found.org for found in memrepo.orgs(enterprise, page_size=2)} == orgs
    assert memrepo.set_user(one, "a/b", personal=False) == memrepo.get_user(one, "a/b")
    assert memrepo.set_enterprise(enterprise, mode="always_off") == memrepo.get_enterprise(enterprise)
    assert memrepo.get_org(one).locked
    with refusal("invalid"):
        memrepo.get_user(org, "..")


def test_a_session_without_memory_is_empty_and_sends_nothing(memrepo, org, wire):
    with memrepo.open_session(org, "ada", origin="automation") as session:
        assert (session.enabled, session.prompt, session.environment, list(session.cards())) == (False, "", {}, [])
        added = session.add_messages([said("user", "Always use tabs")])
        assert (added, added.dropped) == (0, 1)
        with refusal("memory_off") as caught:
            session.remember("One")
        assert (caught.value.reason, len(wire.requests)) == ("automation", 1)


def test_a_read_only_an_ended_and_a_switched_off_session_are_refused(memrepo, org, ada):
    reader = memrepo.open_session(org, "ada", origin="user", access="read")
    with refusal("forbidden"):
        reader.remember("One")
    assert texts(reader) == []
    reader.end()
    with refusal("unauthenticated"):
        reader.read()
    memrepo.set_user(org, "ada", personal=False)

    def refused():
        try:
            ada.read()
        except MemrepoError as error:
            return error

    assert eventually(refused).reason == "user_off"
    with refusal("memory_off"):
        ada.remember("One")


def test_a_save_is_sent_again_with_its_key_after_the_pause_that_the_server_names(ada, wire, pauses):
    wire.faults = [lose_answer, answer(429, {"Retry-After": "7"}, code="busy", detail="Busy"), answer(502)]
    card = ada.write("a.md", "- One\n")
    assert card.changed
    assert len({request.headers["idempotency-key"] for request in wire.requests[-4:]}) == 1
    assert [int(pause) for pause in pauses] == [0, 7, 0]
    assert list(ada.cards()) == [card]


def test_a_pause_beyond_retry_seconds_is_left_to_the_caller(ada, wire):
    wire.faults = [answer(503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, code="unavailable", detail="Away")]
    with refusal("unavailable") as caught:
        ada.remember("One")
    assert caught.value.retry_after > 3600
    assert pickle.loads(pickle.dumps(caught.value)).maybe_applied


def test_lost_answers_make_no_second_session_message_or_dream(memrepo, org, wire, pauses):
    answers = []
    wire.faults = [lambda pass_on: lose_answer(lambda: answers.append(pass_on().json()))]
    session = memrepo.open_session(org, "ada", origin="user")
    assert session.id == answers[0]["session"]
    wire.faults = [lose_answer]
    assert session.add_messages([said("user", "Hello")]) == 0
    wire.faults = [refuse_connection, lose_answer]
    with refusal("unreachable") as caught:
        memrepo.drive(session.drive).start_dream()
    assert caught.value.maybe_applied
    assert len(list(memrepo.drive(session.drive).dreams())) == 1
    wire.faults = [lose_answer]
    memrepo.delete_session(session.id)
    with refusal("not_found"):
        memrepo.delete_session(session.id)


def test_added_messages_are_a_number_that_also_says_how_many_were_dropped(ada, wire):
    ada.set_access("read")
    wire.faults = [answer(413)]
    added = ada.add_messages([said("user", "One"), said("user", "Two"), said("user", "Three")])
    assert (added + 1, f"{added}", bool(added), added.dropped) == (1, "0", False, 3)


def test_a_transcript_is_split_until_the_server_takes_it(ada, wire):
    wire.faults = [answer(413)]
    assert ada.add_messages(said("tool", "half a pair \ud83d " + "x " * 150_000) for _ in range(5)) == 5
    assert [request.content.count(b'"role"') for request in wire.requests[1:]] == [3, 1, 2, 2]


def test_a_later_servers_fields_values_and_codes_are_taken(ada, wire):
    def later(pass_on):
        card = pass_on().json()
        card["files"][0] |= {"status": "copied", "mood": 1}
        return httpx.Response(200, json=card | {"actor": "importer", "weight": 2})

    wire.faults = [later, answer(451, code="held_for_court", detail="Ask legal.", reason="new")]
    card = ada.remember("One")
    assert (card.actor, card.files[0].status, card.files[0].added[0].text) == ("importer", "copied", "One")
    assert card.at.tzinfo
    assert card.model_dump(mode="json")["actor"] == "importer"
    with refusal("held_for_court"):
        ada.read()


def test_a_stream_that_breaks_inside_an_event_is_resumed_with_nothing_missed_or_repeated(memrepo, org, ada, wire):
    start = memrepo.event_position()
    revisions = [ada.remember(text).revision for text in ("One", "Two", "Three")]

    def broken():
        with httpx.stream("GET", wire.requests[-1].url, headers=wire.requests[-1].headers, verify=False) as real:
            read, chunks = b"", real.iter_bytes()
            while read.count(b"data:") < 2:
                read += next(chunks)
        yield read[: read.index(revisions[1].encode())]
        raise httpx.ReadError("Connection reset")

    wire.faults = [lambda _: httpx.Response(200, headers={"Memrepo-Position": start}, content=broken())]
    events = list(islice(memrepo.events(org=org, after=start), 3))
    assert [event.data.revision for event in events] == revisions
    assert wire.requests[-1].headers["last-event-id"] == events[0].position


async def test_the_asynchronous_client_reads_a_sessions_events(server, memrepo, ada):
    start, card = memrepo.event_position(), ada.remember("One")
    async with AsyncMemrepo(server.url, KEY) as other, aclosing(other.events(session=ada.id, after=start)) as events:
        assert (await anext(events)).data.revision == card.revision


def test_a_webhook_is_made_listed_retried_and_deleted(memrepo, org):
    made = memrepo.create_webhook(f"http://localhost:{free_port()}/hook", types=["policy.changed"])
    try:
        assert made.secret not in repr(made)
        assert memrepo.get_webhook(made.id).url in [webhook.url for webhook in memrepo.webhooks()]
        memrepo.set_org(org, enabled=False)
        assert eventually(lambda: list(memrepo.webhook_failures(made.id)))[0].error == "connection"
        assert memrepo.retry_webhook(made.id).id == made.id
    finally:
        memrepo.delete_webhook(made.id)
    with refusal("not_found"):
        memrepo.get_webhook(made.id)


def test_the_trace_goes_on_in_the_server(ada):
    with TracerProvider().get_tracer("test").start_as_current_span("run") as span, refusal("not_found") as caught:
        ada.read("missing.md")
    assert int(caught.value.trace_id, 16) == span.get_span_context().trace_id


def test_no_repr_or_error_shows_a_credential(memrepo, org, ada, wire, server):
    shown = [memrepo, vars(memrepo), ada, vars(ada), memrepo.drive(ada.drive)]
    wire.faults = [answer(201, token=ada.token)]
    with refusal("bad_answer") as caught:
        memrepo.open_session(org, "ada", origin="user")
    shown += [caught.value, caught.value.__context__]
    with Memrepo(server.url, f"{KEY}\n{KEY}") as broken, refusal("invalid") as caught:
        broken.get_org(org)
    shown.append(caught.value)
    with refusal("not_configured") as caught:
        Memrepo(server.url.replace("//", f"//me:{KEY}@"), KEY)
    assert KEY not in repr([*shown, caught.value])
    assert ada.token not in repr(shown)


def test_a_server_that_is_down_is_named_and_does_not_hide_the_callers_own_error(ada, wire):
    url = f"http://127.0.0.1:{free_port()}"
    with Memrepo(url, KEY, retry_seconds=0) as away, refusal("unreachable") as caught:
        away.set_org("acme", enabled=True)
    assert url in caught.value.detail
    assert not caught.value.maybe_applied
    wire.faults = [answer(500, code="internal", detail="Oh")]
    with pytest.raises(ZeroDivisionError, match="could not be ended"), ada:
        raise ZeroDivisionError


def test_an_expired_token_is_renewed_without_raising_access_or_reviving_a_session(memrepo, org, wire):
    expired = answer(401, code="token_expired", detail="Expired")
    kept, lowered, deleted = (memrepo.open_session(org, "ada", origin="user", access="write") for _ in range(3))
    lowered.set_access("read")
    memrepo.delete_session(deleted.id)
    wire.faults = [expired]
    assert kept.remember("One").session == kept.id
    assert wire.requests[-1].headers["authorization"] == f"Bearer {kept.token}" != f"Bearer {kept.opened.token}"
    for notes, code in ((lowered, "forbidden"), (deleted, "not_found"), (memrepo.drive(kept.drive), "token_expired")):
        wire.faults = [expired]
        with refusal(code):
            notes.save(remember("Two"))


def test_a_renewal_keeps_the_project_and_gives_the_session_nothing(memrepo, org, wire):
    session = memrepo.open_session(org, "ada", origin="user", project="web", task="A secret task")
    session.set_project("api")
    memrepo.drive(session.drive).remember("Deploys on Tuesday mornings")
    wire.faults, wire.requests = [answer(401, code="token_expired", detail="Expired")], []
    assert session.remember("Uses uv").files[-1].path == session.project.path == "projects/api.md"
    assert not any(b"secret task" in request.content for request in wire.requests)
    assert [entry.text for entry in session.recall("Deploy on Tuesday").entries] == ["Deploys on Tuesday mornings"]


def test_a_session_saves_searches_and_recalls_by_project(memrepo, org, ada):
    ada.remember("Installs packages with uv", project="api", description="The backend")
    ada.write("food.md", "- Eats no peanut butter\n", description="Diet")
    web = memrepo.open_session(
        org, "ada", origin="user", project="web", task="Buy peanut butter \ud83d", interface="mcp"
    )
    web.remember("Installs packages with bun")
    web.remember("Likes tea", scope="user")
    assert [entry.path for entry in web.recalled] == ["food.md"]
    assert [(one.id, one.entries) for one in web.projects()] == [("api", 1), ("web", 1)]
    assert [len(web.search("installs", **more).hits) for more in ({}, {"project": "*"}, {"path": "food"})] == [1, 2, 0]
    web.set_project("api")
    said_now = [
        words in web.prompt for words in ("with uv", "with bun", "Likes tea", "[[food]]: Diet", "memory_remember")
    ]
    assert said_now == [True, False, True, True, True]
    assert memrepo.recall(ada.id, "peanut butter", max_bytes=9).context == ""
    assert "peanut" in memrepo.recall(ada.id, "peanut butter").context
    assert memrepo.open_session(org, "ada", origin="automation").recall("peanut butter").entries == []


async def test_an_asynchronous_session_changes_its_project_on_its_mounts_too(server, memrepo, org):
    team = memrepo.drive(memrepo.set_team(org, "shop", {"ada": "read"}).drive)
    team.remember("Installs packages with bun", project="web")
    team.remember("Releases need two approvals", path="projects/web/releases")
    async with AsyncMemrepo(server.url, KEY) as client:
        session = await client.open_session(org, "ada", origin="user", teams=["shop"])
        await session.set_project("web")
        assert "with bun" in session.prompt
        assert [entry.drive for entry in (await session.recall("release approvals")).entries] == [team.id]
        await session.set_project(None)
        assert (session.project, "with bun" in session.prompt) == (None, False)


def test_a_user_is_listed_exported_and_deleted_and_the_audit_log_says_so(memrepo, org, ada):
    assert [user.user for user in memrepo.users(org)] == ["ada"]
    assert [one.session for one in memrepo.user_sessions(org, "ada")] == [ada.id]
    assert memrepo.export_user(org, "ada").startswith(b"PK")
    memrepo.delete_user(org, "ada")
    assert (list(memrepo.users(org)), len(list(memrepo.audit(org, kind="user.deleted")))) == ([], 1)


def test_an_organization_is_deleted_and_its_end_waited_for(memrepo, org, ada):
    deletion = memrepo.delete_org(org, wait=60)
    assert (deletion.status, deletion.deleted_users, list(memrepo.users(org))) == ("done", 1, [])


def test_a_team_and_a_guest_are_mounted_read_checked_out_and_taken_back(memrepo, org, tmp_path):
    team = memrepo.set_team(org, "a/b", {"ada": "write"})
    memrepo.open_session(org, "bob", origin="user").remember("Likes tea")
    session = memrepo.open_session(org, "ada", origin="user", teams=("a/b",), interface="mcp")
    assert session.mount("a/b").remember("Refunds need a ticket").author == "ada"
    checkout = session.mount("a/b").checkout(tmp_path)
    (checkout.path / "rules.md").write_text("- Escalate after a day\n")
    checkout.sync()
    assert texts(memrepo.drive(team.drive), "rules.md") == ["Escalate after a day"]
    assert (
        'drive "a/b", beginning with its MEMORY.md:\n\n# Memory\n\n- Refunds'
        in memrepo.open_session(org, "ada", origin="user", teams=["a/b"]).prompt
    )
    session.add_guest("bob", access="read")
    assert texts(session.mount("bob")) == ["Likes tea"]
    assert [word in session.prompt for word in ('"bob" is the own memory', "Likes tea")] == [True, True]
    session.remove_guest("bob")
    assert "Likes tea" not in session.prompt
    with refusal("not_found"):
        session.mount("bob")
    assert memrepo.get_team(org, "a/b") == team
    assert [(one.team, one.access) for one in memrepo.teams(org, user="ada")] == [("a/b", "write")]


async def test_the_asynchronous_client_has_teams_and_guests(server, org):
    async with AsyncMemrepo(server.url, KEY) as memrepo:
        await memrepo.set_team(org, "support", {"ada": "write"})
        async with memrepo.open_session(org, "ada", origin="user", teams=["support"]) as session:
            await session.add_guest("bob", access="write")
            for name in ("support", "bob"):
                await session.mount(name).remember("Meets on Mondays")
            assert {card.drive async for card in session.cards()} == {
                mount.drive for mount in await memrepo.mounts(session.id)
            }
