"""The words by which a preference, a rule or a correction is known. A match only protects an entry."""

import re

from memrepo_dreaming.meaning.unread import may_be_a_command
from memrepo_notes.stems import listed
from memrepo_notes.words import words

# Spelled as `words` gives them: without accents.
_ANYWHERE = listed("""
    prefer prefers preferred preferring preference preferences preferably likes dislike dislikes love loves hate hates
    enjoy enjoys want wants wish wishes always never must mustn should shouldn don dont avoid avoids please favorite
    favourite favors favours rather instead insists expects refuses detests despises loathes adores appreciates
    allergic allergy allergies intolerant intolerance vegan vegetarian pescatarian kosher halal celiac coeliac diet
    pronouns forbidden prohibited banned mandatory rule rules convention conventions policy correction aversion averse

    immer nie niemals stets bitte lieber mag mochte mochten liebt liebe hasst hasse muss mussen soll sollen sollte darf
    statt anstatt verwende benutze nutze vermeide vermeidet duze duz sieze duzen siezen geduzt gesiezt
    toujours jamais aime adore deteste veut veux souhaite doit doivent faut plutot evite eviter evitez utilisez
    utilisons tutoyer vouvoyer tutoie vouvoie
    siempre nunca jamas gusta gustan encanta odia odio quiere quiero debe deben evita evitar usamos llamame
    sempre gosta gosto odeia quer quero deve piace vuole voglio usiamo altijd nooit liever voorkeur graag
    alltid aldrig zawsze nigdy woli wole lubi lubie asla tercih daima
    всегда никогда любит люблю нравится хочет хочу нельзя должен должны пожалуиста вместо завжди ніколи
""")
_ROOTS = (
    *("prefer", "prefier", "prefir", "bevorzug", "lieblings", "allerg", "alerg", "vegan", "vegetar", "foredra"),
    *("предпочит", "предпочт", "аллерг", "вегетариан"),
)
_OTHER_SCRIPTS = re.compile(
    "喜欢|喜歡|喜爱|偏好|偏爱|讨厌|討厭|总是|總是|始终|永远|从不|不要|必须|必須|务必|禁止"
    "|请|請|希望|过敏|過敏|素食|不吃|叫我"
    "|好き|好む|好み|嫌い|苦手|常に|必ず|いつも|絶対|ないで|ください|べき|ほしい"
    "|アレルギー|ベジタリアン|こと。?$|선호|좋아|싫어|항상|절대|반드시|마세요|주세요|알레르기|채식"
    "|पसंद|हमेशा|कभी नहीं|[يأ]فضّ?ل|[يأ]حب|دائم|أبد|מעדי|תמיד|ชอบ"
)
_COMMANDS = listed("""
    use uses keep write ask answer reply respond be make put add include follow stick ensure indent speak explain give
    tell treat skip remember only do wrap omit take squash rebase mention cite confirm communicate send create verify
    refer
    verwendet nutzt benutzt antworte schreibe schreib nenn nenne sprich utilise utiliser reponds ecris appelle ne usa
    usar utiliza responde escribe gebruik используи отвечаи пиши не
""")
# These also open what is no command: "Call with Kim on 5 March", "No deploys until Friday".
_PERHAPS_COMMANDS = listed("""
    run call address check prefix name format talk show stop start end no commit push test sort limit leave import
    return pin sign document go work deploy review log store set mark match split lint update read kein keine pas non
    nao
""")
# After these the first word was a noun.
_AS_A_NOUN = listed("is are was were has have had runs takes fails failed expires ends of")
_PHRASES = re.compile(
    r"\b(?:(?:i|we|user|team) (?:\w+ )?(?:use|uses|like|need|needs|require|requires|value|values|only)"
    r"|do not|d like|would like|(?:does not|doesn t|can t|cannot|won t|will not|no longer) (?:eat|drink|like|use|stand)"
    r"|i (?:\w+ )?(?:not|t|have a|find|refuse|despise|detest|loathe)|not interested|fan of|goes by|go by|call me"
    r"|be (?:called|addressed)|(?:gluten|dairy|nut|lactose) free|not allowed|asked (?:to|for|that|us|me|not)"
    r"|(?:has|have) to|wir (?:verwenden|nutzen|benutzen)|on utilise)\b"
)
_SENTENCE = re.compile(r"[.;:!—] | - ")
_CORRECTION = re.compile(r", not \w")


def states_a_preference(text: str, *, passing: bool) -> bool:
    """A `passing` text has the form of a task or an appointment, in which a bare verb is no rule."""
    said = words(text)
    if not _ANYWHERE.isdisjoint(said) or any(word.startswith(_ROOTS) for word in said if len(word) > 5):
        return True
    if _PHRASES.search(" ".join(said)) or _CORRECTION.search(text):
        return True
    if not text.isascii() and _OTHER_SCRIPTS.search(text):
        return True
    if passing:
        return not _COMMANDS.isdisjoint(said[:1])
    if may_be_a_command(text):
        return True
    sentences = _SENTENCE.split(text)
    return _commands(said) or any(_commands(words(it)) for it in sentences[1:])


def _commands(said: list[str]) -> bool:
    opens = len(said) > 1 and (said[0] in _COMMANDS or said[0] in _PERHAPS_COMMANDS)
    return opens and _AS_A_NOUN.isdisjoint(said[1:3])
