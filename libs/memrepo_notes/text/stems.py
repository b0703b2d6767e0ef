"""Stop words and a light stemmer, so that different forms of a word compare as equal."""

import re

from memrepo_notes.text.words import words


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Stop words, which any entry may hold whatever it is about. They have no accents, since `words` removes those.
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
_SLAVIC_ENDING = re.compile("(?<=...)(?:[еи]т|[аеиоуыюя])$")
_VOWEL = re.compile("[aeiouy]")
_NOT_PLURAL = listed("news windows rails pandas canvas")


def singular(word: str) -> str:
    """Return the word without the English -s of a plural or of the third person."""
    if len(word) < 4 or word[-1] != "s" or word[-2] in "suij" or word in _NOT_PLURAL or not _VOWEL.search(word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "ches", "xes", "goes", "does")) else word[:-1]


def stem(word: str, endings: tuple[str, ...] = ("ing", "ed")) -> str:
    """Return a stem that the regular forms of an English word share, as do most plurals in -s of other languages."""
    if len(word) < 4 or not word.isalpha():
        return word
    word = singular(word)
    if word.endswith(endings) and len(bare := word[: -3 if word[-1] == "g" else -2]) > 2:
        word = bare
    return word[:-1] if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]) else word


def content(text: str) -> frozenset[str]:
    """Return the stems of the text's content words, that is, of all its words except the stop words."""
    return frozenset([stem_key(word) for word in words(text) if word not in COMMON])


def stem_key(word: str) -> str:
    """Return the shortened stem by which a word is compared with others."""
    # Other languages have many more endings; the start of a word stands for all its forms.
    if word.isascii():
        return stem(word)[:6] if word.isalpha() else word
    return _SLAVIC_ENDING.sub("", word)[:5]
