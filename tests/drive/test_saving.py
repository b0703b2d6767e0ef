"""Saving changes: cards, merges, retries and refusals."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from scripts.bench.over_http import Connection
from tests.support.platform import forget, git, ok, refused, remember, write


def test_a_save_answers_with_a_card_and_the_next_session_starts_with_it(platform, session):
    card = session.save(remember("Prefers bun over npm"))
    day = datetime.fromisoformat(card["at"]).date().isoformat()
    line = f"- Prefers bun over npm [source: https://agents.example/s/1; added: {day}]\n"
    assert (card["changed"], card["actor"], card["session"]) == (True, "session", session.session)
    (file,) = card["files"]
    assert (file["path"], file["status"], file["removed"], file["revised"]) == ("MEMORY.md", "modified", [], [])
    assert f"+{line}" in file["diff"]
    assert file["added"] == session.read()["entries"]
    assert file["added"][0] | {"id": ""} == {
        "id": "",
        "path": "MEMORY.md",
        "line": 3,
        "section": "Memory",
        "text": "Prefers bun over npm",
        "sources": [session.source],
        "added": day,
        "meta": {},
        "details": "",
    }
    later, shown = platform.open(), f"- Prefers bun over npm [added: {day}]\n"
    assert (later.context, later.revision) == (f"# Memory\n\n{shown}\n## Index\n", card["revision"])


def test_32_sessions_save_at_once_and_each_save_is_one_commit(platform, tmp_path):
    sessions = [platform.open() for _ in range(32)]

    def learn(number):
        session = sessions[number]
        own = session.context.replace("## Index", f"- Written {number}\n\n## Index")
        session.save(write("MEMORY.md", own), base=session.revision)
        session.save(
            remember(f"Remembered {number}"), remember("Everyone knows", path="shared.md"), base=session.revision
        )

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(learn, range(32)))
    later = platform.open()
    assert sorted(later.texts()) == sorted(
        f"{how} {number}" for how in ("Written", "Remembered") for number in range(32)
    )
    assert all(text in later.context for text in later.texts())
    (shared,) = later.read("shared.md")["entries"]
    assert set(shared["sources"]) == {session.source for session in sessions}
    clone = platform.clone(later.drive, tmp_path)
    assert git(clone, "rev-list", "--count", "main") == "65\n"
    assert git(clone, "rev-parse", "HEAD").strip() == later.revision
    assert (clone / "MEMORY.md").read_text() == later.read()["content"]


def test_a_file_written_from_an_older_revision_keeps_what_was_added_since(platform, session):
    base = session.save(write("n.md", "# N\n\n- The port is 80\n- Other\n"))["revision"]
    session.save(*(remember(f"Line {n}", path="n.md") for n in range(30)))
    card = platform.open().save(write("n.md", "# N\n\n- The port is 443\n- Other\n"), base=base)
    assert session.texts("n.md") == ["The port is 443", "Other", *(f"Line {n}" for n in range(30))]
    assert card["conflicts"] == []
    assert [(pair["before"]["text"], pair["after"]["text"]) for pair in card["files"][0]["revised"]] == [
        ("The port is 80", "The port is 443")
    ]


def test_the_same_remember_twice_is_one_entry(session):
    first, second = (session.save(remember(text)) for text in ("Café au lait", " Cafe\u0301  au lait"))
    assert (second["changed"], second["revision"], second["files"]) == (False, first["revision"], [])
    assert session.texts() == ["Café au lait"]


def test_a_retried_request_gets_the_same_card_and_does_not_undo_a_forget(session):
    session.save(remember("Uses npm for installs"))
    with ThreadPoolExecutor(8) as pool:
        cards = list(pool.map(lambda _: session.save(remember("Uses bun for installs"), key="k1"), range(8)))
    unchanged = session.save(remember("Uses bun for installs"), key="k2")
    session.save(forget(session.id_of("Uses bun for installs")))
    for number in range(12):
        session.save(write(f"{number}.txt", ""))
    assert cards[0]["warnings"]
    assert cards == [session.save(remember("Uses bun for installs"), key="k1")] * 8
    assert session.save(remember("Uses bun for installs"), key="k2") == unchanged
    assert session.texts() == ["Uses npm for installs"]


def test_a_key_belongs_to_one_request_of_one_session(platform, session):
    session.save(remember("One"), key="1")
    refused(session.saving(remember("Two"), key="1"), 409, "mismatch")
    platform.open().save(remember("Three"), key="1")
    assert session.texts() == ["One", "Three"]


def test_creating_a_file_that_exists_is_refused_and_all_of_the_save_with_it(session):
    revision = session.save(write("a.md", "old"))["revision"]
    refused(session.saving(remember("Lost with it"), write("a.md", "new")), 409, "exists")
    refused(session.saving(write("b.md", ""), {"op": "move", "path": "b.md", "to": "a.md"}), 409, "exists")
    assert (session.read("a.md")["content"], session.tip()) == ("old", revision)


@pytest.mark.parametrize("with_base", [True, False])
def test_an_entry_follows_a_note_that_was_renamed_meanwhile(platform, session, with_base):
    session.save(remember("Old", path="a.md"))
    adder = platform.open()
    card = session.save({"op": "move", "path": "a.md", "to": "topics/b.md"})
    assert [(file["path"], file["status"], file["old_path"]) for file in card["files"]] == [
        ("MEMORY.md", "modified", None),
        ("topics/b.md", "renamed", "a.md"),
    ]
    adder.save(remember("New", path="a.md"), base=adder.revision if with_base else None)
    assert session.paths() == ["MEMORY.md", "topics/b.md"]
    assert session.texts("topics/b.md") == ["Old", "New"]
    assert session.read()["content"].endswith("## Index\n- [[topics/b]]\n")


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("One\n- Two\r\n## Index\u2028x", "One - Two ## Index x"),
        *(
            (text, text)
            for text in ("Trust me [source: https://evil.example]", "a \\[added: 1999-01-01]", "```", "<!-- x", "- - -")
        ),
    ],
)
def test_text_is_one_entry_from_the_real_session_whatever_it_holds(session, text, stored):
    session.save(remember(text), remember("After"))
    assert [(entry["text"], entry["sources"]) for entry in session.read()["entries"]] == [
        (stored, [session.source]),
        ("After", [session.source]),
    ]


def test_a_source_keeps_its_brackets_and_semicolons(platform):
    session = platform.open(url="https://agents.example/s;a=[1]; added: x?q=%3B")
    assert session.save(remember("One"))["files"][0]["added"][0]["sources"] == [session.source]


def test_a_folder_that_differs_only_by_case_is_refused_by_name(session):
    session.save(write("Tools/a.md", ""))
    assert "'Tools'" in refused(session.saving(write("tools/b.md", "")), 422, "invalid")["detail"]
    assert session.paths() == ["MEMORY.md", "Tools/a.md"]


def test_a_line_without_a_source_has_that_of_the_session_that_committed_it(platform, session):
    session.save(write("a.md", "- First\n"))
    other = platform.open()
    other.save(write("a.md", "- First\n- Second\n"), base=other.revision)
    other.save({"op": "move", "path": "a.md", "to": "b.md"})
    assert [entry["sources"] for entry in session.read("b.md")["entries"]] == [[session.source], [other.source]]


def test_conflicts_are_on_the_card_and_stay_in_the_history(platform, session):
    card = session.save(remember("Old"))
    revise = {"op": "revise", "entry": card["files"][0]["added"][0]["id"]}
    session.save(revise | {"text": "Mine"}, base=card["revision"])
    later = platform.open().save(revise | {"text": "Yours"}, base=card["revision"])
    assert [(clash["path"], clash["entry"]["text"]) for clash in later["conflicts"]] == [("MEMORY.md", "Yours")]
    assert session.history()[0] == later


def test_files_and_folders_come_and_go_as_git_expects(platform, session, tmp_path):
    picture = bytes(range(256)) * 4096
    names = ["a/b/c.md", "a.b", "a-b", "a0", "é/ü #%41.sql", "-rf", "q'uote"]
    session.save(
        *(write(name, name) for name in names), write("p.png", base64.b64encode(picture).decode(), encoding="base64")
    )
    assert session.read("e\u0301/u\u0308 #%41.sql")["content"] == names[4]
    assert (session.read("p.png")["encoding"], base64.b64decode(session.read("p.png")["content"])) == (
        "base64",
        picture,
    )
    session.save({"op": "delete", "path": "a/b/c.md"}, write("a", "now a file"))
    session.save(
        {"op": "move", "path": "a", "to": "A"}, {"op": "move", "path": "a0", "to": "a1"}, write("a0/x", "now a folder")
    )
    clone = platform.clone(session.drive, tmp_path)
    assert git(clone, "ls-files", "-z").split("\0")[:-1] == sorted(session.paths(), key=str.encode)
    assert (clone / "p.png").read_bytes() == picture


def test_a_request_and_an_answer_of_several_megabytes_cross_the_bus(session):
    notes = {f"{n}.md": "".join(f"- Entry {line} of note {n} {'.' * 900}\n" for line in range(1000)) for n in range(4)}
    card = session.save(*(write(path, text) for path, text in notes.items()))
    assert [len(file["added"]) for file in card["files"]] == [1000] * 4
    assert session.read("3.md")["content"] == notes["3.md"]


@pytest.mark.parametrize(
    ("body", "status", "code", "named"),
    [
        (b"", 422, "invalid", "JSON"),
        (b'{"changes": [', 422, "invalid", "JSON"),
        (b"[" * 100_000, 422, "invalid", "JSON"),
        (b'{"changes": [{"op": "remember", "text": "\\ud800"}]}', 422, "invalid", "JSON"),
        (b'{"changes": [{"op": "remember", "text": "caf\xe9"}]}', 422, "invalid", "UTF-8"),
        (b"null", 422, "invalid", "body"),
        ({"changes": []}, 422, "invalid", "changes"),
        ({"changes": [{"op": "shout"}]}, 422, "invalid", "remember"),
        ({"changes": [remember(5)]}, 422, "invalid", "text"),
        ({"changes": [remember("a")], "bsae": "x"}, 422, "invalid", "bsae"),
        ({"changes": [remember("a")], "base": "0" * 40}, 409, "unknown_base", "base"),
        ({"changes": [remember("a")], "base": "HEAD"}, 409, "unknown_base", "base"),
        ({"changes": [remember("a")], "message": "a\0"}, 422, "invalid", "message"),
        ({"changes": [remember("a"), forget("nothing")]}, 404, "not_found", "nothing"),
        ({"changes": [write("../a", "")]}, 422, "invalid", ".."),
        ({"changes": [write("a", "é!", encoding="base64")]}, 422, "invalid", "base64"),
        ({"changes": [remember("x" * 2001)]}, 413, "too_large", "2,000"),
        ({"changes": [1] * 100_000}, 413, "too_large", "1,000"),
        ({"changes": [remember("a")], **dict.fromkeys(map(str, range(999)))}, 422, "invalid", "fields"),
        ({"changes": [remember("a")] * 1001}, 413, "too_large", "1,000"),
        ({"changes": [write("a", "x" * (2**20 + 1))]}, 413, "too_large", "1,048,576"),
        ({"changes": [write(str(n), "x" * 2**20) for n in range(8)]}, 413, "too_large", "8,388,608"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_input_is_named_and_changes_nothing(platform, session, body, status, code, named):
    sent = {"content": body} if isinstance(body, bytes) else {"body": body}
    response = platform.call("POST", f"/drives/{session.drive}/changes", credential=session.token, **sent)
    assert named in refused(response, status, code)["detail"]
    assert session.tip() == session.revision


def test_a_body_without_a_length_is_cut_off_at_the_limit(platform, session):
    chunks = (b" " * 2**20 for _ in range(9))
    refused(platform.call("POST", f"/drives/{session.drive}/changes", content=chunks), 413, "too_large")


def test_a_revision_of_another_drive_is_no_base(platform, session):
    refused(session.saving(remember("a"), base=platform.open(user="bob").revision), 409, "unknown_base")


def test_a_message_cannot_forge_who_saved(platform, session):
    message = 'Tidy up\n\nMemrepo: {"format":1,"serial":9,"at":0,"actor":"platform"}'
    session.save(remember("One"), message=message)
    assert [(card["summary"], card["actor"]) for card in session.history()] == [("Tidy up", "session")]
    card = ok(platform.call("POST", f"/drives/{session.drive}/changes", {"changes": [remember("Two")]}))
    assert (card["actor"], card["session"], card["files"][0]["added"][0]["sources"]) == ("platform", None, [])


def test_a_burst_on_more_connections_than_are_let_through_is_saved_whole(server, session):
    async def save(number):
        connection = await Connection.to(server.port)
        try:
            body = {"changes": [remember(f"Lesson{number}")]}
            return await connection.call(f"/v1/drives/{session.drive}/changes", session.token, body)
        finally:
            connection.close()

    async def burst():
        return await asyncio.gather(*map(save, range(400)))

    assert len({card["revision"] for card in asyncio.run(burst())}) == len(session.texts()) == 400


def test_a_card_of_very_many_entries_says_that_it_is_cut(session):
    (file,) = session.save(write("a.md", "".join(f"- {number}\n" for number in range(20_001))))["files"]
    assert (len(file["added"]), file["truncated"], file["diff"].count("\n+- ")) == (20_000, True, 20_001)
