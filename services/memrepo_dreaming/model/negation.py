"""Whether one text denies what another affirms."""

import re
from typing import NamedTuple

from memrepo_dreaming.lessons.sentences import cleaned
from memrepo_notes.stems import content, listed
from memrepo_notes.words import words

# Spelled as `words` gives them: without accents.
_DENIES = listed("""
    not no never none nor neither cannot dont doesnt cant wont avoid avoids avoiding stop stopped dislike dislikes hate
    hates without
    nicht nie niemals kein keine keinen keinem keiner ohne statt anstatt vermeide pas jamais aucun sans evite
    nunca jamas sin evita nao sem non mai senza niet nooit geen zonder nigdy bez inte aldrig ikke tidak jangan khong
    не нет никогда нельзя без вместо ніколи لا ليس لن
""")
# Where the negation follows what it denies, or is a part of a word, it is taken to cover its clause.
_DENIES_ALL = re.compile(
    "[不没沒别別勿]|禁止|ない|ません|않|말고|마세요|금지|(?<!\\S)안 |नहीं|(?<!\\S)मत |ไม่|\\b(?:asla|değil|yok)\\b"
)
_AS_NOT = re.compile(
    r"n't\b|\b(?:instead of|rather than|au lieu d[e']|plutôt qu[e']|en (?:vez|lugar) de|em vez de|invece di)"
    r"|\bgegenüber\b",
    re.IGNORECASE,
)
_COMPARES = re.compile(r"(\b(?:prefer|favou?r)\w* [^,;.]{1,80}?) over\b", re.IGNORECASE)
_NOT_A_DENIAL = re.compile(
    r"\b(?:do not|don'?t|never) forget\b|\bvergiss nicht\b|\bn'oublie\w* pas\b|\bno olvides\b|\bне забудь\w*|[别別]忘"
    r"|\bnot only\b|^\W*(?:no|non|não|nie|нет|不)\s*[,.!:，—-]|^no (?=(?:we|i|use|it|the)\b)",
    re.IGNORECASE | re.MULTILINE,
)
# "It fails without Redis" says that it needs Redis.
_NEEDS = re.compile(r"\b((?:fail|hang|break|crash|error)\w*[^,;.]{0,60}?) without\b", re.IGNORECASE)
_CLAUSE = re.compile(
    r"[,;:.!?](?:\s|$)|[\n()，。；！？、—]| - |\b(?:but|because|so|unless|aber|sondern|weil|mais|pero)\b"
)


class _Stance(NamedTuple):
    affirmed: frozenset[str]
    denied: frozenset[str]
    heads: frozenset[str]  # what each negation is nearest to


def denies(text: str) -> bool:
    return any(_DENIES_ALL.search(clause) or not _DENIES.isdisjoint(words(clause)) for clause in _clauses(text))


def flips(one: str, other: str) -> bool:
    first, second = _stance(one), _stance(other)
    return any((a.heads - a.affirmed) & (b.affirmed - b.denied) for a, b in ((first, second), (second, first)))


def _clauses(text: str) -> list[str]:
    text = _COMPARES.sub(r"\1 not", _NEEDS.sub(r"\1 lacking", _NOT_A_DENIAL.sub(" ", cleaned(text))))
    return _CLAUSE.split(_AS_NOT.sub(" not ", text))


def _stance(text: str) -> _Stance:
    affirmed: set[str] = set()
    denied: set[str] = set()
    heads: set[str] = set()
    for clause in _clauses(text):
        said = words(clause)
        at = next((at for at, word in enumerate(said) if word in _DENIES), len(said))
        before = content(" ".join(said[:at]))
        after = [terms for word in said[at:] if word not in _DENIES and (terms := content(word))]
        if _DENIES_ALL.search(clause) or (at < len(said) and not after):
            denied |= content(clause)
            heads |= content(clause)
        else:
            affirmed |= before
            denied.update(*after)
            heads.update(*after[:1])
    return _Stance(frozenset(affirmed), frozenset(denied), frozenset(heads))
