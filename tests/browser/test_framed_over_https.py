"""The pages in a frame of another site, with both behind HTTPS and third-party cookies blocked."""

from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

from scripts.launch import free_port, serving
from tests.browser.support import hosting
from tests.support.platform import Platform, remember
from tests.support.tls import over_tls
from tests.support.visitor import viewer

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]


def test_a_person_signs_in_forgets_and_undoes_in_a_frame(browser, tmp_path):
    port = free_port()
    with (
        hosting() as host,
        over_tls(tmp_path, urlsplit(host).port) as site_port,
        over_tls(tmp_path, port) as public_port,
        browser.new_context(ignore_https_errors=True, locale="en-US") as context,
    ):
        site, public = f"https://localhost:{site_port}", f"https://127.0.0.1:{public_port}"
        settings = {"MEMREPO_ALLOWED_ORIGINS": site, "MEMREPO_PUBLIC_URL": public}
        with serving(tmp_path, settings, port) as server, Platform(server.url) as platform:
            session = platform.open()
            session.save(remember("Likes tea"))
            page = context.new_page()
            context.new_cdp_session(page).send(
                "Network.setCookieControls",
                {
                    "enableThirdPartyCookieRestriction": True,
                    "disableThirdPartyCookieMetadata": True,
                    "disableThirdPartyCookieHeuristics": True,
                },
            )
            page.goto(f"{site}/?{quote(viewer(platform)['url'])}")
            page.reload()
            frame = page.frame_locator("iframe")
            frame.get_by_role("listitem").filter(has_text="Likes tea").get_by_role("button", name="Forget").click()
            expect(frame.get_by_role("button", name="Undo")).to_be_visible()
            assert session.texts() == []
            frame.get_by_role("button", name="Undo").click()
            expect(frame.get_by_role("listitem").filter(has_text="Likes tea")).to_be_visible()
            assert session.texts() == ["Likes tea"]

            (cookie,) = context.cookies()
            assert (cookie["secure"], cookie["httpOnly"], cookie["partitionKey"]) == (True, True, "https://localhost")
            # The cookie belongs to the frame, so it signs no tab in.
            assert page.goto(page.frames[1].url).status == 401
