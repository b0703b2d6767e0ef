"""Each adapter does the whole loop, with the real framework, a scripted model and a real memrepo."""

import ast
import asyncio
import json
import re
import socket
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import agents
import httpx
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware, SummarizationMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.types import Command
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from memrepo_client import AsyncMemrepo, Memrepo
from memrepo_client.adapters import Conversation
from memrepo_client.adapters.langchain import MemoryMiddleware
from memrepo_client.adapters.openai_agents import MemoryServer, run_with_memory
from memrepo_client.adapters.pydantic_ai import MemoryCapability
from scripts.launch import KEY
from tests.frameworks.stacks import (
    FETCH,
    OWN_PROMPT,
    PAGE,
    STACKS,
    LangChain,
    OpenAiAgents,
    PydanticAi,
    PydanticAiStreaming,
    fetch,
    script,
)
from tests.support.platform import eventually, ok, remember, said
from tests.support.stand_in import Failure
from tests.support.transcripts import stored_messages, stored_texts

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/frameworks.md").read_text(), re.DOTALL)
SAVE = ("memory_remember", {"text": "Uses bun"})
FACTS = {"travel.md": "Takes the night train to Vienna", "food.md": "Is allergic to peanuts"}

each_stack = pytest.mark.parametrize("stack", STACKS)


class Line(httpx.HTTPTransport):
    """A line to the real server. It keeps what was sent, and can be cut."""

    def __init__(self):
        super().__init__(verify=False)
        self.is_cut, self.sent = False, b""

    def handle_request(self, request):
        if self.is_cut:
            raise httpx.ConnectError("refused")
        self.sent += request.content if request.url.path.endswith("/messages") else b""
        return super().handle_request(request)


@pytest.fixture
def line():
    return Line()


@pytest.fixture
def converse(server, platform, line):
    with httpx.Client(transport=line) as http:
        client = Memrepo(server.url, KEY, http=http)
        yield lambda user="ada", **options: Conversation(
            client, platform.org, user, **{"origin": "user", "timeout": 60} | options
        )


@pytest.fixture
def taught(platform):
    session = platform.open()
    session.save(remember("Likes short answers"), *(remember(text, path=path) for path, text in FACTS.items()))
    return session


def given(endpoint):
    """Return all that the model was given in its last call."""
    return json.dumps(endpoint.calls[-1].body)


def tools(endpoint):
    return {tool["function"]["name"] for tool in endpoint.calls[-1].body.get("tools", [])}


def switch(platform, *, on):
    ok(platform.switch({"personal": on}, "ada"))
    eventually(lambda: platform.open().enabled == on)


