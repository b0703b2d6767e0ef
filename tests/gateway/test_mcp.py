"""The tools, called with plain JSON-RPC. The real clients are in test_mcp_clients.py."""

import base64
import re

import pytest

from scripts.launch import KEY
from tests.support.mcp_tools import MODERN, Tools
from tests.support.platform import eventually, ok, refused, remember, write
from tests.support.world import DAY, running

SAVES = {
    "memory_remember": {"text": "Two"},
    "memory_revise": {"entry": "0" * 18, "text": "Two"},
    "memory_forget": {"entry": "0" * 18},
    "memory_write": {"path": "b.md", "content": "- Two\n"},
    "memory_move": {"path": "a.md", "to": "b.md"},
    "memory_delete": {"path": "a.md"},
}
READS = {"memory_list": {}, "memory_read": {}, "memory_search": {"query": "one"}, "memory_recall": {"query": "one"}}


@pytest.fixture
def tools(session):
    return Tools(session)


def fenced(text):
    return re.search(r"^(`{3,})\n(.*?)^\1$", text, re.DOTALL | re.MULTILINE)[2]


def revision_in(text):
    return re.search(r"revision (\w{40})", text)[1]


def test_a_page_of_a_foreign_origin_is_refused(tmp_path):
    given = {"public_url": "https://Memory.example:443/base", "allowed_origins": "https://*.app.example"}
    with running(tmp_path, **given) as world, world.platform() as platform:
        headers = {"Authorization": f"Bearer {platform.open().token}", "Accept": "application/json, text/event-stream"}

        def ask(origin, host="gateway"):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
            return platform.http.post("/mcp", json=body, headers=headers | {"Origin": origin, "Host": host})

        for asked in (["https://memory.example"], ["https://eu.app.example"], ["http://[::1]:8080", "[::1]:8080"]):
            assert ok(ask(*asked))["result"]["tools"]
        for origin in ("null", "", "https://other.example", "https://eu.app.example.other", "http://memory.example"):
            refused(ask(origin), 403, "forbidden")
        refused(ask("http://rebound.example:8080", "rebound.example:8080"), 403, "forbidden")
        refused(ask("http://localhost:3000", "localhost:8080"), 403, "forbidden")


def test_the_ten_tools_are_listed_with_their_arguments_and_what_they_may_do(tools):
    listed = {tool["name"]: tool for tool in ok(tools.post("tools/list"))["result"]["tools"]}
    assert {name: set(tool["inputSchema"]["required"]) for name, tool in listed.items()} == {
        name: set(arguments) for name, arguments in (READS | SAVES).items()
    }
    assert {name for name, tool in listed.items() if tool["annotations"]["readOnlyHint"]} == set(READS)
    for tool in listed.values():
        assert all(field["type"] and field["description"] for field in tool["inputSchema"]["properties"].values())


@pytest.mark.parametrize("version", ["2024-11-05", "2025-06-18", MODERN])
def test_each_tool_does_its_work_and_its_text_has_what_the_next_one_needs(session, version):
    tools = Tools(session, version)
    saved = tools("memory_remember", text="Deploys on Fridays", path="ops", section="Releases")
    (entry,) = session.read("ops.md")["entries"]
    assert (entry["section"], entry["sources"]) == ("Releases", ["https://agents.example/s/1"])
    assert saved.startswith("Updated memory: Remembered 1 entry in ops.md\n")
    for text in (saved, tools("memory_read", path="ops.md"), tools("memory_search", query="deploy")):
        assert f"{entry['id']}: Deploys on Fridays" in text

    revised = tools("memory_revise", entry=entry["id"], text="Deploys on Mondays")
    assert f"{session.id_of('Deploys on Mondays', 'ops.md')}: Deploys on Mondays" in revised
    assert "Moved ops.md to work/ops.md" in tools("memory_move", path="[[ops]]", to="work/ops.md")
    assert "[[work/ops]]" in tools("memory_read")
    assert "Deploys on Mondays" in tools("memory_forget", entry=session.id_of("Deploys on Mondays", "work/ops.md"))
    assert session.texts("work/ops.md") == []
    assert "Nothing in memory matches" in tools("memory_search", query="mondays")

    tools("memory_write", path="run.sh", content="make\n", message="Keep the script")
    assert session.history()[0]["summary"] == "Keep the script"
    assert "run.sh (5 bytes)" in tools("memory_list")
    assert "Not an entry: make (in run.sh)" in tools("memory_search", query="make")
    assert "Deleted run.sh" in tools("memory_delete", path="run.sh")
    assert session.paths() == ["MEMORY.md", "work/ops.md"]


def test_a_save_comes_with_its_card_for_the_host(session, tools):
    assert tools.result("memory_remember", {"text": "One"})["_meta"]["memrepo/card"] == session.history()[0]


