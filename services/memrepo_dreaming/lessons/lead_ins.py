"""The words around an English rule that are no part of it, and what they tell about it.

Only words that carry no negation, scope or reason are cut; where one does carry a negation, it is put back.
"""

from enum import Flag, auto

from memrepo_dreaming.lessons.patterns import GAP, MARK, PAUSE, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import VERB


class Cue(Flag):
    NONE = 0
    REMEMBER = auto()  # "remember that", "note for the future"
    REMINDS = auto()  # "remember," and "remember to", which also open pep talk and steps of a task
    HENCEFORTH = auto()  # "from now on"
    LATER = auto()  # "next time" and "in the future", which also open plans
    REPEATS = auto()  # "how many times"
    CORRECTS = auto()  # "no,"
    WISH = auto()  # "I want you to"
    PROPOSES = auto()  # "let's", which mostly opens the next step
    REQUEST = auto()  # "can you", whose question mark asks nothing
    HABIT = auto()  # "start using", "our convention is to"


HENCEFORTH = one_of("""
    from_now_on(?:wards?)? from_(?:here|today|this_point|this_day)_(?:on_out|on(?:wards?)?|forward) henceforth
    (?:going|moving)_forwards?(?!_with) (?:in|for)_(?:all_)?future_(?:sessions|chats|conversations)
""")
_LATER = r"(?:(?:in|for) (?:the )?future|(?:for )?next time|starting (?:now|today)|from now|as a (?:general )?rule)"
_FILLER = one_of("""
    also and but so now oh ah ok okay alright well hey hi hello yes yeah yep sure please pls plz kindly btw fyi just
    additionally furthermore moreover similarly likewise firstly secondly thirdly lastly finally anyway however
    by_the_way in_addition absolutely exactly indeed thanks thank_you hmm+ um+ honestly lol
""")
_FILLER_BEFORE_PAUSE = one_of("""
    first second third next then last great good perfect excellent nice cool right look listen sorry dude man bro note
    important ps of_course first_of_all first_off to_start(?:_with)? specifically again_though heads_up to_be_clear
    for_the_record one_(?:more|last|other)_thing another_thing in_that_case that_said as_always therefore importantly
    in_fact to_that_end
""")
_OBJECTS = one_of("nope nah ugh+ argh+ wtf ffs omg jesus actually come_on god_?damn_?it dammit seriously")
_OBJECTS_BEFORE_PAUSE = one_of("""
    no+ wrong stop wait incorrect not_quite not_like_that correction (?:that'?s|this_is)_(?:wrong|not_right|incorrect)
    (?:don'?t|never|stop)_do(?:ing)?_(?:that|this)(?:_again)? stop_(?:it|that)
    (?:way_)?too_(?:long|verbose|wordy|formal) that'?s_not_how_we_do_(?:it|things)(?:_here)?
""")
_AFTER_NO = one_of(
    r"no we i i'?m it'?s its our my the you that'?s this use(?!_of) don'?t do always never stop not please"
)
_TOLD = "(?:told_you|said|asked_you|keep_telling_you)"
_TIMES = r"(?:(?:a_)?\w+_times|before|already|earlier|twice|yesterday|last_(?:time|week))"
_REPEATS = one_of(rf"""
    (?:like_|as_)?i(?:'?ve|_have)?_(?:already_|just_)?{_TOLD}(?:_this)?(?:_{_TIMES})?
    how_many_(?:more_)?times(?:_(?:do|have|must)_i_(?:have_to_|need_to_)?(?:tell_you|told_you|say))?(?:_this|_it)?\??
    for_the_(?:last|\w+th|third|second|3rd|2nd)_time
    (?:once|yet)_again you_(?:keep_forgetting|always_forget)(?=_to|_that)
""")
_NOTE = one_of("""
    remember rember remeber memori[sz]e keep_in_mind bear_in_mind (?:don'?t|do_not|never)_(?:ever_)?forget
""")
_FOR_THE_FUTURE = one_of("""
    (?:a_)?note_(?:this_)?for_(?:the_future|future(?:_reference|_sessions)?|later|next_time) for_future_reference
    (?:save|add|commit|put|store)_(?:this_|that_)?(?:to|in|into)_(?:your_memory|memory(?=:)) make_a_note(?=:|_that)
    note_to_self remember_(?:this_)?for_(?:the_future|later|next_time) (?:new|general|house|standing)_rule
""")
_WISH = one_of(r"""
    (?:i|we)(?:_now|_also|_really|_do|_just)?_(?:want|need|expect|ask|urge|would_like|require)_(?:you|us)_to
    (?:i|we)'?d(?:_also|_now)?_like_(?:for_)?(?:you|us)_to (?:i|we)_would_also_like_you_to you'?ll_need_to
    it(?:'?s|_is)_(?:also_|very_|really_)?(?:important|crucial|essential|vital)_(?:for_you_)?(?:to|that_you|that_we)
    you_(?:should|must|need_to|have_to)(?:_also|_now)?(?!_not|_have|_be)
    (?:make|be)_sure_(?:to|(?:that_)?you(?!'|_are))
    ensure_(?:that_)?you(?!'|_are) i_(?:recommend|suggest)_(?:that_)?you try_to
    (?:it_would_be|it'?s)_(?:\w+_)?(?:best|better|beneficial)_(?:for_(?:you|us)_to|if_you) i'?m_asking_you_to
""")
_WHAT_FOLLOWS = r"(?: (?:this|that|these(?: \w+)?|the following|one thing)(?= ?[:：–—-]))"
_STRESSES = r"(?:i (?:also |just )?want(?:ed)? to (?:emphasi[sz]e|stress|reiterate)|i (?:think|believe)(?= it))"
_CUSTOM = one_of("practice convention guideline rule standard policy requirement")
_ADDRESSED = (
    r"(?!(?:today|tomorrow|yesterday|tonight|sometimes|maybe|otherwise|\w+days?|\w+ly)\b)(?-i:[A-Z][a-z]+), "
    rf"(?=(?:i|we|you|please|remember|forget|as|for|when|it'?s|let'?s|one|{HENCEFORTH})\b)"
)

