"""Which entry a user means by "forget …". To hold the same word is not enough: the entry must be about it."""

import re

from memrepo_dreaming.meaning.claims import QUALIFIERS, Claim, claim, clauses
from memrepo_dreaming.meaning.sameness import AN_ADDRESS, alike, gist, plain, terms
from memrepo_dreaming.meaning.tokens import STOP, UNSPACED
from memrepo_dreaming.meaning.wording import ARTICLES, AUXILIARIES, INSTEAD, worded
from memrepo_notes.stems import COMMON, content, listed, stem

_TOPIC = re.compile(
    r"(?:(?:what|everything|anything|all|the (?:thing|bit|part|note|rule|stuff))(?: that)?"
    r"(?: (?:i|we|you)(?:['’]ve| have| just)? (?:said|told you|mentioned|wrote|know|saved|noted|remember))? )?"
    r"(?:about|regarding) (?P<en>.+)"
    r"|my (?:preference|rule) (?:for|about|on) (?P<rule>.+)|(?:my|the) (?P<named>.+) (?:preference|rule|thing)"
    r"|(?:alles,? )?was ich (?:dir )?über (?P<de>.+) (?:gesagt|erzählt) habe|(?:alles über|das mit) (?P<de2>.+)"
    r"|(?:tout )?ce que (?:j['’]ai|je t['’]ai) dit (?:sur|à propos de[s]?) (?P<fr>.+)"
    r"|(?:todo )?lo que (?:te )?dije (?:sobre|de|acerca de) (?P<es>.+)"
    r"|o que (?:eu )?disse sobre (?P<pt>.+)|(?:quello|ciò) che ho detto su\w* (?P<it>.+)"
    r"|(?:то, )?что я (?:говорила?|сказала?) (?:о|об|про) (?P<ru>.+)"
    r"|(?:我说的|我说过的)?关于(?P<zh>.+?)(?:的事情?|的内容|的话)?"
    r"|(?P<ja>.+?)(?:について.{0,8}|のこと)|(?P<ko>.+?)에 (?:대해|대한).{0,8}",
    re.IGNORECASE,
)
_THAT = re.compile(
    r"(?:(?:the fact |(?:i|we) (?:said|told you) )?(?:that|dass|que|che|dat|что) |(?:i|we) (?:said|told you) |qu['’])",
    re.IGNORECASE,
)
_MINE = re.compile(
    r"(?:my|our|meinen?|mein|mon|ma|mes|mis?|meu|minha|mijn|мо[йяюёи]) |我的|私の|僕の|내 |제 ", re.IGNORECASE
)
_WHERE = re.compile(r"where (?:i|we) (live|work)", re.IGNORECASE)
_FORMER = listed("""
    old former previous earlier alte alten altes ancien ancienne antigua antiguo anterior antigo antiga vecchio oude
    старый старую
""")
_PRESENT = listed("new current neue neuer nouvelle nouveau nueva nuevo actual новый")
_VAGUE = content("""
    everything anything something nothing thing stuff code last earlier previous above said told say mentioned rest
    one work project file note memory rule preference message instruction idea plan task question request whole old
    alles es tout ça cela todo eso esto tudo isso tutto всё все
    一切 所有 全部 这个 那个 それ これ すべて 全て 그거 모든 전부
""")
_OWNS = listed("my their his her have own")
_BOUNDARY = (COMMON | QUALIFIERS | AUXILIARIES | _FORMER) | listed(f", ; : ( ) - {INSTEAD} named called")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_UNSPACED_LEAD = re.compile(
    "^(?:我们|我|用户|ユーザー|私|僕|나|저|내|사용자)?(?:的|の|は|는|의)?(?:旧的?|以前的|古い|前の|예전)?"
)
_UNSPACED_END = re.compile(
    "(?:这件事|的事情?|(?:だ|な)?(?:という|って)?こと|です|だ|(?:다는|라는)?(?:것|거)|다)?[を은을]?$"
)
_UNSPACED_NOT = re.compile("[不没別别]|ない|ません|않|안")
_LONGEST = 400


