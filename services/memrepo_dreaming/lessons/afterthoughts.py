"""What a sentence does to the lesson just before it: limits it, corrects it or takes it back.

A lesson is never kept without a limit that was put on it. Where the two cannot be joined, it is left out.
"""

import re

from memrepo_dreaming.lessons.lead_ins import bare, trimmed
from memrepo_dreaming.lessons.patterns import CJK_LETTER, END, MARK, any_word, masked, one_of, pattern
from memrepo_dreaming.lessons.standing_alone import LONGEST
from memrepo_dreaming.lessons.vocabulary import AT_HAND, FUNCTION_WORD, STYLE, TEMPORARY, VERB

_HESITATES = pattern(rf"\(?(?:{one_of('oh well ok okay and actually hmm+ sorry')}{MARK}* )*")
_EXCEPT = one_of("""
    except(?:ing)? unless (?:apart_from|other_than|aside_from)(?!_th(?:at|is)) excluding with_the_exception_of
    (?:as|so)_long_as
    provided_that (?:but|though|although|just)_(?:only|not|never)(?=_(?:in|on|for|if|when|with|at|to|during)_)
    außer ausser es_sei_denn, aber_(?:nur|nicht) sauf à_moins mais_(?:seulement|pas) excepto salvo a_menos_que
    pero_s[oó]lo exceto a_não_ser tranne eccetto a_meno_che behalve tenzij chyba_że oprócz кроме за_исключением
    если_только крім окрім kecuali trừ_khi ngoại_trừ إلا 除非 除了 但是?只 ただし 단, 다만
""")
_EXCEPTS = pattern(rf"{_EXCEPT}{END}")
# These also answer a question, so they count only in the same message.
_NARROWS = pattern(r"(?:only|not|at least) (?:in|on|for|if|when|with|during) (?!the (?:least|world|mood)|sure)")
_STATES_A_LIMIT = pattern(
    r"(?:the )?(?:only |one |sole )?exceptions?(?::| is\b| are (?!\w+(?:ed|n|t)\b))",
    r"[\w .-]{1,40} (?:is|are) (?:the (?:only |one )?|an )exception\b",
    r"(?:but )?(?:that|this|it)(?: rule)?"
    r"(?: (?:only|doesn'?t|does not) (?:appl|hold|go)| applies only|(?:'s| is) only for)",
)
# "Unless you object, I will open a PR" limits what follows it.
_HAS_A_MAIN_CLAUSE = pattern(rf", (?:i|we|you|let'?s|please|just|don'?t|always|never|{VERB})\b")
_ONLY_NOW = pattern(rf"(?:but |just |only |at least )*(?:{TEMPORARY.pattern})(?:,? (?:only|though|anyway))?$")
_POINTS = any_word("these those this(?!_(?:repo|project|machine)) (?:in|for|on)$")
COMMENTS = pattern(r"(?:it|they|that)(?:'s|'re)?\b|because\b")

_KIDDING = one_of("""
    (?:(?:i'?m|i_am|i_was)_)?(?:just_|only_)?(?:kidding|joking) j/?k (?:that|it)_was_(?:just_)?a_joke /s
    (?:war_)?nur_(?:ein_)?(?:spaß|scherz|witz) je_(?:plaisante|rigole) (?:es|era)_(?:una_)?broma brincadeira scherzo
    grapje żartuję шучу шутка 开玩笑的? 開玩笑的? 冗談(?:です|だよ)? 농담(?:이야|이에요|입니다)?
""")
JOKES = pattern(
    rf"(?:^(?:(?:ha(?:ha)+|lol),? |(?:no|nah), )?|[,(，、] ?| - | (?=(?-i:jk)|j/k|just kidding)){_KIDDING}(?: lol)?\W*$"
)
NEVER_MIND = pattern(r"(?:\w+, )?(?:never ?mind|nvm)\W*$")

