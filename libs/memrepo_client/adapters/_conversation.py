"""What every adapter does, apart from talking to its framework.

Three rules hold. No failure of memrepo fails a run: it is logged, and the run goes on. Each turn resumes the session
and gets its prompt afresh, so what was switched off or erased is not given again. And only turns are sent, each with
the user's messages that it answers; a conversation's history never is. A turn without memory is not sent, unless
memrepo could not be reached: then it is sent later, and the server tells by its time whether memory was off.
"""

import asyncio
import logging
from collections.abc import Awaitable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from typing import Any, Self, TypeVar, Unpack
from uuid import uuid4

from memrepo_client._api.sessions import SessionCalls
from memrepo_client._api.transcript import with_id
from memrepo_client._api.users import UserCalls
from memrepo_client._client import AsyncMemrepo, Memrepo
from memrepo_client._session import AsyncSession, SessionOptions
from memrepo_client._transport.connection import is_transient
from memrepo_client._transport.sync_async import run_blocking
from memrepo_client.adapters._tools import RemoteTool, call_tool, list_tools
from memrepo_client.errors import MemrepoError
from memrepo_contracts.messages import Origin
from memrepo_contracts.users import SessionSummary

T = TypeVar("T")

_log = logging.getLogger("memrepo_client")

# What was recalled is not kept in the history, so it is recalled again for this many of the user's last messages.
_RECALLED_MESSAGES = 3
_RETRY_SECONDS = 0.5
_UNAVAILABLE = (
    "Error: Memory is not available now. Do not try again. Go on without it, and say so if the user asked you to "
    "remember or forget something."
)


@dataclass
class AgentTurn:
    """What one run of an agent is given. Without memory, all of it is empty."""

    session: AsyncSession | None = None
    prompt: str = ""  # for the system prompt
    recalled: str = ""  # to show before the user's last message, without adding it to the history
    tools: list[RemoteTool] = field(default_factory=list)
    is_recorded: bool = False  # its messages go to the transcript


