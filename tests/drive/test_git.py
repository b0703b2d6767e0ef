"""A drive as a git remote, used through the real git program."""

import gzip
import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha1

import pytest

from scripts.launch import KEY
from tests.support.checkouts import Clone, run_git, url_of
from tests.support.platform import eventually, forget, ok, refused, remember, write


@pytest.fixture
def clone(session, tmp_path):
    session.save(remember("Old"), remember("Kept"), remember("In a note", path="notes/a"))
    return Clone(session, tmp_path)


def test_push_options_are_accepted_and_ignored(session, clone):
    clone.add("New").commit().push("-o", "ci.skip", "-o", "", "-o", "0000 PACK é")
    clone.git("config", "push.pushOption", "merge_request.create")
    clone.add("Newer").commit().push()
    assert session.texts() == ["Old", "Kept", "New", "Newer"]


@pytest.mark.processes
def test_32_clones_push_three_times_without_pulling(platform, session, tmp_path):
    session.save(remember("Doomed"))
    with ThreadPoolExecutor(8) as pool:
        clones = list(pool.map(lambda _: Clone(platform.open(), tmp_path), range(32)))
        session.save(forget(session.id_of("Doomed")))

        def work(number):
            for turn in range(3):
                assert "Updated memory" in clones[number].add(f"Lesson {number} {turn}").commit().push()

        list(pool.map(work, range(32)))
        contents = set(pool.map(lambda clone: clone.pull().read(), clones))
    assert sorted(session.texts()) == sorted(f"Lesson {number} {turn}" for number in range(32) for turn in range(3))
    assert contents == {session.read()["content"]}


def test_a_push_is_a_save_with_a_card_and_prints_it(platform, session, clone, tmp_path):
    session.save({"op": "revise", "entry": session.id_of("Kept"), "text": "Kept, ours"})
    printed = clone.add("Prefers \x1b[31mbun").replace("Kept", "Kept, theirs").commit("Learn of bun\n\nMore").push()
    card = session.history()[0]
    assert (card["summary"], card["session"], len(card["conflicts"])) == ("Learn of bun", session.session, 1)
    for line in ("Updated memory: Learn of bun", "+ Prefers  [31mbun", "Conflict in MEMORY.md"):
        assert line in printed
    assert session.read()["entries"][-1]["sources"] == [session.source]
    pushed = clone.git("rev-parse", "HEAD").strip()
    assert ("Memory is unchanged" in clone.push(), session.tip()) == (True, card["revision"])
    assert clone.pull().git("rev-parse", "HEAD", "HEAD^2").split() == [card["revision"], pushed]
    refused(session.get("/files", revision=pushed), 404, "not_found")
    ok(platform.call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))
    assert "bun" not in clone.pull().read()
    platform.clone(session.drive, tmp_path)


def test_a_shallow_clone_pushes_pulls_and_deepens(session, clone, tmp_path):
    shallow = Clone(session, tmp_path, "--depth", "1")
    session.save(remember("Meanwhile"))
    assert shallow.git("rev-list", "--count", "HEAD") == "1\n"
    shallow.add("Shallow").commit().push()
    assert sorted(session.texts()) == ["Kept", "Meanwhile", "Old", "Shallow"]
    shallow.pull().git("fetch", "--unshallow")
    assert shallow.git("rev-list", "--count", "HEAD") == "5\n"


@pytest.mark.parametrize("how", ["reset", "amend", "orphan"])
def test_a_forced_push_removes_nobodys_entries(session, clone, how):
    session.save(remember("Theirs"), forget(session.id_of("Old")))
    if how == "reset":
        clone.pull().git("reset", "--hard", "HEAD~2")
        clone.add("Forced").commit()
    elif how == "amend":
        clone.pull().drop("Theirs").add("Forced").git("commit", "--all", "--amend", "--no-edit")
    else:
        clone.git("checkout", "--orphan", "fresh")
        clone.git("rm", "-rf", "notes")
        clone.drop("Kept").add("Forced").commit()
    clone.push("--force", "origin", "HEAD:main")
    assert (sorted(session.texts()), session.texts("notes/a.md")) == (["Forced", "Kept", "Theirs"], ["In a note"])
    clone.git("pull", "--ff-only", "origin", "main")
    assert session.history()[0]["actor"] == "session"


