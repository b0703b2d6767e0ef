import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from memrepo_gateway.transcripts import STREAM
from tests.support.checkouts import Clone
from tests.support.disks import Disks
from tests.support.mcp_tools import Tools
from tests.support.platform import eventually, git, ok, refused, remember, said, write
from tests.support.world import DAY, running


def of_user(platform, user, route="", method="GET", **more):
    return platform.call(method, f"/orgs/{platform.org}/users/{quote(user, safe='')}{route}", **more)


def paged(platform, route, name):
    found, params = [], {"limit": 2}
    while True:
        page = ok(platform.call("GET", f"/orgs/{platform.org}{route}", params=params))
        found += page[name]
        if page["next"] is None:
            return found
        params["cursor"] = page["next"]


def exported(platform, user):
    response = of_user(platform, user, "/export")
    assert (response.status_code, response.headers["content-type"]) == (200, "application/zip")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_user_list_has_those_with_a_drive(platform):
    names = ["zoe", "a/b", "Ada", "ада"]
    for name in names:
        platform.open(user=name)
    ok(of_user(platform, "asked about"))
    ok(platform.switch({"personal": False}, "switched"))
    platform.open(user="robot", origin="automation")
    ok(platform.switch({"personal": False}, "zoe"))
    drive = ok(of_user(platform, "written to"))["drive"]
    ok(platform.call("POST", f"/drives/{drive}/changes", {"changes": [remember("Likes tea")]}))
    users = paged(platform, "/users", "users")
    assert [user["user"] for user in users] == [*names, "written to"]
    assert (users[0]["personal"], users[-1]["drive"]) == (False, drive)
    for route in ("/users", "/users/zoe/sessions"):
        refused(platform.call("GET", f"/orgs/{platform.org}{route}", params={"cursor": "*"}), 422, "invalid")


def test_the_session_list_counts_every_way_in_and_a_retry_once(platform, session, tmp_path):
    reader, robot = platform.open(access="read"), platform.open(origin="automation")
    for _ in range(2):
        session.save(remember("By REST"), key="once")
        session.tell(said("user", "Hello", id=1), said("assistant", "Hi", id=2))
    Tools(session)("memory_remember", text="By MCP")
    Clone(session, tmp_path).add("By git").commit().push()
    refused(session.saving(write("../a", "")), 422, "invalid")
    refused(session.get("/files/none.md"), 404, "not_found")
    Tools(reader)("memory_remember", fails=True, text="No")
    Clone(reader, tmp_path).add("No").commit().push(fails=True)
    fields = ("session", "enabled", "reason", "revision", "messages", "saves", "refusals")
    assert [tuple(map(one.get, fields)) for one in paged(platform, "/users/ada/sessions", "sessions")] == [
        (robot.session, False, "automation", None, 0, 0, 0),
        (reader.session, True, None, reader.revision, 0, 0, 2),
        (session.session, True, None, session.revision, 2, 3, 1),
    ]
    assert ok(of_user(platform, "nobody", "/sessions")) == {"sessions": [], "next": None}


def test_an_export_has_all_that_is_held_even_while_memory_is_off(platform, tmp_path):
    session = platform.open(user="../ada")
    session.save(write("日本/a.txt", "one\r\n"), write(".gitattributes", "* export-ignore\n"))
    output, long = "".join(f"line {n}\n" for n in range(70_000)), "word " * 20_000
    session.tell("Remember that the office is in Porto.", said("tool", output), said("assistant", long))
    dream, notes = session.dream(), session.read()
    session.read("日本/a.txt")
    platform.open(user="bob").save(remember("Knows Quux"))
    ok(platform.switch({"enabled": False}))

    files = exported(platform, "../ada")
    about = {"README.txt", "export.json", "history.bundle", "sessions.json", "switches.json", "usage.json"}
    transcript, report = f"transcripts/{session.session}.json", f"dreams/{dream['id']}.json"
    about.add("activity.json")
    assert set(files) == {*about, transcript, report, "notes/MEMORY.md", "notes/日本/a.txt", "notes/.gitattributes"}
    assert (files["notes/MEMORY.md"].decode(), files["notes/日本/a.txt"]) == (notes["content"], b"one\r\n")
    parsed = {name: json.loads(data) for name, data in files.items() if name.endswith(".json")}
    assert [one["text"] for one in parsed[transcript]] == ["Remember that the office is in Porto.", output, long]
    # The words are exported once, in the transcript.
    dream["actions"][0]["evidence"][0] |= {"quote": None, "passage": None}
    assert (parsed[report], list(parsed["usage.json"])) == (dream, ["日本/a.txt"])
    assert [parsed["export.json"][name] for name in ("format", "user", "revision")] == [1, "../ada", notes["revision"]]
    assert (parsed["switches.json"]["org_enabled"], parsed["sessions.json"][0]["messages"]) == (False, 3)
    (tmp_path / "bundle").write_bytes(files["history.bundle"])
    git(tmp_path, "clone", "--quiet", "bundle", "clone")
    assert git(tmp_path / "clone", "rev-list", "--count", "HEAD") == "3\n"
    assert set(exported(platform, "nobody")) == about - {"history.bundle", "usage.json", "activity.json"}


