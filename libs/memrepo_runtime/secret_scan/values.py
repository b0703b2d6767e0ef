"""Reads the value after a lead such as "password:", and judges whether it is a secret."""

import re
from collections.abc import Callable
from typing import NamedTuple

from memrepo_runtime.secret_scan.patterns import SecretEvidence
from memrepo_runtime.secret_scan.words import FILLER, ORDINARY, STOCK

_WINDOW = 200  # A value is judged by this many characters, since a rejected one is searched again for leads.

# Reading the value after a lead.

_QUOTED = re.compile(
    r"""(?:\*\*\ ?)?[bru]?(?:
        \\"([^"\\\n\0]++)\\" | "{1,3}((?>(?:[^"\\\n\0]|\\.)+))" | '{1,3}((?>(?:[^'\\\n\0]|\\.)+))' | `{1,3}([^`\n\0]++)`
        | [“„‘«「『]\ ?([^“”‘’«»「」『』\n\0]+?)\ ?[”“’»」』] | \*\*([^\s*\0]++)\*\*
    )""",
    re.VERBOSE,
)
_OPENING = re.compile(r"""(?:\*\* ?)?(?:\\?["'`]|[(\[](?=[^\s)\]]++[)\]](?!\w)))?""")
# A bare value ends at a space, a quote, a JSON escape, the next parameter, or a script that is written without spaces.
_BARE_END = re.compile(r"""[&;,]\w[\w ]{0,24}=[^=\s]|\\[nrt"]|</|['`](?!\w)|[^!#-~\u00c0-\u052f]""")
_TRAILING = ".,;:?)]}>\\"
# The beginning of a regular expression, or of the replacement for one: .* \K \S+ [^ ]+ (?<=…) (\w+) \1
_EXPRESSION = re.compile(
    r"""(?:\\?[("']\??){0,3}(?:P?<\w++>|:)?
    (?: \.[*+](?![A-Za-z0-9]{2}) | \.\{\d | \\{1,2}(?:K[.\\\[(]|[sSwWd][*+{?]|\d(?!\w))
    | \[(?:\^|\[:|\\[wsd]|\w-\w)[^\n]{0,40}?\][*+{]
    | \)[.\\\[][*+SwdK^] | [$*]?[/|]{2}g?(?:['"\s]|$) | [$*]?/\ ?(?:[dp]['"]|\{) )""",
    re.VERBOSE,
)
_OPEN_STRING = re.compile(r"""(?:^|[\s(\[,=])[rbf]?(["'`])[\w^.*?&;\\ -]*+[=:] ?$""")
_AFTER_STRING = re.compile(r"""[\s),;\]]|\.\w+\(|\+ ?\w|$""")


class _SecretValue(NamedTuple):
    text: str
    start: int
    end: int
    quoted: bool
    lead: str  # with a few characters before it
    after: str


def value_after(text: str, lead: int, at: int) -> _SecretValue | None:
    """Return the quoted or bare value at offset `at`, after a lead that starts at `lead`, unless it is too short."""
    if quoted := _QUOTED.match(text, at, at + _WINDOW):
        start, end = quoted.span(quoted.lastindex or 0)
    else:
        start = opening.end() if (opening := _OPENING.match(text, at, at + _WINDOW)) else at
        end = bare_end(text, start, start + _WINDOW)
    if end - start < 4 or _is_search(text, lead, at, start):
        return None
    return _SecretValue(text[start:end], start, end, bool(quoted), text[max(lead - 16, 0) : at], text[end : end + 16])


def _is_search(text: str, lead: int, at: int, start: int) -> bool:
    """Return whether the lead is what a command or a program looks for, and so has no value."""
    if any(_EXPRESSION.match(text, first, first + _WINDOW) for first in (at, start)):
        return True
    # In `grep "PASSWORD=" .env`, the quote after the lead closes a string and does not open one.
    opened = _OPEN_STRING.search(text[max(lead - 40, 0) : at])
    return bool(opened and text.startswith(opened[1], at) and _AFTER_STRING.match(text, at + 1))


def bare_end(text: str, start: int, limit: int) -> int:
    """Return where an unquoted value ends, leaving out trailing punctuation."""
    end = _BARE_END.search(text, start, limit)
    value = text[start : end.start() if end else limit].rstrip(_TRAILING)
    # Two stars close bold text, and more hide a value.
    return start + len(value if value.endswith("***") else value.removesuffix("**").rstrip(_TRAILING))


