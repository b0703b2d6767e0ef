"""Shortens a tool's output for a dream. What went wrong is what an agent learns from, wherever in the output it is."""

import re

_END_CHARS, _ERROR_CHARS, _LINE_CHARS = 500, 900, 300
_ERROR = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|not found|cannot|warning|deprecated", re.IGNORECASE
)
_GAP = "\n[…]\n"


def excerpt(output: str) -> str:
    """Return the output's start, the first of its error lines, and its end."""
    if len(output) <= 2 * _END_CHARS + _ERROR_CHARS:
        return output
    lines = (line.strip()[:_LINE_CHARS] for line in output[_END_CHARS:-_END_CHARS].splitlines() if _ERROR.search(line))
    errors = "\n".join(dict.fromkeys(lines))[:_ERROR_CHARS]
    return _GAP.join(filter(None, [output[:_END_CHARS], errors, output[-_END_CHARS:]]))
