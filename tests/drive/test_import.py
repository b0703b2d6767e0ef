"""Importing a zip or a git bundle."""

import io
import os
import random
import struct
import unicodedata
import zipfile

import pytest

from memrepo_notes.errors import Refused
from memrepo_notes.imports import folder as folders
from memrepo_notes.imports import zip_reader
from memrepo_notes.limits import Limits
from memrepo_notes.markdown.blocks import key_of
from tests.support.platform import forget, git, ok, refused, remember, revert, write, zipped
from tests.support.traces import holding, in_routes

TOKEN = "ghp_" + "a1B2" * 9
NOTES = {
    "MEMORY.md": "# Memory\n\nAbout Ada.\n\n- Likes tea\n- Uses vim\n- Lives in Oslo\n\n## Index\n- [[people/kim]]\n",
    "people/kim.md": "# Kim\n\nSee [the index](../MEMORY.md).\n\n- Leads billing\n",
}


def importing(session, body, **params):
    return session.platform.call("POST", f"/drives/{session.drive}/import", content=body, params=params)


def imported(session, body, **params):
    return ok(importing(session, body, **params))


def exported(session):
    return session.platform.call("GET", f"/drives/{session.drive}/export").content


def bundled(folder, *versions, refs=("master",)):
    git(folder, "init", "--quiet", "--initial-branch=master")
    for number, files in enumerate(versions):
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content)
            (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
        git(folder, "add", "--all")
        git(folder, "-c", "user.name=Ada", "-c", "user.email=ada@acme.example", "commit", "-m", f"Version {number}")
    return git(folder, "bundle", "create", "--quiet", "-", *refs, text=False)


def codes(card):
    return [warning["code"] for warning in card["warnings"]]


def test_a_zip_from_a_mac_or_windows_is_read_as_a_clean_folder(session):
    link = zipfile.ZipInfo("notes/link.md")
    link.external_attr = 0o120777 << 16
    files = {
        "notes/memory.md": "- Likes café\r\n".encode("utf-16"),
        "notes\\old\\prices.md": "- Costs 5 €\n".encode("windows-1252"),
        unicodedata.normalize("NFD", "notes/Zoë.md"): "- Is Zoë\n",
        "notes/XX.md": "- Has no flag\n",
        link: "/etc/passwd",
        **dict.fromkeys(("__MACOSX/notes/._a", "notes/.DS_Store", "notes/.git/HEAD", "../up.md", "/root.md"), "- No"),
    }
    card = imported(session, zipped(files).replace(b"XX.md", "é.md".encode()))
    assert session.paths() == ["MEMORY.md", "Zoë.md", "old/prices.md", "é.md"]
    assert (session.read()["content"], session.texts("old/prices.md")) == ("- Likes café\r\n", ["Costs 5 €"])
    assert codes(card) == ["converted", "converted"]
    skipped = ["../up.md", "/root.md", "__MACOSX/notes/._a", "link.md", "notes/.DS_Store", "notes/.git"]
    assert [one["path"] for one in card["skipped"]] == skipped


def test_a_note_is_measured_once_it_is_converted(session):
    imported(session, zipped({"a.md": (("word " * 20 + "\n") * 6_000).encode("utf-16")}))
    refused(importing(session, zipped({"b.md": (b"\xe9" * 99 + b"\n") * 6_000})), 413, "too_large")
    assert session.paths() == ["MEMORY.md", "a.md"]


def test_conflict_markers_are_refused_unless_a_drive_was_exported_with_them(platform, session):
    note = "<<<<<<< HEAD\n- A\n=======\n- B\n>>>>>>> other\n"
    assert "line 1" in refused(importing(session, zipped({"a.md": note})), 422, "invalid")["detail"]
    session.save(write("a.md", note))
    assert imported(platform.open(user="bob"), exported(session))["changed"]


def test_a_users_export_brings_its_notes_and_history_and_no_transcript(platform, session):
    session.save(remember("Likes tea", path="a"), message="Learn")
    session.tell("Hello")
    body = platform.call("GET", f"/orgs/{platform.org}/users/ada/export").content
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        files = {f"export/{name}": archive.read(name) for name in archive.namelist()}
    without_bundle = {name: data for name, data in files.items() if not name.endswith(".bundle")}
    for number, (one, has_history) in enumerate([(body, True), (zipped(files), True), (zipped(without_bundle), False)]):
        other = platform.open(user=f"other {number}")
        assert "transcripts" in [one["path"] for one in imported(other, one)["skipped"]]
        assert (other.paths(), other.history()[0]["summary"] == "Learn") == (["MEMORY.md", "a.md"], has_history)


def test_a_large_card_only_names_its_last_files_and_is_the_same_in_the_history(session):
    card = imported(session, zipped({f"{number}.md": f"- Is {number}\n\n{'x' * 900_000}\n" for number in range(7)}))
    shown = [(bool(file["diff"]), len(file["added"]), file["truncated"]) for file in card["files"]]
    assert shown == [(True, 1, False)] * 5 + [(False, 0, True)] * 3
    assert session.history()[0]["files"] == card["files"]


def test_a_note_that_is_not_text_is_kept_with_a_warning(session):
    card = imported(session, zipped({"a.md": "- Leads billing\0\n"}))
    assert (codes(card), session.paths()) == (["not_text"], ["MEMORY.md", "a.md"])


def test_it_merges_into_what_is_there_and_a_dry_run_shows_the_same_card(session):
    session.save(remember("Likes tea"), remember("Has a cat"), write("a.txt", "ours\n"), write("b.md", "Ours.\n"))
    body, tip = zipped({**NOTES, "a.txt": "theirs\n", "b.md": "Theirs.\n"}), session.tip()
    dry = imported(session, body, dry_run=True)
    assert session.tip() == tip
    card = imported(session, body)
    assert (dry["files"], dry["conflicts"]) == (card["files"], card["conflicts"])
    assert sorted(session.texts()) == ["Has a cat", "Likes tea", "Lives in Oslo", "Uses vim"]
    assert [conflict["path"] for conflict in card["conflicts"]] == ["a.txt", "b.md"]
    assert session.read("b.md")["content"].split() == ["Ours.", "Theirs."]
    assert not imported(session, body)["changed"]
    more = imported(session, zipped({**NOTES, "a.txt": "theirs\n", "b.md": "Theirs.\n", "c.txt": "new\n"}))
    assert ([file["path"] for file in more["files"]], more["conflicts"]) == (["c.txt"], [])


def test_what_was_forgotten_revised_or_moved_does_not_come_back(session):
    imported(session, zipped(NOTES))
    session.save(
        forget(session.id_of("Likes tea")),
        {"op": "revise", "entry": session.id_of("Uses vim"), "text": "Uses helix"},
        {"op": "move", "path": "people/kim.md", "to": "kim.md"},
    )
    assert not imported(session, zipped(NOTES))["changed"]
    card = imported(session, zipped({path: text.replace("\n\n- ", "\n\n- New\n- ") for path, text in NOTES.items()}))
    assert sorted(session.texts()) == ["Lives in Oslo", "New", "Uses helix"]
    assert (session.paths(), sorted(session.texts("kim.md"))) == (["MEMORY.md", "kim.md"], ["Leads billing", "New"])
    assert ("people/kim" in session.read()["content"], len(card["skipped"])) == (False, 1)


def test_an_import_that_was_reverted_can_be_made_again(session):
    card = imported(session, zipped(NOTES))
    ok(session.platform.call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))
    imported(session, zipped(NOTES))
    assert (len(session.texts()), session.texts("people/kim.md")) == (3, ["Leads billing"])


