"""Memory for the agents of LangChain and LangGraph, as a middleware.

An agent is built once and serves many users, so each call names its conversation in its config.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import takewhile
from typing import Any
from weakref import WeakSet

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from memrepo_client.adapters._conversation import AgentTurn, Conversation
from memrepo_client.adapters._tools import RemoteTool

ToolAnswer = ToolMessage | Command[Any]

# An agent that a tool calls inherits the config. It may use memory, but its prompt is not the user's words.
_in_tool = ContextVar("memrepo_in_tool", default=False)


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Gives each call the memory of the `Conversation` in its config: `{"configurable": {"memrepo": conversation}}`."""

    def __init__(self) -> None:
        # The conversations whose call began with new input, and not by resuming after an interrupt.
        self._starting: WeakSet[Conversation] = WeakSet()

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        # The turn begins at the first call of the model, so that guardrails and redaction have had their say.
        if not _in_tool.get():
            conversation = _conversation()
            conversation.turn = None
            self._starting.add(conversation)

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        conversation = _conversation()
        response = handler(conversation.block_on(self._with_memory(conversation, request)))
        _record(conversation, response.result)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        conversation = _conversation()
        response = await handler(await conversation.wait_for(self._with_memory(conversation, request)))
        _record(conversation, response.result)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]) -> ToolAnswer:
        conversation = _conversation()
        request = conversation.block_on(self._with_tool(conversation, request))
        with _inside_tool():
            return _marked(handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        conversation = _conversation()
        request = await conversation.wait_for(self._with_tool(conversation, request))
        with _inside_tool():
            return _marked(await handler(request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        conversation = _conversation()
        conversation.block_on(_finish(conversation, state["messages"]))

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        conversation = _conversation()
        await conversation.wait_for(_finish(conversation, state["messages"]))

    async def _turn(self, conversation: Conversation, messages: Sequence[AnyMessage]) -> AgentTurn:
        """Return the turn that is under way, beginning it if need be."""
        if conversation.turn:
            return conversation.turn
        unanswered = list(takewhile(lambda message: not isinstance(message, AIMessage), reversed(messages)))[::-1]
        new = list(filter(_is_typed, unanswered)) if conversation in self._starting else []
        self._starting.discard(conversation)
        return await conversation.begin_turn([message.text for message in messages if _is_typed(message)], new)

    async def _with_memory(self, conversation: Conversation, request: ModelRequest[Any]) -> ModelRequest[Any]:
        turn = await self._turn(conversation, request.state["messages"])
        _record(conversation, _last_results(request.state["messages"]))
        if not turn.prompt:
            return request
        system = request.system_message or SystemMessage("")
        messages = list(request.messages)
        if turn.recalled and (typed := [at for at, message in enumerate(messages) if _is_typed(message)]):
            last = messages[typed[-1]]
            messages[typed[-1]] = last.model_copy(update={"content": _joined(turn.recalled, last.content)})
        taken = {tool.get("name") if isinstance(tool, dict) else tool.name for tool in request.tools}
        return request.override(
            system_message=system.model_copy(update={"content": _joined(system.content, turn.prompt)}),
            messages=messages,
            tools=[*request.tools, *(_tool(conversation, tool) for tool in turn.tools if tool.name not in taken)],
        )

    async def _with_tool(self, conversation: Conversation, request: ToolCallRequest) -> ToolCallRequest:
        """Attach the memory tool that is called, if it is one: the agent was built without them."""
        if request.tool is None:
            for tool in (await self._turn(conversation, request.state["messages"])).tools:
                if tool.name == request.tool_call["name"]:
                    return replace(request, tool=_tool(conversation, tool))
        return request


def _conversation() -> Conversation:
    conversation = get_config().get("configurable", {}).get("memrepo")
    if not isinstance(conversation, Conversation):
        raise TypeError('MemoryMiddleware needs a conversation. Call with {"configurable": {"memrepo": conversation}}.')
    return conversation


def _tool(conversation: Conversation, tool: RemoteTool) -> StructuredTool:
    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.parameters,
        func=lambda **arguments: conversation.block_on(conversation.call_tool(tool.name, arguments)),
        coroutine=lambda **arguments: conversation.wait_for(conversation.call_tool(tool.name, arguments)),
    )


@contextmanager
def _inside_tool() -> Iterator[None]:
    token = _in_tool.set(True)
    try:
        yield
    finally:
        _in_tool.reset(token)


def _marked(answer: ToolAnswer) -> ToolAnswer:
    """Mark the messages that a tool adds in the user's role, so that a later turn does not take them for the user's."""
    for command in answer if isinstance(answer, list) else [answer]:
        if isinstance(command, Command) and isinstance(command.update, dict) and "messages" in command.update:
            command.update["messages"] = convert_to_messages(command.update["messages"])
            for message in filter(_is_typed, command.update["messages"]):
                message.additional_kwargs["lc_source"] = "tool"
    return answer


def _record(conversation: Conversation, messages: Sequence[BaseMessage]) -> None:
    if not _in_tool.get():
        conversation.record(messages)


async def _finish(conversation: Conversation, messages: Sequence[AnyMessage]) -> None:
    if not _in_tool.get():
        # A tool with `return_direct` ends the run with a result that no model has seen.
        conversation.record(_last_results(messages))
        await conversation.send()
        conversation.turn = None


def _last_results(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return list(takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages)))[::-1]


def _is_typed(message: BaseMessage) -> bool:
    """Return whether this is the user's own message. LangChain marks summaries and notifications with their source."""
    return isinstance(message, HumanMessage) and not message.additional_kwargs.get("lc_source")


def _joined(*contents: str | list[Any]) -> str | list[Any]:
    """Join the contents of messages, keeping blocks as they are, with their marks for caching."""
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(str(content) for content in contents if content)
    parts = [[{"type": "text", "text": content}] if isinstance(content, str) else content for content in contents]
    return [block for blocks in parts for block in blocks]
