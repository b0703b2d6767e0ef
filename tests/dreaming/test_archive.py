"""Which notes a dream takes for unused, over months of a scripted clock."""

import pytest

from tests.support.platform import ok, refused, remember, write
from tests.support.visitor import Visitor, viewer
from tests.support.world import DAY, running

OLD = "# Old\n\n- The importer read CSV files\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("world"), dream_stale_sessions=5, token_seconds=1_000 * DAY) as world:
        yield world


@pytest.fixture
def session(world):
    session = world.platform().open()
    session.save(remember("The office has 3 floors"), remember("The importer read CSV files", path="old"))
    return session


def live(world, session, sessions, pause, used=None, **how):
    for _ in range(sessions):
        world.now += pause * DAY
        later = session.platform.open(**how)
        if used is not None:
            later.tell(used=used)
    return later


def test_a_note_is_archived_once_both_the_days_and_the_sessions_have_passed(world, session):
    live(world, session, 8, 11)
    assert session.dream()["status"] == "unchanged"
    live(world, session, 1, 3)
    session.save(remember("The exporter writes Parquet", path="new"))
    [action] = session.dream()["actions"]
    assert (action["kind"], action["paths"]) == ("archive", ["MEMORY.md", "archive/old.md", "old.md"])
    assert session.paths() == ["MEMORY.md", "archive/old.md", "new.md"]
    assert "old" not in session.read()["content"]
    assert session.dream()["status"] == "unchanged"


@pytest.mark.parametrize("description", [None, "How importing used to work"])
def test_an_archived_note_is_found_by_search_but_not_recalled_and_comes_back_once_it_is_used(
    world, session, description
):
    session.save(remember("It also read TSV files", path="old", description=description))
    before = [session.read(path)["content"] for path in ("MEMORY.md", "old.md")]
    live(world, session, 10, 10)
    session.dream()
    later = live(world, session, 1, 1, task="which files did the importer read, CSV?")
    assert (later.recalled, "old" in later.context, session.dream()["status"]) == ([], False, "unchanged")

    assert later.search("importer CSV")[0] == "The importer read CSV files"
    session.dream()
    assert [session.read(path)["content"] for path in ("MEMORY.md", "old.md")] == before
    assert session.dream()["status"] == "unchanged"


def test_an_archived_project_is_still_given_to_its_own_sessions_alone_and_comes_back(world, session):
    session.platform.open(project="web").save(remember("Uses vitest"))
    live(world, session, 10, 10, project="api")
    undone = session.dream()
    assert "archive/projects/web.md" in session.paths()
    assert live(world, session, 1, 1, project="api").search("vitest") == []
    assert "Uses vitest" in live(world, session, 1, 1, project="web").context
    assert (undone["status"], session.dream()["status"]) == ("applied", "applied")
    assert session.texts("projects/web.md") == ["Uses vitest"]


def test_archiving_can_be_undone_and_a_folder_of_the_users_own_is_left_where_it_is(world, session):
    session.save(write("archive/2019.md", "- Moved to Porto\n"))
    before = session.read()["content"]
    live(world, session, 10, 10).read("archive/2019.md")
    session.review(session.dream(), "undo")
    assert (session.paths(), session.read()["content"]) == (["MEMORY.md", "archive/2019.md", "old.md"], before)
    assert session.dream()["status"] == "unchanged"


@pytest.mark.parametrize("use", ["read", "search", "used", "write"])
def test_any_use_keeps_a_note(world, session, use):
    later = live(world, session, 9, 10)
    match use:
        case "read":
            later.read("old.md")
        case "search":
            assert later.search("importer")
        case "used":
            later.tell(used=["/home/agent/memory/old.md"])
        case "write":
            later.save(remember("It also read TSV files", path="old"))
    live(world, session, 6, 1)
    assert session.dream()["status"] == "unchanged"


@pytest.mark.parametrize("sessions_before", [0, 6])
def test_a_user_who_is_back_from_three_months_away_has_lost_nothing(world, session, sessions_before):
    if sessions_before:
        live(world, session, sessions_before, 0.1)
    live(world, session, 1, 100)
    live(world, session, 6, 0.1)
    assert session.dream()["status"] == "unchanged"


@pytest.mark.parametrize(
    ("how", "status"),
    [
        ({"interface": "git"}, "unchanged"),
        ({"checkout_path": "/memory", "used": []}, "unchanged"),
        ({"interface": "git", "used": ["MEMORY.md"]}, "applied"),
        ({"backfill": True, "started_at": "2031-01-01T00:00:00Z"}, "unchanged"),
        ({"origin": "automation"}, "unchanged"),
        ({"access": "none"}, "unchanged"),
        ({"external_id": "resumed again and again"}, "unchanged"),
    ],
)
def test_only_a_session_whose_reads_we_would_know_of_is_evidence(world, session, how, status):
    live(world, session, 10, 10, **how)
    assert session.dream()["status"] == status