# Judging a value.

_BLANKED = re.compile(r"(?i:x{8}|your[_-]|[_-]here$)|0{16}")
_PLACEHOLDER = re.compile(
    r"""
      \$(?:[A-Z_][A-Z0-9_]*+|[a-z_]++[0-9]?|[a-z]++(?>(?:[A-Z][a-z]++)+)|[0-9])(?:$|[/.:\[-]) | \$[({] | %\w++%$
    | %(?:\(\w++\))?[sdvr]$ | [#%]?\{[\w\ .:!'"()\[\]{-]*+(?:\}|$) | <[\w\ .:/'%=-]*+(?:>|$) | \[[A-Za-z\ _-]++\]$
    | .*?(?:\$\{|\{\{|\.\.\.|…|\*\*\*|•••|[xX]{4}(?![A-Za-z0-9])|[xX]{6}) | [xX]++$ | [\W_]++$
    | (?i:(?:your|(?:insert|replace|enter)[_\ -])[a-z_\ -]*+$) | ![A-Za-z][a-z]++$
    """,
    re.VERBOSE,
)
_ELSEWHERE = re.compile(
    r"""
      (?:~|\.\.?)/ | /[a-z._-]{2,}+(?>(?:/[\w.-]++)*)/?$ | [A-Z]:\\ | [a-z][a-z0-9+]*+:// | (?:arn|vault|env|file|ref):
    | [a-z._-]{2,}+(?>(?:/[a-z._-]++[0-9]{0,2})+)$ | [\w./-]+\.(?:txt|json|ya?ml|env|pem|key|md|py|[jt]s|toml|conf|ini)$
    | \.env | [A-Z]++[0-9]?(?>(?:_[A-Z]++[0-9]{0,2})+)$ | [\w.+-]++@[a-z0-9.-]+\.(?:com|org|net|io)$ | ENC[\[(]
    | \$(?:2[aby]|argon2\w*+|[156y]|pbkdf2[\w-]*+|scrypt)\$ | (?:pbkdf2_)?sha(?:1|256|512)[:$-] | 0x[0-9a-fA-F]{40}$
    | pk_(?:live|test)_ | (?:ssh|ecdsa)-\w++[\ -] | age1[a-z0-9]{58}$ | --?[a-z][a-z-]*+(?:=|$)
    | \d{4}-\d\d-\d\d(?:T|$) | v?\d++(?>(?:\.\d++)+)$
    """,
    re.VERBOSE,
)
_CODE = re.compile(r"[*&@!:(\[]{0,2}[A-Za-z_]\w*+(?>(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*+)*)!?(?:[(\[<,;=]|\)\W|$)")
_PIECE = re.compile(r"[A-Z]?[a-zß-ÿā-ԯ]+|[A-ZÀ-Þ]+(?![a-z])|[0-9]+")
_WORDS = re.compile(r"[^\W\d]++(?>(?:[-'’/.][^\W\d]++)*)[!*]*")
# Random letters without a digit give themselves away by a part without a vowel, or by stray capitals.
_NO_WORD = re.compile(r"[A-Z][b-df-hj-np-tv-xz]{2,}+(?:[A-Z]|$)|[A-Z][a-z][A-Z]{2}|[A-Z]{2}[a-z][A-Z]")
_DESCRIBES = re.compile(r"(?i)..(?:ed|ing|[ai]ble|ly|ive|ous|less|ful|[ts]ion|ment|[ae]nt|ary|ory|ic|al|ity|ness)$")
# Said of passwords, and no plain words: 1Password, base64-encoded, 12-character, TICKET-123, the start of a link.
_TERM = re.compile(
    r"(?i:1password|(?:\d++\+?|(?:(?:scram-)?sha|md|aes|rsa|utf|base|argon|pbkdf|oauth)-?\d++(?:id)?)"
    r"(?>(?:[-/][a-z]++\d*+)*)$)"
    r"|[A-Z]{2,8}-\d{1,4}$|#\d++$|\d++[-/]\d{1,3}$|[\w-]++\]\("
)
_CLAUSE_ENDS = re.compile(r"""[.,;!)\]"'`]*(?:[ \t]*(?:$|[\r\n#]|\\n)|(?<=[.,;)"'`]) | (?:and|but) )""")
_LINE_ENDS = re.compile(r"[ \t]*(?:$|[\r\n#]|\\n)")
_NOT_SECRET = re.compile(
    r"(?i)(?:public|publishable|pub|page|next|continuation|sync|cancel|cache|idempotency|primary|foreign|sort"
    r"|partition|site|gpg)[ _-]?(?:api[ _-]?)?(?:token|key)"
)
_RESOURCE = re.compile(r"[a-z]++\d?(?>(?:[-_](?:[a-z]{1,12}+\d?|\d{1,4}+))+)")  # shop-db-v2
# This machine, or a container beside it, after the password in a URL or in a command.
_LOOPBACK = r"localhost|127\.[\d.]++|0\.0\.0\.0|\[::1\]|host\.docker\.internal|[\w.-]+\.(?:localhost|test)"
_LOCAL = re.compile(
    rf"""(?:@(?:tcp\()?(?:{_LOOPBACK}|[a-z][\w-]*+)|['"]? (?:\S++ ){{0,4}}?['"]?(?:https?://)?(?:{_LOOPBACK}))"""
    r"(?![\w-]|\.\w)"
)
# After these a bare word is a value, and not a variable: NAME=, ;Name=, --option.
_SHELL = re.compile(r"(?:[A-Z][A-Z0-9]=|; ?\w+=|--[a-z-]+[ =]+|-p *)$")


