"""The admin's long lists, the pages that need no sign-in, and what a failure says."""

import random
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.support import faults_of
from tests.support.platform import ok
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def test_over_fifty_organizations_are_in_order_across_pages_and_can_be_found(platform, page):
    enterprise = uuid4().hex
    names = [f"{enterprise[:6]} site {number}" for number in range(1, 61)]
    for name in [platform.org, *random.Random(1).sample(names, len(names))]:
        ok(platform.call("PATCH", f"/orgs/{name}", {"enterprise": enterprise}))
    page.goto(viewer(platform, "enterprise_admin")["url"])
    listed = page.locator(".setting h3")
    expect(listed).to_have_text([platform.org, *names[:50]])
    page.get_by_role("link", name="More organizations").click()
    page.get_by_role("switch", name=names[54]).click()
    expect(page.get_by_role("switch", name=names[54])).not_to_be_checked()
    expect(listed).to_have_text([platform.org, *names[50:]])
    page.locator("#guidance").press_sequentially("CI/CD")
    expect(page.locator("#guidance")).to_have_value("CI/CD")
    page.get_by_role("searchbox").fill("SITE 6")
    page.keyboard.press("Enter")
    expect(listed).to_have_text([platform.org, names[5], names[59]])
    assert faults_of(page) == []


def test_on_a_phone_each_value_of_the_audit_log_has_its_heading(platform, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(viewer(platform, "org_admin")["url"])
    lines = page.locator(".audit tbody tr").first.inner_text().splitlines()
    assert lines[:3] == ["Made a sign-in link (organization admin)", "Whose ada", "By The platform"]
    assert lines[3].startswith("When ")


@pytest.mark.parametrize("path", ["/", "/memory", "/memory/", "/docs"])
def test_the_front_page_and_the_reference_need_no_internet(page, server, path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    assert page.goto(server.url + path, wait_until="networkidle").status == 200
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    assert all(url.startswith(server.url) for url in asked)
    assert faults_of(page) == []


def test_the_reference_has_every_route_and_each_type_that_it_names(platform, page, server):
    page.goto(server.url)
    page.get_by_role("link", name="The API’s reference").click()
    expect(page.get_by_role("heading", name="Types", exact=True)).to_be_visible()
    paths = platform.http.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes <= set(page.locator("h3").all_text_contents())
    assert page.evaluate("[...document.links].filter(a => a.hash && !document.getElementById(a.hash.slice(1)))") == []
    expect(page.locator("#NewViewer")).to_contain_text('"member" or "org_admin" or "enterprise_admin"')


def test_a_failure_is_told_in_a_persons_words(platform, page):
    page.goto(viewer(platform)["url"])
    drive = page.url.partition("/files/")[0]
    page.goto(f"{drive}/erase")
    page.get_by_label("The entry’s text").fill("   ")
    page.get_by_role("button", name="Find it").click()
    expect(page.get_by_role("alert")).to_have_text("Type the words to look for, from one line of a note.")
    for address in ("history?cursor=x", "cards/x", f"cards/{'0' * 40}", "dreams/x", "search?q=" + "x" * 2_000):
        assert 400 <= page.goto(f"{drive}/{address}").status < 500
        text = page.locator("main").inner_text()
        assert not any(word in text for word in ("'", "cursor", "revision", "base", "pattern", "String")), text
