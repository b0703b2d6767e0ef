import os

import pytest

from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No SDK gets a credential, a proxy or a tracing service from the machine that runs the tests."""
    for name in list(os.environ):
        own = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AWS_", "LANGSMITH_", "LANGCHAIN_", "MEMREPO_TOKEN")
        if name.startswith(own) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


@pytest.fixture
def endpoint():
    with StandIn() as endpoint:
        yield endpoint
