"""Moving in from Claude Code and from mem0."""

import gzip
import json
import os
import re

import pytest

from memrepo_client import MemrepoError
from tests.drive.test_import import TOKEN, codes, imported, importing
from tests.support.platform import forget, git, refused, remember, write, zipped

WEB = "git.example/acme/web"


def memory(kind, body, description="A memory"):
    return f"---\nname: a-name\ndescription: {description}\nmetadata:\n  type: {kind}\n---\n\n{body}\n"


FOLDER = {
    "MEMORY.md": "- [Bun](feedback_bun.md) — use bun\n"
    "- [Layout](layout.md) — Where things are\n- Staging resets daily\n",
    "feedback_bun.md": memory("feedback", "Use bun, never npm.\n\n**Why:** the lock file\nis bun's.", "Use bun"),
    "layout.md": memory("project", "Routes are in src/routes.\n\nJobs are in src/jobs.", "Where things are"),
    "user_role.md": memory("user", "Is a data scientist.", "Data scientist"),
    "user_new.md": memory("user", "Is new to this codebase.", "New to the codebase"),
}


def record(text, user="ada", **more):
    return {"id": f"id-{len(text)}", "memory": text, "user_id": user, "created_at": "2024-07-19T23:30:00-07:00", **more}


def as_json(value):
    return json.dumps(value).encode()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return tmp_path


def checkout(home, name, remote, files):
    """Make a repository, and Claude Code's memory folder for it."""
    (home / name).mkdir(parents=True)
    if remote:
        git(home / name, "init", "--quiet")
        git(home / name, "remote", "add", "origin", remote)
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(home / name)) / "memory"
    folder.mkdir(parents=True)
    for path, text in files.items():
        (folder / path).write_text(text)
        os.utime(folder / path, (0, 1_700_049_600))
    return folder


def test_claude_codes_folder_becomes_entries_that_only_their_projects_get(home, memrepo, platform, session):
    checkout(home, "my web.app", "git@git.example:acme/web.git", FOLDER)
    checkout(home, "src/api", "https://ada:pw@git.example/acme/api", {"MEMORY.md": "# Memory\n\nThe API uses uv.\n"})
    checkout(home, "scratch", None, {"MEMORY.md": "Scratch files may be deleted.\n"})
    (home / ".claude/.credentials.json").write_text(TOKEN)
    card = memrepo.drive(session.drive).import_notes(home / ".claude")
    assert (card.skipped, card.conflicts) == ([], [])
    assert [(one.code, one.path) for one in card.warnings] == [("no_project", "projects/scratch.md")]

    web, api = platform.open(project=WEB), platform.open(project="git.example/acme/api")
    facts = (
        "Use bun, never npm.",
        "the lock file is bun's",
        "Staging",
        "new to this",
        "uses uv",
        "scientist",
        "Scratch",
    )
    assert [fact in web.context for fact in facts] == [True, True, True, True, False, True, False]
    assert [fact in api.context for fact in facts] == [False, False, False, False, True, True, False]
    assert (web.recall("Are the jobs in src/jobs?")[:1], api.recall("Are the jobs in src/jobs?")) == (
        ["Jobs are in src/jobs."],
        [],
    )
    assert f"A session in {WEB} starts with {web.project['path']} (entries: 3 of 3)." in card.loads.detail
    assert card.loads.other_notes == 2

    (bun,) = (one for one in web.read(web.project["path"])["entries"] if "bun" in one["text"])
    assert (bun["added"], bun["sources"]) == ("2023-11-15", ["claude-code:feedback_bun.md"])
    web.save({"op": "revise", "entry": bun["id"], "text": "Use pnpm."})
    assert "never npm" not in platform.open(project=WEB).context


def test_claude_codes_folder_without_memory_is_not_sent(home, memrepo, session):
    (checkout(home, "web", None, {}).parent / "conversation.jsonl").write_text("{}")
    with pytest.raises(MemrepoError, match="no memory"):
        memrepo.drive(session.drive).import_notes(home / ".claude")


@pytest.mark.parametrize(
    ("body", "cause"), [(b'{"full_name": "Ada"}', "schema"), (b"", "empty"), (b"// mine\n[]", "starts with [ or {")]
)
def test_what_holds_no_memories_is_refused_with_the_cause(session, body, cause):
    assert cause in refused(importing(session, body), 422, "invalid")["detail"]


def test_a_later_import_adds_what_is_new_to_the_projects_own_note_and_nothing_forgotten(platform, session):
    session.save(write("projects/web.md", "---\ntags: [js]\n---\n# The web app\n\n- Has a blue logo\n"))
    first = imported(session, zipped(FOLDER), project="https://git.example/acme/web.git")
    assert codes(imported(session, zipped(FOLDER), project=WEB)) == ["imported_before"]
    session.save(forget(session.id_of("Staging resets daily", "projects/web.md")))
    more = FOLDER | {"ci.md": memory("feedback", "Run CI first.", "Run CI")}
    again = imported(session, zipped(more), project=WEB)
    assert [entry["text"] for file in again["files"] for entry in file["added"]] == ["Run CI first."]
    assert first["conflicts"] + again["conflicts"] == []
    assert session.paths() == ["MEMORY.md", "projects/web.md", "projects/web/layout.md"]
    text = session.read("projects/web.md")["content"]
    assert text.startswith(f"---\nproject: {WEB}\ntags: [js]\n---\n# The web app\n")
    assert (text.count("\n# "), text.count("[[projects/web/layout]]: Where things are")) == (1, 1)
    session.erase(text="Jobs are in")
    last = imported(session, zipped(more | {"x.md": "New."}), project=WEB)
    assert ("Jobs are in" in str(last["files"]), "erased" in str(last["skipped"])) == (False, True)