def is_credential(evidence: SecretEvidence, text: str, start: int, end: int) -> bool:
    """Return whether a match that holds its value is a credential."""
    value = text[start : min(end, start + _WINDOW)]
    if evidence is SecretEvidence.FORMAT:
        return not _BLANKED.search(value)
    if evidence is SecretEvidence.POSITION:
        is_port_or_tag = re.match(r"\d{2,5}[?,]", value) or text.startswith("@sha256:", end)
        is_harmless = _is_placeholder(value) or _EXPRESSION.match(value) or _is_local_default(text, start, end)
        return not ("\0" in value or is_port_or_tag or is_harmless)
    return True


def _is_local_default(text: str, start: int, end: int) -> bool:
    """Return whether a password is a product's own, or its user's name, for a server on a developer's machine."""
    value, before = text[start : min(end, start + 40)].lower(), text[max(start - 40, 0) : start].lower()
    is_name = value.isalpha() and re.search(rf"\b{value}:(?://[^:]*:)?$", before)
    return bool((value in STOCK or value == "root" or is_name) and _LOCAL.match(text, end, end + _WINDOW))


def _is_placeholder(value: str) -> bool:
    """Return whether the value stands for a secret, or says where one is."""
    if _PLACEHOLDER.match(value) or _ELSEWHERE.match(value):
        return True
    return value.lower() != "admin" and all(piece.lower() in FILLER for piece in _PIECE.findall(value))


def _is_jumbled(value: str) -> bool:
    """Return whether the value breaks into shorter runs than words do. Entropy cannot tell, at these lengths."""
    pieces = _PIECE.findall(value)
    if any(len(piece) >= 20 for piece in pieces):
        return True
    run = 3.8 if len(value) >= 20 and _NO_WORD.search(value) else 2.8
    return len(pieces) >= 4 and (sum(map(len, pieces)) < run * len(pieces) or sum(map(str.isdigit, pieces)) >= 3)


def _is_ordinary(word: str) -> bool:
    forms = word.lower(), word.lower().removesuffix("s")
    return any(form in ORDINARY or form in FILLER or _DESCRIBES.search(form) for form in forms)


def _is_code(value: _SecretValue) -> bool:
    """Return whether the value is a call, an index, an attribute or a variable."""
    if value.quoted or not (code := _CODE.match(value.text)):
        return False
    name = code[0].rstrip("([<,;=)")
    if _is_jumbled(name) or len(name) < 3 or re.fullmatch(r"[A-Z][A-Za-z]*+\d\w*+", name):
        return bool(re.match(r"[a-z_]\w?[.(\[][a-z_]*(?:$|[.(\[)])", value.text))
    if name != value.text or name[0] in "([:":
        return not re.search(r"[#$%^@~]", value.text) or name.islower()
    pieces = _PIECE.findall(name)
    if "." in name or "::" in name or "->" in name:
        return not re.search(r"\d{3}", name)
    return len(pieces) > 1 and pieces[-1].isdigit() and len(pieces[-1]) == 1 and pieces[-2].lower() in FILLER


