"""Chromium, and one server for all tests of the pages. `python -m scripts.browser` installs it, and axe-core."""

import pytest
from playwright.sync_api import expect

from scripts.browser import chromium
from scripts.launch import serving
from tests.browser.support import hosting

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def host():
    with hosting() as origin:
        yield origin


@pytest.fixture(scope="package")
def server(tmp_path_factory, host):
    with serving(tmp_path_factory.mktemp("pages"), {"MEMREPO_ALLOWED_ORIGINS": host}) as process:
        yield process
    assert '"level": "error"' not in process.log.read_text()


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, request):
    with browser.new_context(java_script_enabled=getattr(request, "param", True)) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.faults = faults
        yield page
    assert faults == []
