"""Adding memrepo to Claude Code's settings, and taking it out again."""

import json
import os

import pytest

from memrepo_client import MemrepoError
from memrepo_client.claude_code import setup
from memrepo_client.environment import find_project
from tests.support.platform import git

VARIABLES = {"URL": "http://127.0.0.1:1", "API_KEY": "the-key", "ORG": "acme", "USER": "ada"}
COMMAND = ["/opt/my tools/memrepo", "hook"]
THEIRS = {
    "model": "opus",
    "autoMemoryEnabled": True,
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 'fertig für heute'"}]}]},
    "permissions": {"allow": ["Bash(make:*)", "Bash(memrepo search:*)"], "deny": ["Read(.env)"]},
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": os.environ["PATH"]})
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude/settings.json"


def commands(file, event):
    return [hook["command"] for group in json.loads(file.read_text())["hooks"][event] for hook in group["hooks"]]


def test_the_users_settings_survive_a_second_install_and_come_back_byte_for_byte(file, tmp_path):
    original = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    (tmp_path / "dotfile").write_text(original)
    file.symlink_to(tmp_path / "dotfile")
    setup.install(VARIABLES, COMMAND)
    once = file.read_text()
    setup.install(VARIABLES, COMMAND)
    assert (file.read_text(), "the-key" in once, json.loads(once)["autoMemoryEnabled"]) == (once, False, False)
    assert [command.split(" --config")[0] for command in commands(file, "Stop")] == [
        "say 'fertig für heute'",
        "'/opt/my tools/memrepo' hook",
    ]
    (config,) = (tmp_path / ".config/memrepo").iterdir()
    assert (config.stat().st_mode & 0o777, "the-key" in config.read_text()) == (0o600, True)
    setup.uninstall()
    assert (file.read_text(), file.is_symlink(), config.exists()) == (original, True, False)
    assert "nothing of memrepo" in setup.uninstall()


def test_what_was_added_since_is_kept_and_a_file_of_ours_alone_is_removed(file):
    setup.install(VARIABLES, COMMAND)
    setup.uninstall()
    assert not file.exists()
    setup.install(VARIABLES, COMMAND)
    settings = json.loads(file.read_text())
    settings["permissions"]["allow"].append("Bash(ls:*)")
    file.write_text(json.dumps(settings))
    setup.uninstall()
    assert json.loads(file.read_text()) == {"permissions": {"allow": ["Bash(ls:*)"]}}


def test_the_released_settings_give_their_variables_and_are_not_doubled(file):
    hooks = [{"hooks": [{"type": "command", "command": "/usr/bin/memrepo-hook"}]}]
    file.write_text(json.dumps({"env": {"MEMREPO_USER": "bob"}, "hooks": {"SessionStart": hooks, "PreCompact": hooks}}))
    setup.adopt_variables()
    setup.install(VARIABLES, COMMAND)
    assert (os.environ["MEMREPO_USER"], len(commands(file, "SessionStart"))) == ("bob", 1)


def test_a_second_install_reuses_the_key_only_for_the_same_server(file):
    setup.install(VARIABLES, COMMAND)
    setup.adopt_variables(url="http://127.0.0.1:2")
    assert "MEMREPO_API_KEY" not in os.environ
    setup.adopt_variables()
    assert os.environ["MEMREPO_API_KEY"] == "the-key"


@pytest.mark.parametrize("text", ['{"model": "opus",}', "[]", '{"hooks": []}', '{"permissions": {"allow": "Bash"}}'])
def test_settings_that_cannot_be_read_are_left_alone(file, tmp_path, text):
    file.write_text(text)
    with pytest.raises(MemrepoError, match="Nothing was changed"):
        setup.install(VARIABLES, COMMAND)
    assert (file.read_text(), (tmp_path / ".config").exists()) == (text, False)


def test_a_project_is_its_remote_or_else_its_path_in_every_folder_and_worktree(file, tmp_path):
    git(tmp_path, "init", "--quiet")
    assert find_project(file.parent) is None
    web = tmp_path / "web"
    (web / "src").mkdir(parents=True)
    git(web, "init", "--quiet")
    git(web, "-c", "user.name=A", "-c", "user.email=a@acme.example", "commit", "--allow-empty", "-m", "Start")
    git(web, "worktree", "add", "--quiet", "../fix")
    assert {find_project(folder) for folder in (web, web / "src", tmp_path / "fix")} == {str(web)}
    git(web, "remote", "add", "fork", "git@git.example:ada/web.git")
    assert find_project(web) == "git@git.example:ada/web.git"
    git(web, "remote", "add", "origin", "https://ada:secret@git.example/acme/web")
    assert find_project(tmp_path / "fix") == "https://git.example/acme/web"
