"""The pages, as far as no browser is needed: signing in, what guards them, and that each works without its script."""

import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from memrepo_gateway.frame_origins import read_origins
from tests.support.checkouts import import_earlier_export
from tests.support.platform import eventually, ok, refused, remember, write
from tests.support.visitor import Visitor, viewer

HOSTILE = '<img src=x onerror=alert(1)>"><script>alert(1)</script>'


@pytest.fixture
def visitor(platform):
    with Visitor(platform) as visitor:
        yield visitor


def test_a_link_signs_in_one_browser_and_neither_a_preview_nor_a_reload_loses_it(platform, session, visitor):
    session.save(remember("Likes tea"))
    url = viewer(platform)["url"]
    assert visitor.head(url).status_code == 200
    for headers in ({"Sec-Purpose": "prefetch"}, {"User-Agent": "Slackbot-LinkExpanding 1.0"}):
        assert "Open Memory" in visitor.open(url, headers=headers).text
    assert not visitor.cookies

    def enter(_):
        with Visitor(platform) as one:
            return one.open(url), one.open(url)

    with ThreadPoolExecutor() as pool:
        (page, again), *losers = sorted(pool.map(enter, range(3)), key=lambda pages: pages[0].status)
    assert ("Likes tea" in page.text, page.url.path.endswith("/MEMORY.md"), page.url.query) == (True, True, b"")
    assert again.url == page.url
    assert [(lost.status, "has been used" in lost.text) for lost, _ in losers] == [(401, True)] * 2
    assert "HttpOnly; SameSite=Lax" in page.response.history[0].headers["set-cookie"]
    assert "does not work" in visitor.open(url[:-9]).text
    assert visitor.open(page.url).status == 401


def test_serve_prints_a_link_that_opens_the_page(server, visitor):
    url = eventually(lambda: re.search(r"http\S+/enter\S+", server.log.read_text()))[0]
    page = visitor.open(url)
    assert (page.status, page.url.path.endswith("/MEMORY.md")) == (200, True)
    assert "signed out" in visitor.submit(page, "/leave").text
    assert "has been used" in visitor.open(url).text


def test_two_people_in_one_browser_each_act_on_their_own_drive_and_only_by_their_own_forms(platform, visitor):
    ada, bob = visitor.enter(), visitor.enter(user="bob")

    def switches():
        return [ok(platform.switch({}, user))["personal"] for user in ("ada", "bob")]

    for headers, fields in (
        (None, {"csrf": ""}),
        (None, {"csrf": bob.form("/switch")[1]["csrf"]}),
        ({"Sec-Fetch-Site": "cross-site"}, {}),
        ({"Sec-Fetch-Site": "same-site"}, {}),
    ):
        assert visitor.submit(ada, "/switch", headers, **fields).status == 403
    assert switches() == [True, True]
    visitor.enter()
    assert "Your notes are kept" in visitor.submit(ada, "/switch").text
    assert switches() == [False, True]
    bobs = viewer(platform, user="bob")
    assert visitor.open(ada.url, headers={"Cookie": f"memrepo={bobs['token']}"}).status == 401
    refused(visitor.get(f"/v1/drives/{bobs['drive']}/files"), 401, "unauthenticated")


def test_what_a_model_or_a_platform_wrote_is_text_on_every_page(platform, visitor, tmp_path):
    platform.org = user = HOSTILE + uuid4().hex
    session, path = platform.open(user=user, url="javascript:alert(1)"), '<b>"&?#%41.md'
    content = (
        f"---\ntitle: {HOSTILE}\n---\n# {HOSTILE}\n\n{HOSTILE}\n\n| a |\n|--:|\n| {HOSTILE} |\n\n"
        f"```{HOSTILE}\n{HOSTILE}\n```\n"
        f"- [a](javascript:alert(1)) [b](data:text/html,x) [c](//evil.example) <mailto:a@b.example> "
        "[d](JAVA&#83;CRIPT:x)\n"
        f"- ![e](https://img.example/e.png) [![f](https://img.example/f.png)](https://ok.example/) "
        f"[[MEMORY|{HOSTILE}]]\n"
        f'- alert [added: {HOSTILE}; source: https://ok.example/"onclick="x; note: {HOSTILE}]\n  {HOSTILE}\n'
    )
    import_earlier_export(session, tmp_path, {path: ""})
    session.save(write(path, content), remember(HOSTILE), message=HOSTILE, base=session.tip())
    session.tell(f"Remember that my tag is {HOSTILE}")
    session.dream(review=True)
    home = visitor.enter("org_admin", user=user, page="files")
    note = visitor.follow(home, path)
    pages = [home, note, visitor.open(home.form("/search")[0], params={"q": f"alert {HOSTILE}"})]
    pages += [visitor.follow(note, name) for name in ("View source", "History", "Dreams", "Admin", "Erase everything…")]
    pages += [entry := visitor.follow(home, "›"), visitor.submit(entry, "/erase")]
    for page in pages:
        assert (page.status, HOSTILE in page.text) == (200, True), page.url
        assert [found["src"].partition("/static/")[0] for found in page.tags if "src" in found] == ["/memory"]
        assert not [name for found in page.tags for name in found if name.startswith(("on", "style"))]
        assert all(re.match("/memory/|#|https://(ok|img).example/", found["href"]) for found in page.all("a"))
        policy = page.response.headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "frame-ancestors 'none'" in policy, "unsafe" in policy) == (1, 1, 0)
    assert note.link("[image: e]") == "https://img.example/e.png"


