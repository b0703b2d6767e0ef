"""Names that Windows cannot hold are refused when they are new, and work where a drive has them."""

import pytest

from memrepo_notes.errors import Refused
from memrepo_notes.files import paths
from tests.drive.test_import import codes, imported, importing
from tests.support.checkouts import Clone, import_earlier_export
from tests.support.platform import refused, remember, write, zipped


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        *((path, "device") for path in ("aux", "a/NUL.tar.gz", "con/a.md", "Com1 .md", "lpt².md", "conin$")),
        *((f"a{character}b.md", f"character '{character}'") for character in '<>:"|?*'),
        ("notes /a.md", "ends in a space"),
        ("a.md.", "ends in a dot"),
    ],
)
def test_the_cause_is_named(path, cause):
    with pytest.raises(Refused) as refusal:
        paths.check_new(path)
    assert cause in refusal.value.detail


def test_names_that_only_resemble_them_pass():
    names = ("auxiliary.md", "my.aux", "com10.md", "con-1.md", ".nul", " a .md", "a：b？.md")
    assert [name for name in names if paths.windows_fault(name)] == []


def test_a_new_one_is_refused_on_every_way_in(session, tmp_path):
    session.save(write("a.md", "- A\n"))
    for change in (remember("B", path="aux"), write("a:b.md", ""), {"op": "move", "path": "a.md", "to": "x /a.md"}):
        assert "Windows" in refused(session.saving(change), 422, "invalid")["detail"]
    assert "Windows" in refused(importing(session, zipped({"b.md": "- B\n"}), prefix="nul"), 422, "invalid")["detail"]
    (skipped,) = imported(session, zipped({"what?.md": "- B\n", "c.md": "- C\n"}))["skipped"]
    assert (skipped["path"], "Windows" in skipped["reason"]) == ("what?.md", True)
    assert "Windows cannot hold the name 'prn'" in Clone(session, tmp_path).write("prn/a.md", "").commit().push(
        fails=True
    )
    assert session.paths() == ["MEMORY.md", "a.md", "c.md"]


def test_those_of_an_earlier_export_are_imported_read_changed_and_renamed(session, tmp_path):
    card = import_earlier_export(session, tmp_path, {"aux.md": "- Old\n", "a:b/what?.md": "- Older\n"})
    assert "history_dropped" not in codes(card)

    session.save(remember("New", path="aux"), remember("Beside", path="a:b/other"))
    Clone(session, tmp_path).replace("Older", "Pushed", "a:b/what?.md").commit().push()
    assert (session.texts("aux.md"), session.texts("a:b/what?.md")) == (["Old", "New"], ["Pushed"])
    session.save({"op": "move", "path": "aux.md", "to": "helpers.md"})
    assert session.texts("helpers.md") == ["Old", "New"]
