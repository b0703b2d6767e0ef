"""Walks a browser through every page, in every state that looks different."""

from collections.abc import Iterator

from playwright.sync_api import Page

from memrepo_gateway.pages.language import _, choose, ngettext
from scripts import sample

_ROOMS = ("kitchen", "library", "lab", "studio", "workshop")
_TO_DO = """\
---
owner: ada
---
# To do

<!-- Tick an item rather than deleting it. -->

- [x] Export the client from __init__.py
- [ ] Move the staging host
  - renew its certificate first
"""


def tour(page: Page, call: sample.Caller, language: str) -> Iterator[str]:
    """Visit each page and yield its name. The tour starts with a user who has no notes, and ends by erasing them."""
    page.set_extra_http_headers({"Accept-Language": language})
    choose(language, "")

    def follow(name: str, *, exact: bool = True) -> None:
        with page.expect_navigation():
            page.get_by_role("link", name=_(name), exact=exact).first.click()

    def press(name: str) -> None:
        with page.expect_navigation():
            page.get_by_role("button", name=_(name)).first.click()

    def open_menu() -> None:
        page.get_by_role("button", name=_("More options")).click()

    page.goto(used := call.link())
    yield "empty-files"
    for tab in ("Projects", "History", "Dreams", "Archive"):
        follow(tab)
        yield f"empty-{tab.lower()}"

    for project, lessons in sample.FIRST_LESSONS.items():
        call.save(call.open(project=project), *lessons)
    sample.add_sample_memory(call)
    follow("Files")
    yield "files"
    for button, name in (("Forget", "forgotten"), ("Keep this one", "conflict-settled")):
        press(button)
        yield name
        press("Undo")
    open_menu()
    yield "menu"
    page.keyboard.press("Escape")
    follow("Source")
    yield "session"
    follow("Files")
    follow("Details of this entry")
    yield "entry"
    press("Erase…")
    yield "erase-confirm"
    follow("Cancel")
    follow("projects/billing")
    yield "note"
    follow("View source")
    yield "source"
    follow("projects")
    yield "folder"
    with page.expect_navigation():
        page.get_by_role("searchbox").fill("deploys on tuesdays")
        page.keyboard.press("Enter")
    yield "search"
    session, files = call.open(), page.url.partition("/search")[0] + "/files"
    entry = call.save(session, {"op": "write", "path": "todo.md", "content": _TO_DO})["files"][0]["added"][0]
    page.goto(f"{files}/todo.md?mark=certificate#L10")
    yield "note-marked"
    call.save(call.open(), {"op": "forget", "entry": entry["id"]})
    follow("Details of this entry")
    yield "entry-forgotten"
    follow("Projects")
    yield "projects"
    follow("billing")
    yield "project"
    follow("Archive")
    yield "archive"
    follow("importer.md")
    yield "archived-note"
    follow("History")
    yield "history"
    with page.expect_navigation():
        page.locator(".card:has(.rivals) time").click()
    yield "card"
    revision = page.url.rpartition("/")[2]
    follow("Dreams")
    yield "dreams"
    page.get_by_role("checkbox", name=_("You stated this as a lasting rule.")).uncheck()
    press("Approve selected")
    page.get_by_text(ngettext("%(num)s change was not approved", "%(num)s changes were not approved", 1)).click()
    yield "dream-approved-in-part"
    with page.expect_navigation():
        page.locator(".applied .action").filter(has_text="imperative").get_by_role("link", name=_("Source")).click()
    yield "session-explained"
    page.goto(call.link(card=revision))
    yield "embedded-card"
    lessons = [
        {"op": "remember", "text": f"The {room} is on floor {at}", "path": room} for at, room in enumerate(_ROOMS)
    ]
    call.save(call.open(), *lessons)
    call.save(call.open(), lessons[0])
    page.goto(call.link(page="history"))
    press("Revert…")
    yield "revert-question"
    press("Revert all of it")
    yield "reverted-in-part"

    page.goto(call.link())
    for item, name in (("Erase an entry…", "erase"), ("Erase everything…", "erase-everything")):
        open_menu()
        follow(item)
        yield name
    open_menu()
    press("Turn memory off")
    yield "memory-off"
    press("Turn on")

    page.goto(call.link(role="enterprise_admin"))
    yield "admin"
    page.get_by_role("radio", name=_("Review")).check()
    page.get_by_label(_("Guidance")).fill("Keep decisions. The database is postgres://app:Xk29fjq81LmZ@db.example/app")
    press("Save dream settings")
    yield "admin-refused"
    page.get_by_label(_("Guidance")).fill("Keep decisions and their reasons.\nNever keep anything about customers.")
    press("Save dream settings")
    page.get_by_role("radio", name=_("Always off")).check()
    press("Save mode")
    follow("The whole audit log")
    yield "audit"
    page.goto(call.link(role="org_admin"))
    yield "admin-locked"
    page.goto(call.link())
    yield "organization-off"
    open_menu()
    follow("Erase everything…")
    page.locator("#confirmation").fill(_("erase"))
    press("Erase everything")
    yield "erased"
    page.goto(used)
    yield "dead-link"
    page.goto(used.partition("/memory/")[0])
    yield "front"
