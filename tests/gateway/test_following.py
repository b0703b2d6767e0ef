"""Old addresses and links lead to where a note or an entry is now, and entries say when and from whom they came."""

from datetime import UTC, datetime

import pytest

from tests.support.platform import forget, git, move, ok, remember, revert, revise, said, write
from tests.support.visitor import Visitor
from tests.support.world import DAY, running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("following")) as world:
        yield world


@pytest.fixture
def platform(world):
    with world.platform() as platform:
        yield platform


@pytest.fixture
def visitor(world, platform):
    with Visitor(platform, world) as visitor:
        yield visitor


def root_of(page):
    return page.url.path.partition("/files/")[0]


def test_an_entrys_address_follows_it_until_it_is_forgotten_and_tells_nothing_once_erased(session, visitor):
    def shown():
        page = visitor.open(address)
        return page.all("h1")[0]["text"], page.status

    session.save(remember("Standup is at nine", path="a.md"), remember("Standup is at nine", path="twin.md"))
    root = root_of(visitor.enter())
    address = f"{root}/entries/{session.id_of('Standup is at nine', 'a.md')}?path=a.md"
    revised = session.save(revise(session.id_of("Standup is at nine", "a.md"), "Standup is at ten"))
    assert (shown(), "has been revised" in visitor.open(address).text) == (("Standup is at ten", 200), True)
    revert(session, revised)
    session.save({"op": "delete", "path": "twin.md"}, move("a.md", "b.md"))
    assert (shown(), "b.md" in visitor.open(address).all("dl")[0]["text"]) == (("Standup is at nine", 200), True)
    session.save(revise(session.id_of("Standup is at nine", "b.md"), "Standup is at noon"))
    last = session.id_of("Standup is at noon", "b.md")
    card = session.save(forget(last))
    assert shown() == ("This entry was forgotten", 200)
    assert visitor.open(address).link("See the change").endswith(card["revision"])
    revert(session, card)
    session.save(move("b.md", "c.md"))
    assert shown() == ("Standup is at noon", 200)
    session.erase(entry=last)
    never = visitor.open(f"{root}/entries/{'0' * 22}?path=a.md")
    assert (visitor.open(address).text, shown()[1]) == (never.text, 404)


def test_an_entry_that_a_dream_merged_leads_to_the_one_that_stayed(session, visitor):
    session.save(remember("Likes small pull requests"), remember("likes small pull requests."))
    before = {entry["id"] for entry in session.read()["entries"]}
    session.dream()
    (kept,) = session.read()["entries"]
    page = visitor.open(f"{root_of(visitor.enter())}/entries/{(before - {kept['id']}).pop()}")
    assert (page.url.path.endswith(kept["id"]), "was merged" in page.text) == (True, True)


def test_a_files_address_and_links_follow_it_until_it_is_deleted_and_tell_nothing_once_erased(session, visitor):
    session.save(remember("Invoices are in cents", path="old/a.md"))
    root = root_of(visitor.enter())
    on_card = visitor.open(f"{root}/history").link("old/a.md")
    session.save(move("old/a.md", "new/a.md"))
    assert visitor.open(f"{root}/files/old/").url.path == f"{root}/files/new/"
    session.save(move("new/a.md", "new/b.md"))
    session.save(remember("See [[old/a]] and [this](old/a.md)"))
    home = visitor.open(f"{root}/files/MEMORY.md")
    for address in (on_card, home.link("old/a"), home.link("this"), f"{root}/files/b.md"):
        assert visitor.open(address).url.path == f"{root}/files/new/b.md"
    assert "has moved" in visitor.open(on_card).text
    merged = write("all.md", session.read("new/b.md")["content"] + "".join(f"- Other {n}\n" for n in range(9)))
    session.save(remember("Is another note", path="all.md"))
    session.save(merged, {"op": "delete", "path": "new/b.md"}, base=session.tip())
    assert visitor.open(on_card).url.path == f"{root}/files/all.md"
    card = session.save({"op": "delete", "path": "all.md"})
    gone = visitor.follow(visitor.open(home.url), "old/a")
    assert ("was deleted" in gone.text, gone.link("See the change").endswith(card["revision"])) == (True, True)
    session.erase(path="all.md")
    erased = visitor.open(f"{root}/files/all.md")
    assert (erased.status, erased.text) == (404, visitor.open(f"{root}/files/never.md").text)


def test_added_is_a_moment_where_it_was_stamped_and_a_day_where_it_was_given(world, platform, visitor, tmp_path):
    def times(user="ada"):
        page = visitor.enter(user=user)
        return [one["datetime"] for one in page.all("time")]

    world.now = (world.now // DAY + 1) * DAY + 5 * 3_600
    today, session = datetime.fromtimestamp(world.now, UTC).date().isoformat(), platform.open()
    session.save(remember("Likes tea"), remember("Likes jam"))
    given = [remember("Likes rye", added="2020-01-02"), remember("Likes oats", added=today)]
    ok(platform.call("POST", f"/drives/{session.drive}/changes", {"changes": given}))
    session.tell(said("user", "Remember that the office is in Porto.", at=f"{today}T01:30:00Z"))
    assert times() == [f"{today}T05:00:00+00:00"] * 2 + ["2020-01-02", today]
    world.now += 3_600
    platform.open().save(remember("Likes tea"))
    revert(session, session.save(forget(session.id_of("Likes jam"))))
    session.save(*(remember(f"Fact {number}") for number in range(70)))
    world.now += DAY
    assert session.dream()["status"] == "applied"
    expected = [f"{today}T05:00:00+00:00"] * 2 + ["2020-01-02", today, *[f"{today}T06:00:00+00:00"] * 70]
    assert times() == [*expected, f"{today}T01:30:00+00:00"]

    bundle, other = platform.call("GET", f"/drives/{session.drive}/export").content, platform.open(user="bob")
    ok(platform.call("POST", f"/drives/{other.drive}/import", content=bundle))
    assert times("bob")[2:] == times()[2:]
    key = platform.open().id_of("The office is in Porto")[:16]
    platform.open().erase(text="Porto")
    assert key not in git(platform.clone(session.drive, tmp_path), "log")


def test_a_teams_entry_names_those_who_taught_it_while_their_lesson_and_they_remain(platform, visitor):
    def teachers():
        page = visitor.enter(user="eve", drive=drive)
        return [" ".join(one["text"].split()) for one in page.all(class_="teachers")]

    drive = platform.team("ops", ada="write", bob="write", eve="write")
    ada, bob = (
        platform.open(user=user, teams=["ops"], url=f"https://a.example/{at}").on("ops")
        for at, user in enumerate(("ada", "bob"))
    )
    ada.save(remember("Refunds need a ticket, see [[a]]"), remember("Deploys are on Monday"), write("a.md", ""))
    bob.save(move("a.md", "b.md"), remember("Deploys are on Monday"))
    assert teachers() == ["by ada", "by ada and bob"]
    revised = bob.save(revise(bob.id_of("Refunds need a ticket, see [[b]]"), "Refunds need two tickets"))
    assert teachers() == ["by bob", "by ada and bob"]
    revert(bob, revised)
    assert teachers() == ["by ada", "by ada and bob"]
    first = ada.save(remember("Standup is at nine"))
    bob.save(remember("Standup is at nine"))
    revert(ada, first)
    ok(platform.call("DELETE", f"/orgs/{platform.org}/users/ada"), 204)
    assert teachers() == ["by a deleted user", "by a deleted user and bob", "by bob"]