def test_a_stale_write_of_what_was_read_is_merged(platform, session, tools):
    session.save(write("a.md", "# A\n\n- One\n- Old\n\n````sh\nmake\n````\n"))
    shown = tools("memory_read", path="a.md")
    assert fenced(shown) == session.read("a.md")["content"]
    other = platform.open()
    other.save(remember("Theirs", path="a.md"), {"op": "forget", "entry": other.id_of("Old", "a.md")})
    tools("memory_write", path="a.md", content=fenced(shown).replace("- One", "- Mine\n- One"), base=revision_in(shown))
    assert sorted(session.texts("a.md")) == ["Mine", "One", "Theirs"]


def test_conflicts_and_warnings_name_the_entries_to_act_on(platform, session, tools):
    session.save(remember("Runs the unit tests with pytest before each push"))
    old = session.id_of("Runs the unit tests with pytest before each push")
    warned = tools("memory_remember", text="Runs the unit tests with pytest before each commit")
    assert re.search(f"^Warning: .*{old}.*before each push", warned, re.MULTILINE)
    platform.open().save({"op": "revise", "entry": old, "text": "Runs no tests"})
    conflict = tools("memory_revise", entry=old, text="Runs all tests")
    assert "Conflict in MEMORY.md: " in conflict
    assert all(session.id_of(text) in conflict for text in ("Runs no tests", "Runs all tests"))


@pytest.mark.parametrize("path", ["a/v1.2.md", "a/v1.2", "./a/v1.2.md", "[[a/v1.2]]", "[[ a/v1.2.md#Top|notes ]]"])
def test_a_note_is_read_by_any_spelling_of_its_link(session, tools, path):
    session.save(write("a/v1.2.md", "- One\n"))
    assert tools("memory_read", path=path).startswith("File a/v1.2.md at revision ")


def test_other_encodings_are_shown_as_text_and_a_binary_file_is_not_shown(tools):
    for path, data in (("old.md", "- Café\n".encode("utf-16")), ("logo.png", b"\x89PNG\0\0\1\2")):
        tools("memory_write", path=path, content=base64.b64encode(data).decode(), encoding="base64")
    assert "- Café\n" in tools("memory_read", path="old")
    assert "is not text (8 bytes)" in tools("memory_read", path="[[logo.png]]")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_long_file_comes_in_parts_of_one_revision_each_with_the_ids_of_its_entries(session, tools, end):
    content = "".join(f"- Fact number {number}{end}" for number in range(1_500)) + end + "x" * 50_000 + end
    session.save(write("long.md", content))
    entries = session.read("long.md")["entries"]
    parts = [tools("memory_read", path="long.md")]
    session.save({"op": "delete", "path": "long.md"})
    while more := re.search(r'offset=(\d+) and revision="(\w+)"', parts[-1]):
        parts.append(tools("memory_read", path="long.md", offset=more[1], revision=more[2]))
    assert "".join("".join(map(fenced, parts)).splitlines()) == "".join(content.splitlines())
    assert all(len(part) < 42_000 and "Do not give memory_write a part" in part for part in parts)
    ids = {entry["text"]: entry["id"] for entry in entries}
    for part in parts:
        facts = re.findall(r"Fact number \d+", fenced(part))
        assert re.findall(r"^(\w+): (Fact.*)", part, re.MULTILINE) == [(ids[fact], fact) for fact in facts]


def test_a_list_that_is_cut_says_how_to_go_on(session, tools):
    session.save(*(write(f"{number}.txt", "word") for number in range(210)))
    first = tools("memory_list")
    second = tools("memory_list", cursor=re.search(r'cursor="(.*?)"', first)[1])
    assert re.findall(r"^(\S+) \(", f"{first}\n{second}", re.MULTILINE) == session.paths()
    assert "cursor" not in second
    assert "higher limit" in tools("memory_search", query="word")


def test_a_call_that_is_sent_twice_changes_memory_once(session, tools):
    def twice(name, fails=False, **arguments):
        tools(name, **arguments)
        tip = session.tip()
        assert "Nothing changed." in tools(name, fails, **arguments)
        assert session.tip() == tip

    twice("memory_remember", text="One")
    twice("memory_revise", entry=session.id_of("One"), text="Two")
    twice("memory_forget", entry=session.id_of("Two"))
    twice("memory_remember", text="One")
    twice("memory_write", fails=True, path="a.md", content="- A\n")
    twice("memory_write", path="a.md", content="- A\n- B\n", base=session.tip())
    twice("memory_move", fails=True, path="a.md", to="b.md")
    twice("memory_delete", fails=True, path="b.md")
    assert session.texts() == ["One"]