def _is_words(value: str) -> bool:
    if not _WORDS.fullmatch(value):
        return False
    if len(value) < 8:
        return True
    if _NO_WORD.search(value) and not any(len(piece) > 2 and _is_ordinary(piece) for piece in _PIECE.findall(value)):
        return False
    return not _is_jumbled(value)


def _is_phrase(value: str) -> bool:
    """Return whether text with spaces is a passphrase, and not a label or a message."""
    words = value.split()
    if re.search(r"[A-Za-z][!@#$%&*]?\d|[A-Za-z][@$][a-z]", value):
        return len(words) <= 4 and not any(map(_is_ordinary, words))
    return len(words) >= 3 and all(word.isalnum() for word in words) and sum(map(_is_ordinary, words)) * 4 <= len(words)


def _is_near_password(value: _SecretValue) -> bool:
    text = value.text
    if _is_placeholder(text) or _is_code(value) or text in STOCK:
        return False
    if " " in text:
        return _is_phrase(text) and text.isascii()
    if _is_words(text):
        pieces = _PIECE.findall(text)
        is_name = "_" in text or (value.lead.endswith("password ") and re.match("[a-z]+[A-Z]", text))
        return value.quoted and not is_name and not any(map(_is_ordinary, pieces))
    if text.isdigit():
        is_count = value.lead.lower().endswith(("pass: ", "pass=")) or re.match(r" [a-z]+s\b", value.after)
        return len(text) >= 6 or not is_count
    if value.quoted:
        return not (text.endswith("()") or re.match(r"[\w.]+[(\[][\"']", text))
    return len(text) >= 5 and not _TERM.match(text)


def _is_stated_password(value: _SecretValue) -> bool:
    text = value.text
    if value.quoted and not _is_placeholder(text) and re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}", text):
        return True
    if value.quoted or not _is_words(text):
        return _is_near_password(value)
    # Only the end of the clause tells "is swordfish" from "is kept by Ann".
    if _is_placeholder(text) or _is_code(value) or len(text) < 5 or not _CLAUSE_ENDS.match(value.after):
        return False
    pieces = _PIECE.findall(text)
    return not text.endswith("'s") and "_" not in text and sum(map(_is_ordinary, pieces)) * 3 <= len(pieces)


def _is_set_password(value: _SecretValue) -> bool:
    text = value.text
    if _is_placeholder(text) or text in STOCK:
        return False
    if value.quoted and " " not in text:
        return (
            text.lower() not in ORDINARY
            and not (_is_words(text) and "passw" in text.lower())
            and bool(re.search(r"[!-~]", text))
        )
    if not value.quoted and _SHELL.search(value.lead):
        if _is_words(text):
            return "_" not in text and not _is_code(value) and (text == "admin" or not _is_ordinary(text))
        return not (_is_code(value) and re.search(r"[.(\[]", text))
    if value.quoted or not _is_words(text):
        return _is_near_password(value)
    # A word after "password = " is a variable, and a capitalised one after "password: " is a type.
    return (
        text.islower()
        and not value.lead.endswith("= ")
        and bool(_LINE_ENDS.match(value.after))
        and _is_stated_password(value)
    )


def _is_set_key(value: _SecretValue) -> bool:
    text = value.text
    if len(text) < 8 or " " in text or not text.isascii() or _NOT_SECRET.search(value.lead):
        return False
    if _is_placeholder(text) or _is_code(value) or "a-z" in text.partition("[")[2]:  # a lexer's token
        return False
    is_literal = value.quoted or _SHELL.search(value.lead)
    if not is_literal and _RESOURCE.fullmatch(text):
        return False
    if _is_jumbled(text):
        return len(text) >= 12 or not _is_words(text)
    if is_literal:
        return bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}", text))
    is_type = text.endswith(("Key", "Token", "Secret"))
    return len(text) >= 12 and text.isalnum() and not is_type and bool(re.search(r"\d\D+\d|\d{3}", text))


def _is_near_key(value: _SecretValue) -> bool:
    return len(value.text) >= 16 and _is_jumbled(value.text) and _is_set_key(value)


VALUE_CHECKS: dict[SecretEvidence, Callable[[_SecretValue], bool]] = {
    SecretEvidence.PASSWORD_SET: _is_set_password,
    SecretEvidence.PASSWORD_STATED: _is_stated_password,
    SecretEvidence.PASSWORD_NEAR: _is_near_password,
    SecretEvidence.KEY_SET: _is_set_key,
    SecretEvidence.KEY_NEAR: _is_near_key,
}
