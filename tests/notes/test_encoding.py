"""Which bytes are read as text, and what happens to files that are not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memrepo_notes.context.context import context_of
from memrepo_notes.diff.history_index import HistoryIndex
from memrepo_notes.erasure.erased_text import ErasedText, without_index_lines
from memrepo_notes.errors import Refused
from memrepo_notes.files.files import MEMORY
from memrepo_notes.imports.merge_folder import FolderMerge
from memrepo_notes.imports.removed_content import RemovedContent
from memrepo_notes.projects.projects import Projects, Scope
from memrepo_notes.save.apply_dream import apply_steps
from memrepo_notes.save.changes import DeleteChange, DescribeChange, MoveChange, RememberChange, WriteChange
from memrepo_notes.save.dream_steps import Step
from memrepo_notes.text.encoding import BOM, MIXED, decode, encode
from tests.notes.drives import Drive, codes, tree

NOTE = "# Memory\n\n- Café crème\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
MARKS = st.sampled_from([b"", *(BOM.encode(name) for name in UNICODE)])


@pytest.mark.parametrize("name", UNICODE)
@pytest.mark.parametrize("text", ["", NOTE])
def test_a_byte_order_mark_names_the_encoding_and_nothing_is_logged(name, text, caplog):
    assert decode((BOM + text).encode(name)) == (BOM + text, name)
    assert decode(b"") == ("", "utf-8")
    assert not caplog.records


@given(MARKS, st.binary())
def test_text_comes_back_byte_for_byte_and_no_detector_is_asked(mark, data):
    with pytest.MonkeyPatch.context() as patch:
        # Any use of this stand-in for chardet raises.
        patch.setattr("bs4.dammit.chardet_module", object())
        decoded = decode(mark + data)
    if decoded and decoded[1] != MIXED:
        assert encode(*decoded) == mark + data


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\r", NOTE.encode("utf-16")[:-1], b"\xff\xfe\x41\xd8\x41\x41"]
)
def test_binary_and_damaged_files_are_not_text(data):
    assert decode(data) is None


@pytest.mark.parametrize("name", ["latin-1", "windows-1252", "utf-16", "utf-32"])
def test_other_encodings_are_read_and_become_utf8_when_edited(name):
    drive = Drive({MEMORY: NOTE.encode(name)})
    assert drive.texts == ["Café crème"]
    assert codes(drive.save(RememberChange("猫"))) == ["converted"]
    assert "- Café crème\n- 猫 " in drive.read()


def test_windows_1252_is_not_taken_for_utf8_where_two_of_its_bytes_happen_to_be_valid():
    text = "- Über „Fuß“\n"
    assert decode(text.encode("windows-1252")) == (text, "windows-1252")


@pytest.mark.parametrize("start", ["- Grüße 发布\n", "- Zoë\n", f"{BOM}- Plain\n", f"{BOM}- Zoë\n"])
@pytest.mark.parametrize("stray", "éáÜü’€")
def test_one_stray_byte_does_not_garble_a_utf8_note(start, stray):
    drive = Drive({MEMORY: start.encode() + f"- caf{stray}\n".encode("windows-1252")})
    drive.save(RememberChange("New"))
    assert drive.read().startswith(f"{start}- caf{stray}\n")


@pytest.mark.parametrize("name", ["utf-16", "utf-16-le", "utf-16-be"])
def test_an_erasure_takes_only_its_lines_out_of_utf16_even_without_a_mark(name):
    data = "- Kept\n- Dr Zorblatt\n- [[a]]\n".encode(name)
    assert ErasedText(["Zorblatt"]).split_file(data) == ("- Kept\n- [[a]]\n".encode(name), ["- Dr Zorblatt"])
    assert without_index_lines(data, {"a.md"}, "a.md".__eq__)[0] == "- Kept\n- Dr Zorblatt\n".encode(name)


@pytest.mark.parametrize("name", ["utf-8", "utf-16-le"])
def test_a_binary_file_with_erased_text_is_emptied(name):
    assert ErasedText(["Zorblatt"]).split_file(b"\0\0" + "Zorblatt".encode(name)) == (b"", [""])


def test_a_drive_whose_memory_is_not_text_still_works_and_keeps_that_file():
    stored = NOTE.encode("utf-16-le")
    drive = Drive({MEMORY: stored})
    assert context_of(Scope(Projects(drive.files), "web"), 1_000).text == ""
    drive.save(RememberChange("One", "a.md"), DescribeChange("a.md", "Things"))
    drive.save(MoveChange("a.md", "b.md"))
    drive.save(DeleteChange("b.md"), base=2)
    drive.save(RememberChange("Two", "a.md"), WriteChange("c.md", b"- Three\n"), base=1)
    with pytest.raises(Refused, match="Write it again as UTF-8"):
        drive.save(RememberChange("Four"))
    dreamed, skipped = apply_steps(drive.files, [[Step(add="Five"), Step(add="Six", to="d.md")]])
    imported = FolderMerge(drive.files, HistoryIndex(), (), lambda names: dict.fromkeys(names, RemovedContent()))
    results = drive.files, dreamed.files, imported.merge(tree({"e.md": "- Seven\n"}), MEMORY).files
    assert (skipped, {files[MEMORY].data for files in results}) == ([0], {stored})
    drive.save(WriteChange(MEMORY, NOTE.encode()), base=drive.serial)
    assert "Café crème" in drive.texts
