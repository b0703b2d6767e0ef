"""What each SDK makes of one conversation is taken as it is: as its own objects, and as the JSON that it writes."""

import json
from contextlib import closing

import agents
import anthropic
import boto3
import openai
import pydantic_ai
import pytest
from google import genai
from google.genai import interactions
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_openai_messages, messages_to_dict

from tests.frameworks.stacks import FETCH, OWN_PROMPT, PAGE, LangChain, OpenAiAgents, PydanticAi, fetch, script
from tests.support.stand_in import Prose
from tests.support.transcripts import stored_messages, stored_texts

ASKED = "Read the docs. From now on, always use tabs."
SCHEMA = {"type": "object", "properties": {"url": {"type": "string"}}}


def call_then_answer(endpoint):
    """Have the model call the request's tool, and then answer after some thinking, in the request's own protocol."""
    endpoint.script = lambda _: Prose("Done.", thinking=1) if endpoint.calls[1:] else {"url": "docs"}


def with_wire(endpoint, field, history, last):
    """Return the history, and beside it the JSON that the SDK sent of it with the last reply added."""
    return history, [*endpoint.calls[-1].body[field], *last]


async def openai_chat(endpoint):
    call_then_answer(endpoint)
    history = [{"role": "developer", "content": OWN_PROMPT}, {"role": "user", "content": ASKED}]
    asked = {"model": "m", "tools": [{"type": "function", "function": {"name": "fetch", "parameters": SCHEMA}}]}
    with openai.OpenAI(base_url=endpoint.url, api_key="none") as client:
        history.append(client.chat.completions.create(messages=history, **asked).choices[0].message)
        history.append({"role": "tool", "tool_call_id": history[-1].tool_calls[0].id, "content": PAGE})
        history.append(client.chat.completions.create(messages=history, **asked).choices[0].message)
    return with_wire(endpoint, "messages", history, [history[-1].model_dump()])


async def openai_responses(endpoint):
    call_then_answer(endpoint)
    history = [{"role": "developer", "content": OWN_PROMPT}, {"role": "user", "content": ASKED}]
    asked = {"model": "m", "tools": [{"type": "function", "name": "fetch", "parameters": SCHEMA}]}
    with openai.OpenAI(base_url=endpoint.url, api_key="none") as client:
        history += client.responses.create(input=history, **asked).output
        history.append({"type": "function_call_output", "call_id": history[-1].call_id, "output": PAGE})
        last = client.responses.create(input=history, **asked).output
    return with_wire(endpoint, "input", history + last, [item.model_dump() for item in last])


async def anthropic_runner(endpoint):
    call_then_answer(endpoint)
    history = [{"role": "user", "content": ASKED}]
    with anthropic.Anthropic(base_url=endpoint.url, api_key="none") as client:
        tools = [anthropic.beta_tool(fetch)]
        runner = client.beta.messages.tool_runner(model="m", max_tokens=9, messages=list(history), tools=tools)
        for reply in runner:
            # The stand-in gives every reply the same id, which no provider does.
            history += filter(
                None, [reply.model_copy(update={"id": f"m{len(history)}"}), runner.generate_tool_call_response()]
            )
    return history, json.loads(json.dumps(history, default=lambda reply: reply.model_dump(mode="json")))


async def gemini_chat(endpoint):
    call_then_answer(endpoint)
    with genai.Client(api_key="none", http_options={"base_url": endpoint.url}) as client:
        chat = client.chats.create(model="m", config={"tools": [fetch]})
        chat.send_message(ASKED)
    return with_wire(endpoint, "contents", chat.get_history(), [chat.get_history()[-1].model_dump(mode="json")])


async def gemini_interaction(endpoint):
    """The stand-in does not speak this protocol, so the steps are made with the SDK's own types."""
    words = interactions.TextContent
    steps = [
        interactions.UserInputStep(content=[words(text=ASKED), interactions.ImageContent(data="iVBORw0KGgo=")]),
        interactions.ThoughtStep(signature="c2ln", summary=[words(text="Hm.")]),
        interactions.FunctionCallStep(id="c", name="fetch", arguments={"url": "docs"}),
        interactions.FunctionResultStep(call_id="c", result=[words(text=PAGE)]),
        interactions.ModelOutputStep(content=[words(text="Done.")]),
    ]
    return steps, [step.model_dump(mode="json", by_alias=True) for step in steps]


