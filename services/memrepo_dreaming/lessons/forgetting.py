"""An English sentence that asks to have something forgotten.

A mistake here removes a note, so only a request that names what was known counts, not "forget the tests, ship it".
"""

from memrepo_dreaming.lessons.lead_ins import Cue, trimmed
from memrepo_dreaming.lessons.patterns import any_word, masked, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import TEMPORARY, VERB

_MAY = r"(?:you (?:can|may) )?"
_KNOWN = r"(?:i(?:'ve)? (?:\w+ )?(?:said|told you)|you (?:know|remember))"
_SAID = rf"(?:what|everything|anything|all|whatever) (?:that )?{_KNOWN}"
_MEMORY = r"(?:your |the |my )?(?:long-term )?memor(?:y|ies)|your notes"
_DELETE = one_of("delete remove erase drop wipe clear purge take")
_REQUESTS = tuple(
    pattern(rf"{_MAY}{request}")
    for request in (
        rf"(?:forget|{_DELETE}) (?:about )?{_SAID} (?:\w+ )?(?:about|regarding|on) (?P<about>.+)",
        r"forget (?:about )?(?:the fact )?that (?P<about>(?:i|we|my|our|i'?m)\b.+)",
        rf"forget (?:the fact )?that (?!(?:{VERB}|and|let'?s|just|for|one|then|now|what|how|can|it|please)\b)"
        r"(?P<about>[^\s,]+ [^\s,]+ .+)",
        r"forget i (?:ever )?(?:said|mentioned|told you)(?: that| about)? (?P<about>.+)",
        r"forget (?:about )?(?P<about>(?:my|our) (?!(?:last|previous|earlier) (?:message|question|request))[^,]+)",
        r"forget (?P<about>(?:i|i'?m|where i|where we) .+)",
        r"forget (?:about )?the (?:rule|note|preference|memory|thing) (?:about|that|on) (?P<about>.+)",
        r"(?:stop remembering|unlearn|no longer remember) (?:that )?(?P<about>.+)",
        rf"(?:forget|{_DELETE}) (?:the (?:fact|note) (?:that|about) |that )?"
        rf"(?P<about>.+?) (?:from|out of) (?:{_MEMORY})$",
        rf"{_DELETE} from (?:{_MEMORY}):? (?:that )?(?P<about>.+)",
        rf"{_DELETE} (?:the|your) memory (?:about|of|that) (?P<about>.+)",
    )
)
_NOTHING = pattern(r"(?:it|that|this|them|anything|everything|all)(?: all| please)?$")
_A_CLAUSE = r"(?=(?:i|we|my|our|the|(?-i:[A-Z])\w*)(?:'\w+)? \S)"
_AND_THAT = rf"(?:,? and (?:also )?(?:forget )?|, )that {_A_CLAUSE}"
_AND_ELSEWHERE = one_of("und_dass y_(?:de_)?que et_que e_(?:de_)?que e_che en_dat i_że и_что і_що dan_bahwa")
_NEXT_FACT = pattern(_AND_THAT, rf",? {_AND_ELSEWHERE} | et qu'")
_NEXT_THING = pattern(r" and (?=(?:my|our) )")
_MINE = pattern(r"(?:my|our) (?:\w+ ){1,2}and (?:my|our)(?: \w+){1,2}$")
# What follows may be a part of what is reported.
_REPORTS = any_word("says? said thinks? thought believes? knows? told claims? sagte? denkt glaubt dice dijo dit pense")
_GOES_ON = pattern(rf"(?!{_AND_THAT})[,;] | [-–—] | and (?:remember|just|use)\b")
_OF_A_PROGRAM = pattern(r"(?<!your )(?<!my )\bmemory$")
_PERSONAL = pattern(r"\b(?:i|my|our|we|note|fact)\b")
_TAKES_BACK = pattern(
    r"(?:forget|scratch|strike|disregard) (?:about )?(?:that|this|it)(?: last \w+)?$|ignore that$",
    r"(?:forget (?:what i just said|i said that)|i take (?:that|it) back)$",
    r"(?:don'?t|do not|no need to|you don'?t (?:need|have) to) (?:remember|save|store) (?:that|this|it)$",
)
_NEVER_MIND = pattern(r"^(?:never ?mind|nvm|oops|whoops)\W+")
_KEEP = one_of("remember memori[sz]e save store record note")
_SCRATCHES = pattern(r"scratch that[,:;]")
PRIVATE = pattern(
    rf"(?<!\bi )(?<!\bwe )(?<!\byou )(?<!\breally )\b(?:don'?t|do not|never) {_KEEP} (?:any of )?(?:this|that|it)"
    r"(?=$|[.,:;!]| (?:but|though|please|(?:in|to) (?:your )?memory|i|my)\b| [-–—])",
    r"\boff the record\b|\bbetween (?:you and me|us)[,:]|\bkeep this out of (?:your )?memory\b",
)


def forgotten(sentence: str) -> tuple[str, str] | None:
    """What is to be forgotten, and what the sentence goes on to say."""
    body, cues = trimmed(sentence)
    if ("?" in sentence[-3:] and not cues & Cue.REQUEST) or TEMPORARY.search(body):
        return None
    if _OF_A_PROGRAM.search(body) and not _PERSONAL.search(body):
        return None
    for request in _REQUESTS:
        if found := request.match(body):
            start, end = found.span("about")
            rest = _GOES_ON.search(masked(body), start, end)
            about = body[start : rest.start() if rest else end]
            return None if _NOTHING.match(about) else (about, body[rest.start() :].lstrip(",;-–— ") if rest else "")
    return None


def each_of(about: str) -> list[str]:
    """The things that one request names."""
    if _REPORTS.search(about) or masked(about) != about:
        return [about]
    return (_NEXT_THING if _MINE.match(about) else _NEXT_FACT).split(about)


def takes_back(sentence: str) -> bool:
    body, _ = trimmed(_NEVER_MIND.sub("", trimmed(sentence)[0]))
    return bool(_TAKES_BACK.match(body) or _SCRATCHES.match(body))