def test_a_push_that_changes_nothing_still_lets_the_pull_through(session, clone):
    clone.drop("Old").commit()
    session.save(forget(session.id_of("Old")))
    history = session.history()
    assert "Memory is unchanged" in clone.push()
    assert (clone.pull().read(), session.history()) == (session.read()["content"], history)


def test_what_was_forgotten_stays_gone_through_later_pushes_and_a_merge_by_hand(session, clone):
    clone.add("Mine").commit().push()
    session.save(forget(session.id_of("Mine")), forget(session.id_of("Old")))
    clone.replace("Mine", "Mine, edited").commit().push()
    clone.replace("edited", "edited twice").commit().push()
    assert session.texts() == ["Kept"]
    clone.add("Later").commit().git("pull", "--no-rebase", "--no-edit", "-s", "ours")
    assert "left out" in clone.push()
    assert session.texts() == ["Kept", "Later"]
    clone.pull().add("Old").commit().push()
    assert "Old" in session.texts()


def test_a_checkout_can_take_back_and_teach_again_without_pulling(session, clone):
    for step, is_there in ((clone.add, True), (clone.drop, False), (clone.add, True)):
        step("Changeable").commit().push()
        assert ("Changeable" in session.texts()) == is_there


def test_a_push_that_merges_an_earlier_push_with_an_older_fetch_has_both_as_its_base(session, clone):
    session.save(remember("Fetched", path="notes/a"))
    clone.git("fetch")
    fetched = clone.git("rev-parse", "origin/main").strip()
    clone.add("Pushed").commit().push()
    clone.git("merge", "--no-edit", fetched)
    clone.drop("Pushed").write("notes/a.md", "# A\n\n- New\n").commit().push()
    assert (session.texts(), session.texts("notes/a.md")) == (["Old", "Kept"], ["New"])


def test_moves_modes_and_names_come_through(session, clone):
    session.save(remember("Added meanwhile", path="notes/a"))
    clone.git("mv", "notes/a.md", "b.md")
    clone.write("run.sh", "#!/bin/sh\n").write("cafe\u0301.md", b"- Windows\r\n")
    (clone.path / "run.sh").chmod(0o755)
    clone.commit().push()
    session.save({"op": "move", "path": "run.sh", "to": "bin/run.sh"})
    assert session.paths() == ["MEMORY.md", "b.md", "bin/run.sh", "café.md"]
    assert (session.texts("b.md"), session.read("café.md")["content"]) == (
        ["In a note", "Added meanwhile"],
        "- Windows\r\n",
    )
    assert "[[b]]" in clone.pull().read()
    assert clone.git("ls-files", "--stage", "bin").startswith("100755")
    (clone.path / "bin/run.sh").chmod(0o644)
    clone.commit().push()
    assert clone.pull().git("ls-files", "--stage", "bin").startswith("100644")


def test_large_packs_go_both_ways_and_a_long_negotiation_is_unzipped(session, clone, tmp_path):
    chance = random.Random(8)
    for number in range(3):
        clone.write(f"{number}.bin", chance.randbytes(1_000_000))
    clone.commit().push()
    assert (Clone(session, tmp_path).path / "2.bin").read_bytes() == (clone.path / "2.bin").read_bytes()
    tip = session.tip()
    haves = b"".join(b"0032have %s\n" % sha1(b"%d" % number).hexdigest().encode() for number in range(40))
    response = session.platform.http.post(
        f"{session.git_url}/git-upload-pack",
        content=gzip.compress(b"0032want %s\n0000%s0009done\n" % (tip.encode(), haves)),
        headers={"Content-Encoding": "gzip"},
        auth=("any", session.token),
    )
    assert (response.content[:12], len(response.content) > 2_700_000) == (b"0008NAK\nPACK", True)