def test_a_folder_of_no_known_project_reaches_none_and_can_be_kept_as_it_is(platform, session):
    assert codes(imported(session, zipped(FOLDER))) == ["no_project"]
    assert (session.search("bun"), "bun" in platform.open(project=WEB).context) == (["Use bun, never npm."], False)
    other = platform.open(user="bob")
    imported(other, zipped(FOLDER), format="notes")
    assert other.read("layout.md")["content"] == FOLDER["layout.md"]
    two = {f"-home-{name}/memory/MEMORY.md": "A fact." for name in ("web", "api")}
    assert "several projects" in refused(importing(other, zipped(two), project=WEB), 422, "invalid")["detail"]


def test_a_claude_md_is_loaded_where_it_was_and_the_card_says_so(home, memrepo, platform, session):
    checkout(home, "web", "git@git.example:acme/web.git", {})
    (home / "web/CLAUDE.md").write_text("# Web\n\nAlways run `make lint`.\n")
    (home / ".claude/CLAUDE.md").write_text("Answer in Norwegian.\n")
    drive = memrepo.drive(session.drive)
    assert f"A session in {WEB} starts with" in drive.import_notes(home / "web/CLAUDE.md").loads.detail
    personal = drive.import_notes(home / ".claude/CLAUDE.md")
    assert personal.loads.detail == "Every session starts with MEMORY.md (entries: 1 of 1)."
    contexts = [platform.open(project=project).context for project in (WEB, "api")]
    assert [("make lint" in one, "Norwegian" in one) for one in contexts] == [(True, True), (False, True)]

    unplaced = imported(session, zipped({"CLAUDE.md": "Use tabs.\n"}))["loads"]["detail"]
    assert "No session starts with the text of CLAUDE.md" in unplaced
    long = "".join(f"- Rule number {number} of a long file\n" for number in range(1_000)).encode()
    (_, note) = imported(session, long, project="api")["loads"]["notes"]
    assert (note["entries"], note["loaded"]) == (1_000, platform.open(project="api").context.count("Rule number"))
    assert note["loaded"] < 1_000


def test_a_credential_stops_the_import_or_costs_only_its_entry(session):
    body = zipped(FOLDER | {"ci.md": memory("feedback", f"The token is {TOKEN}.\n\nCI is slow.", "CI")})
    assert "'ci.md'" in refused(importing(session, body, project="web"), 422, "secret_detected")["detail"]
    card = imported(session, body, project="web", on_secret="skip")
    assert (TOKEN in str(card), "CI is slow." in session.texts("projects/web.md")) == (False, True)


def test_a_mem0_export_keeps_its_dates_and_one_users_memories(session):
    records = [
        record("Likes tea", updated_at="2024-09-01T10:00:00Z"),
        record("Is in Oslo", expiration_date="2024-08-01"),
        record("Is on leave", expiration_date="2999-01-01"),
        record("Is allergic to nuts", "bob"),
        record("Is a travel agent", None, agent_id="travel"),
    ]
    for key in ("created_at", "updated_at"):
        late = as_json([record("Likes tea", **{key: "2999-01-01T00:00:00Z"})])
        assert "'memory 1' is in the future" in refused(importing(session, late), 422, "invalid")["detail"]
    body = as_json({"count": 9, "next": "https://mem0.example/?page=2", "results": records})
    assert "2 users" in refused(importing(session, body), 422, "invalid")["detail"]
    card = imported(session, body, mem0_user="ada")
    assert (codes(card), [one["path"] for one in card["skipped"]]) == (["partial_export"], ["memory 2", "memory 5"])
    tea, leave = session.read()["entries"]
    assert (tea["added"], tea["sources"], tea["meta"]) == ("2024-07-20", ["mem0:id-9"], {"updated": "2024-09-01"})
    assert leave["text"] == "Is on leave (until 2999-01-01)"


def test_a_large_mem0_export_is_filed_by_category_and_recalled(platform, session):
    session.save(remember("Likes tea"))
    records = [record(f"Visited city {number}", categories=["travel"]) for number in range(60)]
    card = imported(session, as_json([*records, record("Likes tea"), record("Plays the cello", categories=None)]))
    assert session.paths() == ["MEMORY.md", "mem0/memories.md", "mem0/travel.md"]
    assert (session.texts("mem0/memories.md"), card["loads"]["other_notes"]) == (["Plays the cello"], 2)
    assert platform.open().recall("Who plays the cello?") == ["Plays the cello"]


def test_openmemorys_backup_gives_its_active_memories(session):
    rows = [
        {"id": state, "user_id": "row-1", "content": f"Is {state}", "state": state} for state in ("active", "deleted")
    ]
    files = {"memories.json": as_json({"user": {"user_id": "ada"}, "memories": rows})}
    imported(session, zipped(files | {"memories.jsonl.gz": gzip.compress(b"")}), mem0_user="ada")
    assert session.texts() == ["Is active"]
