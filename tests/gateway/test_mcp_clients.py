"""Each client saves a memory that the next session loads. They are slow to import, so each test imports its own."""

import pytest


@pytest.fixture
def headers(session):
    return {"Authorization": f"Bearer {session.token}"}


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_the_official_client_saves_a_memory(platform, session, headers, mode, version):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(session.mcp_url, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == version
        assert len((await client.list_tools()).tools) == 10
        result = await client.call_tool("memory_remember", {"text": "Prefers bun over npm"})
    assert result.meta["memrepo/card"]["changed"]
    assert "Prefers bun over npm" in platform.open().context


async def test_a_pydantic_ai_agent_is_told_of_its_mistake_and_saves_a_memory(platform, session, headers):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.function import FunctionModel

    calls = [
        ToolCallPart("memory_remember", {"fact": "Prefers bun over npm"}),
        ToolCallPart("memory_remember", {"text": "Prefers bun over npm"}),
    ]
    seen = []

    def model(messages, _):
        seen.append(messages[-1].parts[-1].content)
        return ModelResponse([calls.pop(0) if calls else TextPart("Noted.")])

    memory = MCPToolset(session.mcp_url, headers=headers)
    agent = Agent(FunctionModel(model), instructions=[session.instructions, session.context], toolsets=[memory])
    await agent.run("Remember that I prefer bun over npm.")
    assert "memory_remember takes text" in seen[1]
    assert seen[2].startswith("Updated memory: ")
    assert "Prefers bun over npm" in platform.open().context


async def test_an_agent_of_the_openai_agents_sdk_saves_a_memory(platform, session, headers):
    from agents import Agent, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStreamableHttp
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)
    call = function_call("memory_remember", {"text": "Prefers bun over npm"}, call_id="1")
    model = ScriptedModel([[call], [assistant_message("Noted.")]])
    async with MCPServerStreamableHttp({"url": session.mcp_url, "headers": headers}) as memory:
        prompt = f"{session.instructions}\n{session.context}"
        agent = Agent(name="Assistant", model=model, instructions=prompt, mcp_servers=[memory])
        await Runner.run(agent, "Remember that I prefer bun over npm.")
    assert "Updated memory: " in str(model.calls[-1].input)
    assert "Prefers bun over npm" in platform.open().context