def test_links_lead_to_notes_and_backlinks_follow_each_change(session, visitor):
    def backlinks():
        return re.findall(r"[\w/]+?\.md", visitor.open(address).all(class_="backlinks")[0]["text"])

    session.save(
        write("a/b c.md", "## Far down\n- Here\n"),
        write("a/near.md", "[by folder](b%20c.md) `[[a/b c]]` [[nowhere]] https://ok.example/x_y."),
        write("utf16.md", b64encode("- Café [[a/b c#Far down]]".encode("utf-16")).decode(), encoding="base64"),
        write("logo.png", b64encode(b"\x89PNG\0\0\1\0\0").decode(), encoding="base64"),
    )
    home = visitor.enter()
    near, other = visitor.follow(home, "near.md"), visitor.follow(home, "utf16.md")
    address = near.link("by folder")
    assert other.link("a/b c#Far down") == f"{address}#{visitor.open(address).all('h3')[0]['id']}"
    assert ([found["text"] for found in near.all(class_="missing")], "Café" in other.text) == (["nowhere"], True)
    assert near.link("https://ok.example/x_y") == "https://ok.example/x_y"
    assert "is not text" in visitor.follow(home, "logo.png").text
    assert {"a/near.md", "utf16.md"} == set(backlinks()) - {"MEMORY.md"}
    session.save({"op": "delete", "path": "utf16.md"}, remember("See [[a/b c]]", path="new.md"))
    assert {"a/near.md", "new.md"} == set(backlinks()) - {"MEMORY.md"}
    for missing in (f"{other.url}x", home.url.path.replace("personal", "other"), f"{home.form('/switch')[0]}/x"):
        assert "There is nothing here" in visitor.open(missing).text


def test_no_link_on_a_card_leads_out_of_the_drive(session, visitor):
    session.save(remember("See [[../../../../../up]], [out](/../../../../../out.html) and [[tea]]"))
    page = visitor.follow(visitor.enter(), "History")
    assert page.link("tea").endswith("/files/tea.md")
    assert [link["href"] for link in page.all("a") if ".." in link["href"]] == []


def test_a_large_drive_and_a_long_note_come_in_parts_and_all_of_it_can_be_reached(session, visitor):
    long = "".join(f"- Fact number {number} is one of many\n" for number in range(1, 801))
    session.save(write("MEMORY.md", long), *(write(f"many/{n:03}.md", "") for n in range(210)), base=session.revision)
    home = visitor.enter()
    assert ("only part of MEMORY.md" in home.text, "number 500 " in home.text, "209.md" in home.text) == (1, 1, 0)
    assert "number 800 " in visitor.follow(home, "Next").text
    assert "This note is empty" in visitor.follow(visitor.follow(home, "many"), "209.md").text
    hit = visitor.open(home.form("/search")[0], params={"q": "777"}).all("a", class_="byline")[0]["href"]
    assert "number 777 " in visitor.open(hit).all("li", id=hit.partition("#")[2])[0]["text"]


def test_a_note_that_is_costly_to_parse_is_shown_as_written_from_some_point_on(session, visitor):
    session.save(write("costly.md", "- **First**\n" + f"- {'![' * 900}\n" * 200 + "- **Last**\n"))
    text = visitor.follow(visitor.enter(), "costly.md").text
    assert ("**First**" in text, "**Last**" in text) == (False, True)