class Conversation:
    """One user's conversation with an agent, over any number of runs, one at a time. Use it as a context manager.

    The arguments are those of `open_session`; the task is the user's first message by default. Nothing is sent before
    the first run. Leaving the block ends the session, unless it has an `external_id` by which it will be resumed.
    `timezone` is the user's, and `timeout` bounds each wait for memrepo.
    """

    def __init__(
        self,
        memrepo: Memrepo | AsyncMemrepo,
        org: str,
        user: str,
        *,
        origin: Origin,
        timezone: tzinfo | None = None,
        timeout: float = 5,
        **options: Unpack[SessionOptions],
    ) -> None:
        # A user is waiting for the answer, so this copy of the client gives up sooner.
        self._client = copy(memrepo)
        self._client._connection = replace(memrepo._connection, timeout=timeout, retry_seconds=_RETRY_SECONDS)
        self._timezone = timezone
        self._ends_on_exit = not options.get("external_id")
        self._opening: dict[str, Any] = {**options, "org": org, "user": user, "origin": origin, "interface": "mcp"}
        self._opening["external_id"] = options.get("external_id") or uuid4().hex
        self._unsent: list[list[dict[str, Any]]] = [[]]  # by request, since each turn's start needs one of its own
        self._may_write = origin == "user" and options.get("access") in (None, "write")  # as far as is known
        self.session_id: str | None = None  # set by the first run that reaches memrepo
        self.turn: AgentTurn | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.block_on(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.wait_for(self._close())

    # The rest is for adapters. They run each coroutine through `block_on` or `wait_for`, which suit either client.

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        if not isinstance(self._client, Memrepo):
            work.close()
            raise TypeError("A conversation with an AsyncMemrepo cannot block. Use `async`, or give it a Memrepo.")
        return run_blocking(work)

    async def wait_for(self, work: Awaitable[T]) -> T:
        return await (asyncio.to_thread(run_blocking, work) if isinstance(self._client, Memrepo) else work)

    def now(self) -> datetime:
        return datetime.now(UTC).astimezone(self._timezone)

    async def begin_turn(
        self, said: Sequence[str], unanswered: Sequence[object], *, are_new: bool = False
    ) -> AgentTurn:
        """Open or resume the session, and return what the run is to be given.

        `said` has the texts of all the user's messages so far. `unanswered` has those at the end that start this run.
        Unless all `are_new`, only the last is known to be from now. The others may be left from a run that failed, so
        they go without a time, and the server leaves out those that it has, or that may be from a time without memory.
        """
        turn = self.turn = AgentTurn()
        began_in = "session" if self.session_id or not self._ends_on_exit else "any"

        def start_recording() -> None:
            turn.is_recorded = True
            typed = [
                with_id(message, self.now() if are_new or number == len(unanswered) else None)
                for number, message in enumerate(unanswered, 1)
            ]
            self._unsent += [[message | {"unanswered": began_in} for message in typed], []]

        with _carrying_on("load memory"):
            # The task stays the same from turn to turn, and with it the prompt, which providers cache.
            task = self._opening.get("task") or next(iter(said), None)
            try:
                session = await self._open(task)
            except MemrepoError as error:
                if is_transient(error) and self._may_write:
                    start_recording()
                raise
            if not session.prompt:
                return turn
            turn.session = session
            if self._may_write:
                start_recording()
            tools = await list_tools(session)
            turn.prompt = session.prompt
            turn.tools = [tool for tool in tools if tool.is_read_only or session.opened.access == "write"]
            for query in dict.fromkeys(reversed(said[-_RECALLED_MESSAGES:])):
                if query.strip() and query != task:
                    turn.recalled += (await session.recall(query)).context.lstrip("\n")
            await self.send()
        return turn

    async def _open(self, task: str | None) -> AsyncSession:
        fields = self._opening | {"task": task, "reset_recall": True}
        if self.session_id:
            try:
                await SessionCalls.get_session(self._client, self.session_id)
                # Sending these again would undo a change that the platform has made since.
                fields |= {"access": None, "project": None}
            except MemrepoError as error:
                if error.code != "not_found":
                    raise
                self._unsent = [[]]
        known = await self._found_by_name() if any(self._unsent) and not self.session_id else []
        session = await self._client._open(AsyncSession, **fields)
        self.session_id = session.id
        project = session.opened.project
        if any((one.project and one.project.id) != (project and project.id) for one in known):
            # A message belongs to the project that the session had at its time.
            _log.warning("memrepo was unreachable when the session was to change its project, so a turn is not sent")
            self._unsent = [[]]
        self._may_write = bool(session.prompt) and session.opened.access == "write"
        return session

    async def _found_by_name(self) -> list[SessionSummary]:
        """Return the session that has this conversation's `external_id` already, if there is one."""
        org, user, name = (self._opening[field] for field in ("org", "user", "external_id"))
        return [one async for one in UserCalls.user_sessions(self._client, org, user, external_id=name)]

    async def call_tool(self, name: str, arguments: object) -> str:
        """Run one of the turn's tools, and return the text for the model, which may be about a failure."""
        with _carrying_on(f"run {name}"):
            if self.turn and self.turn.session:
                return await call_tool(self.turn.session, name, arguments)
        return _UNAVAILABLE

    def record(self, messages: Iterable[object], at: datetime | None = None) -> None:
        """Queue messages that were said at `at`, or just now, if this turn may write to memory."""
        if self.turn and self.turn.is_recorded:
            self._unsent[-1] += [with_id(message, at or self.now()) for message in messages]

    async def send(self) -> None:
        """Send the queued messages. If memrepo cannot be reached, they stay queued for the next call."""
        if self.turn and not self.turn.session:
            # The user would only wait for memrepo a second time.
            return
        with _carrying_on("send the transcript"):
            if self.session_id is None and any(self._unsent):
                await self._open(None)
            for messages in self._unsent:
                await self._send(messages)
                messages.clear()
            self._unsent = [[]]

    async def _send(self, messages: list[dict[str, Any]]) -> None:
        if not (messages and self.session_id):
            return
        try:
            await SessionCalls.add_messages(self._client, self.session_id, messages)
        except MemrepoError as error:
            if is_transient(error):
                raise
            if len(messages) > 1 and error.code in ("invalid", "too_large"):
                # One message that is refused must not cost the others.
                for message in messages:
                    await self._send([message])
            else:
                _log.warning("memrepo refused %d of a transcript's messages: %s", len(messages), error)

    async def _close(self) -> None:
        self.turn = None
        await self.send()
        if self._ends_on_exit and self.session_id:
            with _carrying_on("end the session"):
                await SessionCalls.end_session(self._client, self.session_id)


@contextmanager
def _carrying_on(doing: str) -> Iterator[None]:
    try:
        yield
    except MemrepoError as error:
        if error.code != "memory_off":
            _log.warning("memrepo could not %s, and the agent goes on: %s", doing, error)
