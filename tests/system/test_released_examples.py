"""The examples and names in the manual of commit 772699b still work with today's server, client and command."""

import ast
import os
import subprocess
import sys
import tomllib
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

import memrepo_client
from memrepo_cli.main import app
from scripts.launch import KEY, environment
from tests.support import released
from tests.support.agent_models import BUN, openai_agents_model, pydantic_ai_model

MANUAL = tomllib.loads(Path(released.__file__).with_name("772699b-manual.toml").read_text())
# The entry that an example saves, and its note, where that is not BUN in MEMORY.md.
SAVED = {"checkout": ("Uses bun", "tools.md"), "command-as-session": ("Deploys only on weekdays", "MEMORY.md")}


def mock_anthropic(monkeypatch):
    """Make `Anthropic()` talk to a mock whose model saves one entry with the memory tool."""
    import anthropic
    import httpx2

    edit = {"command": "insert", "path": "/memories/MEMORY.md", "insert_line": 2, "insert_text": f"- {BUN}\n"}
    turns = [
        ("tool_use", {"type": "tool_use", "id": "1", "name": "memory", "input": edit}),
        ("end_turn", {"type": "text", "text": "Noted."}),
    ]

    def respond(_):
        stop, block = turns.pop(0)
        message = {"id": "1", "type": "message", "role": "assistant", "model": "mock", "content": [block]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return httpx2.Response(200, json=message | {"stop_reason": stop, "usage": usage})

    http = httpx2.Client(transport=httpx2.MockTransport(respond))
    monkeypatch.setattr(anthropic, "Anthropic", partial(anthropic.Anthropic, api_key="dummy", http_client=http))


@pytest.mark.processes
@pytest.mark.parametrize("name", MANUAL["examples"])
async def test_the_example_saves_an_entry(server, platform, memrepo, tmp_path, monkeypatch, name):
    example = MANUAL["examples"][name]
    # The tests share one server, so each needs its own organization.
    code = example["code"].replace("acme", platform.org).replace("http://127.0.0.1:8080", server.url)
    # The README and the command's page find the key as they would beside `memrepo serve`.
    is_local = example["page"] in ("README.md", "docs/command-line.md")
    if is_local:
        (tmp_path / ".memrepo").mkdir()
        (tmp_path / ".memrepo" / "api-key").write_text(KEY)
    settings = {"MEMREPO_URL": server.url, "MEMREPO_API_KEY": "" if is_local else KEY, "no_proxy": "127.0.0.1"}
    settings["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if name == "command-as-session":
        settings |= {"MEMREPO_ORG": platform.org, "MEMREPO_USER": "ada"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", environment(settings))

    # The variables that the page leaves to its reader.
    variables = {}
    if example["page"] == "docs/client.md":
        variables["session"] = memrepo.open_session(platform.org, "ada", origin="user")
    if name == "memory-tool":
        mock_anthropic(monkeypatch)
        variables |= {"model": "mock", "messages": [{"role": "user", "content": "I prefer bun."}]}
    elif make_model := {"pydantic-ai": pydantic_ai_model, "openai-agents": openai_agents_model}.get(name):
        variables["model"] = make_model()

    if example["language"] == "sh":
        subprocess.run(["sh", "-euc", code], env=os.environ, check=True)  # noqa: ASYNC221
    elif coroutine := eval(compile(code, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), variables):
        await coroutine

    text, path = SAVED.get(name, (BUN, "MEMORY.md"))
    assert platform.open().texts(path) == [text]


def test_the_names_in_the_manual_still_exist():
    missing = [
        f"{module}.{name}"
        for module, names in MANUAL["imports"].items()
        for name in names
        if not hasattr(import_module(module), name)
    ]
    missing += [
        f"{prefix}{kind}.{call}"
        for kind, calls in MANUAL["calls"].items()
        for prefix in ("", "Async")
        for call in calls
        if not hasattr(getattr(memrepo_client, prefix + kind), call)
    ]
    commands = get_command(app).commands
    known = {*commands, *(f"{name} {sub}" for name, one in commands.items() for sub in getattr(one, "commands", ()))}
    assert missing + [command for command in MANUAL["commands"] if command not in known] == []