def test_what_a_used_note_refers_to_and_what_is_no_note_stay_where_they_are(world, session):
    session.save(remember("The schema is in [[schema]]"), write("schema.md", OLD), write("query.sql", "select 1\n"))
    live(world, session, 10, 10)
    session.dream()
    assert session.paths() == ["MEMORY.md", "archive/old.md", "query.sql", "schema.md"]


def test_a_note_that_is_read_while_its_removal_waits_for_review_stays(world, session):
    later = live(world, session, 10, 10)
    held = session.dream(review=True)
    later.read("old.md")
    assert (session.review(held, "approve")["status"], session.paths()) == ("unchanged", ["MEMORY.md", "old.md"])


@pytest.mark.parametrize(("use", "is_kept"), [(None, False), ("read", True), ("used", True), ("fetch", True)])
def test_a_teams_note_stays_while_any_member_may_be_using_it(world, use, is_kept):
    platform = world.platform()
    platform.team("support", ada="write", bob="read")
    team = platform.open(teams=["support"]).on("support")
    team.save(remember("The office has 3 floors"), remember("The importer read CSV files", path="old"))
    live(world, team, 9, 10, teams=["support"])
    bob = platform.open(user="bob", teams=["support"], interface="git").on("support")
    match use:
        case "read":
            bob.read("old.md")
        case "used":
            bob.tell(used=["support/old.md"])
        case "fetch":
            headers = {"Authorization": f"Bearer {bob.token}"}
            platform.http.get(f"{bob.git_url}/info/refs?service=git-upload-pack", headers=headers).raise_for_status()
    live(world, team, 6, 10, teams=["support"])
    team.dream()
    assert ("old.md" in team.paths()) == is_kept


def restoring(session, path, **more):
    return session.platform.call("POST", f"/drives/{session.drive}/restore", {"path": path}, **more)


def test_a_note_that_a_person_puts_back_is_as_it_was_and_stays(world, session):
    session.save(remember("It also read TSV files", path="old", description="How importing used to work"))
    before = [session.read(path)["content"] for path in ("MEMORY.md", "old.md")]
    live(world, session, 10, 10)
    session.dream()
    with Visitor(session.platform, world) as visitor:
        archive = visitor.follow(visitor.enter(), "Archive")
        assert ("so a dream archived it on" in archive.text, "archived-notes" in archive.text) == (True, False)
        for _ in range(2):
            assert "back in its place" in visitor.submit(archive, "/archive").text
    assert session.dream()["status"] == "unchanged"
    assert [session.read(path)["content"] for path in ("MEMORY.md", "old.md")] == before
    refused(restoring(session, "archive/old.md"), 404, "not_found")
    for path in ("old.md", "archive/archived-notes.md", "archive/../MEMORY.md"):
        refused(restoring(session, path), 422, "invalid")


@pytest.mark.parametrize(
    ("archived", "taken", "home"),
    [
        ("a.md", "a.md", "a-2.md"),
        ("a.md", "A.md", "a-2.md"),
        ("a/b.md", "A/c.md", "A/b.md"),
        ("a/b.md", "a", "a-2/b.md"),
    ],
)
def test_a_note_whose_place_is_taken_comes_back_beside_it(session, archived, taken, home):
    session.save(write(f"archive/{archived}", "- Moved to Porto\n"), write(taken, "- Likes tea\n"))
    ok(restoring(session, f"archive/{archived}", credential=viewer(session.platform)["token"]))
    assert (session.texts(home), session.read(taken)["content"]) == (["Moved to Porto"], "- Likes tea\n")
    assert f"[[{home.removesuffix('.md')}]]" in session.read()["content"]


def test_looking_at_a_project_is_no_use_of_its_note(world, session):
    session.platform.open(project="web").save(remember("Uses vitest"))
    live(world, session, 10, 10)
    with Visitor(session.platform, world) as visitor:
        assert "Uses vitest" in visitor.follow(visitor.follow(visitor.enter(), "Projects"), "web").text
    session.dream()
    assert "archive/projects/web.md" in session.paths()


def test_a_projects_folder_follows_its_note_to_a_new_name(session):
    note = write("archive/projects/web.md", "---\nproject: web\n---\n- Uses vitest\n")
    session.save(note, write("projects/web/ci.md", "- CI is slow\n"), write("projects/web.md", "- Spiders\n"))
    ok(restoring(session, "archive/projects/web.md"))
    assert ok(session.get("/projects"))["projects"] == [{"id": "web", "path": "projects/web-2.md", "entries": 2}]
