"""The server here has no model, so an entry bears on a query with which it shares two words."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZipFile

import pytest

from tests.support.platform import eventually, forget, ok, refused, remember, write

TASK = "Plan a birthday dinner"
FACT = "A birthday dinner must be free of peanuts"
# A word counts for more the rarer it is in the drive.
FILLER = "".join(f"- Once drove the old car number {number} to work\n" for number in range(900))


@pytest.fixture
def taught(platform):
    session = platform.open()
    session.save(remember(FACT, path="food"), write("cars.md", FILLER))
    return session


def texts(entries):
    return [entry["text"] for entry in entries]


def test_a_task_adds_what_bears_on_it_to_the_context_and_nothing_else(platform, taught):
    plain, session = platform.open(), platform.open(task=TASK)
    (entry,) = session.recalled
    assert entry == taught.read("food.md")["entries"][0] | {"drive": session.drive}
    assert session.context == f"{plain.context}\n[Recalled from food.md]\n- {FACT} [added: {entry['added']}]\n"
    for task in ("Fix the flaky build", "", " \n"):
        unrelated = platform.open(task=task)
        assert (unrelated.context, unrelated.recalled) == (plain.context, [])
        assert ok(plain.recalling(task)) == {"context": "", "entries": []}


def test_a_task_is_found_at_the_end_of_a_long_paste(platform, taught):
    assert texts(platform.open(task="Traceback line\n" * 50_000 + TASK).recalled) == [FACT]


def test_nothing_is_recalled_that_the_session_was_given(platform, taught):
    taught.save(remember("No birthday dinner on Mondays"), remember(FACT, path="parties"))
    session = platform.open(task=TASK)
    assert (texts(session.recalled), session.recall(TASK)) == ([FACT], [])
    taught.save(remember("Sam likes a late birthday dinner", path="people"))
    assert session.search("late") == session.recall(TASK) == ["Sam likes a late birthday dinner"]
    assert (session.recall(TASK), len(platform.open(parent=session.session).recall(TASK))) == ([], 2)


def test_entries_that_were_given_do_not_crowd_out_one_that_was_not(platform, taught):
    taught.save(*(remember(f"Birthday dinner {number}") for number in range(35)))
    assert texts(platform.open(task="birthday dinner").recalled) == platform.open().recall("birthday dinner") == [FACT]


def test_recalls_that_run_at_once_share_out_the_entries(platform, taught):
    taught.save(*(remember(f"Birthday dinner {number} was good", path="food") for number in range(9)))
    session = platform.open()
    with ThreadPoolExecutor(8) as pool:
        given = [text for some in pool.map(lambda _: session.recall(TASK, max_bytes=200), range(8)) for text in some]
    assert len(given) == len(set(given)) == 10


def test_nothing_is_recalled_of_another_project_the_archive_or_the_forgotten(platform, taught):
    platform.open(project="other").save(remember("Their birthday dinner is at noon"))
    taught.save(write("archive/old.md", "- An old birthday dinner\n"), forget(taught.id_of(FACT, "food.md")))
    platform.open(project="own").save(remember("Our birthday dinner is late", path="projects/own/meals"))
    assert platform.open(project="own").recall(TASK) == ["Our birthday dinner is late"]
    assert platform.open(project="third").recall(TASK) == platform.open().recall(TASK) == []
    assert "An old birthday dinner" in taught.search("old birthday")


def test_a_recall_keeps_to_its_bytes_and_leaves_the_rest_for_the_next(platform, taught):
    taught.save(*(remember(f"Birthday dinner {number} était très réussi", path="food") for number in range(30)))
    session = platform.open()
    answers = [ok(session.recalling("birthday dinner", **more)) for more in ({"max_bytes": 0}, {"max_bytes": 150}, {})]
    sizes = [len(answer["context"].encode()) for answer in answers]
    assert sizes[0] == 0 < sizes[1] <= 150 < 1_400 < sizes[2] <= 1_500
    rest = session.recall("birthday dinner", max_bytes=10**9)
    assert sum(len(answer["entries"]) for answer in answers) + len(rest) == 31
    assert "max_bytes" in refused(session.recalling(TASK, max_bytes=-1), 422, "invalid")["detail"]


def test_memory_the_project_and_the_recalled_share_one_budget(platform, taught):
    session, lines = platform.open(project="web"), "".join(f"- Lesson {n} {'x' * 80}\n" for n in range(400))
    session.save(write("MEMORY.md", lines), write("projects/web.md", lines), base=session.revision)
    later = platform.open(project="web", task=TASK)
    assert (len(later.context.encode()) <= 25_000, later.context_truncated) == (True, True)
    assert (later.context.count("- Lesson 399 "), texts(later.recalled)) == (2, [FACT])


def test_a_recall_covers_the_mounts_for_as_long_as_they_are_mounted(platform):
    team = platform.team("family", ada="write")
    platform.open(teams=["family"]).on("family").save(remember(FACT, path="food"))
    session = platform.open(teams=["family"], task=TASK)
    assert [(entry["text"], entry["drive"]) for entry in session.recalled] == [(FACT, team)]
    assert '[Recalled from food.md, in the shared drive "family"]' in session.context
    bob = platform.open(user="bob")
    bob.save(
        write("cars.md", FILLER),
        remember("Bob hosts the birthday dinner"),
        remember("Bob cooks a birthday dinner", path="food"),
    )
    session.invite("bob", "read")
    assert session.recall(TASK) == ["Bob cooks a birthday dinner"]
    session.dismiss("bob")
    bob.save(remember("Bob skips the birthday dinner", path="food"))
    assert session.recall(TASK) == []


def test_a_resumed_sessions_task_is_judged_against_its_new_context(platform, taught):
    for _ in range(2):
        assert texts(platform.open(external_id="chat", task=TASK).recalled) == [FACT]


def test_a_resumed_session_recalls_an_entry_again_only_if_it_asks_to(platform, taught):
    resets = [False, False, True, False]
    assert [platform.open(external_id="chat", reset_recall=one).recall(TASK) for one in resets] == [[FACT], []] * 2


def test_what_is_recalled_counts_as_used(platform, taught):
    def used():
        export = platform.call("GET", f"/orgs/{platform.org}/users/ada/export")
        return ZipFile(BytesIO(export.content)).read("usage.json").decode()

    before = used()
    platform.open().recall(TASK)
    assert ["food.md" in before, "food.md" in used(), "cars.md" in used()] == [False, True, False]


def test_nothing_is_recalled_without_access_or_memory_or_after_the_end(platform, taught):
    def as_platform(session):
        return platform.call("POST", f"/sessions/{session.session}/recall", {"query": TASK})

    closed, automation = platform.open(access="none", task=TASK), platform.open(origin="automation", task=TASK)
    assert closed.recalled == automation.recalled == []
    refused(as_platform(closed), 403, "forbidden")
    refused(as_platform(automation), 403, "memory_off")
    ended, running = platform.open(), platform.open()
    ok(platform.call("POST", f"/sessions/{ended.session}/end"), 204)
    refused(as_platform(ended), 409, "session_ended")
    ok(platform.switch({"personal": False}, "ada"))
    assert platform.open(task=TASK).recalled == []
    refused(eventually(lambda: (answer := as_platform(running)).is_error and answer), 403, "memory_off")


async def test_the_official_mcp_client_recalls_an_entry_once_with_its_id(platform, taught):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    session = platform.open()
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {session.token}"}, trust_env=False) as http,
        Client(streamable_http_client(session.mcp_url, http_client=http)) as client,
    ):
        first, second = [(await client.call_tool("memory_recall", {"query": TASK})).content[0].text for _ in range(2)]
    assert [FACT in first, taught.id_of(FACT, "food.md") in first, FACT in second] == [True, True, False]
