"""Recognizes, in a user's message, the text that harnesses write there without marking it in any field.

Only a harness's own fixed markup counts, so a user's words stay whole whatever tags they mention. Telling pasted or
quoted text from typed text is the dream's job.
"""

import re
from collections.abc import Iterator

# A harness that shortens a conversation puts the summary into a message of its own, and announces it.
_SUMMARY = re.compile(
    r"""\s*+(?:
        (?:here[ ]is|below[ ]is|the[ ]following[ ]is|this[ ]is)?[ ]?(?:a[ ]|the[ ])?summary[ ]of[ ]
        (?:the[ ]|our[ ])?(?:earlier[ ]|previous[ ]|prior[ ])?conversation(?:[ ](?:so[ ]far|to[ ]date|earlier))?:
      | \[(?:previous[ ])?conversation[ ]summary\]
      | for[ ]context,[ ]here[ ]is[ ]the[ ]conversation[ ]so[ ]far
      | this[ ]session[ ]is[ ]being[ ]continued[ ]from[ ]a[ ]previous[ ]conversation
      | another[ ]language[ ]model[ ]started[ ]to[ ]solve[ ]this[ ]problem
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ELEMENT = re.compile(
    r"^[ \t]*+<(system[-_]reminder|environment[-_](?:context|details)|user[-_]instructions"
    r"|conversation[-_ ](?:summary|history))(?: [^<>\n]{0,500})?>",
    re.IGNORECASE | re.MULTILINE,
)


def split_injected(text: str) -> Iterator[tuple[bool, str]]:
    """Yield the spans of a user's text in order, each with whether a harness wrote it."""
    if _SUMMARY.match(text):
        yield True, text
        return
    at = 0
    while opening := _ELEMENT.search(text, at):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        if before := text[at : opening.start()].strip():
            yield False, before
        # An element may quote its own closing tag, so it runs to the last one before the next opening tag.
        following = _ELEMENT.search(text, end)
        limit = following.start() if following else len(text)
        mentioned = text.find(f"<{opening[1]}>", end, limit)
        at = text.rfind(closing, end, limit if mentioned < 0 else mentioned) + len(closing)
        yield True, text[opening.start() : at]
    if rest := text[at:].strip() if at else text:
        yield False, rest