@pytest.mark.parametrize("to", ["MEMORY.md", "notes/a.md"])
def test_a_forgotten_entry_stays_gone_when_its_line_is_edited_and_moved(session, clone, to):
    session.save(remember("Deploys the billing service on Fridays only"), remember("Last"))
    line = next(line for line in clone.pull().read().splitlines(True) if "Fridays" in line)
    session.save(forget(session.id_of("Deploys the billing service on Fridays only")))
    clone.drop("Fridays").replace(
        "\n- " + ("Old" if to == "MEMORY.md" else "In a"), f"\n{line}- {'Old' if to == 'MEMORY.md' else 'In a'}", to
    )
    assert "forgotten by one writer" in clone.replace("Fridays", "Mondays", to).commit().push()
    assert (session.search("Mondays"), len(session.history()[0]["conflicts"])) == ([], 1)


def test_a_rebase_brings_back_no_forgotten_line(platform, session, clone, tmp_path):
    other = Clone(platform.open(), tmp_path)
    other.write(".git/info/attributes", "*.md merge=union\n").add("Appended").commit()
    clone.add("Mine").git("commit", "--all", "-m", "Mine", "--date", "5 seconds ago")
    clone.push()
    session.save(forget(session.id_of("Kept")), forget(session.id_of("Mine")))
    clone.write("b.md", "").git("add", "b.md")
    clone.git("commit", "--amend", "--no-edit")
    clone.write(".git/info/attributes", "*.md merge=union\n")
    for one, kept in ((other, "Kept"), (clone, "Mine")):
        one.git("fetch")
        one.git("rebase", "--no-fork-point", "origin/main")
        assert kept in one.read()
        one.push()
    assert session.texts() == ["Old", "Appended"]


def test_an_entry_can_be_taught_again_after_a_pull_that_merged(session, clone):
    clone.write("b.md", "").commit()
    session.save(forget(session.id_of("Old")))
    clone.git("pull", "--no-rebase", "--no-edit")
    clone.add("Old").commit().push()
    assert session.texts() == ["Kept", "Old"]


def test_amending_a_pushed_commit_makes_no_second_note(session, clone):
    clone.write("b.md", "- Once\n").commit().push()
    session.save({"op": "move", "path": "b.md", "to": "c.md"})
    clone.git("commit", "--amend", "-m", "Other words")
    assert ("Memory is unchanged" in clone.push("--atomic"), session.paths()) == (
        True,
        ["MEMORY.md", "c.md", "notes/a.md"],
    )


def staged(mode, path):
    def stage(clone):
        blob = clone.git("hash-object", "-w", "--stdin", stdin="x").strip()
        clone.git("update-index", "--add", "--cacheinfo", f"{mode},{blob},{path}")
        clone.git("commit", "-m", "Stage")

    return stage


def with_git_folder(clone):
    blob = clone.git("hash-object", "-w", "--stdin", stdin="x").strip()
    tree = clone.git("mktree", stdin=f"{clone.git('ls-tree', 'HEAD')}100644 blob {blob}\t.GIT\n").strip()
    clone.git("update-ref", "HEAD", clone.git("commit-tree", tree, "-p", "HEAD", "-m", "x").strip())


TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda clone: clone.add(f"It is {TOKEN}.").commit().drop(TOKEN).commit(), "GitHub token, line 5"),
        (lambda clone: clone.commit(f"Use {TOKEN}"), "Its message holds a credential"),
        (
            lambda clone: clone.add("A\n<<<<<<< HEAD\n- B\n=======\n- C\n>>>>>>> origin/main").commit(),
            "marker on line 6",
        ),
        (lambda clone: (clone.git("rm", "MEMORY.md"), clone.commit()), "git checkout origin/main -- MEMORY.md"),
        (lambda clone: clone.write("big.md", "x" * 1_100_000).commit(), "is over 1,048,576 bytes"),
        (staged("120000", "link"), "symlink"),
        (staged("160000", "module"), "submodule"),
        (staged("100644", "Notes/b.md"), "only by case"),
        (staged("100644", "a\\b.md"), "backslash"),
        (with_git_folder, "hasDotgit"),
    ],
)
def test_a_refused_push_says_why_and_changes_nothing(session, clone, spoil, told):
    tip = session.tip()
    spoil(clone)
    printed = clone.push(fails=True)
    assert (told in printed, TOKEN in printed, session.tip()) == (True, False, tip), printed


