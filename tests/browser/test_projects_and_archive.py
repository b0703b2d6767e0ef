"""The Projects and Archive tabs, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.support.platform import remember
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def test_a_project_shows_what_its_sessions_start_with(platform, session, page):
    session.save(remember("Wants short answers"))
    platform.open(project="web").save(remember("Installs with bun"))
    page.goto(viewer(platform)["url"])
    page.get_by_role("link", name="Projects", exact=True).click()
    assert faults_of(page) == []
    page.get_by_role("link", name="web", exact=True).click()
    assert page.locator("#context").text_content() == platform.open(project="web").context
    assert faults_of(page) == []


def test_an_archived_note_is_listed_marked_and_put_back(platform, session, page):
    session.save(remember("The importer read CSV files", path="old"))
    session.save({"op": "move", "path": "old.md", "to": "archive/old.md"})
    page.goto(viewer(platform)["url"])
    page.get_by_role("link", name="Archive", exact=True).click()
    expect(page.get_by_text("It was moved here on")).to_be_visible()
    assert faults_of(page) == []
    page.get_by_role("link", name="old.md").click()
    expect(page.get_by_text("This note is archived.")).to_be_visible()
    assert faults_of(page) == []
    page.get_by_role("button", name="Put back").click()
    expect(page.get_by_role("status")).to_contain_text("back in its place")
    assert session.paths() == ["MEMORY.md", "old.md"]
