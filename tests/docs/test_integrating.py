"""Every example of the manual's page on integrating saves a memory that the next session loads."""

import ast
import os
import re
import subprocess
from pathlib import Path

import pytest

from scripts.launch import KEY
from tests.support.agent_models import BUN, openai_agents_model, pydantic_ai_model

PAGE = (Path(__file__).parents[2] / "docs/integrating.md").read_text()
EXAMPLES = re.findall(r"```(\w+)\n(.*?)```", PAGE[PAGE.index("\n## ") :], re.DOTALL)


def model_for(example):
    if "pydantic_ai" in example:
        return pydantic_ai_model()
    return openai_agents_model() if "from agents" in example else None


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
    assert platform.open().texts() == [BUN]
