"""Whether a text restates an entry that was removed.

A match only keeps a lesson out, and a miss brings back what the user had us forget, so this leans to a match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from memrepo_notes.words import words

_TOKEN = re.compile(r"\w+")
# A word that opens a sentence has a capital too. If it is a verb, it ends in -s, -ed or -ing.
_NAME = re.compile(r"\w*\d\w*|[A-Z][a-z]++(?<!s)(?<!ed)(?<!ing)")


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that any rule may hold, whatever it is about. Spelled as `words` gives them: without accents.
COMMON = listed("""
    a about actually after again all also always am an and any anymore are aren as at avoid avoids be because been
    before being but by can cannot could currently d did didn dislike dislikes do does doesn don each enjoy enjoys ever
    every for from had has hate hates have he her here him his how i if in instead into is isn it its just like likes
    ll longer love loves m me might more must my need needs never no not now of on only or our over please prefer
    preferred prefers rather re really remember s she should so some t than that the their them then there these they
    this those to too us use used user uses using ve very want wants was we were what when where which while who will
    with without won would you your

    aber als anstatt auch auf aus bei benutze benutzen benutzer benutzt bevorzuge bevorzugen bevorzugt bin bitte das
    dass dem den der des die du ein eine einem einen einer fur gegenuber habe hier ich im immer ist kein keine lieber
    mag mehr mein meine mit nicht nie niemals nutze nutzen nutzer nutzt oder sind statt uber und verwende verwenden
    verwendet von vor wir zu zum zur

    aime au aux avec ce dans de du en est et ici j jamais je l la le les lieu ma mes mon n ne nous ou pas plutot pour
    prefere preferons que suis sur toujours un une utilisateur utilise utiliser utilisez utilisons

    al aqui con del el es gusta las lo los lugar mi mis nunca para por prefiere prefiero se siempre sobre soy su una
    usa usamos usar uso usuario utiliza vez y yo

    che da di e em eu gli il invece io mai na nao non o os per prefiro preferisce preferisco sempre um uma
    altijd een gebruik gebruiker gebruikt het ik niet nooit van voor

    в вместо всегда и используем использует использую используи мои моя мы на не никогда пользователь предпочитает
    предпочитаю с что это я

    我 用 的 是 在 和 不 用户 使用 喜欢 总是 不要 我们 我喜 户喜 我不 不喜 是使 请用 一直 始终 偏好
    私 は が を に の で と 私は 好き が好 きて てす ます 使う を使 常に する して いる てい ユー ーサ サー
    です きで ーザ ザー 항상 사용 용자 자는 나는 저는 선호 호한 한다 합니 니다 용한 좋아 아한 를 을
""")
# These tell entries apart, but two that share nothing else are not about the same thing.
_EVERYDAY = listed("""
    add call change check code file get go good keep make name new one project put repo repository run set sure team
    thing time work write
""")
_REJECTED = re.compile(r"\b(?:over|instead of|rather than|statt|gegenüber|plutôt que|au lieu de|en vez de)\b|, not\b")
_CROWD = 100  # a word that more removed entries hold says little about any of them
_SLAVIC_ENDING = re.compile("(?<=...)(?:[еи]т|[аеиоуыюя])$")
_VOWEL = re.compile("[aeiouy]")
_NOT_PLURAL = listed("news windows rails pandas canvas")


def singular(word: str) -> str:
    """Without the English -s of a plural or of the third person."""
    if len(word) < 4 or word[-1] != "s" or word[-2] in "suij" or word in _NOT_PLURAL or not _VOWEL.search(word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "ches", "xes", "goes", "does")) else word[:-1]


def stem(word: str, endings: tuple[str, ...] = ("ing", "ed")) -> str:
    """The same for the regular forms of an English word, and for most plurals in -s elsewhere."""
    if len(word) < 4 or not word.isalpha():
        return word
    word = singular(word)
    if word.endswith(endings) and len(bare := word[: -3 if word[-1] == "g" else -2]) > 2:
        word = bare
    return word[:-1] if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]) else word


def content(text: str) -> frozenset[str]:
    """The stems of the words that say what a text is about."""
    return frozenset([_key(word) for word in words(text) if word not in COMMON])


def _key(word: str) -> str:
    # Other languages have many more endings; the start of a word stands for all its forms.
    if word.isascii():
        return stem(word)[:6] if word.isalpha() else word
    return _SLAVIC_ENDING.sub("", word)[:5]


_INCIDENTAL = frozenset(map(_key, _EVERYDAY))


def _chosen(text: str) -> frozenset[str]:
    """Without what it turns down: a preference for bun over npm is about bun."""
    return content(_REJECTED.split(text, maxsplit=1)[0])


def _terms(text: str) -> frozenset[str]:
    """A text of common words alone is still found by itself."""
    return content(text) or frozenset([" ".join(words(text)) or text.strip()])


class Echoes:
    def __init__(self, removed: Iterable[str]) -> None:
        self._texts = list(removed)
        self._removed = [(_terms(text), _chosen(text)) for text in self._texts]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for index, (terms, _) in enumerate(self._removed):
            for term in terms:
                self._holders[term].append(index)
        self._filed: defaultdict[str, list[int]] = defaultdict(list)
        for index, (terms, _) in enumerate(self._removed):
            for term in self._rare(terms):
                self._filed[term].append(index)

    def of(self, text: str, *, loosely: bool = False) -> list[int]:
        """The indexes of the removed entries that `text` may restate.

        `loosely` is for a text from the session that taught the entry: one distinctive word in common is enough.
        """
        terms, chosen = _terms(text), _chosen(text)
        near = {index for term in terms for index in self._filed.get(term, ())}
        near.update(*(self._holders.get(term, ()) for term in self._rare(terms)))
        return sorted(
            index
            for index in near
            if (
                _restates(terms, chosen, *self._removed[index])
                or (loosely and not terms & self._removed[index][0] <= _INCIDENTAL)
            )
            and not _names_another(text, self._texts[index])
        )

    def _rare(self, terms: frozenset[str]) -> list[str]:
        """At least one of the terms, so that every text can be found."""
        counted = sorted((len(self._holders.get(term, ())), term) for term in terms)
        return [term for holders, term in counted if holders <= _CROWD] or [counted[0][1]]


def _names_another(one: str, other: str) -> bool:
    """The same words with another name or number in them: Kim or Lee, port 5432 or 5433."""
    own, others = (_TOKEN.findall(text) for text in (one, other))
    extra = [[token for token in a if not content(token) <= content(b)] for a, b in ((own, other), (others, one))]
    return all(len(tokens) == 1 and _NAME.fullmatch(tokens[0]) for tokens in extra)


def _restates(terms: frozenset[str], chosen: frozenset[str], old: frozenset[str], old_chosen: frozenset[str]) -> bool:
    shared = terms & old
    if shared <= _INCIDENTAL:
        return terms == old or (shared == old and len(old) > 1)
    if shared == terms and len(old) <= 2:
        return True
    if len(shared) > 1:
        return 5 * len(shared) >= 3 * min(len(terms), len(old)) or old_chosen == shared or chosen == shared
    # One word is enough only where it is all that one of them is about, and the other says little else.
    fewer, more = sorted((chosen - _INCIDENTAL, old_chosen - _INCIDENTAL), key=len)
    return fewer == shared and shared <= more and len(more) <= (3 if old_chosen == shared else 2)