_SORRY = one_of("sorry oops whoops typo my_bad my_mistake correction no wait actually err? oh")
_MEANT = pattern(
    rf"(?P<sorry>(?:{_SORRY}{MARK}* )*)(?:(?P<meant>i meant(?: to (?:say|write|type))?:? )|i mean,? "
    r"|(?:it'?s|it is|make that|(?:that |it )?should be) |\*)?(?P<new>.+?)(?:,? not (?P<old>\S+))?$"
)
_THANKS = pattern(r",? (?:thanks|sorry|of course|obviously)$")
_NO_CORRECTION = pattern(r"(?:it|that|this|what|every word|to|no|well|for you|when|if|\w+ly|\w+where|forever)\b")
RETHINKS = pattern(
    r"(?:(?:oh|sorry|actually|hmm+),? )?(?:no+,? wait|wait,? no+|actually,? no|on second thoughts?|i changed my mind)\b"
)
_ADDS = any_word("also too as_well and another")
_KINDS = (
    re.compile(r"v?\d[\d.:]*"),
    pattern(r"\d[\d:]*[ap]m"),
    pattern(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"),
)
_NAME = re.compile(r"[A-Z][\w-]+")
_NO_NAME = pattern(FUNCTION_WORD, VERB)
_CHOICE = pattern(r"(?:(?:i|we|always|never|only|don'?t) )*(?:use|prefer) (?P<chosen>\S+)(?: here)?$")
_FRAME = pattern(r"\b(?:always|never|don'?t|do not|only|please) ")
_FORBIDS = any_word("never don'?t do_not")


def limit(sentence: str, *, same_message: bool) -> str | None:
    """The limit that the sentence is, with the mark that joins it to its rule. Empty if it cannot be kept."""
    opening = _HESITATES.match(sentence)
    said = bare(sentence[opening.end() if opening else 0 :])
    said = bare(said.removesuffix(")")) if sentence.startswith("(") else said
    if not said or sentence.endswith(("?", "？")):
        return None
    if _ONLY_NOW.match(said):
        return ""
    if _STATES_A_LIMIT.match(said):
        mark = "; "
    elif (_EXCEPTS.match(said) or (same_message and _NARROWS.match(said))) and not _HAS_A_MAIN_CLAUSE.search(said):
        mark = "，" if CJK_LETTER.match(said) else ", "
    else:
        return None
    seen = masked(said)[5:]
    if sentence.endswith((":", "：")) or len(said) > LONGEST or AT_HAND.search(seen) or _POINTS.search(seen):
        return ""
    first = said.split()[0]
    is_name = mark == "; " and first.lower() not in ("the", "that", "that's", "this", "it", "it's", "but", "exception:")
    return mark + (said if is_name else said[0].lower() + said[1:])


def corrected(text: str, sentence: str) -> str | None:
    """The lesson as the sentence corrects it. Empty if it is wrong, and what is right is not plain."""
    found = _MEANT.match(_THANKS.sub("", bare(sentence)))
    if not found or sentence.endswith("?") or _NO_CORRECTION.match(found["new"]):
        return None
    is_sure = bool(found["meant"])
    if not (is_sure or found["sorry"] or sentence.lower().startswith(("*", "i mean"))):
        return None
    said, new = text.split(), found["new"].split()
    names = [word.strip(",;") for word in said]
    if found["old"]:
        places = [at for at, word in enumerate(names) if word.lower() == found["old"].lower()]
    elif len(new) == 2:  # "port 5434"
        places = [at for at in _places(names, new[1], is_sure) if at and names[at - 1].lower() == new[0].lower()]
        new = new[1:]
    else:
        places = _places(names, new[0], is_sure) if len(new) == 1 else []
    if len(places) != 1 or len(new) > 2:
        return "" if is_sure else None
    said[places[0]] = said[places[0]].replace(names[places[0]], " ".join(new))
    return " ".join(said)


def _places(said: list[str], new: str, is_sure: bool) -> list[int]:
    """Those of the words of the same kind as the new one."""
    for kind in _KINDS:
        if kind.fullmatch(new):
            places = [at for at, word in enumerate(said) if kind.fullmatch(word)]
            # "No, 2" may answer anything; a slip of the finger leaves a number as long as it was.
            return places if is_sure or not new.isdigit() or all(len(said[at]) == len(new) for at in places) else []
    if (choice := _CHOICE.match(" ".join(said))) and not _NO_NAME.fullmatch(new):
        fits = is_sure or (STYLE.fullmatch(new) and STYLE.fullmatch(choice["chosen"]))
        return [said.index(choice["chosen"])] if fits else []
    if not (is_sure and _NAME.fullmatch(new)):
        return []
    places = [at for at, word in enumerate(said) if _NAME.fullmatch(word) and not _NO_NAME.fullmatch(word)]
    return [] if places == [0] else places  # the first word has a capital whatever it is


def is_rival(text: str, earlier: str, sentence: str) -> bool:
    """Whether a second thought says the earlier lesson again, with at most one word changed or turned around."""
    new, old = (_FRAME.sub("", trimmed(it)[0].lower()).removesuffix(" instead").split() for it in (text, earlier))
    if text == earlier or _ADDS.search(sentence) or len(new) != len(old) or len(new) < 2 or new[0] != old[0]:
        return False
    changed = sum(one != other for one, other in zip(new, old, strict=True))
    same_side = bool(_FORBIDS.search(text)) == bool(_FORBIDS.search(earlier))
    return changed == (1 if same_side else 0)
