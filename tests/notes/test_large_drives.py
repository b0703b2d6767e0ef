"""Large drives and large writes: what is refused, what is parsed, and that a dropped parse changes no result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from memrepo_notes.diff import HistoryIndex, SaveRecord, Tombstone, compare, summarise
from memrepo_notes.errors import Refused
from memrepo_notes.files import PARSES, File
from memrepo_notes.markdown import front_matter, key_of, parse
from memrepo_notes.save.changes import DeleteChange, ForgetChange, MoveChange, RememberChange, WriteChange
from tests.notes.drives import Drive, codes


def bullets(name, count):
    return "".join(f"- Fact {name}{number} holds\n" for number in range(count)).encode()


def parsed(drive):
    return sorted(path for path, file in drive.files.items() if file.is_parsed)


@pytest.fixture
def little_memory(monkeypatch):
    """Room for about five notes of 50 entries."""
    monkeypatch.setattr(PARSES, "max_bytes", 120_000)
    monkeypatch.setattr("memrepo_notes.files.parse_cache._IN_USE_SECONDS", 0)


def test_a_save_parses_only_the_notes_that_it_changes_or_names():
    files = {f"{name}.md": bullets(name, 5) for name in "abc"}
    files |= {"tools.md": "- Uses npm for installs\n", "projects/web.md": "---\nproject: web\n---\n- Runs on 80\n"}
    drive = Drive(files)
    assert codes(drive.save(RememberChange("Uses bun for installs", "a.md"))) == ["similar_entry"]
    assert parsed(drive) == ["MEMORY.md", "a.md", "tools.md"]
    drive.save(MoveChange("a.md", "d.md"), DeleteChange("tools.md"))
    assert parsed(drive) == ["MEMORY.md", "d.md"]


@pytest.mark.parametrize(
    ("note", "text"),
    [
        (b"# Tools\r- Likes tea\r- Uses npm for installs\r", "Uses bun for installs"),
        ("- Façade\r\n- Utilise «npm» pour l’été\r\n".encode("utf-16"), "Utilise bun pour l'ete"),
        ("- Любит кофе\n- Всегда пьёт чай без сахара\n".encode(), "Всегда пьёт чай без молока"),
        ("- 我每天早上喜欢喝绿茶\n".encode(), "我每天早上喜欢喝红茶"),
        (b"1. Builds as C++ daily [source: s://a; added: 2026-01-01]", "builds as c++ weekly"),
    ],
)
def test_a_similar_entry_is_found_in_a_note_of_any_script_encoding_or_line_end(note, text):
    assert codes(Drive({"a.md": note}).save(RememberChange(text))) == ["similar_entry"]


def test_a_similar_entry_is_found_among_those_saved_since_and_not_among_those_forgotten():
    drive = Drive({"a.md": "- Uses npm for installs\n"})
    for number in range(150):
        drive.save(RememberChange(f"Filler{number} " * 5, "filler.md"))
        assert codes(drive.save(RememberChange(f"filler{number}", "filler.md"))) == ["similar_entry"]
    drive.save(ForgetChange(drive.entry("Uses npm for installs").id))
    assert codes(drive.save(RememberChange("Uses bun for installs"))) == []


def test_parses_are_dropped_beyond_the_limit_and_looking_for_an_entry_does_not_bring_them_back(
    little_memory, monkeypatch
):
    drive = Drive({f"{number}.md": bullets(f"{number}x", 50) for number in range(20)})
    wanted = drive.entry("Fact 3x7 holds").id
    assert (PARSES.memory_bytes <= 120_000, 2 < len(parsed(drive)) < 8) == (True, True)
    texts = []
    monkeypatch.setattr("memrepo_notes.files.files.parse", lambda *given: texts.append(given[0]) or parse(*given))
    assert [entry.id for entry in drive.save(ForgetChange(wanted)).files[0].removed] == [wanted]
    assert [text[:10] for text in texts if "Fact" in text] == ["- Fact 3x0"]
    assert (len(drive.texts), "Fact 3x7 holds" in drive.texts) == (999, False)


def test_a_note_that_is_in_use_keeps_its_parse_even_if_it_is_over_the_limit_by_itself(monkeypatch):
    monkeypatch.setattr("memrepo_notes.files.parse_cache._IN_USE_SECONDS", 0)
    monkeypatch.setattr(PARSES, "max_bytes", 0)
    PARSES.trim()
    monkeypatch.setattr("memrepo_notes.files.parse_cache._IN_USE_SECONDS", 600)
    large, small = File(bullets("a", 300)), [File(bullets(number, 1)) for number in range(10)]
    assert all(file.note for file in (large, *small))
    assert large.is_parsed
    monkeypatch.setattr(PARSES, "max_bytes", 1)
    del large, small
    assert PARSES.memory_bytes == 0


@settings(max_examples=100)
@given(st.lists(st.sampled_from(["---", "...", "project: a", "# b", "\n", "\r\n", "\r", "\ufeff", " "])).map("".join))
def test_front_matter_is_read_as_the_parser_reads_it(text):
    assert [front_matter(one) for one in (text, f"---\n{text}")] == [parse(one).front for one in (text, f"---\n{text}")]


@pytest.mark.parametrize("line", [b"- a\n", b"prose\r\n", b"#\r"])
def test_a_note_or_a_drive_with_too_many_lines_is_refused_before_it_is_parsed(line, monkeypatch):
    drive = Drive({"a.md": line * 10}, note_lines=10, drive_lines=20)
    with monkeypatch.context() as patch:
        patch.setattr("memrepo_notes.files.files.parse", None)
        with pytest.raises(Refused, match=r"'b\.md' would have over 10 lines"):
            drive.save(WriteChange("b.md", line * 11))
        with pytest.raises(Refused, match="notes would have over 20 lines"):
            drive.save(WriteChange("b.md", line * 8))
    assert drive.save(WriteChange("b.md", line * 7), WriteChange("data.csv", line * 100)).paths == {"b.md", "data.csv"}


def test_a_drive_that_is_over_its_lines_can_shrink_a_note_at_a_time():
    drive = Drive({f"{name}.md": bullets(name, 30) for name in "abc"}, note_lines=10, drive_lines=20)
    drive.save(ForgetChange(drive.entry("Fact a0 holds").id), MoveChange("b.md", "d.md"))
    for base in (drive.serial, 0):
        with pytest.raises(Refused, match="remove or rewrite over 10 lines"):
            drive.save(DeleteChange("a.md"), DeleteChange("c.md"), base=base)
    drive.save(DeleteChange("c.md"))
    assert len(drive.texts) == 59


@pytest.mark.parametrize("is_stale", [False, True])
def test_a_write_that_is_compared_in_parts_is_recorded_as_if_it_were_not(monkeypatch, little_memory, is_stale):
    def save():
        drive = Drive({"a.md": "- Moves\n- Goes\n", "old.md": bullets("old", 9)})
        drive.save(RememberChange("Meanwhile"))
        new = [WriteChange(f"n{number}.md", bullets(f"{number}x", 40)) for number in range(9)]
        new += [WriteChange("y.md", bullets("old", 9)), WriteChange("z.md", b"- Moves\n- See [[nothing]]\n")]
        return drive.save(WriteChange("a.md", b""), DeleteChange("old.md"), *new, base=int(not is_stale))

    whole = save()
    monkeypatch.setattr("memrepo_notes.diff.large_diffs._PART_LINES", 50)
    monkeypatch.setattr("memrepo_notes.diff.large_diffs._LISTED_ENTRIES", 100)
    parts = save()
    assert (parts.record, parts.remarks, summarise(parts.files)) == (
        whole.record,
        whole.remarks,
        summarise(whole.files),
    )
    assert ([one.entry[:16] for one in parts.record.tombstones], parts.record.moves) == (
        [key_of("Goes")],
        {"old.md": "y.md"},
    )
    assert sum(len(file.added) for file in parts.files) == 120


def test_the_history_of_a_large_save_is_small_and_answers_as_that_of_many_small_ones():
    ids = [f"{key_of(str(number))}abcdef" for number in range(2_000)]
    tombstones = [
        Tombstone(ids[at], bool(at & 1), {ids[1_000 + at]: bool(at & 2)} if at % 3 else {}, bool(at & 4), at % 7 == 0)
        for at in range(1_000)
    ]

    def history(size):
        taught = [
            SaveRecord(1, "p", 0, source="s://a", taught=tuple(ids[at : at + size])) for at in range(0, 1_000, size)
        ]
        removed = [SaveRecord(2, "p", 0, tombstones=tuple(tombstones[at : at + size])) for at in range(0, 1_000, size)]
        stored = TypeAdapter(list[SaveRecord])
        return HistoryIndex(stored.validate_json(stored.dump_json(taught + removed, exclude_defaults=True)))

    large, small = history(1_000), history(100)
    for index in (large, small):
        assert index.since(0).all() == tombstones
        assert [(index.tombstone(one.entry) or (0, None))[1] for one in tombstones] == [
            None if one.late else one for one in tombstones
        ]
        assert [index.sources(one) for one in (ids[5], ids[1_001][:16], ids[1_003], ids[5][:9])] == [("s://a",)] * 2 + [
            ()
        ] * 2
    assert large.memory_bytes < small.memory_bytes * 0.7


@pytest.mark.parametrize("many", [10, 10_000])
def test_an_old_save_is_merged_alike_if_only_the_notes_that_it_can_affect_are_compared(monkeypatch, many):
    monkeypatch.setattr("memrepo_notes.save.old_bases.MANY", many)
    drive = Drive({"a.md": "- Uses npm\n- Likes tea\n- Runs zsh\n", "gone.md": bullets("gone", 30)})
    npm, tea = drive.entry("Uses npm").id, drive.entry("Likes tea").id
    drive.save(DeleteChange("gone.md"), ForgetChange(tea))
    drive.save(WriteChange("a.md", b"- Runs zsh\n"), WriteChange("b.md", b"- Uses npm\n"), base=drive.serial)
    compared = set()
    monkeypatch.setattr(
        "memrepo_notes.merge.three_way.compare", lambda *given: compared.update(given[3]) or compare(*given)
    )
    nested = b"- Runs zsh\n  - Likes tea\n- Fact gone3 holds\n- New\n"
    drive.save(ForgetChange(npm), WriteChange("a.md", nested), base=0)
    assert (drive.files["a.md"].data, drive.files["b.md"].data) == (b"- Runs zsh\n- New\n", b"")
    assert ("gone.md" in compared) == (many > 30)
