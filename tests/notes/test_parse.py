import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memrepo_notes.files.entries import entries_of, entry_at
from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.markdown import edit, metadata
from memrepo_notes.markdown.blocks import Kind
from memrepo_notes.markdown.parser import parse
from memrepo_notes.markdown.reparse import reparse
from memrepo_notes.save.changes import ForgetChange, RememberChange
from memrepo_notes.text.encoding import MIXED
from tests.notes.drives import Drive, entries, texts, tree
from tests.notes.samples import SAMPLES, as_saved

LINES = [
    *("- a", "- b [source: x]", "* c", "1. d", "  - e", "   - f", " - g", "\tcode", "  more", "- ", "- [[link]]"),
    *("", "", " ", "# T", "## S", "  ## U", "## Index", "prose", "| a |", "---", "===", "k: v", "> q"),
    *("```", "~~~", "<!--", "-->", "<!-- x -->", "\ufeff"),
]
NOTES = st.builds(
    lambda lines, last: "".join(line + end for line, end in lines) + last,
    st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\n", "\n", "\r\n"])), max_size=14),
    st.sampled_from(["", "", "- z", "end", "\r"]),
)


@given(st.binary() | st.text().map(str.encode) | NOTES.map(str.encode) | NOTES.map(lambda text: text.encode("utf-16")))
def test_parsing_loses_no_byte(data):
    note = File(data).note
    if note is None:
        assert b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
    elif note.encoding == MIXED:
        assert note.text.encode("ascii", "ignore") == data.decode("ascii", "ignore").encode()
    else:
        assert File(note).data == data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_note_reads_the_same_however_it_was_saved(name):
    text, expected = SAMPLES[name]
    for data in as_saved(text).values():
        assert texts(tree({MEMORY: data})) == expected
        assert File(File(data).note).data == data


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("form", ["lf", "crlf", "bom", "bom crlf"])
def test_a_note_takes_a_new_entry_and_keeps_every_line(name, form):
    text, expected = SAMPLES[name]
    data = as_saved(text)[form]
    drive = Drive({MEMORY: data})
    drive.save(RememberChange("Fresh"))
    after = drive.files[MEMORY].data
    assert sorted(texts(tree({MEMORY: after}))) == sorted([*expected, "Fresh"])
    lines = [line for line in after.decode("utf-8-sig").splitlines() if line and "Fresh" not in line]
    assert lines == [line for line in text.splitlines() if line]
    assert after.startswith(b"\xef\xbb\xbf") == ("bom" in form)
    assert after.count(b"\r\n") == (after.count(b"\n") if "crlf" in form and text else 0)


@given(NOTES, st.sampled_from([None, "S", "New", "Index"]))
def test_an_edited_note_is_what_parsing_it_again_would_give(text, section):
    drive = Drive({MEMORY: text})
    before = drive.texts
    drive.save(RememberChange("Fresh", section=section))
    assert sorted(drive.texts) == sorted([*before, "Fresh"])
    while True:
        kept, again = drive.files[MEMORY].note, File(drive.files[MEMORY].data).note
        assert list(entries_of(MEMORY, kept)) == list(entries_of(MEMORY, again))
        found = entries(drive.files)
        if not found:
            break
        drive.save(ForgetChange(found[len(found) // 2].id))
        assert len(drive.texts) == len(found) - 1


@given(NOTES)
def test_an_entry_has_the_same_id_and_line_alone_as_in_a_list(text):
    note = parse(text)
    places = [(n, at) for n, s in enumerate(note.sections) for at, b in enumerate(s.body) if b.kind is Kind.ENTRY]
    found = list(entries_of("a.md", note))
    assert [entry_at("a.md", note, *place) for place in places] == found
    assert len({entry.id for entry in found}) == len(found)
    for entry in found:
        assert entry.block.text in text.split("\n")[entry.line - 1]


@given(
    st.lists(
        st.sampled_from(
            [
                *(
                    "- a",
                    "* b\n  - nested\n\n    deep",
                    "1. c\n   wrapped",
                    "+ d\n  ```\n  - code\n  ```",
                    "prose\n- e",
                ),
                *("```\n- no\n~~~\n```", "~~~~\n~~~\n- no\n~~~~", "<!--\n- no\n\n-->", "# H", "Under\n---", "* * *"),
                *("| a |\n|---|", "> - quoted", "prose\n\n    - indented code", "-not a bullet", "``` a`b"),
            ]
        )
    )
)
def test_bullets_and_headings_are_where_a_commonmark_parser_finds_them(pieces):
    text = "\n\n".join(pieces) + "\n"
    tokens = MarkdownIt("commonmark").parse(text)
    note = parse(text)
    items = [token.map[0] + 1 for token in tokens if token.type == "list_item_open" and token.level == 1]
    assert [line for line, _, block in note.numbered() if block.is_bullet] == items
    assert len(note.sections) - 1 == sum(token.type == "heading_open" and token.level == 0 for token in tokens)


@pytest.mark.parametrize(
    ("line", "text", "pairs"),
    [
        ("a [source: u; added: 2026-01-02]", "a", [("source", "u"), ("added", "2026-01-02")]),
        ("a [source: u] [source: v][owner: me]", "a", [("source", "u"), ("source", "v"), ("owner", "me")]),
        ("a [source: https://x.example/a;b=c; added: d]", "a", [("source", "https://x.example/a;b=c"), ("added", "d")]),
        ("a [source: u%3B%5B%5D]", "a", [("source", "u;[]")]),
        ("a \\[source: mine] [source: real]", "a [source: mine]", [("source", "real")]),
        ("see [https://x.example]", "see [https://x.example]", []),
        ("see [[a: b]]", "see [[a: b]]", []),
        ("[note: all there is]", "[note: all there is]", []),
    ],
)
def test_metadata_is_told_from_text(line, text, pairs):
    assert metadata.split(line) == (text, tuple(pairs))


PIECES = st.lists(st.sampled_from(["[", "]", "\\", ";", " ", ": ", "source:", "k", "%3B", "%25", "%", "5B", "猫"]))


@given(PIECES.map("".join).map(str.strip).filter(bool), st.lists(PIECES.map("".join).map(str.strip), max_size=2))
def test_no_text_can_pose_as_metadata(text, values):
    pairs = tuple(("source", value) for value in values)
    assert metadata.split(metadata.join(text, pairs)) == (text, pairs)


def test_removing_the_first_bullet_does_not_turn_a_rule_into_front_matter():
    note = edit.remove(parse("- a\n---\nk: v\n- b\n---\n"), 0, 0)
    assert [entry.block.text for entry in entries_of("a.md", note)] == ["b"]


@given(NOTES, NOTES, NOTES, NOTES)
def test_a_note_parsed_as_a_change_to_another_is_parsed_the_same(head, old, new, tail):
    before, after = (f"{head}\n- first\n{middle}\n{tail}" for middle in (old, new))
    assert reparse(parse(before), after, "utf-8") in (None, parse(after))


def test_a_change_in_a_long_note_leaves_the_other_blocks_unparsed():
    text = "# T\n\n" + "".join(f"- Entry {n}\n" for n in range(50)) + "\n## Index\n"
    before = File(text.encode())
    first = before.note.sections[1].body[0]
    for changed in (
        text.replace("Entry 25", "Edited"),
        text.replace("49\n", "49\n- Added\n"),
        text.replace("- Entry 49\n", ""),
    ):
        after = File(changed.encode(), like=before).note
        assert after == parse(changed)
        assert after.sections[1].body[0] is first
