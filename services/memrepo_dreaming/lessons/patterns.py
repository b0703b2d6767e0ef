"""The parts that the other modules build their patterns from."""

import re

CJK = "\u3040-\u30ff\u3400-\u9fff"
# `\b` fails in scripts without spaces and after an Indic vowel sign, which `\w` leaves out.
_LETTER = "0-9A-Za-z_\u00c0-\u024f\u0400-\u04ff\u0620-\u0669\u0900-\u0963\u1e00-\u1eff"
# Wide ranges are slow to compile, above all without regard to case, so the unspaced scripts are given by negation.
_UNSPACED = "[^\x00-\u303f]"
START = rf"(?-i:(?<![{_LETTER}])|(?={_UNSPACED})(?=\w))"
END = rf"(?-i:(?![{_LETTER}])|(?<={_UNSPACED}))"
MARK = r"(?:[,:;!.，：、،]|[–—]|-+(?= ))"
PAUSE = rf"(?: ?{MARK}+ ?|$)"
GAP = rf"(?:{PAUSE}| )"
QUOTED = r"""`[^`\n]{1,200}`|"[^"\n]{1,300}"|(?<!\w)'[^'\n]{1,200}'(?!\w)|«[^»\n]{1,200}»|「[^」\n]{1,200}」"""
_QUOTED = re.compile(QUOTED)
CJK_LETTER = re.compile(f"[{CJK}]")


def one_of(choices: str) -> str:
    """A group of alternatives that are written with white space between them, and with `_` for a space inside one."""
    return f"(?:{'|'.join(choice.replace('_', ' ') for choice in choices.split())})"


def pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{alternative})" for alternative in alternatives), re.IGNORECASE | re.MULTILINE)


def any_word(choices: str) -> re.Pattern[str]:
    """In a script that puts spaces between words."""
    return pattern(rf"\b{one_of(choices)}\b")


def line_of(*alternatives: str) -> re.Pattern[str]:
    """Anchored once and not in each alternative, which is several times faster on a long text."""
    return pattern(f"^(?=.)(?:{'|'.join(alternatives)})")


def masked(text: str) -> str:
    """Of the same length, with what is quoted blanked out: those words are named, not meant."""
    return _QUOTED.sub(lambda quote: f'"{"x" * (len(quote[0]) - 2)}"', text)
