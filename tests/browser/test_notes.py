"""How notes are shown and found, in Chromium."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.gateway.test_note_rendering import AS_TAUGHT
from tests.support.platform import forget, ok, remember, said, write
from tests.support.visitor import Visitor, viewer
from tests.support.world import running

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def search(page, query):
    with page.expect_navigation():
        page.get_by_role("searchbox").fill(query)
        page.keyboard.press("Enter")


@pytest.mark.parametrize(
    ("zone", "hour", "day"), [("America/Los_Angeles", 5, "Mar 8, 2030"), ("Asia/Tokyo", 21, "Mar 10, 2030")]
)
def test_added_is_the_viewers_day(browser, tmp_path, zone, hour, day):
    with running(tmp_path) as world, world.platform() as platform, Visitor(platform, world) as visitor:

        def answer(route):
            got = visitor.get(route.request.url)
            route.fulfill(body=got.content, content_type=got.headers["content-type"])

        world.now = datetime(2030, 3, 9, hour, 44, tzinfo=UTC).timestamp()
        session = platform.open()
        session.save(remember("Likes tea"))
        session.tell(said("user", "Remember that the office is in Porto."))
        imported = [remember("Likes rye", added="2029-12-31")]
        ok(platform.call("POST", f"/drives/{session.drive}/changes", {"changes": imported}))
        world.now += 86_400
        session.dream()
        with browser.new_context(timezone_id=zone, locale="en-US") as context:
            context.route("http://gateway/**", answer)
            page = context.new_page()
            page.goto(str(visitor.enter().url))
            expect(page.locator(".stamp time")).to_have_text([day, "Dec 31, 2029", day])
            page.get_by_role("link", name="Details of this entry").first.click()
            expect(page.locator(".facts time")).to_have_text(day)


def test_an_entry_reads_as_taught_on_every_page(platform, session, page):
    taught = AS_TAUGHT[0]
    session.save(*map(remember, AS_TAUGHT))
    page.goto(viewer(platform)["url"])
    expect(page.locator(".said")).to_have_text([text.strip() for text in AS_TAUGHT])
    search(page, "exports")
    expect(page.locator(".hits")).to_contain_text(taught)
    page.get_by_role("link", name="Details of this entry").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(taught)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".card .lines").first).to_contain_text(taught)


def test_a_search_shows_the_line_and_leads_to_it(platform, session, page):
    filler = "".join(f"- Fact number {number}\n" for number in range(60))
    note = (
        f"# Hosts\n\n{filler}- Staging\n  - is small\n  - runs `zookeeper` too\n{filler}\n"
        f"| Name | Use |\n|---|---|\n| a | web |\n| b | quokka |\n\n{filler}\n"
        f"Some prose\nabout deployed wombats.\n\n{filler}"
    )
    session.save(write("hosts.md", note), remember("Small things matter"))
    page.goto(viewer(platform)["url"])
    for query, word, line in (
        ("zookeeper", "zookeeper", "runs zookeeper too"),
        ("Quokka", "quokka", "b quokka"),
        ("wombat", "wombats", "about deployed wombats."),
    ):
        search(page, query)
        expect(page.locator(".hits mark")).to_have_text(word)
        page.locator(".hits a.byline").click()
        expect(page.locator(":target")).to_have_text(line)
        expect(page.locator(":target mark")).to_have_text(word)
        expect(page.locator(":target")).to_be_in_viewport()
    search(page, "small zookeeper")
    expect(page.get_by_text("things matter")).to_be_hidden()
    page.get_by_text("1 weaker match").click()
    expect(page.get_by_text("things matter")).to_be_visible()
    assert faults_of(page) == []


def test_the_tree_tells_long_names_apart_in_natural_order_and_is_two_tabs_away(platform, session, page):
    names = [f"meeting-notes-of-the-platform-infrastructure-team-week-{week}.md" for week in (1, 2, 10)]
    session.save(*(write(name, "") for name in names))
    page.goto(viewer(platform)["url"])
    links = page.get_by_role("navigation", name="Files").get_by_role("link")
    expect(links).to_have_text(["MEMORY.md", *names])
    assert links.evaluate_all("links => links.every(link => link.scrollWidth <= link.clientWidth)")
    for key in ("Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(links.first).to_be_focused()


def test_a_teams_note_is_readable_and_a_forgotten_entry_leads_to_its_change(platform, page):
    drive = platform.team("ops", ada="write", bob="write")
    bob = platform.open(user="bob", teams=["ops"]).on("ops")
    note = "---\nowner: billing\n---\n<!-- Check with legal -->\n\n- [x] Rotate keys\n- [ ] Renew the domain\n"
    bob.save(write("MEMORY.md", note), base=bob.tip())
    page.goto(viewer(platform, drive=drive)["url"])
    expect(page.locator(".note").get_by_role("definition")).to_have_text("billing")
    expect(page.get_by_role("note")).to_contain_text("Check with legal")
    assert [box.is_checked() for box in page.locator(".note").get_by_role("checkbox").all()] == [True, False]
    expect(page.locator(".teachers")).to_have_text(["by bob"] * 2)
    assert not any(raw in page.locator(".note").inner_text() for raw in ("---", "<!--", "[x]"))
    assert faults_of(page) == []
    page.get_by_role("link", name="Details of this entry").first.click()
    expect(page.locator(".facts")).to_contain_text("bob")
    assert faults_of(page) == []
    bob.save(forget(bob.id_of("[x] Rotate keys")))
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("This entry was forgotten")
    assert faults_of(page) == []
    page.get_by_role("link", name="See the change").click()
    expect(page.locator(".lines .removed")).to_contain_text("Rotate keys")