def test_a_default_source_leads_a_browser_to_what_the_session_learned(platform, visitor):
    session, bob = platform.open(), platform.open(user="bob")
    session.save(remember("Likes tea"))
    assert "not signed in" in visitor.open(session.source).text
    page = visitor.follow(visitor.enter(), "Source")
    assert ("What this session learned" in page.text, "Likes tea" in page.text) == (True, True)
    assert visitor.open(page.url.path.replace(session.session, bob.session)).status == 404
    refused(platform.http.get(session.source), 401, "unauthenticated")


def test_an_embedded_card_shows_one_change_and_reverts_it_once(session, visitor):
    card, _ = session.save(remember("Likes tea")), session.save(remember("Likes cake"))
    page = visitor.enter(card=card["revision"])
    assert ("Likes tea" in page.text, "Likes cake" in page.text, page.all("a")) == (True, False, [])
    assert all("was reverted" in visitor.submit(page, "/embed").text for _ in range(2))
    assert (session.texts(), [one["actor"] for one in session.history()][:2]) == (["Likes cake"], ["viewer", "session"])


def test_dreams_are_reviewed_and_the_page_says_why_none_is_due(platform, session, visitor):
    session.tell("Remember that the office is in Porto.")
    page = visitor.submit(visitor.enter(page="dreams"), "/dreams", review="on")
    held = eventually(lambda: "Needs your review" in (now := visitor.open(page.url)).text and now)
    assert ("next dream is due" in held.text, "Porto" in held.text, session.texts()) == (True, True, [])
    visitor.submit(held, "/approve")
    assert session.texts() == ["The office is in Porto"]
    assert visitor.submit(held, "/discard").status == 409
    ok(platform.switch({"personal": False}, "ada"))
    assert "because your memory is off" in visitor.open(page.url).text
    listed = ok(platform.call("GET", f"/drives/{session.drive}/dreams", credential=viewer(platform)["token"]))
    assert (listed["next_at"], listed["waiting_for"]) == (None, "memory_on")


def test_nothing_is_erased_before_it_is_confirmed(platform, session, visitor):
    session.save(remember("Sees Dr Zorblatt"), remember("Likes tea"))
    form = visitor.follow(visitor.enter(), "Erase an entry…")
    assert "Nothing holds" in visitor.submit(form, "/erase", text="zorblatt").text
    assert visitor.submit(form, "/erase", text=" ").status == 422
    asked = visitor.submit(form, "/erase", text="Zorblatt")
    assert ("Sees Dr Zorblatt" in asked.text, len(session.texts())) == (True, 2)
    assert "Zorblatt" not in visitor.follow(visitor.submit(asked, "/erase"), "History").text
    everything = visitor.follow(form, "Erase everything…")
    assert "lose the lines that quote your notes" in everything.text
    assert (visitor.submit(everything, "/delete", confirmation="no").status, session.texts()) == (422, ["Likes tea"])
    assert "Likes tea" in visitor.submit(form, "/erase", text="LIKES", ignore_case="yes").text
    platform.team("ops", ada="write")
    done = visitor.submit(everything, "/delete", confirmation="erase")
    assert ("It is gone from 1 file and 1 past change." in done.text, session.texts()) == (True, [])
    assert [mount["name"] for mount in platform.open(teams=["ops"]).mounts] == ["ops"]


def test_before_a_projects_note_is_erased_the_page_says_that_it_may_stay_empty(session, visitor):
    session.save(remember("Installs with bun", path="projects/web.md"), remember("Likes tea", path="food.md"))
    form = visitor.follow(visitor.enter(), "Erase an entry…")
    asked = [visitor.submit(form, "/erase", text="", path=path).text for path in ("projects/web.md", "food.md")]
    assert ["stays, empty" in text for text in asked] == [True, False]


def test_an_entrys_button_erases_it_alone_and_first_shows_all_that_goes(session, visitor):
    session.save(remember("Uses npm"), remember("Uses npm workspaces"))
    session.tell("We use npm. Remember that the office is in Porto.")
    held = session.dream(review=True)
    asked = visitor.submit(visitor.follow(visitor.enter(), "›"), "/erase")
    shown = ("We use npm.", "discards 1 dream", "workspaces", "Porto")
    assert [text in asked.text for text in shown] == [True, True, False, False]
    assert "discarded 1 dream" in visitor.submit(asked, "/erase").text
    assert (session.texts(), session.dreamed(held)["status"]) == (["Uses npm workspaces"], "discarded")


