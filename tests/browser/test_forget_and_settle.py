"""Forget, Undo and "Keep this one", in Chromium."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.drive.test_conflicts import ELEVEN, NOON, NOTE, OLD, TEN, clash
from tests.support.platform import forget, move, remember, revise, write
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]

TEA = "# Tea\n\n- Likes sencha\n- Likes oolong [source: https://a.example/1; source: https://a.example/2]\n  - roasted\n- Likes rooibos\n"  # noqa: E501


def visit(platform, page, where, **given):
    page.goto(viewer(platform, **given)["url"])
    page.goto(f"{page.url.partition('/files/')[0]}/{where}")


def press(page, name, beside, nth=0):
    page.locator("li").filter(has_text=beside).get_by_role("button", name=name).nth(nth).click()


def says(page, words):
    expect(page.locator("#outcome")).to_contain_text(words)


def undo(page):
    page.get_by_role("button", name="Undo").click()
    says(page, "is back")


@pytest.mark.parametrize("page", [True, False], ids=["with the script", "without it"], indirect=True)
@pytest.mark.parametrize("where", ["note", "search", "entry"])
def test_an_entry_is_forgotten_and_brought_back_where_the_person_is(platform, session, page, where):
    session.save(write("tea.md", TEA))
    entry = session.id_of("Likes oolong", "tea.md")
    visit(platform, page, {"note": "files/tea.md", "search": "search?q=oolong", "entry": f"entries/{entry}"}[where])
    address, redirects = page.url, []
    page.on("response", lambda response: redirects.append(response.headers.get("location", "")))
    page.get_by_role("button", name="Forget").nth(1 if where == "note" else 0).click()
    says(page, "Forgotten")
    assert (page.url, session.read("tea.md")["content"]) == (
        f"{address}#outcome",
        "# Tea\n\n- Likes sencha\n- Likes rooibos\n",
    )
    undo(page)
    assert (page.url, session.read("tea.md")["content"]) == (f"{address}#outcome", TEA)
    assert "oolong" not in " ".join(redirects)
    page.reload()
    expect(page.locator("#outcome")).to_have_count(0)


def test_undo_stands_where_the_entry_was_and_is_next_for_the_keyboard(platform, session, page):
    session.save(write("long.md", "".join(f"- Rule number {number}.\n" for number in range(700))))
    visit(platform, page, "files/long.md?line=600")
    press(page, "Forget", "number 650.")
    expect(page.locator("li:has(#outcome) + li")).to_contain_text("number 651.")
    expect(page.get_by_role("button", name="Undo")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()


def test_a_double_click_whose_second_half_meets_the_next_page_forgets_one_entry(platform, session, page):
    session.save(write("tea.md", TEA))
    visit(platform, page, "files/tea.md")
    # The page's clock for animations stands still, so the moment after its arrival lasts.
    page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})
    press(page, "Forget", "sencha")
    says(page, "Forgotten")
    box = page.get_by_role("button", name="Forget").first.bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert session.texts("tea.md") == ["Likes oolong", "Likes rooibos"]


def test_of_entries_that_read_alike_only_the_chosen_one_goes_however_often_it_is_pressed(platform, session, page):
    session.save(write("a.md", "- Tea\n  - green\n- Tea\n  - black\n\n## Kim\n- Tea\n"), write("b.md", "- Tea\n"))
    visit(platform, page, "files/a.md")
    other = page.context.new_page()
    other.goto(page.url)
    form = page.locator("form.forget").first
    fields = dict(form.evaluate("form => [...new FormData(form)]"))
    cookies = "; ".join(f"{one['name']}={one['value']}" for one in page.context.cookies())
    assert platform.http.post(form.get_attribute("action"), data=fields, headers={"Cookie": cookies}).status_code == 303
    press(page, "Forget", "green")
    says(page, "Forgotten")
    expect(page.get_by_role("button", name="Erase…")).to_have_count(0)
    press(other, "Forget", "green")
    expect(other.locator("#outcome.warn")).to_be_visible()
    assert (session.read("a.md")["content"], session.texts("b.md")) == ("- Tea\n  - black\n\n## Kim\n- Tea\n", ["Tea"])
    undo(page)
    assert session.read("a.md")["content"] == "- Tea\n  - green\n- Tea\n  - black\n\n## Kim\n- Tea\n"
    # The same form once more, as the Back button allows.
    platform.http.post(form.get_attribute("action"), data=fields, headers={"Cookie": cookies})
    assert session.read("a.md")["content"] == "- Tea\n  - black\n\n## Kim\n- Tea\n"


@pytest.mark.parametrize(
    ("meanwhile", "words", "left"),
    [
        ("revise", "Nothing was forgotten", ["Likes sencha", "Likes aged oolong", "Likes rooibos"]),
        ("forget", "already gone", ["Likes sencha", "Likes rooibos"]),
        ("erase another", "Nothing was forgotten", ["Likes oolong", "Likes rooibos"]),
        ("move", "Forgotten", ["Likes sencha", "Likes rooibos"]),
    ],
)
def test_a_page_that_is_out_of_date_does_no_harm_and_tells_the_truth(platform, session, page, meanwhile, words, left):
    session.save(write("tea.md", TEA))
    visit(platform, page, "files/tea.md")
    entry = session.id_of("Likes oolong", "tea.md")
    changes = {"revise": revise(entry, "Likes aged oolong"), "forget": forget(entry), "move": move("tea.md", "cha.md")}
    session.save(changes[meanwhile]) if meanwhile in changes else session.erase(text="sencha")
    press(page, "Forget", "oolong")
    says(page, words)
    assert session.texts("cha.md" if meanwhile == "move" else "tea.md") == left
    expect(page.get_by_role("button", name="Undo")).to_have_count(int(meanwhile == "move"))


@pytest.mark.parametrize("is_later", [False, True])
def test_a_forgotten_entry_is_not_learned_again_and_can_still_be_erased(platform, session, page, is_later):
    session.tell("Remember that the boat is called Zorblatt.")
    session.save(remember("The boat is called Zorblatt"), remember("Likes tea"))
    visit(platform, page, "files/MEMORY.md")
    press(page, "Forget", "Zorblatt")
    says(page, "Forgotten")
    assert faults_of(page) == []
    session.dream()
    assert session.texts() == ["Likes tea"]
    if is_later:
        page.get_by_role("link", name="History", exact=True).click()
        page.locator(".removed").get_by_role("link", name="Details of this entry").click()
    page.get_by_role("button", name="Erase…").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading", name="Erased")).to_be_visible()
    assert ("Zorblatt" in str(session.history()), session.texts()) == (False, ["Likes tea"])


@pytest.mark.parametrize("page", [True, False], ids=["with the script", "without it"], indirect=True)
@pytest.mark.parametrize("where", ["files/team.md", "history", "cards/{revision}/embed", "entries/{entry}"])
def test_two_revisions_are_shown_together_until_one_is_kept(platform, session, page, where):
    revision = clash(session, TEN, ELEVEN)[1]["revision"]
    visit(platform, page, where.format(revision=revision, entry=session.id_of(TEN, NOTE)))
    conflict = page.get_by_role("group", name="Conflict").first
    expect(conflict.get_by_role("listitem")).to_contain_text([TEN, ELEVEN])
    conflict.get_by_role("button", name="Keep this one").first.click()
    says(page, "Kept")
    expect(page.get_by_text("conflict")).to_have_count(0)
    assert session.texts(NOTE) == [TEN, "Retro is monthly"]
    undo(page)
    expect(conflict.get_by_role("listitem")).to_contain_text([TEN, ELEVEN])


def test_every_page_with_a_conflict_is_accessible(platform, session, page):
    clash(session, TEN, ELEVEN, NOON)
    clash(session, "Lunch is at one", "Lunch is at two", old="Lunch is at twelve", path="lunch.md")
    session.save(forget(session.id_of("Lunch is at one", "lunch.md")))
    for where in ("files/team.md", "history", "search?q=standup", f"entries/{session.id_of(TEN, NOTE)}"):
        visit(platform, page, where)
        expect(page.get_by_text("Conflict", exact=True).first).to_be_visible()
        assert faults_of(page) == []


def test_in_a_team_writers_settle_and_a_late_choice_loses_nothing(platform, page, browser):
    drive = platform.team("ops", ada="write", bob="write", cy="read")
    session = platform.open(teams=["ops"]).on("ops")
    clash(session, TEN, ELEVEN)
    with browser.new_context() as others:
        late, reader = others.new_page(), others.new_page()
        for one, user in ((page, "ada"), (late, "bob"), (reader, "cy")):
            visit(platform, one, "files/team.md", user=user, drive=drive)
        expect(reader.get_by_role("group", name="Conflict").get_by_role("listitem")).to_contain_text([TEN, ELEVEN])
        expect(reader.locator(".note").get_by_role("button")).to_have_count(0)
        page.get_by_role("button", name="Keep this one").first.click()
        says(page, "Kept")
        late.get_by_role("button", name="Keep this one").last.click()
        says(late, "Nothing changed")
    press(page, "Forget", "Retro")
    says(page, "Forgotten")
    assert session.texts(NOTE) == [TEN]


def test_a_teams_conflict_is_settled_from_the_sessions_page(platform, page):
    platform.team("ops", ada="write")
    session = platform.open(teams=["ops"]).on("ops")
    clash(session, TEN, ELEVEN)
    page.goto(viewer(platform)["url"])
    page.goto(session.source)
    page.get_by_role("button", name="Keep this one").last.click()
    says(page, "Kept")
    assert session.texts(NOTE) == [ELEVEN, "Retro is monthly"]
    undo(page)
    assert session.texts(NOTE) == [TEN, ELEVEN, "Retro is monthly"]


def test_forget_and_undo_work_in_another_sites_frame(platform, session, page, host):
    session.save(remember("Likes tea"))
    page.goto(f"{host}/?{quote(viewer(platform)['url'], safe='')}")
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Forget").click()
    says(frame, "Forgotten")
    assert session.texts() == []
    undo(frame)
    assert session.texts() == ["Likes tea"]


def test_a_dreams_contradiction_can_be_kept_whole(platform, session, page):
    session.save(remember("Always use tabs"))
    session.tell("Never use tabs.")
    session.dream()
    visit(platform, page, "files/MEMORY.md")
    expect(page.get_by_role("group", name="Conflict")).to_contain_text("A dream found")
    expect(page.get_by_role("button", name="Keep both")).to_have_count(0)
    page.get_by_text("Keep both…").click()
    expect(page.get_by_text("cannot be undone")).to_be_visible()
    assert faults_of(page) == []
    page.get_by_role("button", name="Keep both").click()
    says(page, "Kept together")
    session.dream()
    page.reload()
    expect(page.locator(".entries > li")).to_contain_text(["Always use tabs", "Never use tabs"])
    expect(page.get_by_role("group", name="Conflict")).to_have_count(0)


def test_conflicts_that_leave_no_versions_are_told_in_a_persons_words(platform, session, page):
    base = session.save(remember(OLD, path=NOTE), write("plan.md", "Ship in May.\n"))["revision"]
    session.save(forget(entry := session.id_of(OLD, NOTE)), write("plan.md", "Ship in June.\n"), base=base)
    session.save(revise(entry, TEN), write("plan.md", "Ship in July.\n"), base=base)
    visit(platform, page, "history")
    expect(page.locator(".conflict")).to_contain_text(["It stays forgotten", "in a file beside it"])
    visit(platform, page, "files/plan.md")
    page.locator(".clash").get_by_role("link").click()
    expect(page.locator(".note")).to_contain_text("Ship in July.")


@pytest.mark.parametrize("is_settling", [False, True], ids=["Forget", "Keep this one"])
def test_undo_works_after_something_else_has_been_erased(platform, session, page, is_settling):
    clash(session, TEN, ELEVEN)
    visit(platform, page, "files/team.md")
    press(page, "Keep this one", TEN) if is_settling else press(page, "Forget", "Retro")
    expect(page.locator("#outcome.good")).to_be_visible()
    session.save(remember("The boat is called Zorblatt"))
    session.erase(text="Zorblatt")
    undo(page)
    assert session.texts(NOTE) == [TEN, ELEVEN, "Retro is monthly"]


@pytest.mark.parametrize("erased", [{"text": "oolong"}, {"all": True}], ids=["the entry", "all"])
def test_undo_says_that_what_was_forgotten_has_been_erased(platform, session, page, erased):
    session.save(remember("Likes sencha"), remember("Likes oolong"), remember("Likes rooibos"))
    visit(platform, page, "files/MEMORY.md")
    press(page, "Forget", "sencha")
    says(page, "Forgotten")
    press(page, "Forget", "oolong")
    expect(page.get_by_text("Likes oolong")).to_have_count(0)
    session.erase(**erased)
    page.get_by_role("button", name="Undo").click()
    says(page, "has been erased")
    assert session.texts() == ([] if "all" in erased else ["Likes rooibos"])


def test_a_revert_from_before_an_erasure_says_so_and_changes_nothing(platform, session, page):
    session.save(remember("The boat is called Zorblatt"))
    session.save(remember("Likes tea"))
    visit(platform, page, "history")
    session.erase(text="Zorblatt")
    page.get_by_role("button", name="Revert").first.click()
    expect(page.get_by_role("heading", name="Something has been erased since")).to_be_visible()
    assert session.texts() == ["Likes tea"]
