"""What a session starts with, and reading and searching a drive's files."""

import base64
import re

import pytest

from tests.notes.samples import SAMPLES, as_saved
from tests.support.platform import forget, ok, refused, remember, write


def put(session, data, path="MEMORY.md"):
    return session.save(write(path, base64.b64encode(data).decode(), encoding="base64"), base=session.tip())


def test_memory_over_its_budget_warns_says_what_is_missing_and_is_still_found(platform, session):
    session.save(remember("In a note", path="note.md"))
    card = session.save(*(remember(f"Lesson{n} {'filler ' * 10}") for n in range(400)))
    assert "context_too_long" in [warning["code"] for warning in card["warnings"]]
    later = platform.open()
    assert later.context_truncated
    assert len(later.context.encode()) <= 25_000
    *lines, notice = later.context.splitlines()
    assert set(lines) <= set(re.sub(r"source: \S+ ", "", session.read()["content"]).splitlines())
    assert "- [[note]]" in lines
    assert f"{400 - later.context.count('- Lesson')} entries" in notice
    assert "MEMORY.md" in notice
    assert ("Lesson399 " in later.context, "Lesson150 " in later.context) == (True, False)
    assert later.search("lesson150") == [f"Lesson150 {'filler ' * 10}".strip()]


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_prose_and_tables_load_whole_and_without_the_byte_order_mark(platform, session, bom):
    text = "Only prose here.\r\n\r\n| a | b |\r\n|---|---|\r\n| 1 | 2 |"
    put(session, bom + text.encode())
    later = platform.open()
    assert (later.context, later.context_truncated) == (text, False)


@pytest.mark.parametrize(("encoding", "charset"), [("latin-1", "windows-1252"), ("utf-16", "utf-16-le")])
def test_a_note_in_another_encoding_is_read_and_never_taken_for_empty(platform, session, encoding, charset):
    text = "# Memory\n\n- Café crème à Zürich\n"
    put(session, text.encode(encoding))
    file = session.read()
    assert (base64.b64decode(file["content"]), file["charset"]) == (text.encode(encoding), charset)
    assert platform.open().context == text
    assert session.search("zurich") == session.texts() == ["Café crème à Zürich"]
    card = session.save(remember("猫"))
    assert charset in card["warnings"][0]["detail"]
    assert session.texts() == ["Café crème à Zürich", "猫"]


def test_memory_that_is_not_text_is_refused(session):
    change = write("MEMORY.md", base64.b64encode(b"\x89PNG\0\0\0\r").decode(), encoding="base64")
    assert "encoding" in refused(session.saving(change, base=session.revision), 422, "invalid")["detail"]


@pytest.mark.parametrize("form", ["lf", "bom crlf"])
def test_real_notes_come_back_byte_for_byte_and_take_an_entry(session, form):
    for name, (text, expected) in SAMPLES.items():
        data, path = as_saved(text)[form], f"{name}.md"
        put(session, data, path)
        assert session.read(path)["content"].encode() == data
        session.save(remember("Fresh", path=path))
        assert sorted(session.texts(path)) == sorted([*expected, "Fresh"])


def test_an_older_revision_can_be_listed_read_and_searched(session):
    old = session.save(remember("Ephemeral", path="a/b.md"))["revision"]
    session.save({"op": "delete", "path": "a/b.md"})
    assert session.search("ephemeral") == []
    assert session.search("ephemeral", revision=old) == ["Ephemeral"]
    assert session.search("ephemeral") == []
    content = session.read("a/b.md", revision=old)["content"]
    assert ok(session.get("/files", revision=old))["files"][1] == {"path": "a/b.md", "size": len(content)}
    for path, params in (("/files/a/b.md", {}), ("/files/a", {"revision": old}), ("/files", {"revision": "f" * 40})):
        refused(session.get(path, **params), 404, "not_found")


def test_the_pages_of_a_file_list_are_of_one_revision(session):
    session.save(*(write(f"{n}.txt", "") for n in range(4)))
    first = ok(session.get("/files", limit=3))
    session.save(write("00.txt", ""))
    second = ok(session.get("/files", limit=3, cursor=first["next"]))
    assert [file["path"] for file in first["files"] + second["files"]] == [
        "0.txt",
        "1.txt",
        "2.txt",
        "3.txt",
        "MEMORY.md",
    ]
    assert second["next"] is None
    refused(session.get("/files", cursor="nonsense"), 422, "invalid")
    refused(session.get("/files", limit=0), 422, "invalid")


def test_search_ranks_entries_and_finds_prose_and_other_files(session):
    session.save(
        *map(remember, ("Deploys need a canary", "The canary deployment runs in staging first", "Likes tea")),
        write("guide.md", "# Guide\n\nRollbacks are manual.\n- Ports\n  - postgres is on 5433\n"),
        write("report.sql", "-- header\nselect * from invoices;\n"),
    )
    assert session.search("what is the staging canary?") == [
        "The canary deployment runs in staging first",
        "Deploys need a canary",
    ]
    assert session.search("deploying", limit=1) == ["Deploys need a canary"]
    assert session.search("postgres") == ["Ports"]
    hits = ok(session.get("/search", q="rollback invoice"))["hits"]
    assert {(hit["path"], hit["line"], hit["id"]) for hit in hits} == {("guide.md", 3, None), ("report.sql", 2, None)}


@pytest.mark.parametrize("query", ["发布", "pytest", "跑", "c++", "resume", "user", '"resume', "(résumé) AND NOT*"])
def test_search_finds_words_of_any_kind(session, query):
    text = "发布前先跑pytest, C++ getUserName résumé"
    session.save(remember(text), remember("Writes C by hand"))
    assert session.search(query) == [text]


def test_a_forgotten_entry_is_not_found_even_at_once(session):
    session.save(remember("Keeps a ferret"))
    assert session.search("ferret") == ["Keeps a ferret"]
    session.save(forget(ok(session.get("/search", q="ferret"))["hits"][0]["id"]))
    assert session.search("ferret") == session.search("") == session.search("?!") == []
