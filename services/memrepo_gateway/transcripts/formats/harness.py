"""Recognizes, in a user's message, the text that harnesses write there without marking it in any field.

Only a harness's own fixed markup counts, so a user's words stay whole whatever tags they mention. Telling pasted or
quoted text from typed text is the dream's job.
"""

import re
from collections.abc import Iterator

# These harnesses write a whole message with no markup, and always begin it with the same words. A looser likeness does
# not count, since people write summaries too.
_OPENINGS = (
    "Here is a summary of the conversation to date:\n\n",  # LangChain, once a conversion has dropped its `lc_source`
    "This session is being continued from a previous conversation that ran out of context.",  # Claude Code
    "Another language model started to solve this problem and produced a summary of its thinking process.",  # Codex
    "This is the Gemini CLI. We are setting up the context for our chat.",
)
_SUMMARY_LABEL = re.compile(r"\[(?:previous )?conversation summary\]", re.IGNORECASE)
_TAGS = (
    *("system[-_]reminder", "environment[-_]details", "conversation[-_ ](?:summary|history)"),
    *("environment[-_]context", "user[-_]instructions", "user_shell_command", "turn_aborted", "skill"),  # Codex
    *("subagent_notification", "hook_prompt", "goal_context", "codex_internal_context", "recommended_plugins"),
    *("session_context", "state_snapshot"),  # Gemini CLI
    "pyai:[a-z_]{1,40}",  # pydantic-ai
)
# People use the tag <INSTRUCTIONS> too, so it counts only under the heading that Codex gives a repository's AGENTS.md.
_ELEMENT = re.compile(
    rf"^[ \t]*+(?:<({'|'.join(_TAGS)})(?: [^<>\n]{{0,500}})?>"
    r"|# AGENTS\.md instructions.{0,4096}+\s{1,4}<(INSTRUCTIONS)>)",
    re.IGNORECASE | re.MULTILINE,
)


def split_injected(text: str) -> Iterator[tuple[bool, str]]:
    """Yield the spans of a user's text in order, each with whether a harness wrote it."""
    if (start := text.lstrip()).startswith(_OPENINGS) or _SUMMARY_LABEL.match(start):
        yield True, text
        return
    at = 0
    while opening := _ELEMENT.search(text, at):
        tag = opening[1] or opening[2]
        closing = f"</{tag}>"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        if before := text[at : opening.start()].strip():
            yield False, before
        # An element may quote its own closing tag, so it runs to the last one before the next opening tag.
        following = _ELEMENT.search(text, end)
        limit = following.start() if following else len(text)
        mentioned = text.find(f"<{tag}>", end, limit)
        at = text.rfind(closing, end, limit if mentioned < 0 else mentioned) + len(closing)
        yield True, text[opening.start() : at]
    if rest := text[at:].strip() if at else text:
        yield False, rest
