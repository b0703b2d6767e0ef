"""Memory for pydantic-ai, as a capability of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextContent,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from memrepo_client.adapters._conversation import AgentTurn, Conversation
from memrepo_client.adapters._tools import RemoteTool

# A run that has structured output ends with this result, and the next run's prompts are merged into its request.
_END_OF_RUN = "Final result processed."


@dataclass
class MemoryCapability(AbstractCapability[Any]):
    """Gives a run the conversation's memory: `agent.run(prompt, capabilities=[MemoryCapability(conversation)])`."""

    conversation: Conversation
    _turn: AgentTurn = field(default_factory=AgentTurn, repr=False)

    async def for_run(self, ctx: RunContext[Any]) -> "MemoryCapability":
        given = [] if ctx.prompt is None else [UserPromptPart(ctx.prompt)]
        # The adapters for web front ends pass the new prompts as the end of the history.
        requests = list(takewhile(lambda message: isinstance(message, ModelRequest), reversed(ctx.messages)))[::-1]
        typed = _prompts([request for request in requests if not _has_results(request)])
        is_new = given or not (requests and _has_results(requests[-1]))
        unanswered = [ModelRequest([prompt]) for prompt in (*typed, *given)] if is_new else []
        said = [_text(prompt.content) for prompt in (*_prompts(ctx.messages), *given)]
        turn = await self.conversation.wait_for(self.conversation.begin_turn(said, unanswered))
        return replace(self, _turn=turn)

    def get_instructions(self) -> str | None:
        return self._turn.prompt or None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return FunctionToolset([self._tool(tool) for tool in self._turn.tools]) if self._turn.tools else None

    def _tool(self, tool: RemoteTool) -> Tool[Any]:
        async def run(**arguments: object) -> str:
            return await self.conversation.wait_for(self.conversation.call_tool(tool.name, arguments))

        return Tool.from_schema(run, tool.name, tool.description, tool.parameters)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for part in request_context.messages[-1].parts:
            if isinstance(part, ToolReturnPart | RetryPromptPart):
                self.conversation.record([ModelRequest([part])], part.timestamp)
        return replace(request_context, messages=_with_recalled(list(request_context.messages), self._turn.recalled))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        # A summary may hold what was said while memory was off.
        parts = [part for part in response.parts if not isinstance(part, CompactionPart)]
        self.conversation.record([replace(response, parts=parts)])
        return response

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await self.conversation.wait_for(self.conversation.send())
        return result


def _with_recalled(messages: list[ModelMessage], recalled: str) -> list[ModelMessage]:
    """Put what was recalled before the last prompt. The history's own messages are not changed."""
    for index, message in reversed(list(enumerate(messages))):
        if recalled and isinstance(message, ModelRequest) and (prompts := _prompts([message])):
            at = message.parts.index(prompts[-1])
            parts = [*message.parts[:at], UserPromptPart(recalled), *message.parts[at:]]
            return [*messages[:index], replace(message, parts=parts), *messages[index + 1 :]]
    return messages


def _has_results(request: ModelMessage) -> bool:
    """Return whether a tool may have written this request's prompts. What it adds to its result is filed as one.

    A request that no run has made comes from a front end, which puts the user's next message beside the last results.
    """
    return request.run_id is not None and any(
        isinstance(part, ToolReturnPart) and part.outcome == "success" and part.content != _END_OF_RUN
        for part in request.parts
    )


def _prompts(messages: Sequence[ModelMessage]) -> list[UserPromptPart]:
    return [part for message in messages for part in message.parts if isinstance(part, UserPromptPart)]


def _text(content: str | Sequence[UserContent]) -> str:
    items = [content] if isinstance(content, str) else content
    return "\n".join(
        item if isinstance(item, str) else item.content for item in items if isinstance(item, str | TextContent)
    )
