"""The tool classes that the anthropic package calls. They raise every failure as a `ToolError`."""

import asyncio
import threading
from collections.abc import Awaitable

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types.beta import BetaCacheControlEphemeralParam
from pydantic import BaseModel

from memrepo_client._drive import AsyncDrive, Drive
from memrepo_client._session import AsyncSession, Session
from memrepo_client._transport.sync_async import run_blocking
from memrepo_client.errors import MemrepoError
from memrepo_client.memory_tool._editor import Editor
from memrepo_client.memory_tool._text import ToolCommandError

_GO_ON = "Do not try again. Go on without it, and say so if the user asked you to remember or forget something."
# The server's messages for these codes advise the platform, and are of no use to a model.
_REFUSALS = {
    "forbidden": f"This session may not do that: its memory is read-only or closed. {_GO_ON}",
    "memory_off": f"Memory is switched off for this session. {_GO_ON}",
    "unauthenticated": f"This session's access to memory has ended. {_GO_ON}",
    "session_ended": f"This session's access to memory has ended. {_GO_ON}",
    "token_expired": f"This session's access to memory has expired. {_GO_ON}",
    "unknown_base": "The memory's history has been rewritten since you viewed it. View the file again, then edit it.",
}


async def _with_tool_errors(work: Awaitable[str]) -> str:
    try:
        return await work
    except ToolCommandError as error:
        raise ToolError(str(error)) from None
    except MemrepoError as error:
        doubt = " The change may have been saved: view the file before you try again." if error.maybe_applied else ""
        raise ToolError(f"Error: {_REFUSALS.get(error.code, error.detail)}{doubt}") from error


class MemoryTool(BetaAbstractMemoryTool):
    """A tool for `tool_runner(tools=[…])`. It tracks what its model has viewed, so make one per conversation."""

    def __init__(self, notes: Session | Drive, *, cache_control: BetaCacheControlEphemeralParam | None = None) -> None:
        if not isinstance(notes, Session | Drive):
            raise TypeError("MemoryTool takes a Session or a Drive. For the asynchronous ones use AsyncMemoryTool.")
        super().__init__(cache_control=cache_control)
        self._editor = Editor(notes)
        self._lock = threading.Lock()

    def call(self, input: object) -> str:
        with self._lock:
            return run_blocking(_with_tool_errors(self._editor.run(input)))

    def execute(self, command: BaseModel) -> str:
        return self.call(dict(command))

    view = create = str_replace = insert = delete = rename = execute


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """A `MemoryTool` for `AsyncAnthropic`."""

    def __init__(
        self, notes: AsyncSession | AsyncDrive, *, cache_control: BetaCacheControlEphemeralParam | None = None
    ) -> None:
        if not isinstance(notes, AsyncSession | AsyncDrive):
            raise TypeError("AsyncMemoryTool takes an AsyncSession or an AsyncDrive. For the others use MemoryTool.")
        super().__init__(cache_control=cache_control)
        self._editor = Editor(notes)
        self._lock = asyncio.Lock()

    async def call(self, input: object) -> str:
        async with self._lock:
            return await _with_tool_errors(self._editor.run(input))

    async def execute(self, command: BaseModel) -> str:
        return await self.call(dict(command))

    view = create = str_replace = insert = delete = rename = execute