@pytest.mark.parametrize("key", [{"meta": {"memrepo/idempotency-key": "k"}}, {"headers": {"Idempotency-Key": "k"}}])
def test_a_retry_with_a_key_does_not_bring_back_what_was_forgotten(session, tools, key):
    first = tools.result("memory_remember", {"text": "One"}, **key)
    tools("memory_forget", entry=session.id_of("One"))
    assert tools.result("memory_remember", {"text": "One"}, **key) == first
    assert session.texts() == []


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("memory_remember", {}, "text: Field required. memory_remember takes text, scope (optional)"),
        ("memory_remember", {"text": ["One"]}, "(invalid): text: "),
        ("memory_remember", {"text": " "}, "(invalid): The text is empty"),
        ("memory_remember", {"text": "x" * 2_001}, "(too_large)"),
        ("memory_remember", {"text": "One", "path": "../a.md"}, "(invalid)"),
        ("memory_write", {"path": "a.md", "content": "", "bsae": "1"}, "bsae: "),
        ("memory_write", {"path": "MEMORY.md", "content": ""}, "(exists)"),
        ("memory_write", {"path": "MEMORY.md", "content": "", "base": "1"}, "memory_read shows the revision"),
        ("memory_write", {"path": "a.md", "content": "x" * (2**20 + 1)}, "(too_large)"),
        ("memory_forget", {"entry": "nothing"}, "Use memory_search"),
        ("memory_delete", {"path": "MEMORY.md"}, "(invalid)"),
        ("memory_read", {"path": "nothing"}, "Use memory_list"),
        ("memory_read", {"offset": 10**30}, "smaller offset"),
        ("memory_search", {"query": "a", "limit": 0}, "limit: "),
        ("memory_list", {"cursor": "nothing"}, "(invalid)"),
    ],
)
def test_a_bad_call_is_a_tool_error_that_says_what_to_do(session, tools, name, arguments, said):
    assert said in tools(name, fails=True, **arguments)
    assert session.tip() == session.revision


def test_null_and_empty_text_stand_for_an_argument_left_out(session, tools):
    tools("memory_remember", text="One", path="", section=None, base="")
    assert "- One" in tools("memory_read", path=None, offset=None, revision="")


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_what_is_no_call_of_a_tool_is_refused_by_the_protocol(platform, session, version):
    unknown = ok(Tools(session, version).post("tools/call", {"name": "memory_erase"}))["error"]
    assert (unknown["code"], "memory_forget" in unknown["message"]) == (-32602, True)
    headers = {
        "Authorization": f"Bearer {session.token}",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": version,
    }
    assert ok(platform.http.post("/mcp", content="{", headers=headers), 400)["error"]["code"] == -32700
    refused(platform.http.post("/mcp", content=b" " * (2**23 + 1), headers=headers), 413, "too_large")
    for method in ("GET", "DELETE"):
        response = platform.http.request(method, "/mcp", headers=headers)
        refused(response, 405, "method_not_allowed")
        assert response.headers["allow"] == "POST"


def test_a_read_only_session_reads_and_cannot_save(platform, session):
    tip = session.save(remember("One", path="a.md"))["revision"]
    tools = Tools(platform.open(access="read"))
    assert "One" in tools("memory_read", path="a")
    for name, arguments in SAVES.items():
        assert re.match(r"Error \(forbidden\).*Do not try again", tools(name, fails=True, **arguments))
    assert session.tip() == tip


def test_every_tool_is_refused_once_memory_is_switched_off(platform, session, tools):
    tools("memory_remember", text="One", path="a.md")
    ok(platform.switch({"personal": False}, "ada"))
    eventually(lambda: tools.result("memory_read", {})["isError"])
    for name, arguments in (READS | SAVES).items():
        assert tools(name, fails=True, **arguments).startswith("Error (memory_off): The user has turned")


def test_only_the_token_of_a_running_session_gets_in(platform, session, tools):
    refused(platform.http.post("/mcp", json={}), 401, "unauthenticated")
    refused(tools.post("tools/list", headers={"Authorization": "Bearer nothing"}), 401, "unauthenticated")
    refused(tools.post("tools/list", headers={"Authorization": f"Bearer {KEY}"}), 403, "forbidden")
    ok(platform.call("POST", f"/sessions/{session.session}/end"), 204)
    eventually(lambda: tools.post("tools/list").status_code != 200)
    refused(tools.post("tools/call", {"name": "memory_read"}), 401, "unauthenticated")


def test_too_many_saves_are_a_tool_error_and_an_expired_token_is_a_401(tmp_path):
    with running(tmp_path, max_saves_per_minute=1) as world, world.platform() as platform:
        tools = Tools(platform.open())
        tools("memory_remember", text="One")
        assert re.match(r"Error \(busy\).*Nothing changed", tools("memory_remember", fails=True, text="Two"))
        world.now += DAY
        refused(tools.post("tools/list"), 401, "token_expired")


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_it_answers_under_any_host_name_with_or_without_a_slash(session, version, path):
    headers = {"Host": "memrepo.agents.svc.cluster.local:8080"}
    assert not Tools(session, version, path).result("memory_list", {}, headers=headers)["isError"]