def test_the_remedy_that_a_refusal_names_works(session, clone):
    session.save(remember("Meanwhile"))
    assert "git reset --soft $(git merge-base HEAD origin/main)" in clone.add(f"It is {TOKEN}").commit().push(
        fails=True
    )
    clone.git("fetch")
    clone.git("reset", "--soft", clone.git("merge-base", "HEAD", "origin/main").strip())
    clone.replace(TOKEN, "in the vault").write(
        "git.md", "```\n<<<<<<< HEAD\n=======\n>>>>>>> branch\n```\n"
    ).commit().push()
    assert sorted(session.texts()) == ["It is in the vault", "Kept", "Meanwhile", "Old"]


def test_only_main_is_taken(session, clone):
    clone.add("On main").commit().git("tag", "v1")
    assert "only the branch main" in clone.push("origin", "main", "v1", "main:refs/heads/other", fails=True)
    assert ("On main" in session.texts(), len(clone.git("ls-remote", "origin").splitlines())) == (True, 2)


def test_git_is_refused_to_whoever_may_not_and_says_why(platform, session, clone, tmp_path):
    def cloning(token):
        done = run_git(tmp_path, "ls-remote", url_of(session, token))
        return done.stderr if done.returncode else ""

    assert "no platform key" in cloning("wrong")
    assert "takes a session's token" in cloning(KEY)
    assert "no such drive" in cloning(platform.open(user="bob").token)
    clone.add("Refused").commit()
    ok(platform.call("PATCH", f"/sessions/{session.session}", {"access": "read"}))
    assert (cloning(session.token), "access is 'read'" in clone.push(fails=True)) == ("", True)
    ok(platform.call("PATCH", f"/sessions/{session.session}", {"access": "write"}))
    ok(platform.switch({"personal": False}, "ada"))
    eventually(lambda: "memory_off" in cloning(session.token), 2)
    assert "turned their memory off" in clone.push(fails=True)
    ok(platform.switch({"personal": True}, "ada"))
    ok(platform.call("POST", f"/sessions/{session.session}/end"), 204)
    assert "session has ended" in cloning(session.token)
    assert "session has ended" in clone.push(fails=True)
    assert platform.open().texts() == ["Old", "Kept"]


def pack_of(header, content):
    pack = b"PACK" + struct.pack(">II", 2, 1) + header + zlib.compress(content)
    return pack + sha1(pack).digest()


@pytest.mark.parametrize(
    ("pack", "status", "code"),
    [
        (b"", 422, "invalid"),
        (pack_of(b"\x31", b"x")[:-25], 422, "invalid"),
        (pack_of(b"\x31", b"x" * 100_000), 422, "invalid"),
        (pack_of(b"\x31", b"x"), 422, "invalid"),
        (pack_of(b"\xb0\x80\x80\x80\x01", b""), 422, "invalid"),
        (pack_of(b"\xb0\x80\x80\x80\x10", b""), 413, "too_large"),
        (pack_of(b"\x76" + bytes(20), b"\x01\xff\xff\xff\xff\x0f"), 413, "too_large"),
    ],
    ids=["none", "cut off", "longer than it says", "no commit", "shorter than it says", "huge", "a delta that is huge"],
)
def test_a_bad_pack_is_refused_before_it_is_unpacked(session, pack, status, code):
    command = b"%s %s refs/heads/main\0report-status" % (b"0" * 40, b"1" * 40)
    body = b"%04x%s0000%s" % (len(command) + 4, command, pack)
    post = session.platform.http.post
    refused(post(f"{session.git_url}/git-receive-pack", content=body, auth=("any", session.token)), status, code)


def test_a_request_that_is_not_gits_is_refused(session):
    post = session.platform.http.post
    for route in ("git-receive-pack", "git-upload-pack"):
        refused(post(f"{session.git_url}/{route}", content=b"hello", auth=("any", session.token)), 422, "invalid")
        assert post(f"{session.git_url}/{route}").headers["WWW-Authenticate"].startswith("Basic")
    session.save(write("a.md", ""))