def test_a_prefix_is_linked_from_the_index_and_so_are_notes_without_one(session):
    card = imported(session, zipped(NOTES), prefix="old/")
    assert ("[[old/people/kim]]" in session.read("old/MEMORY.md")["content"], codes(card)) == (True, [])
    imported(session, zipped({"a.md": "- A\n", "b.md": "- B\n", "c.txt": ""}))
    assert session.read()["content"] == "# Memory\n\n## Index\n- [[old/MEMORY]]\n- [[a]]\n- [[b]]\n"


def test_a_credential_refuses_it_all_unless_it_is_to_be_skipped(session, tmp_path):
    body = zipped({**NOTES, "keys.md": f"# Keys\n- {TOKEN}\n", f"{TOKEN}.md": ""})
    detail = refused(importing(session, body), 422, "secret_detected")["detail"]
    assert "'keys.md' holds a credential (GitHub token, line 2)" in detail
    card = imported(session, body, on_secret="skip")
    assert (len(card["skipped"]), TOKEN in str(card) + detail, session.paths()) == (2, False, list(NOTES))
    bundle = bundled(tmp_path, {"a.md": f"- {TOKEN}\n"}, {"a.md": "- Clean\n"})
    assert "history" in refused(importing(session, bundle), 422, "secret_detected")["detail"]
    assert "history_dropped" in codes(imported(session, bundle, on_secret="skip"))
    assert TOKEN not in git(session.platform.clone(session.drive, tmp_path), "log", "--patch", "--all")