def test_admins_set_switches_and_see_no_notes_and_a_member_without_memory_gets_no_page(platform, session, visitor):
    session.save(remember("Sees Dr Zorblatt"))
    ok(platform.switch({"enterprise": uuid4().hex}))
    home, admin, chief = (
        visitor.enter(),
        visitor.enter("org_admin", user="bob"),
        visitor.enter("enterprise_admin", user="c"),
    )
    assert visitor.open(home.form("/switch")[0].replace("switch", "admin")).status == 403
    assert visitor.submit(admin, "/admin/org", org="another").status == 404
    after = visitor.submit(admin, "/admin/org")
    assert ("Turned the organization’s memory off" in after.text, "Zorblatt" in after.text) == (True, False)
    for address in (home.url, home.link("History"), home.link("Dreams")):
        page = visitor.open(address)
        assert (page.status, "off for your organization" in page.text, "Zorblatt" in page.text) == (403, True, False)
    assert visitor.post(page.form("/export")[0], data=page.form("/export")[1]).content.startswith(b"PK")
    visitor.submit(chief, "/admin/enterprise", mode="always_on")
    locked = visitor.open(admin.url)
    assert ("always on" in locked.text, "disabled" in locked.all(role="switch")[0]) == (True, True)
    assert (visitor.submit(locked, "/admin/org").status, visitor.open(home.url).status) == (409, 200)


def test_a_browser_keeps_the_style_sheet_and_never_a_page(visitor):
    page = visitor.enter()
    sheet = visitor.get(page.all("link", rel="stylesheet")[0]["href"])
    assert (page.response.headers["cache-control"], "immutable" in sheet.headers["cache-control"]) == ("no-store", True)
    assert visitor.get("/memory/static/x.base.html").status_code == 404


@pytest.mark.parametrize(
    "origin", ["*", "app.example", "https://a.example/tab", "https://a.example;script-src", "null"]
)
def test_only_an_origin_is_taken_for_one(origin):
    assert read_origins("HTTPS://App.example:443/, http://*.b.example:81") == [
        "https://app.example",
        "http://*.b.example:81",
    ]
    with pytest.raises(ValueError, match="entry 2 must be like"):
        read_origins(f"https://app.example,{origin}")


def test_a_member_switches_to_a_teams_drive_and_sees_who_taught_what(platform, visitor):
    platform.team(HOSTILE, ada="write", bob="read")
    team = platform.open(teams=[HOSTILE]).on(HOSTILE)
    team.save(remember("Refunds need a ticket"))
    platform.open(user="bob").invite("ada").save(remember("Likes tea"))
    pages = {}
    for user in ("ada", "bob"):
        own = visitor.enter(user=user, page="history")
        assert "Refunds" not in own.text
        (address,) = re.findall(rf'href="([^"]+/drives/{team.drive[16:]}/history)"', own.response.text)
        pages[user] = own, visitor.open(address)
        assert [words in pages[user][1].text for words in ("Refunds need a ticket", "ada, in a session")] == [True] * 2
        assert "<script>alert" not in pages[user][1].response.text
    assert "bob, in a session" in pages["ada"][0].text
    assert ["Revert" in page.response.text.partition("</h2>")[2] for _, page in pages.values()] == [True, False]
    assert "Refunds need a ticket" in visitor.enter(card=team.tip(), drive=team.drive).text
    assert "was reverted" in visitor.submit(pages["ada"][1], team.tip()).text
    assert (team.texts(), team.history()[0]["author"]) == ([], "ada")
    for rest in ("dreams", "files/MEMORY.md", "search?q=refunds"):
        assert visitor.open(address.replace("history", rest)).status == 200
    admin = visitor.enter("org_admin", user="eve")
    assert "Drives" not in admin.response.text
    theirs = str(admin.url).replace("/admin", f"/drives/{team.drive[16:]}/history")
    assert visitor.open(theirs).status == 404
    assert "Set a team’s members (2)" in visitor.open(f"{admin.url}/audit?org={platform.org}").text


def test_source_links_take_nothing_of_the_budget_that_the_page_shows(platform, session, visitor):
    session.save(*(remember(f"Fact {number}") for number in range(500)))
    assert len(session.read()["content"]) > 25_000
    assert "only part of MEMORY.md" not in visitor.open(viewer(platform)["url"]).text
