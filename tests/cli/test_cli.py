"""The commands that call a server."""

import io
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import pytest

from memrepo_cli.commands import common
from memrepo_cli.main import main
from scripts.launch import COMMAND, KEY, environment, free_port
from tests.support.platform import eventually, remember, write


class Result(NamedTuple):
    status: int
    out: str
    error: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()]

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def settings(server, platform):
    return {"MEMREPO_URL": server.url, "MEMREPO_API_KEY": KEY, "MEMREPO_ORG": platform.org, "MEMREPO_USER": "ada"}


@pytest.fixture
def memrepo(settings, monkeypatch, capsysbinary, tmp_path):
    """Return a function that runs the command in this process, which is much quicker than starting one."""
    monkeypatch.chdir(tmp_path)
    # An empty folder of certificates spares each command the loading of the public ones.
    monkeypatch.setattr(os, "environ", environment(settings | {"SSL_CERT_FILE": "", "SSL_CERT_DIR": str(tmp_path)}))

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["memrepo", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Result(stop.value.code, *(text.decode(errors="surrogateescape") for text in capsysbinary.readouterr()))
        assert result.status == status, result
        assert not status or (result.error.count("\n"), result.out) == (1, "")
        return result

    return run


def on_terminal(settings, *arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, *arguments], env=environment({"TERM": "xterm", **settings}), stdout=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_notes_are_saved_found_and_forgotten_without_a_session(memrepo, platform):
    assert "+ Uses npm [bold]" in memrepo("remember", "Uses", "npm", "[bold]", "--path", "work/tools").out
    ((entry, where, text),) = memrepo("search", "npm").rows
    assert (where, text) == ("work/tools.md:3", "Uses npm [bold]")
    card = memrepo("revise", entry, "Uses bun", "--json").json
    assert (card["actor"], card["session"]) == ("platform", None)
    assert "- Uses bun" in memrepo("cat", "work/tools").out
    assert "memrepo search" in memrepo("forget", "Uses  bu", status=3).error
    assert "- Uses bun" in memrepo("forget", "uses bun").out
    assert [row[0] for row in memrepo("ls", "work").rows] == ["work/tools.md"]
    assert memrepo("search", "bun", "--json").json["hits"] == []


def test_the_history_is_listed_and_compared_by_short_revisions(memrepo, session):
    assert memrepo("diff").out == ""
    session.save(write("a.md", "- One\n"), message="First")
    session.save(remember("Two", path="a"), message="Second")
    session.save(write("b.txt", "no line end"), message="Third")
    third, second, first = memrepo("log", "-n", "3").rows
    assert (first[2:], third[2:]) == (["session", "First"], ["session", "Third"])
    assert [card["summary"] for card in memrepo("log", "a.md", "--json").json["cards"]] == ["Second", "First"]
    assert "+no line end" in memrepo("diff").out
    assert "\n+- Two" in memrepo("diff", second[0]).out
    assert memrepo("cat", "a.md", "-r", first[0]).out == "- One\n"
    both = memrepo("diff", first[0], third[0]).out
    assert both.endswith("--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+no line end\n\\ No newline at end of file\n")
    assert "\n-- Two" in memrepo("diff", third[0], first[0], "--json").json["files"][0]["diff"]
    memrepo("diff", "0000000000", status=3)


def test_cat_is_exact_in_a_pipe_and_nothing_else_lets_an_escape_through(memrepo, session, settings):
    text = "Title \x1b]0;owned\x07 \x9b2J [red]x[/red]\rover\r\n"
    session.save(write("x.bin", "AP8AAP4=", encoding="base64"))
    session.save(write("n.txt", text))
    assert memrepo("cat", "n.txt").out == text
    assert memrepo("cat", "x.bin").out.encode(errors="surrogateescape") == b"\0\xff\0\0\xfe"
    assert memrepo("cat", "n.txt", "--json").json["content"] == text
    for arguments in (["diff"], ["search", "title"], ["cat", "n.txt", "--json"]):
        assert not set(memrepo(*arguments).out) & set("\x1b\x07\x9b")
    assert "\x1b[32m+Title \\x1b]0;owned\\x07 \\x9b2J [red]x[/red]\\rover" in on_terminal(settings, "diff")
    table = on_terminal(settings | {"NO_COLOR": "1"}, "search", "title")
    assert ("WHERE" in table, "[red]x[/red]" in table, "\x1b" in table) == (True, True, False)


def test_a_conflict_is_listed_and_settled(memrepo, session):
    base, entry = session.save(remember("Uses npm"))["revision"], session.id_of("Uses npm")
    for text in ("Uses bun", "Uses yarn"):
        session.save({"op": "revise", "entry": entry, "text": text}, base=base)
    rows = memrepo("conflicts").rows
    assert [row[3] for row in rows] == ["Uses bun", "Uses yarn"]
    assert "Uses yarn" in memrepo("settle", *rows[0][:2]).out
    assert (session.texts(), memrepo("conflicts").rows) == (["Uses bun"], [])


def test_a_revert_says_what_stayed_and_the_log_what_is_reverted(memrepo, session):
    saved = session.save(remember("Standup at 9:00"), remember("Likes tea"))["revision"]
    session.save({"op": "revise", "entry": session.id_of("Standup at 9:00"), "text": "Standup at 10:00"})
    said = memrepo("revert", saved[:8]).out
    assert ("Undid part of" in said, "- Likes tea" in said, "It says: Standup at 10:00" in said) == (True, True, True)
    assert "(reverted in part)" in memrepo("log").out


def test_a_dream_is_held_shown_approved_and_undone(memrepo, session):
    memrepo("dream", "show", status=3)
    session.tell("From now on, always use tabs in Makefiles.", "Remember that the office is in Porto.")
    held = memrepo("dream", "--review")
    ((dream, _, status, *_),) = memrepo("dream", "list").rows
    assert (status, f"Dream {dream}: " in held.error, f"memrepo dream approve {dream}" in held.out) == (
        "held",
        True,
        True,
    )
    assert "tabs in Makefiles" in memrepo("dream", "show").out
    assert ("1. add: " in held.out, "> user: Remember that the office is in Porto." in held.out) == (True, True)
    memrepo("dream", "approve", dream, "--only", "", status=2)
    approved = memrepo("dream", "approve", dream, "--only", "1", "--json").json
    assert (approved["status"], session.texts()) == ("applied", ["The office is in Porto"])
    memrepo("dream", "discard", dream, status=5)
    memrepo("dream", "undo", status=2)
    session.save({"op": "revise", "entry": session.id_of("The office is in Porto"), "text": "The office is in Faro"})
    undone = memrepo("dream", "undo", dream).out
    assert ("undone to no effect" in undone, "It says: The office is in Faro" in undone) == (True, True)


def test_switches_are_set_and_shown_at_three_levels(memrepo, platform):
    enterprise = ("--enterprise", platform.org)
    memrepo("policy", "link", *enterprise)
    assert memrepo("policy", "set", "org", "off", "--json").json["org"]["enabled"] is False
    memrepo("policy", "set", "enterprise", "always_on", *enterprise)
    memrepo("policy", "set", "org", "on", status=4)
    memrepo("policy", "set", "user", "always_on", status=2)
    memrepo("policy", "set", "user", "off")
    assert [row[2:] for row in memrepo("policy", "show").rows] == [
        ["always_on", ""],
        ["on", "locked by the enterprise"],
        ["off", "has no memory (user_off)"],
    ]
    assert [org["org"] for org in memrepo("policy", "show", *enterprise, "--json").json["orgs"]] == [platform.org]


def test_an_organizations_settings_are_set_cleared_and_listed(memrepo, platform):
    memrepo("org", "set", "--mode", "review", "--guidance", "Keep decisions.", "--monthly-tokens", "0")
    memrepo("org", "set", "--max-drive-bytes", "5000")
    memrepo("org", "set", "--model", "unknown", status=5)
    memrepo("org", "set", "--monthly-tokens", "many", status=2)
    assert [platform.org, "on", "review", "(default)", "0", "5,000"] in memrepo("org", "list").rows
    cleared = memrepo("org", "set", "--monthly-tokens", "", "--max-drive-bytes", "", "--json").json
    assert (cleared["dreaming"]["monthly_tokens"], cleared["max_drive_bytes"]) == (None, None)
    assert "Keep decisions." in memrepo("org", "show").out
    assert memrepo("org", "models").rows == [["(default)", "none"]]


def test_a_read_only_an_ended_and_a_switched_off_session_are_refused_though_the_key_is_at_hand(memrepo, session):
    def enter(*options):
        lines = memrepo("session", "open", "--env", *options).out.splitlines()
        os.environ.update(shlex.split(line)[1].split("=", 1) for line in lines)

    enter("--access", "read")
    assert memrepo("cat").out == session.context
    assert json.loads(memrepo("remember", "One", "--json", status=4).error)["code"] == "forbidden"
    enter()
    assert memrepo("remember", "Two", "--json").json["session"] == os.environ["MEMREPO_SESSION"]
    memrepo("session", "end")
    assert "has ended" in memrepo("remember", "Three", status=4).error
    enter()
    assert session.texts() == ["Two"]
    memrepo("policy", "set", "user", "off")
    eventually(lambda: session.get("/files").status_code == 403)
    memrepo("remember", "Four", status=4)
    assert "user_off" in memrepo("session", "open", status=4).error


def test_a_local_servers_key_is_found_and_what_is_missing_is_named(memrepo, tmp_path, monkeypatch):
    del os.environ["MEMREPO_API_KEY"], os.environ["MEMREPO_USER"]
    assert "MEMREPO_API_KEY" in memrepo("ls", status=2).error
    (tmp_path / ".memrepo").mkdir()
    (tmp_path / ".memrepo/api-key").write_text(f"{KEY}\n")
    assert "--user" in memrepo("ls", status=2).error
    assert memrepo("ls", "--user", "ada").rows == [["MEMORY.md", "19"]]
    assert "wrong" not in memrepo("ls", "--user", "ada", "--api-key", "wrong", status=4).error
    monkeypatch.setattr(common, "RETRY_SECONDS", 0)
    url = f"http://127.0.0.1:{free_port()}"
    assert url in memrepo("ls", "--user", "ada", "--url", url, status=6).error


def test_a_closed_pipe_ends_the_command_quietly(settings):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        result = subprocess.run([*COMMAND, "cat"], env=environment(settings), stdout=closed, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_folder_is_imported_without_following_its_symlinks_and_its_export_is_imported_again(memrepo, tmp_path):
    (tmp_path / "notes" / "people").mkdir(parents=True)
    (tmp_path / "notes" / "people" / "kim.md").write_text("- Leads billing\n")
    (tmp_path / "private.md").write_text("- Is private\n")
    (tmp_path / "notes" / "people" / "link.md").symlink_to(tmp_path / "private.md")
    (tmp_path / "notes" / "people" / "loop").symlink_to(tmp_path)
    assert memrepo("import", "notes", "--dry-run").out.startswith("Dry run: Remembered 1 entry in people/kim.md")
    card = memrepo("import", "notes", "--json").json
    assert [one["path"] for one in card["skipped"]] == ["people/link.md", "people/loop"]
    memrepo("export", "ada.bundle")
    memrepo("import", "ada.bundle", "--user", "bob")
    assert memrepo("cat", "people/kim", "--user", "bob").out == "- Leads billing\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ada.bundle", "notes", "private.md"]


def test_erase_takes_an_entry_a_text_in_any_case_or_all_and_lists_what_would_go(memrepo):
    for text in ("Uses npm", "Uses npm workspaces", "Likes tea"):
        memrepo("remember", text)
    entry = json.loads(memrepo("cat", "MEMORY.md", "--json").out)["entries"][0]["id"]
    assert memrepo("erase", "--entry", entry, "--dry-run").out.splitlines()[1:] == ["  line: Uses npm"]
    assert "one of --entry" in memrepo("erase", "--entry", entry, "--all", status=2).error
    memrepo("erase", "--entry", entry, "--yes")
    assert memrepo("erase", "--text", "NPM", "-i", "--yes").out.startswith("Erased 1 line,")
    assert memrepo("erase", "--all", "--yes").out == "Erased 1 file, 3 commits.\n"


def test_erase_reads_its_text_from_standard_input_and_does_nothing_unasked(memrepo, monkeypatch):
    memrepo("remember", "Sees Dr Zorblatt")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Zorblatt\n"))
    assert "1 line, 1 file, 1 commit. Pass --yes" in memrepo("erase", "--text", "-", status=2).error
    assert "Zorblatt" in memrepo("cat").out
    sys.stdin.seek(0)
    assert memrepo("erase", "--text", "-", "--yes").out == "Erased 1 line, 1 file, 1 commit.\n"
    assert "Zorblatt" not in memrepo("cat").out


def test_teams_and_guests_are_set_mounted_and_used(memrepo):
    memrepo("team", "set", "support", status=2)
    assert memrepo("team", "set", "support", "--write", "ada", "--read", "b\u202eb").rows == [
        ["ada", "write"],
        ["b\\u202eb", "read"],
    ]
    memrepo("remember", "Refunds need a ticket", "--team", "support")
    assert [row[::2] for row in memrepo("team", "list", "--user", "ada").rows] == [["support", "write"]]
    opened = memrepo("session", "open", "--env", "--team", "support", "--team", "sales")
    assert "Not mounted: 1" in opened.error
    os.environ.update(line.removeprefix("export ").split("=", 1) for line in opened.out.splitlines())
    memrepo("remember", "Escalate after a day", "--team", "support")
    assert [row[2] for row in memrepo("log", "--drive", "support").rows] == ["ada", "platform"]
    memrepo("session", "add-guest", "bob")
    assert [row[:3] for row in memrepo("session", "mounts").rows] == [
        ["support", "team", "write"],
        ["bob", "guest", "read"],
    ]
    memrepo("remember", "No", "--drive", "bob", status=4)
    memrepo("session", "remove-guest", "bob")
    memrepo("ls", "--drive", "bob", status=3)
    memrepo("team", "delete", "support", status=2)
    memrepo("team", "delete", "support", "--yes")
    memrepo("team", "show", "support", status=3)


def test_projects_are_saved_to_listed_searched_and_forgotten_from_apart(memrepo):
    for project in ("web", "api"):
        memrepo("remember", "Uses tabs", "--project", project, "--description", f"The {project}")
    memrepo("remember", "Likes tabs", "--project", "web", "--scope", "user")
    assert memrepo("projects").rows == [["api", "projects/api.md", "1"], ["web", "projects/web.md", "1"]]
    assert "[[projects/web]]: The web" in memrepo("cat").out
    assert [row[1] for row in memrepo("search", "tabs", "--project", "api", "--path", "projects/").rows] == [
        "projects/api.md:6"
    ]
    assert "--project" in memrepo("forget", "Uses tabs", status=5).error
    memrepo("forget", "Uses tabs", "--project", "web")
    assert [one["entries"] for one in memrepo("projects", "--json").json["projects"]] == [1, 0]


def test_a_session_is_opened_in_a_project_recalls_and_moves_to_another(memrepo):
    memrepo("remember", "Eats no peanut butter", "--path", "food")
    memrepo("remember", "Drives an old Saab", "--path", "cars")
    memrepo("remember", "Uses uv", "--project", "api")
    opened = memrepo("session", "open", "--project", "web", "--task", "Buy peanut butter", "--json").json
    assert (opened["project"]["id"], [entry["path"] for entry in opened["recalled"]]) == ("web", ["food.md"])
    os.environ.update({f"MEMREPO_{name.upper()}": opened[name] for name in ("session", "token", "drive")})
    assert memrepo("recall", "Sell the old Saab").out.startswith("[Recalled from cars.md]\n- Drives an old Saab")
    assert memrepo("recall", "Sell the old Saab").out == ""
    memrepo("forget", "Uses uv", status=3)
    assert "- Uses uv" in memrepo("session", "set-project", "api").out
    assert memrepo("session", "set-project", "", "--json").json["project"] is None


def test_usage_has_a_row_for_each_day(memrepo, session):
    session.save(remember("Likes tea"))
    eventually(lambda: sum(day["saves"] for day in memrepo("usage", "--json").json["days"]))
    shown = memrepo("usage", "--from", "2020-02-28", "--to", "2020-02-29")
    assert shown.rows == [[day, *"00000000"] for day in ("2020-02-28", "2020-02-29")]
    assert shown.error == f"Stored now: {len(session.read()['content'])} bytes.\n"
    assert "from" in memrepo("usage", "--from", "March", status=5).error