def test_an_export_gives_a_new_drive_the_same_files_and_cards_and_can_be_erased_there(platform, session, tmp_path):
    imported(session, bundled(tmp_path, NOTES, {"run.sh": "true\n"}))
    session.save(remember("Has a cat"), write("old.md", "LSBjYWbp", encoding="base64"), message="Learn")
    session.save(forget(session.id_of("Likes tea")), {"op": "move", "path": "people/kim.md", "to": "kim.md"})
    other = platform.open(user="bob")
    card = imported(other, exported(session))
    assert (card["changed"], card["revision"], codes(card)) == (True, other.tip(), [])
    assert not imported(other, exported(session))["changed"]
    first, second = (platform.clone(one.drive, tmp_path) for one in (session, other))
    assert git(first, "ls-tree", "-r", "HEAD") == git(second, "ls-tree", "-r", "HEAD")
    assert os.access(second / "run.sh", os.X_OK)
    assert session.tip() in git(second, "log")
    told = [[(it["summary"], it["at"], it["actor"], it["files"]) for it in one.history()] for one in (session, other)]
    assert (told[0], len(told[0])) == (told[1], 4)
    other.erase(path="kim.md")
    assert "Leads billing" not in git(
        platform.clone(other.drive, tmp_path), "log", "--patch", "--all", text=False
    ).decode("latin-1")


def test_a_drives_own_export_changes_nothing_and_is_refused_after_an_erasure(session):
    session.save(remember("Likes tea"), remember("Uses vim"))
    bundle = exported(session)
    session.save(forget(session.id_of("Uses vim")))
    assert not imported(session, bundle)["changed"]
    session.erase(text="Likes tea")
    refused(importing(session, bundle), 409, "unknown_base")
    assert not imported(session, exported(session))["changed"]


def test_what_is_damaged_partial_or_too_large_is_refused_and_changes_nothing(session, tmp_path):
    partial = bundled(tmp_path, NOTES, {"a.md": "- A\n"}, refs=["master~1..master"])
    assert "prerequisites" in refused(importing(session, partial), 422, "invalid")["detail"]
    whole, lying = bundled(tmp_path), bytearray(zipped({"a.md": "a" * (2 << 20)}))
    struct.pack_into("<I", lying, lying.rindex(b"PK\x01\x02") + 24, 10)
    clash = zipped({"a.md": "- A", "A.md": "- B"})
    for body in (
        b"",
        b"{}",
        zipped(NOTES)[:-30],
        whole[:-30],
        whole[:-1] + bytes([whole[-1] ^ 1]),
        bytes(lying),
        clash,
    ):
        refused(importing(session, body), 422, "invalid")
    for empty in (zipped({}), zipped({".DS_Store": ""}), zipped(NOTES, zipfile.ZIP_BZIP2)):
        assert "no file" in refused(importing(session, empty), 422, "invalid")["detail"]
    git(tmp_path, "clone", "--quiet", "--depth=1", tmp_path.as_uri(), "shallow")
    shallow = git(tmp_path / "shallow", "bundle", "create", "--quiet", "-", "HEAD", text=False)
    assert "--unshallow" in refused(importing(session, shallow), 422, "invalid")["detail"]
    refused(importing(session, zipped(NOTES), prefix="../up"), 422, "invalid")
    for files in ({"a.md": "a" * (2 << 20)}, {"a/" * 20 + "b.md": "", "c.md": ""}):
        refused(importing(session, zipped(files)), 413, "too_large")
    assert session.history() == []