@pytest.mark.parametrize(("number", "stack"), list(enumerate([PydanticAi, LangChain, OpenAiAgents])))
def test_the_manuals_example_does_the_whole_loop(server, memrepo, platform, endpoint, monkeypatch, number, stack):
    assert (len(EXAMPLES), len(EXAMPLES[number].splitlines()) <= 10) == (3, True)
    monkeypatch.setenv("MEMREPO_URL", server.url)
    monkeypatch.setenv("MEMREPO_API_KEY", KEY)
    # A server's first MCP request is slow, and the example's timeout is not what is tested.
    platform.http.post("/mcp", json={}, headers={"Authorization": f"Bearer {platform.open(user='bo').token}"})
    script(endpoint, SAVE)
    names = {"model": stack.model(endpoint)}
    code = compile(EXAMPLES[number].replace("acme", platform.org), "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with asyncio.Runner() as runner:
        runner.get_loop()
        if waiting := eval(code, names):
            runner.run(waiting)
    assert ["Uses bun" in platform.open(project=project).context for project in ("web", "api")] == [True, False]
    assert stored_texts(platform, "user") == ["Remember that we use bun."]
    assert memrepo.get_session(names["chat"].session_id).ended


@each_stack
async def test_a_conversation_has_its_prompt_tools_recall_and_transcript(converse, platform, endpoint, taught, stack):
    agent, tokyo = stack(endpoint), timezone(timedelta(hours=9))
    said = [
        "Book the night train to Vienna.",
        "Am I allergic to peanuts?",
        "Fine. From now on, always book a window seat.",
    ]
    async with converse(timezone=tokyo) as conversation:
        script(endpoint, FETCH, SAVE, "Booked.")
        assert await agent.say(conversation, said[0]) == "Booked."
        assert {"fetch", "memory_search", "memory_remember"} < tools(endpoint)
        prompt = endpoint.calls[-1].instructions
        assert [text in prompt for text in (OWN_PROMPT, "short answers", *FACTS.values())] == [True, True, True, False]
        assert len(stored_texts(platform, "assistant")) == 1
        for text in said[1:]:
            await agent.say(conversation, text)
            assert [given(endpoint).count(fact) for fact in (*FACTS.values(), "short answers")] == [1, 1, 1]
        assert endpoint.calls[-1].instructions == endpoint.calls[-2].instructions
    assert "Is allergic" not in str(agent.history)

    stored = stored_messages(platform)
    assert [(message["role"], message["text"].split("\n")[0]) for message in stored if message["text"]] == [
        ("user", said[0]),
        ("tool", '[call fetch] {"url": "docs"}'),
        ("tool", "[result fetch]"),
        ("tool", '[call memory_remember] {"text": "Uses bun"}'),
        ("tool", "[result memory_remember]"),
        ("assistant", "Booked."),
        ("user", said[1]),
        ("assistant", "Done."),
        ("user", said[2]),
        ("assistant", "Done."),
    ]
    times = [datetime.fromisoformat(message["at"]) for message in stored]
    assert (times, times[0].utcoffset()) == (sorted(times), timedelta(hours=9))
    assert f"[result fetch]\n{PAGE}" in stored_texts(platform, "tool")
    taught.dream()
    assert [("bun" in text, "window" in text) for text in taught.texts()[1:]] == [(True, False), (False, True)]


@each_stack
async def test_nothing_is_given_while_memory_is_off_nor_sent_later(converse, platform, endpoint, line, taught, stack):
    agent = stack(endpoint)
    script(endpoint, "Hello.", "Yes.", "You earn 140k.")
    async with converse() as conversation:
        await agent.say(conversation, "Any peanuts?")
        await agent.say(conversation, "Allergic to peanuts?")
        assert "Is allergic" in given(endpoint)
        switch(platform, on=False)
        assert await agent.say(conversation, "I earn 140k. Any peanuts?") == "You earn 140k."
        assert tools(endpoint) == {"fetch"}
        assert [text for text in ("short answers", "Is allergic", "MEMORY.md") if text in given(endpoint)] == []
        switch(platform, on=True)
        await agent.say(conversation, "Back again.")
        assert "short answers" in given(endpoint)
    assert stored_texts(platform, "user") == ["Any peanuts?", "Allergic to peanuts?", "Back again."]
    assert b"140k" not in line.sent


@each_stack
async def test_the_agent_goes_on_while_memrepo_is_unreachable(converse, platform, endpoint, line, caplog, stack):
    def cut_then_save():
        line.is_cut = True
        return SAVE

    agent, line.is_cut = stack(endpoint), True
    script(endpoint, "Hello.", cut_then_save, "Not saved.")
    async with converse() as conversation:
        assert (await agent.say(conversation, "One"), tools(endpoint)) == ("Hello.", {"fetch"})
        assert "memrepo could not load memory" in caplog.text
        line.is_cut = False
        assert await agent.say(conversation, "Two") == "Not saved."
        assert "Memory is not available" in given(endpoint)
        line.is_cut = False
    assert (stored_texts(platform, "user"), stored_texts(platform, "assistant")) == (
        ["One", "Two"],
        ["Hello.", "Not saved."],
    )


@pytest.mark.parametrize(("is_on", "stored"), [(True, ["Always use tabs."]), (False, [])])
async def test_a_turn_that_could_not_reach_memrepo_is_stored_on_leaving_unless_memory_was_off(
    converse, platform, endpoint, line, is_on, stored
):
    script(endpoint)
    switch(platform, on=is_on)
    async with converse() as conversation:
        line.is_cut = True
        await PydanticAi(endpoint).say(conversation, "Always use tabs.")
        line.is_cut = False
        switch(platform, on=True)
    assert stored_texts(platform, "user") == stored


@pytest.mark.parametrize(("project", "stored"), [("git@git.example:acme/web.git", ["Always use tabs."]), ("api", [])])
async def test_a_turn_that_could_not_reach_memrepo_teaches_no_other_project(
    converse, platform, endpoint, line, project, stored
):
    script(endpoint)
    platform.open(external_id="chat", project="git.example/acme/web")
    async with converse(external_id="chat", project=project) as conversation:
        line.is_cut = True
        await PydanticAi(endpoint).say(conversation, "Always use tabs.")
        line.is_cut = False
    assert stored_texts(platform, "user") == stored


@each_stack
async def test_a_failed_run_raises_its_own_error_and_keeps_what_was_said(converse, memrepo, platform, endpoint, stack):
    endpoint.script = lambda _: Failure(400)
    with pytest.raises(Exception, match="400"):
        async with converse() as conversation:
            await stack(endpoint).say(conversation, "Hello")
    assert (stored_texts(platform, "user"), memrepo.get_session(conversation.session_id).ended) == (["Hello"], True)


def as_message(agent, text):
    return pydantic_ai.ModelRequest.user_text_prompt(text) if isinstance(agent, PydanticAi) else said("user", text)


async def say_several(agent, conversation, *texts):
    """Run a turn for which the user has typed several messages."""
    if isinstance(agent, LangChain):
        return await agent.agent.ainvoke({"messages": list(texts)}, agent.config(conversation))
    agent.history += [as_message(agent, text) for text in texts[:-1]]
    return await agent.say(conversation, texts[-1])


@pytest.mark.parametrize("stack", [PydanticAi, PydanticAiStreaming, LangChain, OpenAiAgents])
@pytest.mark.parametrize("chat", ["one conversation", "an external id"])
async def test_each_message_of_a_turn_is_stored_once_unless_memory_may_have_been_off(
    converse, platform, endpoint, stack, chat
):
    agent, kept = stack(endpoint), converse()

    def conversation():
        return kept if chat == "one conversation" else converse(external_id="chat")

    async def turn(*texts, fails=False):
        script(endpoint)
        if not fails:
            await say_several(agent, conversation(), *texts)
            return
        endpoint.script = lambda _: Failure(400)
        with pytest.raises(Exception, match="400"):
            await say_several(agent, conversation(), *texts)
        # LangChain's checkpointer has kept the message by itself.
        agent.history.append(as_message(agent, texts[-1]))

    await turn("One", "Two")
    await turn("Three", fails=True)
    await turn("Four")
    switch(platform, on=False)
    await turn("I earn 140k", fails=True)
    switch(platform, on=True)
    await turn("Five", fails=True)
    await turn("Six")
    await turn("Six", "Seven")
    stored = [(one["text"], bool(one["at"])) for one in stored_messages(platform) if one["role"] == "user"]
    assert [text for text, _ in stored] == ["One", "Two", "Three", "Four", "Five", "Six", "Six", "Seven"]
    assert [text for text, is_dated in stored if not is_dated] == ["One", "Six"]


async def test_two_messages_after_a_structured_answer_are_both_the_users(converse, platform, endpoint):
    agent, answer = PydanticAi(endpoint), ("final_result", {"response": 1})
    agent.agent = pydantic_ai.Agent(agent.model(endpoint), output_type=int)
    script(endpoint, answer, answer)
    async with converse() as conversation:
        await agent.say(conversation, "One")
        await say_several(agent, conversation, "Two", "Three")
    assert stored_texts(platform, "user") == ["One", "Two", "Three"]


async def test_a_prompt_beside_a_tools_result_is_the_users_if_a_front_end_sent_it(converse, platform, endpoint):
    agent = PydanticAi(endpoint)
    agent.agent.tool_plain(lambda: pydantic_ai.ToolReturn("ok", content=PAGE), name="look")
    script(endpoint, ("look", {}))
    await agent.say(converse("bo"), "One")
    asked, call, result, _ = agent.history
    stopped = [asked, call, pydantic_ai.ModelRequest(result.parts[:1])]
    shown = VercelAIAdapter.dump_messages([*stopped, as_message(agent, "Two")])
    async with converse() as conversation:
        for history in (VercelAIAdapter.load_messages(shown), [asked, call, result]):
            await agent.agent.run(message_history=history, capabilities=[MemoryCapability(conversation)])
    assert stored_texts(platform, "user") == ["Two"]


async def test_what_a_langchain_tool_left_in_the_users_role_is_not_theirs(converse, platform, endpoint):
    def look(runtime: ToolRuntime) -> Command:
        """Look at a page."""
        return Command(update={"messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id), said("user", PAGE)]})

    agent = LangChain(endpoint, tools=[look])
    script(endpoint, ("look", {}))
    answer = endpoint.script
    endpoint.script = lambda call: Failure(400) if len(endpoint.calls) == 2 else answer(call)
    async with converse() as conversation:
        with pytest.raises(Exception, match="400"):
            await agent.say(conversation, "One")
        await say_several(agent, conversation, "Two", "Three")
    assert (PAGE in given(endpoint), stored_texts(platform, "user")) == (True, ["One", "Two", "Three"])


async def test_an_openai_runs_input_is_all_new_if_the_sdk_keeps_the_history(converse, platform, endpoint):
    script(endpoint)
    with closing(agents.SQLiteSession("chat")) as session:
        await session.add_items([said("user", "Old")])
        async with converse() as conversation:
            typed = [said("user", "One"), said("user", "Two")]
            await run_with_memory(conversation, OpenAiAgents(endpoint).agent, typed, session=session)
    assert stored_texts(platform, "user") == ["One", "Two"]


@pytest.mark.parametrize("stack", STACKS[1::2])
async def test_one_agent_serves_users_at_once_with_the_async_client(server, platform, endpoint, stack):
    first, second = stack(endpoint), stack(endpoint)
    second.agent, both = first.agent, {"ada": first, "bo": second}
    for user in both:
        platform.open(user=user).save(remember(f"Is called {user}"))
    script(endpoint, *[("memory_read", {})] * 2)

    async def chat(user):
        async with Conversation(client, platform.org, user, origin="user", timeout=60) as conversation:
            await both[user].say(conversation, f"I am {user}")

    async with AsyncMemrepo(server.url, KEY) as client:
        await asyncio.gather(*map(chat, both))
    names = [set(re.findall(r"(?:I am|Is called) (ada|bo)", json.dumps(call.body))) for call in endpoint.calls]
    assert (len(names), {len(own) for own in names}) == (4, {1})


async def test_a_web_backend_resumes_one_session_request_by_request(converse, memrepo, platform, endpoint):
    agent, sessions = PydanticAi(endpoint), set()
    script(endpoint)
    for text in ("One", "Two"):
        async with converse(external_id="chat-1") as conversation:
            await agent.say(conversation, text)
        sessions.add(conversation.session_id)
    assert [memrepo.get_session(session).ended for session in sessions] == [False]
    assert stored_texts(platform, "user") == ["One", "Two"]


async def test_a_platforms_change_of_access_holds_and_a_reader_gets_no_tool_that_saves(
    converse, memrepo, endpoint, line
):
    agent = PydanticAi(endpoint)
    script(endpoint)
    async with converse(access="write") as conversation:
        await agent.say(conversation, "One")
        memrepo.set_access(conversation.session_id, "read")
        await agent.say(conversation, "Two")
    assert tools(endpoint) == {"fetch", "memory_list", "memory_read", "memory_search", "memory_recall"}
    assert (b"One" in line.sent, b"Two" in line.sent) == (True, False)


async def test_an_automation_has_no_memory_and_a_wrong_key_is_logged(converse, server, endpoint, taught, caplog):
    script(endpoint)
    async with converse(origin="automation") as conversation:
        await PydanticAi(endpoint).say(conversation, "Hello")
    assert (endpoint.calls[-1].instructions, caplog.text) == (OWN_PROMPT, "")
    with Memrepo(server.url, "wrong") as client, Conversation(client, "acme", "ada", origin="user") as conversation:
        assert await PydanticAi(endpoint).say(conversation, "Hello") == "Done."
    assert "(unauthenticated)" in caplog.text


async def test_a_server_that_never_answers_does_not_hold_up_the_agent(endpoint, caplog):
    script(endpoint)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        Memrepo(f"http://127.0.0.1:{silent.getsockname()[1]}", KEY, timeout=600) as client,
        Conversation(client, "acme", "ada", origin="user", timeout=0.1) as conversation,
    ):
        assert await PydanticAi(endpoint).say(conversation, "Hello") == "Done."
    assert "(unreachable)" in caplog.text


async def test_a_refused_message_costs_no_other(converse, platform, caplog):
    async with converse() as conversation:
        await conversation.wait_for(conversation.begin_turn([], []))
        conversation.record([{"type": "hologram"}, {"role": "assistant", "content": "Kept"}])
    assert (stored_texts(platform, "assistant"), "hologram" in caplog.text) == (["Kept"], True)


async def test_pydantic_ai_sends_no_tools_extra_content_as_the_users(converse, platform, endpoint):
    agent = PydanticAi(endpoint)
    agent.agent.tool_plain(lambda: pydantic_ai.ToolReturn("ok", content=PAGE), name="look")
    script(endpoint, ("look", {}))
    async with converse() as conversation:
        await agent.say(conversation, "Look")
    assert (PAGE in given(endpoint), stored_texts(platform, "user")) == (True, ["Look"])


async def test_langchain_sends_no_summary_and_nothing_that_was_redacted(converse, platform, endpoint, line):
    summarize = SummarizationMiddleware(LangChain.model(endpoint), trigger=("messages", 3), keep=("messages", 1))
    agent = LangChain(endpoint, summarize, PIIMiddleware("email"))
    script(endpoint, "Hello.", "The user earns 140k.")
    async with converse() as conversation:
        await agent.say(conversation, "I am ada@acme.example")
        await agent.say(conversation, "Two")
    assert ("140k" in given(endpoint), b"140k" in line.sent) == (True, False)
    assert stored_texts(platform, "user") == ["I am [REDACTED_EMAIL]", "Two"]


async def test_langchain_resumes_after_an_interrupt_in_another_request(converse, platform, endpoint):
    agent = LangChain(endpoint, HumanInTheLoopMiddleware({"memory_remember": True}))
    script(endpoint, SAVE)
    with converse(external_id="chat") as conversation:
        await agent.say(conversation, "Remember bun")
    assert platform.open().texts() == []
    with converse(external_id="chat") as conversation:
        await agent.agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), agent.config(conversation))
    assert platform.open().texts() == ["Uses bun"]
    assert [message["role"] for message in stored_messages(platform)] == ["user", "tool", "tool", "assistant"]