# In order: what is cut, what it tells, and what takes its place.
_LEAD_INS = tuple(
    (pattern(words), cue, instead)
    for words, cue, instead in (
        (rf"{_FOR_THE_FUTURE}{GAP}(?:that )?", Cue.REMEMBER, ""),
        (rf"it(?:'?s| is) (?:also )?\w+ to {_NOTE} that ", Cue.REMINDS, ""),
        (rf"(?:always )?{_NOTE},? (?:not to|to not) ", Cue.REMINDS, "don't "),
        (rf"{_NOTE},? to ", Cue.REMINDS, ""),
        (r"(?:always remember|never forget) to ", Cue.REMINDS, "always "),
        (rf"(?:always )?{_NOTE}{_WHAT_FOLLOWS}? ?(?:[:：–—]|-+ ) ?", Cue.REMEMBER, ""),
        (rf"(?:always )?{_NOTE},? that,? (?!time\b|one\b)", Cue.REMEMBER, ""),
        (rf"{_NOTE} (?=(?:i|i'm|im|we|we're|my|our)\b)", Cue.REMEMBER, ""),
        (rf"{_NOTE}(?:[,，] ?| (?!when|how|what|where|why|who|if|me\b|this|that|it\b|the time))", Cue.REMINDS, ""),
        (rf"{HENCEFORTH}{GAP}", Cue.HENCEFORTH, ""),
        (rf"{_LATER}(?:{PAUSE}| (?=(?:{VERB}|please|always|never|don'?t|just|no)\b))", Cue.LATER, ""),
        (rf"{_REPEATS},? (?:not to|to not) ", Cue.REPEATS, "don't "),
        (rf"{_REPEATS}{GAP}(?:to |that )?(?!\d)|again{PAUSE}|again (?={_AFTER_NO}\b)", Cue.REPEATS, ""),
        (rf"(?:no+ wait|wait no+|on second thoughts?|i changed my mind){GAP}", Cue.CORRECTS, ""),
        (rf"(?:oops{GAP})?i meant(?: to say)?{GAP}(?=(?:always|never|we|i|use|don'?t)\b)", Cue.CORRECTS, ""),
        (rf"{_OBJECTS}{GAP}|{_OBJECTS_BEFORE_PAUSE}{PAUSE}|no+ (?={_AFTER_NO}\b)", Cue.CORRECTS, ""),
        (rf"{_WISH} not (?:to )?(?!only)", Cue.WISH, "don't "),
        (r"(?:can|could|would|will) (?:you|u) (?:please )?not ", Cue.REQUEST, "don't "),
        (r"let'?s (?!say|not|pretend)", Cue.PROPOSES, ""),
        (rf"{_STRESSES} (?:that )?(?!the importance)", Cue.NONE, ""),
        (r"(?:can|could|would|will) (?:you|u) ", Cue.REQUEST, ""),
        (rf"{_WISH} ", Cue.WISH, ""),
        (rf"(?:the|our|one|another|a) (?:\w+ ){{0,3}}{_CUSTOM}s? (?:[\w']+ ){{0,6}}?is (?:to|that) ", Cue.HABIT, ""),
        (r"(?:(?:start|begin|continue|keep|stick to) (?:using|utili[sz]ing)) ", Cue.HABIT, "use "),
        (r"make it a (?:habit|rule|point) to ", Cue.HABIT, ""),
        (rf"{_FILLER}{GAP}|{_FILLER_BEFORE_PAUSE}{PAUSE}|{_ADDRESSED}|@\w+,? |{MARK}+ ", Cue.NONE, ""),
    )
)
# "The project is moving forward" says nothing of the future.
_NOT_IN_MOTION = "".join(
    rf"(?<!{word})" for word in (" is", " are", "'re", "'s", "'m", " not", " be", "keep", "finally")
)
_TAILS = tuple(
    (pattern(rf"(?:{words})$"), cue)
    for words, cue in (
        (rf"(?:, ?| - |; | and )(?:so |please )?{_NOTE}(?: that| this| it)?", Cue.REMEMBER),
        (rf"{_NOT_IN_MOTION},? {HENCEFORTH}", Cue.HENCEFORTH),
        (r",? (?:in (?:the )?future|next time)", Cue.LATER),
        (rf"(?:, ?| - ){_REPEATS}", Cue.REPEATS),
        (r",? (?:please|pls|plz)", Cue.REQUEST),
        (r",? (?:thanks|thx|btw|fyi|lol|ffs|by the way|as well)|, (?:ok|okay|thank you|got it|though|too)", Cue.NONE),
    )
)
_IMPORTANCE = pattern(
    rf"(?:(?:{_STRESSES}|one thing {_STRESSES} is) the importance|(?:get into|make) (?:the|a) habit) of "
    r"(?P<not>not )?(?P<verb>\w+)ing\b"
)
_VERB = pattern(VERB)
_MOST_LEAD_INS = 12


def trimmed(sentence: str) -> tuple[str, Cue]:
    # A colon at the end is kept for now: "Remember this:" heads a list.
    body, cues = bare(sentence) + (":" if sentence.endswith(":") else ""), Cue.NONE
    for _ in range(_MOST_LEAD_INS):
        for words, cue, instead in _LEAD_INS:
            if found := words.match(body):
                body, cues = instead + body[found.end() :], cues | cue
                break
        else:
            break
    body = bare(body)
    if (stressed := _IMPORTANCE.match(body)) and (verb := _plain_form(stressed["verb"])):
        body, cues = ("don't " if stressed["not"] else "") + verb + body[stressed.end() :], cues | Cue.HABIT
    for words, cue in (*reversed(_TAILS), *_TAILS[:2]):
        if found := words.search(body, max(0, len(body) - 60)):
            body, cues = bare(body[: found.start()]), cues | cue
    return body, cues


def _plain_form(stem: str) -> str | None:
    return next(filter(_VERB.fullmatch, (stem, f"{stem}e", stem[:-1])), None)


def bare(sentence: str) -> str:
    """Without the marks at its end."""
    return sentence.rstrip(" .!?,;:…。！？，、：؟،।").lstrip(" ¡")
