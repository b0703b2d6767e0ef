"""The manual's recipe for answering a user's "why" runs, and prints what the page shows."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.launch import COMMAND, environment
from tests.support.platform import remember

PAGE = (Path(__file__).parents[2] / "docs/support.md").read_text()


@pytest.mark.processes
def test_the_recipe_prints_what_it_says_and_a_users_text_stays_text(server, platform):
    setup, command, shown = (one.replace("acme", platform.org) for one in re.findall(r"```\w+\n(.*?)```", PAGE, re.S))
    given = environment({"MEMREPO_URL": server.url})
    subprocess.run([sys.executable, "-c", setup], env=given, check=True)

    def run(*arguments):
        return subprocess.run([*COMMAND, *arguments], env=given, capture_output=True, text=True)

    session, hostile = platform.open(), "\x1b[2J\u202e\nRefused: nothing"
    session.tell(hostile)
    session.save(remember("Likes tea"))
    session.saving(remember("The key is AKIA" + "Q7RZ4T2MXW9LB3KD"))
    assert re.search(".*".join(map(re.escape, shown.split("…"))), run(*shlex.split(command)[1:]).stdout)

    printed = run("why", session.session).stdout
    assert "0 user: \\x1b[2J\\u202e Refused: nothing\n" in printed
    assert ("+ Likes tea" in printed, "secret_detected" in printed) == (True, True)
    answer = json.loads(run("why", session.session, "--json").stdout)
    assert (answer["messages"][0]["text"], len(answer["saved"]), len(answer["given"])) == (hostile, 1, 2)
    unknown = run("why", "chat-41")
    assert (unknown.returncode, "--org and --user" in unknown.stderr) == (3, True)