def is_meant(about: str, entry: str) -> bool:
    """Whether `entry` is plainly what the user means by "forget <about>"."""
    if len(about) > _LONGEST or content(about) <= _VAGUE or terms(about).isdisjoint(terms(entry)):
        return False
    if gist(about) == gist(entry):
        return True
    about = " ".join(about.split()).strip(",.!。！ ")
    topic = _TOPIC.fullmatch(about)
    if topic:
        about = next(filter(None, topic.groups()))
    elif that := _THAT.match(about):
        about = about[that.end() :]
    if len(entry) > _LONGEST or content(about) <= _VAGUE:
        return False
    if _IS_UNSPACED.search(about):
        return _is_meant_unspaced(about, entry, anywhere=bool(topic))
    asked, said = clauses(worded(about)), clauses(worded(entry))
    if len(asked) != 1 or not said:
        return False
    # A later sentence is a second fact, which the user did not ask to lose.
    if any(clause[0] != "because" and content(about).isdisjoint(content(" ".join(clause))) for clause in said[1:]):
        return False
    statement = plain(claim(said[0]))
    if where := _WHERE.fullmatch(about):
        return statement[:3] == ((), False, where[1].lower()) and statement.scope[:1] in (("in",), ("at",), ("for",))
    if not topic and _states(plain(claim(asked[0])), statement):
        return True
    is_sentence = not topic and about.split()[0].lower() in ("i", "we", "i'm", "i’m")
    if is_sentence or said[0].count("and") > asked[0].count("and"):
        return False
    subject = ["address", "is"] if AN_ADDRESS.match(entry) else []
    return _is_about(asked[0], subject + said[0], mine=bool(_MINE.match(about)))


def _states(asked: Claim, said: Claim) -> bool:
    """The entry makes the same claim, perhaps in more detail."""
    if not alike(asked, said) or asked.thing != said.thing or not (asked.thing or asked.scope):
        return False
    if "and" in said.scope[len(asked.scope) :]:
        return False
    return said.scope[: len(asked.scope)] == asked.scope and (
        not asked.rejected or said.rejected in ((), asked.rejected)
    )


def _is_about(asked: list[str], said: list[str], *, mine: bool) -> bool:
    """The entry names the topic as a whole: "npm" is not named in "the npm registry"."""
    if not _FORMER.isdisjoint(asked):
        if not _PRESENT.isdisjoint(said) or (not mine and _FORMER.isdisjoint(said)):
            return False
        asked = [word for word in asked if word not in _FORMER]
    topic = [stem(word) for word in asked if word not in ARTICLES]
    said = [word for word in said if word not in ARTICLES and word not in _FORMER and (word != "home" or word in topic)]
    stems = [stem(word.removesuffix("'s")) for word in said]
    if not topic or (len(topic) > 2 and ("not" in said) != ("not" in asked)):
        return False
    starts = (at for at in range(len(said)) if stems[at : at + len(topic)] == topic)
    return any(_stands_alone(said, at, at + len(topic), mine=mine) for at in starts)


def _stands_alone(said: list[str], start: int, end: int, *, mine: bool) -> bool:
    following = said[end] if end < len(said) else STOP
    closes = following in _BOUNDARY or not following.isalpha() or said[end - 1].endswith("'s")
    if start == 0 and mine:
        return following in AUXILIARIES or following in (":", STOP) or said[end - 1].endswith("'s")
    if start == 0:
        return closes or (following.endswith("s") and AUXILIARIES.isdisjoint(said[end:]))  # "Kim leads billing"
    before = said[start - 1]
    return closes and (before == "my" or (start == 1 and before in _OWNS) if mine else before in _BOUNDARY)


def _is_meant_unspaced(about: str, entry: str, *, anywhere: bool) -> bool:
    asked, said = (_UNSPACED_LEAD.sub("", "".join(text.lower().split()).strip("。.!！")) for text in (about, entry))
    asked = _UNSPACED_END.sub("", asked)
    if len(asked) < 2 or content(asked) <= _VAGUE:
        return False
    if anywhere:
        return asked in said
    rest = said.removeprefix(asked)
    continues_a_word = rest[:1].isascii() and rest[:1].isalnum() and asked[-1].isascii()
    return said.startswith(asked) and not continues_a_word and not _UNSPACED_NOT.search(rest[:5].replace("而不", ""))
