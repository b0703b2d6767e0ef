"""The pages in Chromium."""

from uuid import uuid4
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from scripts.sample import Caller
from scripts.tour import tour
from tests.browser.support import faults_of, hosting
from tests.support.platform import remember, write
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def menu(page, item):
    page.get_by_role("button", name="More options").click()
    page.locator("#menu").get_by_text(item).click()


@pytest.mark.parametrize("page", [True, False], ids=["with the script", "without it"], indirect=True)
def test_a_preference_is_taught_seen_dreamed_over_and_switched_off(platform, page, host, tmp_path):
    session = platform.open(url=f"{host}/s/1", enterprise=uuid4().hex)
    session.save(remember("Prefers bun over npm"))
    page.goto(viewer(platform)["url"])
    with page.expect_popup() as opened:
        page.get_by_role("listitem").filter(has_text="Prefers bun").get_by_role("link", name="Source").click()
    expect(opened.value).to_have_url(f"{host}/s/1")
    assert "Prefers bun over npm" in platform.open().context

    session.tell("Remember that the office is in Porto.")
    page.get_by_role("link", name="Dreams").click()
    page.get_by_role("button", name="Dream now").click()
    expect(page.get_by_text("The office is in Porto", exact=True)).to_be_visible()
    assert "Porto" in platform.open().context
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    assert "Porto" not in platform.open().context

    menu(page, "Turn memory off")
    expect(page.get_by_role("status")).to_contain_text("Your notes are kept")
    expect(page.get_by_text("Prefers bun over npm")).to_be_visible()
    assert platform.open().reason == "user_off"
    menu(page, "Turn memory on")
    expect(page.get_by_role("status")).to_contain_text("Memory is on")
    assert "Prefers bun over npm" in platform.open().context
    with page.expect_download() as download:
        menu(page, "Export")
    with ZipFile(download.value.path()) as export:
        assert "export.json" in export.namelist()

    home = page.url
    page.goto(viewer(platform, "enterprise_admin", user="bob")["url"])
    page.get_by_role("radio", name="Always off").check()
    page.get_by_role("button", name="Save mode").click()
    expect(page.get_by_role("switch")).to_be_disabled()
    expect(page.get_by_text("has set memory to always off")).to_be_visible()
    assert platform.open().reason == "enterprise_off"
    page.goto(home)
    expect(page.get_by_role("heading", name="Memory is off for your organization")).to_be_visible()


@pytest.mark.parametrize("language", ["de", "en"])
def test_no_page_has_a_serious_fault_or_scrolls_sideways_on_a_phone(platform, page, language):
    visited = tour(page, Caller(platform.http, platform.org), language)
    found = {name: faults for name in visited if (faults := faults_of(page))}
    assert found == {}


def test_the_keyboard_reaches_the_search_and_the_menu(platform, session, page):
    session.save(remember("Likes tea"))
    page.goto(viewer(platform)["url"])
    for key in ("/", "t", "e", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_text("tea")
    for key in (*["Tab"] * (page.locator(".skip, .tabs a").count() + 1), "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Turn memory off")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="More options")).to_be_focused()


def test_an_allowed_site_frames_the_pages_and_calls_the_api_and_another_cannot(platform, session, page, host, server):
    card, made = session.save(remember("Likes tea")), viewer(platform)
    fetch = "([url, token]) => fetch(url, {headers: {Authorization: token}}).then(r => r.status, () => 'blocked')"
    files = f"{server.url}/v1/drives/{session.drive}/files"
    frame = page.frame_locator("iframe")
    page.goto(f"{host}/?{made['url']}")
    page.reload()
    expect(frame.get_by_text("Likes tea")).to_be_visible()
    assert [page.evaluate(fetch, [files, f"Bearer {token}"]) for token in (made["token"], "x")] == [200, 401]
    page.goto(f"{host}/?{viewer(platform, card=card['revision'])['url']}")
    page.wait_for_function("window.told?.height > 50")
    frame.get_by_role("button", name="Revert").click()
    expect(frame.get_by_text("The change was reverted")).to_be_visible()
    assert session.texts() == []
    with hosting() as other:
        page.goto(f"{other}/?{viewer(platform)['url']}")
        assert page.evaluate(fetch, [files, f"Bearer {made['token']}"]) == "blocked"
    assert "frame-ancestors" in page.faults.pop()


def test_a_note_loads_nothing_from_elsewhere(platform, session, page, host, server):
    note = f'![x]({host}/x.png) <img src="{host}/y.png"> <script src="{host}/z.js"></script>\n'
    session.save(write("MEMORY.md", note), base=session.revision)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(viewer(platform)["url"], wait_until="networkidle")
    expect(page.get_by_text("<script src=")).to_be_visible()
    assert all(url.startswith(f"{server.url}/memory/") for url in asked)