async def bedrock_converse(endpoint):
    call_then_answer(endpoint)
    history = [
        {"role": "user", "content": [{"text": ASKED}, {"image": {"format": "png", "source": {"bytes": b"PNG"}}}]}
    ]
    tools = [{"toolSpec": {"name": "fetch", "inputSchema": {"json": SCHEMA}}}]
    asked = {"modelId": "m", "messages": history, "toolConfig": {"tools": tools}}
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none", "region_name": "us-east-1"}
    with closing(boto3.Session(**keys).client("bedrock-runtime", endpoint_url=endpoint.url)) as client:
        history.append(client.converse(**asked)["output"]["message"])
        result = {"toolUseId": history[-1]["content"][0]["toolUse"]["toolUseId"], "content": [{"text": PAGE}]}
        history.append({"role": "user", "content": [{"toolResult": result}]})
        history.append(client.converse(**asked)["output"]["message"])
    return with_wire(endpoint, "messages", history, history[-1:])


async def agents_sdk(endpoint):
    script(endpoint, FETCH)
    result = await agents.Runner.run(OpenAiAgents(endpoint).agent.clone(mcp_servers=[]), ASKED)
    return result.to_input_list(), result.to_input_list()


async def pydantic_ai_run(endpoint):
    script(endpoint, FETCH)
    result = await PydanticAi(endpoint).agent.run([ASKED, pydantic_ai.BinaryImage(b"\x89PNG", media_type="image/png")])
    return result.all_messages(), json.loads(result.all_messages_json())


def langchain(serialize):
    async def run(endpoint):
        script(endpoint, FETCH)
        history = create_agent(LangChain.model(endpoint), [fetch]).invoke({"messages": [ASKED]})["messages"]
        return history, serialize(history)

    run.__name__ = f"langchain_{serialize.__name__}"
    return run


def model_dump(messages):
    return [message.model_dump() for message in messages]


SOURCES = [openai_chat, openai_responses, anthropic_runner, gemini_chat, agents_sdk, pydantic_ai_run]
SOURCES += [gemini_interaction, bedrock_converse]
SOURCES += map(langchain, [messages_to_dict, dumpd, model_dump, convert_to_openai_messages])


@pytest.mark.parametrize("source", SOURCES)
async def test_a_conversation_is_kept_whole_under_the_right_roles(memrepo, platform, endpoint, source):
    objects, as_json = await source(endpoint)
    assert memrepo.open_session(platform.org, "ada", origin="user").add_messages(objects) == len(objects)
    assert platform.open(user="bo").tell(*as_json) == len(as_json)
    for user in ("ada", "bo"):
        stored = [(one["role"], one["text"]) for one in stored_messages(platform, user) if one["role"] != "system"]
        asked, call, (role, result), answer = stored
        assert [asked, call, answer] == [
            ("user", ASKED),
            ("tool", '[call fetch] {"url": "docs"}'),
            ("assistant", "Done."),
        ]
        assert (role, result.startswith("[result fetch]\n"), PAGE in result) == ("tool", True, True)


@pytest.mark.parametrize("serialize", [list, convert_to_openai_messages])
def test_langchains_own_summary_is_not_the_users(memrepo, platform, endpoint, serialize):
    script(endpoint, PAGE)
    model = LangChain.model(endpoint)
    agent = create_agent(
        model, middleware=[SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", 1))]
    )
    history = agent.invoke({"messages": ["One", ("ai", "Two"), ASKED]})["messages"]
    memrepo.open_session(platform.org, "ada", origin="user").add_messages(serialize(history))
    assert (stored_texts(platform, "user"), PAGE in stored_texts(platform, "system")[0]) == ([ASKED], True)


async def test_pydantic_ais_retries_and_extra_content_are_not_the_users(memrepo, platform, endpoint):
    agent = PydanticAi(endpoint).agent
    agent.tool_plain(lambda: pydantic_ai.ToolReturn("ok", content=PAGE), name="look")
    script(endpoint, ("look", {}), ("fetch", {}), "Not a number.", *[("final_result", {"response": 1})] * 3)
    session, history = memrepo.open_session(platform.org, "ada", origin="user"), []
    for text in ("One", "Two", "Three"):
        history = (await agent.run(text, message_history=history, output_type=int)).all_messages()
        session.add_messages(history)
    assert stored_texts(platform, "user") == ["One", "Two", "Three"]
    assert [any(text in kept for kept in stored_texts(platform, "tool")) for text in (PAGE, "[error fetch]")] == [
        True
    ] * 2
