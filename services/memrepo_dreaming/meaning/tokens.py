"""A text as tokens, without what is only typography.

No sign, number or accent is lost here, and code and quotations stay as they are written.
"""

import re

from memrepo_notes.stems import listed
from memrepo_notes.words import normalised

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
STOP = ";"  # stands for every mark that ends a sentence

_TYPOGRAPHY = str.maketrans(
    {chr(wide): chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("‘’‚", "'")
    | dict.fromkeys("“”„«»「」『』", '"')
    | dict.fromkeys("。．！；।", "; ")
    | dict.fromkeys("，、،", ", ")
    | dict.fromkeys("¡¿\ufe0f\ufeff", "")
    | {"：": ": ", "…": "...", "—": " - ", "–": "-"}
)
_CODE = r"`++[^`]++`++"
_QUOTATION = r""""[^"]{1,200}+"|(?<!\w)'[^']{1,200}+'(?!\w)"""
_EMPHASIS = re.compile(
    rf"({_CODE}|`++|{_QUOTATION})"
    r"|(?<![\w*/.])(?:(\*{1,3})(?=[\w`\"'\[])([^*]{1,300}+)(?<![\s/])\2|_(?=[^\W_])([^_]{2,300}+)(?<!\s)_)(?![\w*/])"
)
_TOKEN = re.compile(rf"""[(,{UNSPACED}]|{_CODE}|`++|{_QUOTATION}|(?>(?:[^\s`",{UNSPACED}]++|(?<=\d),(?=\d))+)|\"""")
_QUOTED_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_COMPOUND = re.compile(r"[^\W\d_]++(?>(?:['-][^\W\d_]++)+)")
_ELISION = re.compile(r"(?:[cdjlmnst]|qu)'(?=..)")
# In a sentence about spelling, a capital inside a word is the point.
_ABOUT_NAMES = re.compile(
    r"\b(?:name[sd]?|naming|call(?:ed)?|spell\w*|write|case|class|type|variable|var|env|set|field|key|flag|column"
    r"|header|prefix|suffix|constant|function|method|table|branch|tag|label|file|folder|directory)\b",
    re.IGNORECASE,
)
_ACRONYMS = listed("US IT WHO LA DES AM OR IN ME")
_STRESSED = listed("NEVER ALWAYS NOT MUST DO ONLY NO")
# In quotes these are names, which no rule may take for grammar.
_GRAMMAR = listed("a an the i we my not no never always please over to and or in on for is now here , ; : ( )")
_CONTRACTED = {"can't": "can", "won't": "will", "shan't": "shall"}
_ENDINGS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}


def tokens(text: str) -> list[str]:
    if not text.isascii():
        text = normalised("NFC", text).replace("« ", "«").replace(" »", "»").translate(_TYPOGRAPHY)
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(lambda found: found[1] or found[3] or found[4], text)
    found: list[str] = []
    about_names: bool | None = None
    for token in _TOKEN.findall(text):
        if token.islower() and token.isalpha():
            found.append(token)
        elif token[0] in "`\"'" and len(token) > 2 and token[-1] == token[0]:
            found += _verbatim(token.strip("`") if token[0] == "`" else token[1:-1]) or [token]
        else:
            word = token.rstrip(".;:!?" if "(" in token else ".;:!?)")
            if word.isalpha() and not word.islower() and not word.istitle():
                if about_names is None:
                    about_names = not text.isupper() and bool(_ABOUT_NAMES.search(text))
                found.append(word if _keeps_capitals(word, found, about_names) else word.lower())
            elif word:
                found += _word(word, first=not found)
            if word != token:
                found += _marks(token[len(word) :], alone=not word and f" {token}" in text)
    while found and found[-1] in (STOP, ","):
        found.pop()
    return found


def _verbatim(quoted: str) -> list[str]:
    if quoted != quoted.strip():
        return [quoted]
    return [f"`{word}" if word in _GRAMMAR else word for word in _QUOTED_WORD.findall(quoted)]


def _keeps_capitals(word: str, before: list[str], about_names: bool) -> bool:
    if word in _STRESSED:
        return False
    is_unit = len(word) <= 4 and bool(before) and before[-1][-1].isdigit()
    return about_names or is_unit or word[0].islower() or word in _ACRONYMS


def _word(word: str, *, first: bool) -> list[str]:
    if len(word) == 1:
        return [word.lower() if word in "IЯ" or (first and word == "A") else word]
    if word.isalpha():
        return [word.lower()]
    if not _COMPOUND.fullmatch(word):
        return [word]
    word = word.lower()
    if word.endswith("n't"):
        return [_CONTRACTED.get(word, word[:-3]), "not"]
    if elided := _ELISION.match(word):
        return [elided[0], word[elided.end() :]]
    start, _, ending = word.rpartition("'")
    if start and ending in _ENDINGS:
        return [start, _ENDINGS[ending]]
    return [start, "is"] if ending == "s" and start in ("it", "that", "there", "he", "she") else [word]


def _marks(marks: str, *, alone: bool) -> list[str]:
    if alone and marks.startswith("."):
        return [marks]  # as in `git add .`
    return list(dict.fromkeys(mark if mark in ":?)" else STOP for mark in marks))