def test_after_an_erasure_no_old_revision_or_length_helps_to_guess_what_went(platform, session):
    session.tell("Remember that the office is in Porto.\nThe door code is 4711.")
    session.dream()
    slip = session.save(remember("The door code is 4711"), remember("Likes tea"))["revision"]
    ok(platform.call("POST", f"/drives/{session.drive}/revert", {"revision": slip}))
    later, old = platform.open(), [card["revision"] for card in session.history()]
    session.erase(text="4711")
    (evidence,) = session.dreams()["dreams"][0]["actions"][0]["evidence"]
    assert (evidence["passage"], evidence["quote"]["text"]) == (None, "Remember that the office is in Porto.")
    shown = str([exported(platform, "ada"), session.history(), ok(platform.call("GET", f"/sessions/{later.session}"))])
    assert [one for one in ('"chars"', *(revision[:12] for revision in old)) if one in shown] == []


def test_deleting_a_user_touches_nobody_else_and_nothing_old_comes_back(platform, tmp_path):
    others = [platform.open(user="ab"), platform.open(user="b"), platform.open(user="a", org=f"{platform.org}2")]
    session = platform.open(user="a", external_id="run")
    for one in (session, *others):
        one.save(remember("Likes tea"))
        one.tell("Remember that the office is in Porto.")
    session.dream()
    retried = ("POST", f"/drives/{session.drive}/changes", {"changes": [remember("Likes jazz")]})
    ok(platform.call(*retried, headers={"Idempotency-Key": "k"}))
    clone, base = Clone(session, tmp_path), session.tip()
    ok(platform.switch({"personal": False}, "a"))

    with ThreadPoolExecutor() as pool:
        for answer in pool.map(lambda user: of_user(platform, user, method="DELETE"), ["a", "a", "nobody"]):
            ok(answer, 204)
    ok(of_user(platform, "a", method="DELETE"), 204)
    refused(platform.call("GET", f"/drives/{session.drive}/export"), 404, "not_found")
    refused(platform.call("GET", f"/sessions/{session.session}"), 404, "not_found")
    assert [user["user"] for user in paged(platform, "/users", "users")] == ["ab", "b"]
    for other in others:
        other.dream()
        assert other.texts() == ["Likes tea", "The office is in Porto"]

    ok(of_user(platform, "a"))
    audit_log = [entry for entry in paged(platform, "/audit", "entries") if entry["drive"] == session.drive]
    assert ({entry["user"] for entry in audit_log}, [entry["kind"] for entry in audit_log].count("user.deleted")) == (
        {None},
        1,
    )
    assert platform.open(user="a").reason == "user_off"
    ok(platform.switch({"personal": True}, "a"))
    back = platform.open(user="a", external_id="run")
    assert (back.drive, back.texts(), back.history(), back.dreams()["dreams"]) == (session.drive, [], [], [])
    assert not ok(platform.call(*retried, headers={"Idempotency-Key": "k"}))["changed"]
    assert eventually(lambda: back.dreams()["next_at"])
    refused(session.saving(remember("Likes tea")), 401, "unauthenticated")
    refused(back.saving(write("MEMORY.md", "- Likes tea\n"), base=base), 409, "unknown_base")
    remote = back.git_url.replace("://", f"://agent:{back.token}@")
    assert "clone the drive again" in clone.add("More").commit().push("--force", remote, "main", fails=True)
    assert back.dream()["status"] == "unchanged"


