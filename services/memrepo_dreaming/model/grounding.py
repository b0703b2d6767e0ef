"""Whether a model's text keeps to the words that it rests on. It goes by words alone, and in doubt says no."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from memrepo_dreaming.lessons.sentences import cleaned
from memrepo_dreaming.meaning.tokens import UNSPACED
from memrepo_dreaming.model.negation import flips
from memrepo_dreaming.planning.checks import Unfit
from memrepo_notes.stems import content, listed
from memrepo_notes.words import unspaced_characters, words

# What it takes to make a sentence stand alone, and names nothing.
_GLUE = content("""
    ask asks request requests require requires tend tends usually often typically generally repeatedly first otherwise
    unless until since via both other one way case default keep make sure ensure run running work works write written
    give get set project repo repository codebase code command tool team agent assistant session task thing
    choose chose chosen pick decide decision select go going put add include provide say said
    mochte mochten soll sollen muss mussen wird werden halten machen projekt veut doit faut garder faire projet
    quiere debe mantener hacer proyecto
""")
_NUMBERS = {
    word: str(number)
    for number, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2)
}
_TOKEN = re.compile(rf"[^\s`\"“”„«»*()\[\]，。、；：！？「」（）{UNSPACED}]+")
_WORD = re.compile(r"[^\W\d_]+(?:[-'][^\W\d_]+)*|[-–—…/]+|e\.g|i\.e")
_CODE = re.compile(r"`([^`]+)`")
_SENTENCE = re.compile(r"(?<=[.!?:;]) |\n")
# A capital says nothing of a first word, unless a verb follows.
_SUBJECT = re.compile(r"\w+(?:'s| (?:is|has|was|will|[a-z]+[a-rt-z]s))\b")
_ADDRESS = re.compile(r"://|\w@\w|^[\w.-]+\.(?:com|net|org|io|dev|sh|ai|app|co|xyz|ru|cn|example)(?:[/:]|$)")
_LANGUAGES = {
    "en": listed("the and is are with for not always never should use uses prefers of to that this it be you we"),
    "de": listed("der die das und ist sind mit fur nicht immer nie bitte ich wir ein eine den dem zu auf von soll"),
    "fr": listed("le les et est sont avec pour pas toujours jamais je nous une du dans ne au"),
    "es": listed("el los las y es con siempre yo una del por usa usamos prefiero"),
    "pt": listed("os com nao eu uma em voce prefiro"),
    "it": listed("il gli che sono non io di della usiamo preferisco"),
    "nl": listed("het een niet altijd nooit ik wij voor van zijn gebruik"),
}
_ONE_SCRIPT = {"HIRAGANA": "KANA", "KATAKANA": "KANA", "KATAKANA-HIRAGANA": "KANA", "IDEOGRAPHIC": "CJK"}
_MOST_NEW_WORDS = 3


def substance(text: str) -> frozenset[str]:
    return content(" ".join(_NUMBERS.get(word.lower(), word) for word in text.split())) - _GLUE


def beyond(text: str, source: str) -> frozenset[str]:
    """The terms that the source lacks. Where a term is a pair of characters, every cut makes a new one."""
    characters = set(unspaced_characters(source))
    return frozenset(term for term in substance(text) - substance(source) if not characters.issuperset(term))


def particulars(text: str) -> set[str]:
    """Names, numbers, identifiers, paths, addresses and code, in lower case."""
    text = cleaned(text)
    found = {" ".join(code.lower().split()) for code in _CODE.findall(text)}
    for sentence in _SENTENCE.split(text):
        for at, token in enumerate(_tokens(sentence)):
            is_name = token[1:] != token[1:].lower() or (token[0].isupper() and (at or _SUBJECT.match(sentence)))
            is_word = _WORD.fullmatch(token) or (not token.isascii() and token.isalpha()) or _is_marked_word(token)
            if not is_word or (is_name and substance(token)):
                found.add(token.lower())
    return found


def addresses(text: str) -> set[str]:
    return {token.lower() for token in _tokens(text) if _ADDRESS.search(token.lower())}


def lacking(text: str, source: str) -> set[str]:
    """The particulars of the text that the source does not have."""
    source = cleaned(source)
    tokens, terms = {token.lower() for token in _tokens(source)}, content(source)
    tokens |= {part for token in tokens for part in token.split("-")}
    running = " ".join(source.lower().replace("`", "").split())

    def has(particular: str) -> bool:
        if particular in tokens:
            return True
        if particular.isalpha():
            # Another form of the word will do, but not a longer name that starts alike.
            return content(particular) <= terms and any(_is_form(particular, token) for token in tokens)
        return re.search(rf"(?<![\w./-]){re.escape(particular)}(?![\w/-]|\.\w)", running) is not None

    return {particular for particular in particulars(text) if not has(particular)}


def check_grounded(text: str, cited: Sequence[str], context: str = "") -> None:
    """`cited` are the words that the text restates, and `context` those from which it may fill in the rest."""
    source = "\n".join([*cited, context])
    if any(changes_language(one, text, source) for one in cited):
        raise Unfit("A text was not in the language of what it rests on.")
    if lacking(text, source):
        raise Unfit("A text held a name, number, command or address that its sources do not.")
    own, new = substance(text), beyond(text, source)
    if len(new) > min(_MOST_NEW_WORDS, len(own) // 3) or any(_swaps(one, text, new) for one in cited):
        raise Unfit("A text said what its sources do not.")
    if any(flips(one, text) for one in cited):
        raise Unfit("A text dropped or added a negation.")


def changes_language(original: str, text: str, source: str) -> bool:
    scripts = _scripts(text)
    if not scripts <= _scripts(source) or any(unicodedata.category(char) == "Cf" for char in set(text) - set(source)):
        return True
    if (others := _scripts(original) - {"LATIN"}) and others.isdisjoint(scripts):
        return 3 * sum(not char.isascii() for char in original) > len(original)
    one, other = _languages(original), _languages(text)
    return bool(one and other and one.isdisjoint(other))


def differ_in_a_value(one: str, other: str) -> bool:
    """They are the same sentence about two names, numbers or things."""
    only_one, only_other = substance(one) - substance(other), substance(other) - substance(one)
    named = lacking(one, other), lacking(other, one)
    if all(named) and only_one | only_other <= content(" ".join(named[0] | named[1])):
        return True
    return len(only_one) == len(only_other) == 1 and _swaps(one, other, only_other)


def _swaps(original: str, text: str, new: frozenset[str]) -> bool:
    """A new word stands just where one that is gone stood, as in "with npm" and "with pnpm"."""

    def places(sentence: str, terms: frozenset[str]) -> set[tuple[str, frozenset[str] | str]]:
        found: set[tuple[str, frozenset[str] | str]] = set()
        for before, word in pairwise(["", *words(sentence)]):
            if not terms.isdisjoint(content(word)):
                found.add(("after", content(before) or before.removesuffix("s")))
            if not terms.isdisjoint(content(before)):
                found.add(("before", content(word) or word))
        return found

    return bool(new) and not places(text, new).isdisjoint(places(original, substance(original) - substance(text)))


def _tokens(text: str) -> list[str]:
    bare = (token.rstrip(".,;:!?'").lstrip("'¿¡").removesuffix("'s") for token in _TOKEN.findall(text))
    return [_NUMBERS.get(token.lower(), token) for token in bare if token]


def _is_marked_word(token: str) -> bool:
    """Indic and Arabic vowels are marks, which are not letters to a pattern."""
    return not token.isascii() and all(unicodedata.category(char)[0] in "LM" for char in token)


def _is_form(word: str, other: str) -> bool:
    stem = max(min(len(word), len(other)) - 1, 3)
    return word[:stem] == other[:stem] and abs(len(word) - len(other)) <= 3


def _scripts(text: str) -> set[str]:
    names = (unicodedata.name(char, "?").split()[0] for char in set(cleaned(text)) if char.isalpha())
    return {_ONE_SCRIPT.get(name, name) for name in names}


def _languages(text: str) -> set[str]:
    """Those of which it has the most small words."""
    said = set(words(_CODE.sub(" ", text)))
    counts = {language: len(said & small) for language, small in _LANGUAGES.items()}
    most = max(counts.values())
    return {language for language, count in counts.items() if count == most > 0}
