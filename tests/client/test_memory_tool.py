"""Anthropic's memory tool, backed by a drive."""

import json

import httpx2
import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.lib.tools import ToolError

from memrepo_client import AsyncMemrepo
from memrepo_client.memory_tool import AsyncMemoryTool, MemoryTool
from scripts.launch import KEY
from tests.support.platform import eventually, forget, ok, remember, write

NOTE = "/memories/n.md"
SCRIPT = [
    {"command": "view", "path": "/memories"},
    {"command": "create", "path": "/memories/draft.md", "file_text": "# Tools\n\n- Uses npm\n"},
    {"command": "str_replace", "path": "/memories/draft.md", "old_str": "npm", "new_str": "bun"},
    {"command": "rename", "old_path": "/memories/draft.md", "new_path": "/memories/tools.md"},
    {"command": "insert", "path": "/memories/MEMORY.md", "insert_line": 2, "insert_text": "- Likes short answers\n"},
    {"command": "delete", "path": "/memories/missing.md"},
]


def scripted_model():
    """Return a mock of the Messages API that makes the script's calls, one a turn, then repeats their results."""
    heard = []

    def answer(request):
        turn = len(heard)
        heard.append(json.loads(request.content)["messages"][-1]["content"][0])
        if turn < len(SCRIPT):
            stop, block = "tool_use", {"type": "tool_use", "id": f"c{turn}", "name": "memory", "input": SCRIPT[turn]}
        else:
            stop, block = "end_turn", {"type": "text", "text": json.dumps(heard[1:])}
        reply = {"id": f"m{turn}", "type": "message", "role": "assistant", "model": "scripted", "content": [block]}
        return httpx2.Response(
            200, json=reply | {"stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
        )

    return httpx2.MockTransport(answer)


def run(claude, tool):
    asked = [{"role": "user", "content": "Remember my tools"}]
    return claude.beta.messages.tool_runner(
        model="scripted", max_tokens=9, max_iterations=9, messages=asked, tools=[tool]
    ).until_done()


def check_script(last, platform):
    results = json.loads(last.content[0].text)
    assert [result.get("is_error", False) for result in results] == [False] * 5 + [True]
    assert results[-1]["content"] == "Error: The path /memories/missing.md does not exist"
    later = platform.open()
    assert "- Likes short answers\n" in later.context
    assert "[[tools]]" in later.context
    assert later.read("tools.md")["content"] == "# Tools\n\n- Uses bun\n"


@pytest.fixture
def tool(memrepo, platform):
    return caller(memrepo.open_session(platform.org, "ada", origin="user"))


def caller(session):
    made = MemoryTool(session)
    return lambda command, path=NOTE, **given: made.call({"command": command, "path": path, "old_path": path, **given})


def test_the_anthropic_packages_runner_saves_a_memory_that_the_next_session_loads(memrepo, platform):
    http = httpx2.Client(transport=scripted_model())
    with (
        Anthropic(api_key="none", base_url="http://model", http_client=http) as claude,
        memrepo.open_session(platform.org, "ada", origin="user") as session,
    ):
        check_script(run(claude, MemoryTool(session)), platform)


async def test_so_does_its_asynchronous_runner(server, platform):
    http = httpx2.AsyncClient(transport=scripted_model())
    async with (
        AsyncAnthropic(api_key="none", base_url="http://model", http_client=http) as claude,
        AsyncMemrepo(server.url, KEY) as memrepo,
        memrepo.open_session(platform.org, "ada", origin="user") as session,
    ):
        check_script(await run(claude, AsyncMemoryTool(session)), platform)


def test_results_have_the_documented_shape(tool, session):
    session.save(write("a/b/c.txt", "x" * 2048), write(".hidden", "x"), write("long.txt", "some words\n" * 9_000))
    assert (
        tool("create", "/memories/a/n.txt", file_text="1\n2\n3\n") == "File created successfully at: /memories/a/n.txt"
    )
    assert tool("view", "/memories/a/").splitlines()[1:] == [
        "2.0K\t/memories/a",
        "2.0K\t/memories/a/b/",
        "2.0K\t/memories/a/b/c.txt",
        "6B\t/memories/a/n.txt",
    ]
    assert not any(name in tool("view", "/memories") for name in (".hidden", "c.txt"))
    assert tool("view", "/memories/a/n.txt", view_range=[2, -1]) == (
        "Here's the content of /memories/a/n.txt with line numbers:\n     2\t2\n     3\t3"
    )
    assert tool("view", "/memories/long.txt").endswith("Go on with view_range [2778, 9000].]")


@pytest.mark.parametrize("given", [{}, {"new_str": None}])
def test_str_replace_without_new_str_deletes_the_text(tool, session, given):
    session.save(write("n.md", "- One\n- Two\n"))
    tool("str_replace", old_str="- One\n", **given)
    assert session.texts("n.md") == ["Two"]


def test_mistakes_are_named_and_change_nothing(tool, session):
    tip = session.save(write("n.md", "- One\n- One more\n"), write("d/x.bin", "AAAA", encoding="base64"))["revision"]
    for command, given, expected in [
        ("view", {"path": "/memories/no.md"}, "does not exist. Please provide a valid path."),
        ("view", {"path": "/memoriesx/n.md"}, "must start with /memories"),
        ("view", {"path": "/memories/d/x.bin"}, "binary"),
        ("view", {"view_range": [5, 9]}, "Invalid `view_range`"),
        ("create", {"path": "/memories/../x.md", "file_text": ""}, "escape"),
        ("create", {"path": "/memories/%2e%2e%2fx.md", "file_text": ""}, "escape"),
        ("create", {"path": "/memories/.git/config", "file_text": ""}, "git's own"),
        ("create", {"file_text": ""}, "File /memories/n.md already exists"),
        ("str_replace", {"old_str": "One", "new_str": ""}, "Multiple occurrences of old_str `One` in lines: 1, 2."),
        ("str_replace", {"old_str": "Two", "new_str": ""}, "did not appear verbatim"),
        ("insert", {"insert_line": 3, "insert_text": "x"}, "[0, 2]"),
        ("insert", {"insert_text": "x"}, "needs `insert_line`"),
        ("insert", {"path": "/memories/d", "insert_line": 0, "insert_text": "x"}, "does not exist"),
        ("delete", {"path": "/memories"}, "cannot be deleted"),
        ("delete", {"path": "/memories/MEMORY.md"}, "cannot be deleted"),
        ("rename", {"path": "/memories/MEMORY.md", "new_path": "/memories/m.md"}, "cannot be moved"),
        ("rename", {"new_path": "/memories/d"}, "The destination /memories/d already exists"),
        ("rename", {"path": "/memories/d", "new_path": "/memories/d/e"}, "into itself"),
        ("erase", {}, "Unknown command"),
    ]:
        with pytest.raises(ToolError) as caught:
            tool(command, **given)
        assert expected in caught.value.content
    assert session.tip() == tip


@pytest.mark.parametrize(("name", "bullet"), [("n.md", "- "), ("n.txt", "")])
def test_stale_edits_in_a_row_land_where_they_were_meant_and_lose_nothing(tool, session, name, bullet):
    def text(words):
        return "".join(f"{bullet}{word}\n" for word in words.split())

    def other_writes(old, new):
        file = session.read(name)
        session.save(write(name, file["content"].replace(text(old), text(new))), base=file["revision"])

    path = f"/memories/{name}"
    session.save(write(name, text("ant bee cat dog eel fox")))
    tool("view", path)
    other_writes("ant", "new1 new2 ant")
    assert "not viewed" in tool("insert", path, insert_line=2, insert_text=text("mine1"))
    other_writes("fox", "fox dogfish")
    tool("insert", path, insert_line=4, insert_text=text("mine2"))
    tool("str_replace", path, old_str="mine1", new_str="mine3")
    assert f"     6\t{bullet}wolf" in tool("str_replace", path, old_str="dog", new_str="wolf")
    assert session.read(name)["content"] == text("new1 new2 ant bee mine3 cat mine2 wolf eel fox dogfish")
    assert session.paths() == ["MEMORY.md", name]


def test_later_edits_neither_bring_back_a_forgotten_entry_nor_overwrite_a_revised_one(tool, session):
    session.save(write("n.md", "- Lives in Bonn\n- Deploys on Mondays\n"))
    tool("view")
    revise = {"op": "revise", "entry": session.id_of("Deploys on Mondays", "n.md"), "text": "Deploys on Tuesdays"}
    session.save(forget(session.id_of("Lives in Bonn", "n.md")), revise)
    tool("insert", insert_line=2, insert_text="- Uses bun")
    assert "Note on /memories/n.md" in tool("str_replace", old_str="Mondays", new_str="Fridays")
    assert sorted(session.texts("n.md")) == ["Deploys on Fridays", "Deploys on Tuesdays", "Uses bun"]


def test_a_directory_is_renamed_with_its_links_and_deleted_without_what_others_have_added(tool, session):
    session.save(*(remember(f"In {name}", path=f"old/{name}") for name in ("a", "b", "deep/c", "d")))
    tool("view", "/memories")
    for name in "ad":
        tool("view", f"/memories/old/{name}.md")
    tool("rename", "/memories/old", new_path="/memories/new")
    assert "[[new/deep/c]]" in session.read()["content"]
    session.save(remember("Unseen", path="new/a"), remember("Unlisted", path="new/e"), remember("Too", path="new/b"))
    tool("insert", "/memories/new/a.md", insert_line=3, insert_text="- Mine")
    assert session.texts("new/a.md") in (["In a", "Mine", "Unseen"], ["In a", "Unseen", "Mine"])
    assert "was kept" in tool("delete", "/memories/new")
    assert {path: session.texts(path) for path in session.paths()[1:]} == {
        "new/a.md": ["Unseen"],
        "new/b.md": ["Too"],
        "new/e.md": ["Unlisted"],
    }
    tool("view", "/memories/new")
    tool("delete", "/memories/new")
    assert session.paths() == ["MEMORY.md"]


@pytest.mark.parametrize(
    ("encoding", "mark", "end"), [("cp1252", "", "\n"), ("utf-16", "", "\r\n"), ("utf-8-sig", "\ufeff", "\r\n")]
)
def test_a_note_in_another_encoding_is_edited_as_text(tool, memrepo, session, encoding, mark, end):
    memrepo.drive(session.drive).write("n.md", f"- Café{end}- Thé{end}".encode(encoding))
    assert tool("view").endswith(":\n     1\t- Café\n     2\t- Thé")
    tool("str_replace", old_str="Café\n- Thé", new_str="Café\n- Maté")
    assert session.read("n.md")["content"] == f"{mark}- Café{end}- Maté{end}"


def test_a_read_only_an_ended_and_a_switched_off_session_are_told_to_go_on_without(memrepo, platform, session, tool):
    reader, ended = (memrepo.open_session(platform.org, "ada", origin="user", access=a) for a in ("read", "write"))
    ended.end()
    assert "MEMORY.md" in caller(reader)("view", "/memories")
    for refused, expected in ((reader, "read-only"), (ended, "has ended")):
        with pytest.raises(ToolError, match=f"{expected}.*Go on without"):
            caller(refused)("create", file_text="- One\n")
    assert session.paths() == ["MEMORY.md"]
    ok(platform.switch({"personal": False}, "ada"))
    eventually(lambda: session.get("/files").status_code == 403)
    for refused in (tool, caller(memrepo.open_session(platform.org, "ada", origin="user"))):
        with pytest.raises(ToolError, match="switched off"):
            refused("create", file_text="- One\n")


def test_a_line_before_the_first_is_a_mistake(tool):
    with pytest.raises(ToolError, match="range of lines"):
        tool("insert", "/memories/MEMORY.md", insert_line=-1, insert_text="- a\n")


def test_the_note_that_the_instructions_name_is_made_edited_and_deleted_as_the_projects(memrepo, platform):
    session = memrepo.open_session(platform.org, "ada", origin="user", project="git@git.example:acme/web.git")
    tool, path = MemoryTool(session), f"/memories/{session.project.path}"
    assert "Note" not in tool.call({"command": "create", "path": path, "file_text": "- Uses npm\n"})
    tool.call({"command": "str_replace", "path": path, "old_str": "npm", "new_str": "bun"})
    tool.call({"command": "insert", "path": path, "insert_line": 0, "insert_text": "- First\n"})
    tool.call({"command": "insert", "path": path, "insert_line": 2, "insert_text": "- Last\n"})
    front = "---\nproject: git.example/acme/web\n---\n"
    assert session.read(session.project.path).content == f"{front}- First\n- Uses bun\n- Last\n"
    assert tool.call({"command": "delete", "path": path}) == f"Successfully deleted {path}"
    assert session.projects() == []
