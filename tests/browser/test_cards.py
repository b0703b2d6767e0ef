"""Cards, and reverting them, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.drive.test_revert import sources
from tests.support.platform import remember, revise, write
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).first.click()


def card_with(page, text, title="Updated memory"):
    cards = page.locator("article.card").filter(has=page.locator(".lines", has_text=text))
    return cards.filter(has=page.get_by_role("heading", name=title))


def rows(card):
    return [" ".join(text.split()) for text in card.locator(".lines li").all_inner_texts()]


def test_a_revert_says_what_stayed_and_its_card_keeps_saying_so(platform, session, page):
    other = platform.open()
    saved = session.save(remember("Likes tea"), remember("Standup at 9:00"), remember("Likes rye"))
    other.save(remember("Likes tea"), revise(other.id_of("Standup at 9:00"), "Standup at 10:00"))
    page.goto(viewer(platform, page="history")["url"])

    press(card_with(page, "Likes rye"), "Revert")

    expect(page.get_by_role("status")).to_contain_text("Only part of the change was reverted")
    assert sources(session) == {"Likes tea": [other.source], "Standup at 10:00": [other.source]}
    page.reload()
    for card in (card_with(page, "Likes rye"), card_with(page, "Likes rye", "Reverted part of a change")):
        expect(card.locator(".stayed li")).to_have_text(["Likes tea MEMORY.md", "Standup at 10:00 MEMORY.md"])
    expect(card_with(page, "Likes rye").locator(".badge").first).to_have_text("Partly reverted")
    assert saved["revision"][:7] not in page.inner_text("main")
    assert faults_of(page) == []

    press(card_with(page, "Likes rye"), "Restore")
    expect(page.get_by_text("Partly reverted")).to_have_count(0)
    assert sources(session)["Likes tea"] == [session.source, other.source]


def test_a_dream_has_one_state_in_history_and_in_dreams(platform, session, page):
    session.tell("Remember that the staging database is called heron.")
    session.dream()
    page.goto(viewer(platform, page="history")["url"])
    press(page, "Revert")
    press(page, "Dreams", "link")
    expect(page.locator(".card h2 .badge")).to_have_text("Undone")

    press(page, "History", "link")
    press(card_with(page, "heron", "Reverted a change"), "Revert")
    expect(page.get_by_role("status")).to_have_text("The change is back.")
    press(page, "Dreams", "link")
    expect(page.locator(".card h2 .badge")).to_have_text("Applied")

    session.save(revise(session.read()["entries"][0]["id"], "Staging is egret"))
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("changed nothing")
    expect(page.locator(".card h2 .badge")).to_have_text("Nothing to undo")
    expect(page.locator(".stayed")).to_contain_text("Staging is egret")
    assert faults_of(page) == []


def test_undoing_a_dream_from_a_list_that_hides_some_of_its_changes_asks_first(platform, session, page):
    session.save(*(remember(f"Offer {number} is valid until 2020-01-01", path="offers") for number in range(9)))
    session.review(session.dream(review=True), "approve")
    page.goto(viewer(platform, page="dreams")["url"])
    press(page, "Undo…")
    assert len(rows(page.locator("article.card"))) >= 9
    press(page, "Revert all of it")
    press(page, "Dreams", "link")
    expect(page.locator(".card h2 .badge")).to_have_text("Undone")


@pytest.mark.parametrize("page", [False], indirect=True)
def test_an_entrys_and_a_files_page_show_their_part_of_a_large_save_and_ask_before_reverting_it(
    platform, session, page
):
    session.save(*(remember(f"Fact {number}", path=f"n{number:02}") for number in range(60)))
    page.goto(viewer(platform)["url"])
    base = page.url.partition("/files")[0]
    for address in (f"entries/{session.id_of('Fact 57', 'n57.md')}", "history?path=n57.md"):
        page.goto(f"{base}/{address}")
        assert rows(page.locator("article.card")) == ["+ Fact 57"]
        press(page, "Revert…")
        expect(page.get_by_text("This reverts the whole change, in 60 files.")).to_be_visible()
        assert len(session.paths()) == 61
    press(page, "And 10 more files", "link")
    assert rows(page.locator("article.card"))[-1] == "+ Fact 59"
    press(page, "Revert all of it")
    expect(page.get_by_role("status")).to_have_text("The change was reverted.")
    assert session.paths() == ["MEMORY.md"]


def test_a_framed_card_opens_the_rest_asks_and_shows_its_state_after_a_reload(platform, session, page, host):
    card = session.save(*(remember(f"Fact {number}", path=f"n{number:02}") for number in range(14)))
    page.goto(f"{host}/?{viewer(platform, card=card['revision'])['url']}")
    frame = page.frame_locator("iframe")
    press(frame, "And 10 more files", "link")
    expect(frame.get_by_text("Fact 13", exact=True)).to_be_visible()
    page.reload()
    press(frame, "Revert…")
    expect(frame.get_by_text("in 14 files")).to_be_visible()
    address = page.frames[1].url
    press(frame, "Revert all of it")
    expect(frame.get_by_text("The change was reverted")).to_be_visible()
    page.reload()
    expect(frame.locator("h2 .badge")).to_have_text("Reverted")
    expect(frame.get_by_role("button")).to_have_text(["Restore…"])

    page.goto(viewer(platform)["url"])
    page.goto(address.replace("/embed", ""))
    expect(page.get_by_role("heading", name="Restore this change?")).to_be_visible()
    assert faults_of(page) == []


def test_a_card_shows_an_edit_of_a_nested_line_of_prose_and_of_another_file(platform, session, page):
    note = "# Ops\n\nWe deploy on {0}.\n\n- Releases\n  - are tagged\n  - go out on {0}\n"
    for day in ("Monday", "Friday"):
        session.save(write("ops.md", note.format(day)), write("q.sql", f"-- {day}\nselect 1;\n"), base=session.tip())
    page.goto(viewer(platform, page="history")["url"])
    assert rows(page.locator("article.card").first) == [
        "= Releases",
        "− go out on Monday",
        "+ go out on Friday",
        "− We deploy on Monday.",
        "+ We deploy on Friday.",
        "− -- Monday",
        "+ -- Friday",
    ]
    assert faults_of(page) == []


def test_a_session_that_saved_only_to_a_team_shows_those_cards(platform, page):
    platform.team("web", ada="write")
    session = platform.open(teams=["web"])
    session.on("web").save(remember("Deploys on Tuesdays"))
    page.goto(viewer(platform)["url"])
    page.goto(session.source)
    expect(card_with(page, "Deploys on Tuesdays")).to_contain_text("For the team web")
    assert "saved nothing" not in page.inner_text("main")
    assert faults_of(page) == []
    press(page, "Revert")
    expect(page.get_by_role("status")).to_have_text("The change was reverted.")
    assert session.on("web").texts() == []