def test_no_users_switch_outlives_their_organization(platform):
    for user in ("gone before", "still here"):
        ok(platform.switch({"personal": False}, user))
    ok(of_user(platform, "gone before", method="DELETE"), 204)
    location = platform.call("DELETE", f"/orgs/{platform.org}").headers["location"].partition("/v1")[2]
    eventually(lambda: ok(platform.call("GET", location))["status"] == "done")
    assert [entry["kind"] for entry in paged(platform, "/audit", "entries")] == ["org.deleted"]
    assert [ok(of_user(platform, user))["personal"] for user in ("gone before", "still here")] == [True, True]


def test_a_session_opened_during_a_deletion_is_whole_or_gone(platform, session):
    session.save(remember("Old"))

    def open_and_save(number):
        opened = platform.open()
        return opened, opened.saving(remember(f"Lesson {number}"))

    with ThreadPoolExecutor(6) as pool:
        deleting = pool.submit(of_user, platform, "ada", method="DELETE")
        racing = [pool.submit(open_and_save, number) for number in range(4)]
        eventually(lambda: session.get("/files").status_code != 200 or deleting.done())
        late, saved = open_and_save("late")
        ok(deleting.result(), 204)
    ok(saved)
    alive = {one["session"] for one in paged(platform, "/users/ada/sessions", "sessions")}
    lessons = {"Lesson late"}
    for number, (opened, answer) in enumerate(future.result() for future in racing):
        assert opened.get("/files").status_code == (200 if opened.session in alive else 401)
        if opened.session in alive:
            ok(answer)
            lessons.add(f"Lesson {number}")
    assert set(late.texts()) == lessons


def test_a_session_expires_once_nothing_of_it_is_alive(tmp_path):
    with running(tmp_path, session_seconds=DAY, token_seconds=3 * DAY) as world:
        platform = world.platform()
        names = ("idle", "resumed", "saving", "told", "parent")
        sessions = {name: platform.open(external_id=name) for name in names}
        platform.open(external_id="child", parent=sessions["parent"].session).tell("Hello")
        sessions["told"].tell("Hello")
        sessions["idle"].tell("Always use Quuxify here.")
        assert "Quuxify" in str(sessions["idle"].dream()["left_out"])
        # Transcripts expire by the clock of NATS.
        world.inspect(lambda js: js.purge_stream(STREAM, subject=f"*.*.*.{sessions['idle'].session}.*"))

        def listed():
            return {one["external_id"] for one in paged(platform, "/users/ada/sessions", "sessions")}

        assert len(listed()) == 6
        world.now += 2 * DAY
        platform.open(external_id="resumed")
        sessions["saving"].save(remember("Likes tea"))
        assert len(listed()) == 6
        world.now += 2 * DAY
        eventually(lambda: "idle" not in listed())
        assert listed() == {"resumed", "saving", "told", "parent", "child"}
        assert "dreams" not in str(Disks(tmp_path / "nats").giving_back(["Quuxify"]))
        again = platform.open(external_id="idle")
        assert (again.session != sessions["idle"].session, again.texts()) == (True, ["Likes tea"])


def test_an_erasure_does_not_put_off_the_expiry_of_sessions(tmp_path):
    with running(tmp_path, session_seconds=3 * DAY, token_seconds=DAY) as world, world.platform() as platform:
        platform.open().save(remember("Sees Dr Zorblatt"))
        idle = platform.open()
        world.now += 2 * DAY
        platform.open(user="bob")
        ok(platform.call("POST", f"/drives/{idle.drive}/erase", {"text": "Zorblatt"}))
        world.now += 2 * DAY
        eventually(lambda: platform.call("GET", f"/sessions/{idle.session}").status_code == 404)


def test_a_user_whose_entries_have_their_sources_beside_git_is_exported(platform, session):
    session.save(write("plain.md", "- Has no stamp\n"))
    assert exported(platform, "ada")["notes/plain.md"] == b"- Has no stamp\n"
