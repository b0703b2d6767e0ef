"""Comparing entries by their words. A wrong "same" loses a fact and a wrong "different" only keeps a twin."""

import re
from collections.abc import Hashable, Sequence
from itertools import islice

from memrepo_dreaming.rules.sentences import LONGEST, masked, sentences, without_bold
from memrepo_dreaming.rules.vocabulary import english, in_any_language
from memrepo_notes.text import content, normalised, singular, words

_TOKEN = re.compile(r"""`[^`]{1,500}`|"[^"]{1,500}"|'[^']{1,500}'(?!\w)|[^\s，、。！]+""")
_QUOTES = str.maketrans("’‘“”", "''\"\"")
_PLAIN_WORD = re.compile(r"[^\W\d_]++(?>(?:['-][^\W\d_]++)*)")


def same_words(text: str) -> str:
    """Return a key that is equal for the same words, whatever their case, punctuation and English articles.

    Code, quotations, flags, numbers, units, symbols, acronyms and single letters are compared exactly.
    """
    return "\0".join(_tokens(text))


def says_no_more(text: str, known: str) -> bool:
    """Return whether the entry `known` certainly says all that `text` does."""
    return same_words(text) == same_words(known) or not claims_in(known).isdisjoint(keys_of(text))


def keys_of(text: str) -> set[Hashable]:
    """Return a text's lookup keys. If any is in `claims_in(entry)`, that entry already says all that the text says."""
    claim = claim_of(text) if len(text) <= LONGEST else ()
    return {("words", same_words(text)), *([("claim", claim)] if claim else [])}


def claims_in(known: str) -> set[Hashable]:
    """Return a key for each thing that an entry certainly says."""
    keys: set[Hashable] = {("words", same_words(known))}
    if len(known) > LONGEST:
        return keys
    readings = {known}
    if not english().find("limit", masked(known)):
        # The entry still holds without any of these parts, so each shorter reading is something that it says.
        readings.update(first.text for first in islice(sentences(known), 1))
        for part in ("aside", "alternative", "purpose", "project_subject"):
            readings |= {english().replace(part, reading) for reading in readings}
    return keys | {("claim", claim_of(reading)) for reading in readings}


def meant(about: str, texts: Sequence[str]) -> list[int]:
    """Return the positions of the entries that a request to forget plainly means, or none if it is ambiguous."""
    wanted = content(english().replace("no_topic", about))
    if not wanted or len(about) > LONGEST:
        return []
    found = [at for at, text in enumerate(texts) if len(text) <= LONGEST and _is_about(text, about, wanted)]
    found = [at for at in found if content(texts[at]) == wanted] or found
    are_twins = any(len({key(texts[at]) for at in found}) == 1 for key in (same_words, claim_of))
    return found if are_twins else []


def are_opposite(one: str, other: str) -> bool:
    """Return whether two lessons are the same but for one negation, as "always squash" and "never squash" are."""
    if one == other or one[-6:].lower() != other[-6:].lower():
        return False
    shorter, longer = sorted([claim_of(one), claim_of(other)], key=len)
    return longer == ("not", *shorter)


def is_negated(text: str) -> bool:
    return in_any_language("negation", masked(text))


def _is_about(entry: str, about: str, wanted: frozenset[str]) -> bool:
    """Return whether what was named is the entry's subject, and the entry holds no second fact."""
    if not wanted <= content(entry):
        return False
    if says_no_more(about, entry):
        return True
    entry = english().replace("no_topic", english().replace("henceforth", entry)).lstrip(", ")
    main = english().replace("alternative", english().replace("aside", entry))
    main = main if wanted <= content(main) or not english().find("negation", about) else entry
    others = content(main) - wanted
    if not wanted <= content(main) or (others and english().find("second_fact", masked(main))):
        return False
    if about.istitle() and main.startswith(f"{about} "):
        return True
    is_statement = len(wanted) > 2 or in_any_language("statement", about)
    if is_statement and is_negated(about) != is_negated(main):
        return False
    # "Kim prefers npm" and "Email address is…" are about something else than "I prefer npm" and "my address".
    subject = english().opening("subject", main)
    if subject and not content(" ".join([word for word in words(subject[0]) if content(word)][:1])) <= wanted:
        return False
    copula = english().find("copula", main)
    named = content(main[: copula.start()]) if copula and not is_statement else content(main)
    return len(named - wanted) <= len(named & wanted) + (copula is None and len(wanted) > 1)


def claim_of(text: str) -> tuple[str, ...]:
    """Return what a sentence says, without its cue and its speaker, and with one spelling for words that mean alike."""
    text = english().after("filler", text.translate(_QUOTES))
    text = english().replace("means_not", english().replace("means_use", text, "use"), "not")
    tokens = _tokens(english().after("speaker", english().replace("emphasis", text).strip(" ,")))
    # A word that was written with a capital may be a name, which "Andreas" and "Andrea" do not share.
    return tuple(singular(token) if token.isalpha() and token in text else token for token in tokens)


def _tokens(text: str) -> list[str]:
    text = without_bold(normalised("NFC", text).translate(_QUOTES))
    found = [_bare(token) for token in _TOKEN.findall(text)]
    found = [token for token in found if token not in ("", "—", "–")]
    tokens: list[str] = []
    is_shouted = text.isupper()
    for before, token, after in zip(["", *found], found, [*found[1:], ""], strict=False):
        is_exact = before[-1:].isdigit() and len(token) <= 3  # a unit, as in "5 Mb"
        is_exact |= len(token) == 1 and bool(before) and token != "I"  # a label, as in "plan A"
        is_exact |= token[0].islower() and not token.islower()  # a name in code, as in "getUser"
        is_exact |= len(token) > 1 and token.isupper() and not is_shouted and not english().has("shouted", token)
        if _PLAIN_WORD.fullmatch(token) and not is_exact:
            token = token.lower()
        if token not in ("a", "an", "the") or not after or (token == "a" and english().has("after_label", after)):
            tokens.append(token)
    return tokens


def _bare(token: str) -> str:
    """Strip a sentence's punctuation from a token. A lone dot is a path, and the comma in "no, use" has a meaning."""
    if token in (".", "..") or token.lower() == "no,":
        return token.lower()
    token = token.rstrip(".,;:!")
    return token if "(" in token[1:] else token.removeprefix("(").removesuffix(")").rstrip(".,;:!")
