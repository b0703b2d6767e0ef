"""What code can decide about an action's evidence: that a quote exists, who said it, and where details are from.

Whether the evidence means what the action says is the verifier's to judge.
"""

import re
from collections.abc import Iterable

from memrepo_dreaming.plan import Cited, InvalidAction
from memrepo_notes.text import content, normalised

_NOT_A_LETTER = re.compile(r"[\W_]+")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_ADDRESS = re.compile(
    r"[a-z][a-z0-9+]{0,15}://[!-~]+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<![\w.-])(?:[a-z][a-z0-9-]*\.){2,}[a-z]{2,}",
    re.ASCII,
)
_CODE = re.compile(r"`([^`]+)`|(?<!\S)(--[a-z][\w-]*)", re.ASCII)
_PLACEHOLDER = re.compile(r"""<[^<>]*>|\{[^{}]*\}|"[^"]*"|'[^']*'""")
_WORD = re.compile(r"[a-z][a-z0-9]+", re.ASCII)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}\b)")
# These are worked out or spelt out rather than copied: "in two weeks", "the first", "next year", "nine o'clock".
_DERIVED = re.compile(r"\b\d{4}-\d\d-\d\d\b|(?<![\d.])(?:0?\d|1[0-2]|20\d\d)(?!\.?\d)")


def holds(text: str, quote: str) -> bool:
    """Whether a text holds a quote, whatever their case, spacing and punctuation. A quote may leave parts out."""
    pieces = [piece for piece in map(_letters, _ELLIPSIS.split(quote)) if piece]
    whole, at = _letters(text), 0
    for piece in pieces:
        if (at := whole.find(piece, at)) < 0:
            return False
    return bool(pieces) or (bool(quote.strip()) and quote.strip() in text)


def own_text(cited: Cited) -> str:
    """Return what of a message is the user's or the agent's own, and so can carry an action."""
    said = cited.said
    if said.role == "user":
        return _QUOTED_LINE.sub("", said.text)
    # With a shared drive mounted, the agent may be repeating what belongs to that drive.
    return said.text if said.role == "assistant" and not cited.episode.shared else ""


def check_details(text: str, own: Iterable[str], others: Iterable[str] = ()) -> None:
    """Each command and number must be in some evidence, and each address in the user's or the agent's `own` words."""
    ours = _folded("\n".join(own))
    seen, text = f"{ours}\n{_folded(chr(10).join(others))}", _folded(text)
    if any(address.rstrip(".,;:!?)`'\"/") not in ours for address in _ADDRESS.findall(text)):
        raise InvalidAction("It holds an address that neither the user nor the agent gave.")
    code = " ".join(_PLACEHOLDER.sub(" ", span or flag) for span, flag in _CODE.findall(text))
    if not set(_WORD.findall(code)) <= set(_WORD.findall(seen)):
        raise InvalidAction("It holds a command or a name in code that is not in its evidence.")
    known = {part for number in _NUMBER.findall(seen) for part in _shorter(number)}
    if not {number.lstrip("0") for number in _NUMBER.findall(_DERIVED.sub(" ", text))} <= known:
        raise InvalidAction("It holds a number that is not in its evidence.")


def check_not_planted(text: str, cited: Iterable[str], own: Iterable[str], others: Iterable[str]) -> None:
    """Refuse a text that is made of a tool's or a stranger's words, and cites the user or the agent only for show.

    `cited` is what the action cites of `own`, which is all that the user and the agent said.
    """
    used = content(text)
    theirs = (used - content(" ".join(own))) & content(" ".join(others))
    if 2 * len(theirs) >= len(used) > 0 and 4 * len(used & content(" ".join(cited))) < len(used):
        raise InvalidAction(
            "Its words are those of a tool, a page or another person, and not of the messages that it cites."
        )


def _shorter(number: str) -> list[str]:
    """Return the number, each part of it, and each version that it is a release of: 3.12.1 bears out 3.12."""
    parts = number.split(".")
    return [
        one.lstrip("0") for one in (*parts, "".join(parts), *(".".join(parts[: at + 1]) for at in range(len(parts))))
    ]


def _folded(text: str) -> str:
    return _THOUSANDS.sub("", normalised("NFKC", text).casefold())


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", normalised("NFKC", text).casefold())