async def test_a_langchain_subagent_has_memory_but_does_not_speak_for_the_user(converse, platform, endpoint, taught):
    helper = create_agent(LangChain.model(endpoint), middleware=[MemoryMiddleware()])

    def delegate(task: str) -> str:
        """Ask a helper."""
        return helper.invoke({"messages": [task]})["messages"][-1].text

    script(endpoint, ("delegate", {"task": PAGE}), "Helped.")
    with converse() as conversation:
        await LangChain(endpoint, tools=[delegate]).say(conversation, "Hello")
    assert "short answers" in endpoint.calls[1].instructions
    assert (stored_texts(platform, "user"), stored_texts(platform, "assistant")) == (["Hello"], ["Done."])


async def test_an_openai_agent_has_memory_after_a_handoff_and_keeps_its_own_filter(converse, platform, endpoint):
    def own_filter(call):
        return agents.run_config.ModelInputData(call.model_data.input, "Filtered.")

    expert = agents.Agent("Expert", model=OpenAiAgents.model(endpoint), mcp_servers=[MemoryServer()])
    triage = OpenAiAgents(endpoint).agent.clone(handoffs=[expert])
    script(endpoint, ("transfer_to_expert", {}), SAVE)
    async with converse() as conversation:
        config = agents.RunConfig(call_model_input_filter=own_filter, nest_handoff_history=True)
        result = await run_with_memory(conversation, triage, "Hello", run_config=config)
    assert (result.last_agent is expert, platform.open().texts()) == (True, ["Uses bun"])
    assert endpoint.calls[-1].instructions.startswith("Filtered.\n\nYou have a memory")
    assert (stored_texts(platform, "user"), stored_texts(platform, "assistant")) == (["Hello"], ["Done."])


