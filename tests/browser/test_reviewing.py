"""Reviewing a dream, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.support.platform import remember, write
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def box(page, words):
    return (
        page.locator(".action").filter(has=page.locator("label, .lines").filter(has_text=words)).get_by_role("checkbox")
    )


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


@pytest.fixture
def held(platform, session):
    """A lesson, a source for one of two twins, and the merge of those, which needs that."""
    session.save(remember("The office is in Porto"), remember("the office is in Porto."))
    later = platform.open()
    later.tell("Fine. Remember that I like <b>tea</b>. Thanks!", "Remember that the office is in Porto.")
    later.tell("In this repo, always use tabs.")
    return later.dream(review=True)


@pytest.mark.parametrize("page", [True, False], ids=["with the script", "without it"], indirect=True)
def test_a_dream_is_approved_in_part_and_every_page_says_so(platform, session, held, page):
    page.goto(viewer(platform, page="dreams")["url"])
    expect(page.locator("blockquote").first).to_have_text("Remember that I like <b>tea</b>.")
    expect(page.get_by_text("You asked for this to be remembered.")).to_be_visible()
    box(page, "tea").uncheck()
    press(page, "Approve selected")

    assert session.texts() == ["The office is in Porto"]
    expect(page.get_by_text("Applied in part")).to_be_visible()
    page.get_by_text("1 change was not approved").click()
    with page.expect_navigation():
        page.locator(".discarded").get_by_role("link", name="Source").click()
    expect(page.get_by_text("which was not among those approved")).to_be_visible()
    expect(page.get_by_text("It is about one project, and the session was not in any.")).to_be_visible()
    assert "The user" not in page.content()


@pytest.mark.parametrize("page", [False], indirect=True)
def test_a_choice_that_cannot_be_saved_is_shown_again_with_the_reason(platform, session, held, page):
    page.goto(viewer(platform, page="dreams")["url"])
    box(page, "You said this again").uncheck()
    press(page, "Approve selected")
    expect(page.get_by_role("alert")).to_contain_text("needs one that you did not")
    expect(box(page, "You said this again")).not_to_be_checked()
    for one in page.get_by_role("checkbox").all():
        one.uncheck()
    press(page, "Approve selected")
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one change")
    press(page, "Discard all")
    assert (session.dreams()["dreams"][0]["status"], len(session.texts())) == ("discarded", 2)


def test_changes_that_need_each_other_are_ticked_together(platform, held, page):
    page.goto(viewer(platform, page="dreams")["url"])
    source, merge = box(page, "You said this again"), box(page, "These entries say the same")
    source.uncheck()
    expect(merge).not_to_be_checked()
    assert faults_of(page) == []
    merge.check()
    expect(source).to_be_checked()


def test_a_long_dream_says_why_it_waits_and_is_chosen_from_on_its_own_page(platform, session, page):
    session.save(write("deals.md", "".join(f"- Deal {n} is valid until 2020-01-{n + 1:02}\n" for n in range(12))))
    session.dream()
    page.goto(viewer(platform, page="dreams")["url"])
    expect(page.get_by_text("It would remove a large part of this memory: 12 of 12")).to_be_visible()
    page.get_by_role("link", name="Choose which changes to approve").click()
    box(page, "Deal 11 ").uncheck()
    press(page, "Approve selected")
    assert session.texts("deals.md") == ["Deal 11 is valid until 2020-01-12"]
    assert faults_of(page) == []


@pytest.mark.parametrize("page", [True, False], ids=["with the script", "without it"], indirect=True)
def test_a_choice_is_kept_across_the_pages_of_a_very_long_dream(platform, session, page):
    session.save(write("deals.md", "".join(f"- Deal {n} is valid until 2020-01-01\n" for n in range(2_010))))
    dream = session.dream()
    first, last = (dream["actions"][at] for at in (3, 2_005))
    page.goto(viewer(platform, page="dreams")["url"])
    page.get_by_role("link", name="Choose which changes to approve").click()
    page.locator(f"[name=action-{first['number']}]").uncheck()
    page.locator(".pager button").click()
    page.locator(f"[name=action-{last['number']}]").uncheck()
    press(page, "Previous")
    expect(page.locator(".choosable input:not(:checked)")).to_have_attribute("name", f"action-{first['number']}")
    with page.expect_navigation():
        page.locator(".verdict .primary").click()
    assert set(session.texts("deals.md")) == {one["before"][0]["text"] for one in (first, last)}
