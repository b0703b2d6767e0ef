"""Handles the events that give Claude memory: the start of a conversation, each prompt, and the start of a subagent."""

import os
import time
from dataclasses import replace

from memrepo_client._client import Memrepo
from memrepo_client._session import Session
from memrepo_client.claude_code import _jobs, _relatives, _sandbox, _shell, _updates
from memrepo_client.claude_code._briefing import briefing, usage_text
from memrepo_client.claude_code._event import HookEvent, HookReply
from memrepo_client.claude_code._opening import open_for_subagent, open_session, teams
from memrepo_client.claude_code._state import HookSettings, HookState, find_event_project
from memrepo_client.environment import find_key
from memrepo_client.errors import MemrepoError

# These are short, because the user's prompt waits for the hook.
_TIMEOUT, RETRY_SECONDS = 5, 2


def load(event: HookEvent, reply: HookReply) -> None:
    """Put into the reply what Claude is to be given for the event."""
    settings = HookSettings.find()
    # A server that is down must not hold up every prompt.
    retry_seconds = RETRY_SECONDS if event.name == "SessionStart" else 0
    url, key = (settings.url, find_key(settings.url)) if settings else (None, None)
    with Memrepo(url, key, timeout=_TIMEOUT, retry_seconds=retry_seconds) as memrepo:
        if settings is None:
            reply.context = _sandbox.context_for(memrepo, event)
            return
        state = HookState.load(settings, event.conversation)
        if event.name == "SubagentStart":
            if state and state.session and state.reopen_at:
                task = _relatives.task_of_subagent(event)
                reply.context = _briefing_of(open_for_subagent(memrepo, settings, state.session, task))
            return
        if event.name == "SessionStart" or state is None or state.ended or state.reopen_at < time.time():
            state = _start(memrepo, settings, state, event, reply)
        # A whole briefing leaves no room for more. What bears on this prompt can be recalled for the next.
        if event.prompt.strip() and state.session and state.reopen_at and len(reply.context) < 8_000:
            recalled = _updates.without_given(
                memrepo.recall(state.session, event.prompt).context, {*state.given, *state.recalled}
            )
            if recalled:
                replace(state, recalled=[*state.recalled, *_updates.hashes_of(recalled)]).store()
                reply.context += ("\n" if reply.context else "") + _updates.RECALLED + recalled
        reply.notices += _jobs.repeat_failed(settings)


def _start(
    memrepo: Memrepo, settings: HookSettings, state: HookState | None, event: HookEvent, reply: HookReply
) -> HookState:
    """Open or resume the conversation's session, brief Claude, and return the new state."""
    size = os.path.getsize(event.transcript) if os.path.exists(event.transcript) else 0
    if state is None:
        # A fork starts with a copy of another conversation's messages, which were sent already or must never be.
        state = replace(HookState.new(settings, event), since=time.time() if event.source == "fork" else 0)
    elif not state.may_learn:
        state = state.skipping(size)
    if event.source in ("compact", "clear"):
        state = replace(state, given=[], recalled=[])
    elif not state.given:
        held = _updates.held_in(_relatives.possible_origins(event))
        state = replace(state, given=held.given, recalled=held.recalled)
        event = replace(event, transcript=held.transcript)
    if event.source == "resume":
        state = replace(state, project=find_event_project(event))
    if not state.ended:
        try:
            return _open_and_brief(memrepo, settings, state, size, event, reply)
        except MemrepoError as error:
            # While the conversation goes on, a session that was ended meanwhile stays ended.
            if error.code != "session_ended" or event.source == "compact" or event.name != "SessionStart":
                raise
            state = state.skipping(size)
    return _open_and_brief(memrepo, settings, state.reopened(event.conversation), size, event, reply)


def _open_and_brief(
    memrepo: Memrepo, settings: HookSettings, state: HookState, size: int, event: HookEvent, reply: HookReply
) -> HookState:
    """Open the session, and record it in the state. `size` is the transcript's."""
    (state := replace(state, reopen_at=0)).store()
    session = open_session(memrepo, settings, state)
    # A different id means that the session was deleted, so its unsent messages are dropped too.
    state = state if state.session in (None, session.id) else state.skipping(size)
    (state := replace(state, session=session.id, may_learn=_is_writable(session))).store()
    if not session.enabled:
        raise MemrepoError("memory_off", f"Memory is off for this session ({session.reason}).")
    _shell.grant(event.conversation, session.environment)
    if not (text := _briefing_of(session)) or session.opened.expires_at is None:
        return state
    if (missing := len(teams()) - sum(mount.kind == "team" for mount in session.mounts)) > 0:
        reply.notices.append(f"{missing} of MEMREPO_TEAMS did not mount. Check that the user is a member.")
    reply.context = _updates.update(text, state.given, event.transcript)
    halfway = (time.time() + session.opened.expires_at.timestamp()) / 2
    (state := replace(state, given=_updates.hashes_of(text), reopen_at=halfway)).store()
    return state


def _briefing_of(session: Session) -> str:
    if not session.instructions:
        return ""
    mounted = {mount.name: mount.context for mount in session.mounts if mount.context is not None}
    mounts = [mount for mount in session.mounts if mount.name in mounted]
    usage = usage_text(_shell.command(), mounts, writable=_is_writable(session), has_project=bool(session.project))
    return briefing(f"{session.instructions}\n{usage}", session.context, mounted)


def _is_writable(session: Session) -> bool:
    return session.enabled and session.opened.access == "write"
