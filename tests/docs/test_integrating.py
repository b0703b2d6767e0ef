"""Every example of the manual's page on integrating saves a memory that the next session loads."""

import ast
import os
import re
import subprocess
from pathlib import Path

import pytest

from scripts.launch import KEY

PAGE = (Path(__file__).parents[2] / "docs/integrating.md").read_text()
EXAMPLES = re.findall(r"```(\w+)\n(.*?)```", PAGE[PAGE.index("\n## ") :], re.DOTALL)
SAVE = ("memory_remember", {"text": "Prefers bun over npm"})


def model_for(example):
    if "pydantic_ai" in example:
        from pydantic_ai import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        return FunctionModel(
            lambda messages, _: ModelResponse([TextPart("Noted.") if messages[1:] else ToolCallPart(*SAVE)])
        )
    if "from agents" in example:
        from agents import set_tracing_disabled
        from agents.testing import ScriptedModel, assistant_message, function_call

        set_tracing_disabled(True)
        return ScriptedModel([[function_call(*SAVE, call_id="1")], [assistant_message("Noted.")]])
    return None


@pytest.mark.parametrize("number", range(5), ids=["curl", "client", "git", "pydantic-ai", "OpenAI Agents SDK"])
async def test_the_example_saves_a_memory(server, platform, tmp_path, monkeypatch, number):
    assert len(EXAMPLES) == 5
    language, example = EXAMPLES[number]
    example = example.replace('"acme"', f'"{platform.org}"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MEMREPO_TOKEN", raising=False)
    for name, value in {"MEMREPO_URL": server.url, "MEMREPO_API_KEY": KEY, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    if language == "sh":
        subprocess.run(["sh", "-euc", example], env=os.environ, check=True)  # noqa: ASYNC221
    elif waiting := eval(
        compile(example, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"model": model_for(example)}
    ):
        await waiting
    assert platform.open().texts() == ["Prefers bun over npm"]