@pytest.mark.parametrize(("limits", "max_bytes"), [(Limits(drive_files=1), 1_000), (Limits(), 50)])
def test_limits_are_checked_before_anything_is_unpacked(limits, max_bytes):
    members = [member._replace(read=None) for member in zip_reader.members_of(io.BytesIO(zipped(NOTES)), limits)]
    with pytest.raises(Refused, match="over"):
        folders.unpack(members, limits, max_bytes, is_zip=True, verbatim=False)


def test_a_zip_with_any_byte_changed_is_read_or_refused():
    whole, chance, refusals = zipped(NOTES), random.Random(0), 0
    for at in range(len(whole)):
        for byte in (0, 255, chance.randrange(256)):
            try:
                members = zip_reader.members_of(io.BytesIO(whole[:at] + bytes([byte]) + whole[at + 1 :]), Limits())
                folders.unpack(members, Limits(), 1 << 20, is_zip=True, verbatim=False)
            except Refused:
                refusals += 1
    assert refusals > len(whole)


def test_a_deleted_user_gets_their_export_back_and_can_erase_from_its_history(platform, session, tmp_path):
    session.save(remember("Likes tea"), remember("Sees Dr Zorblatt"))
    bundle = exported(session)
    ok(platform.call("DELETE", f"/orgs/{platform.org}/users/ada"), 204)
    back = platform.open()
    imported(back, bundle)
    back.erase(text="Zorblatt")
    places = in_routes(back, tmp_path)
    assert (back.texts(), holding("Zorblatt", places), holding(key_of("Sees Dr Zorblatt"), places)) == (
        ["Likes tea"],
        [],
        [],
    )
    imported(back, bundle)
    assert holding("Zorblatt", in_routes(back, tmp_path)) == []


@pytest.mark.parametrize("second", ["shares the link", "also saves another", "wrote the same line"])
def test_an_export_keeps_a_second_teacher_whose_save_changed_no_line(platform, second):
    link = "s://chat?threads[]=one and two"
    one, other = platform.open(url=link), platform.open(url="s://other" if "wrote" in second else link)
    if second == "wrote the same line":
        base = one.tip()
        for session in (one, other):
            session.save(write("a.md", "- Ships daily\n"), base=base)
    else:
        one.save(remember("Ships daily", path="a"))
        other.save(remember("Ships daily", path="a"), *([remember("Likes tea")] if "another" in second else []))
    copy = platform.open(user="bob")
    imported(copy, exported(one))
    assert copy.read("a.md")["entries"] == one.read("a.md")["entries"]

    *later, first = copy.history()
    revert(copy, first)
    assert [(entry["text"], entry["sources"]) for entry in copy.read("a.md")["entries"]] == [
        ("Ships daily", [other.source])
    ]
    for card in later:
        revert(copy, card)
    assert ("a.md" in copy.paths()) == (not later)


def test_an_export_keeps_what_a_dream_merged_so_that_an_erasure_finds_it(platform, session, tmp_path):
    session.save(remember("Feeds the Zorblatt a carrot"))
    platform.open().save(remember("feeds a Zorblatt, the carrot!"), remember("Likes tea"))
    assert session.dream()["status"] == "applied"
    (kept, _), copy = session.texts(), platform.open(user="bob")
    imported(copy, exported(session))
    for one in (session, copy):
        one.erase(entry=one.id_of(kept))
        assert holding("Zorblatt", in_routes(one, tmp_path)) == []