async def test_an_openai_run_that_began_without_memory_sends_only_what_follows_its_approval(
    converse, platform, endpoint, line
):
    agent = OpenAiAgents(endpoint).agent.clone(tools=[agents.function_tool(fetch, needs_approval=True)])
    script(endpoint, ("fetch", {"url": "140k"}))
    async with converse() as conversation:
        switch(platform, on=False)
        paused = await run_with_memory(conversation, agent, "I earn 140k")
        switch(platform, on=True)
        state = await agents.RunState.from_string(agent, paused.to_state().to_string())
        state.approve(*state.get_interruptions())
        await run_with_memory(conversation, agent, state)
    assert (b"140k" in line.sent, stored_texts(platform, "assistant")) == (False, ["Done."])


async def test_a_mistake_in_the_setup_is_named(converse, server, endpoint):
    with pytest.raises(TypeError, match="needs a conversation"):
        await LangChain(endpoint).say(None, "Hello")
    with pytest.raises(agents.UserError, match="MemoryServer"):
        await run_with_memory(converse(), agents.Agent("Plain"), "Hello")
    async with AsyncMemrepo(server.url, KEY) as client:
        with pytest.raises(TypeError, match="cannot block"):
            await LangChain(endpoint).say(Conversation(client, "acme", "ada", origin="user"), "Hello")
