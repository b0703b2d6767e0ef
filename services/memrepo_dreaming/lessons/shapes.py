"""Whether an English clause, without its lead-ins, has the shape of something that lasts.

The weaker a shape, the more it needs beside it: a cue, a general scope, or a message too short to be about much else.
"""

from typing import NamedTuple

from memrepo_dreaming.lessons import vocabulary as kind
from memrepo_dreaming.lessons.lead_ins import Cue
from memrepo_dreaming.lessons.patterns import any_word, masked, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import CRAFT_WORDS, MANNER_WORDS, VERB


class Setting(NamedTuple):
    terse: bool  # the message is a line or two
    in_task: bool  # it has just ordered a change, which what follows is likely to detail


_NOT = r"(?:don'?t|do not|doesn'?t|does not|never|no longer)"
_OFTEN = one_of(
    "always never only usually normally generally typically mostly primarily mainly all now also really just"
)
_PAST_OR_STATE = one_of(r"""
    mind again been seen heard had thought knew saw got did was said gone done a an the good great happy glad nice
    better best there here so too in on \w+[^e]ed \w+[^su]s \w{3,}ing
""")
_ABSOLUTE = pattern(
    rf"(?:you (?:should |must |can |will |are to )?)?(?:always|never|(?:don'?t|do not) ever),? (?!{_PAST_OR_STATE}\b)\S",
    r"under no circumstances\b|by default,? ",
)
_ABSOLUTE_LATER = pattern(rf"\b(?:and|but|should|must) (?:always|never) {VERB}\b|[, ](?:always|ever|every time)$")
_COMMAND = pattern(rf"(?:only |{_NOT} )?{VERB}\b(?! (?:is|are|was|has|fails?|failed)\b)")
_FORBIDS = pattern(
    r"(?:(?:don'?t|do not) (?!(?:know|think|worry|see|care|get|have|need|understand|bother|forget|remember|mind)\b)"
    r"|(?:stop|quit) (?:\w+ing\b|with the )|avoid |enough with |no more |i don'?t (?:want|need) )"
)
_NONE_OF = pattern(
    rf"(?:no|less|fewer|without|(?:skip|drop|cut|lose|ditch) the) (?:[\w-]+ ){{0,2}}(?:{MANNER_WORDS})\b"
)
_NO_CRAFT = pattern(
    rf"no (?!(?:more )?(?:\w+ )?\w+ (?:are|were|is|was|found|ran|changed)\b)(?:\S+ ){{0,3}}{CRAFT_WORDS}\b"
)
_CONDUCT = any_word(r"""
    ask(?:ing)? me my explain(?:ing)? summari[sz](?:e|ing) repeat(?:ing)? guess(?:ing)? assum(?:e|ing) say(?:ing)?
    suggest(?:ing)? recommend(?:ing)? without_\w+ing unless_i making_(?:stuff|things)_up every(?:thing|where)? anywhere
""")
_USING = pattern(r"(?:\S+ ){1,2}us(?:e|ing) (?!(?:the|an?|this|that|it)\b)")
_EVERY_TIME = pattern(
    r"\b(?:whenever|every time|each time|any ?time|by default|at all times|everywhere|every (?:\d+ )?(?:minutes|hours?))\b",
    r"\b(?:when|before|after|while) (?:you(?:'re| are)? \w+|\w+ing\b|every|each|any|i (?:ask|say|paste|send|give))",
    r"\b(?:in|for|on) (?:this|our|my|all|every|any) (?:repos?|projects?|codebase|team|company|monorepo)\b",
    r"\bas (?:your|our|the|my) (?:\w+ ){0,3}(?:tool|system|platform|editor|ide)\b",
    r"\b(?:your|our|as the) (?:primary|main|default|preferred|go-to|standard)\b|\bunless i\b|\bwithout asking\b",
)
_THINGS = one_of(r"""
    names functions methods classes variables attributes arguments parameters constants commits commit_messages prs
    pull_requests branches dates times timestamps prices answers replies responses emails new_\w+ code
""")
_IN_GENERAL = pattern(
    rf"\b(?:all|every|each|any) (?:of )?(?:your |our |my |new )?(?:\w+ ){{0,2}}(?:{_THINGS}|commit|pr|answer|reply)\b",
    rf"\b(?:your|our) (?:\w+ ){{0,2}}{_THINGS}\b",
    rf"(?:^(?:{VERB} )?|\b(?:for|in|on|to|that) )(?!(?:the|these|those|some|both|two|\d+|{VERB})\b)(?:\w+ ){{0,2}}{_THINGS}\b",
    rf"^(?:start|end|begin|prefix|suffix|name|keep|write|format|squash|sign|indent) (?!the\b)(?:\w+ ){{0,2}}{_THINGS}\b",
)
_BEGINS_HABIT = pattern(
    r"(?:start|begin|continue|keep|stop|focus on) \w+ing\b|(?:switch|transition|stick) (?:to|from|with)\b"
)
_SPEAKS = pattern(
    rf"(?:only )?(?:answer|reply|respond|speak|talk|write|use|keep|give me|be|stick to|stay) "
    rf"(?!(?:an?|the|this|that)\b)(?:\S+ ){{0,3}}(?:{MANNER_WORDS}|direct)\b",
    rf"(?:shorter|short|plain|simple|brief) {MANNER_WORDS}\b|(?:\S+ )?{MANNER_WORDS}(?: {MANNER_WORDS})? only\b",
    r"(?:call me|address me as|refer to me as) (?!(?:back|when|if|at|later|tomorrow|on)\b)|get to the point",
    r"(?:give|show) me (?:just |only )?the (?:code|diff|command|answer)s?(?: first| only|,? (?:no|not|without)\b)",
)
_TERM = r"(?!(?:the|this|that|it|an?|i|you|is|are|was|does|do|did|still|why|if|but|sure|now|me|here|there)\b)[^\s,]+"
_RATHER = r"(?:,? (?:and )?(?:not|never|instead of|rather than)| over) "
_CHOICE = pattern(
    rf"(?:only )?(?:use|prefer|it'?s) {_TERM}(?: {_TERM}){{0,3}}{_RATHER}{_TERM}",
    rf"(?!{VERB}\b){_TERM}(?: {_TERM}){{0,2}}{_RATHER}(?!\w+(?:ing|ed)\b|yet|really|quite|work)"
    rf"{_TERM}(?: {_TERM})?(?:$|,)",
    rf"(?:only use|prefer) {_TERM}|use {_TERM}(?: {_TERM})? (?:for (?:all |every|{CRAFT_WORDS})|only\b|here$)",
)
_USE = pattern(rf"use {_TERM}(?: {_TERM}){{0,3}}(?:$|,)")

_WE = r"(?:we|(?:our|my|the) (?:team|company|org|shop)|(?:this|our|the) (?:repo|project|codebase|monorepo))"
_ADOPTS = r"(?:uses?|prefers?|(?:'ve |have |has )?(?:switched|moved|migrated|standardi[sz]ed|upgraded) (?:\w+ )?(?:to|from|on|off))"
_WE_USE = pattern(
    rf"{_WE}(?: {_OFTEN}| {_NOT})* ?{_ADOPTS}\b", rf"{_WE}(?:'re| are|'ll be| will be)(?: now)? (?:using|switching to) "
)
_WE_DO = pattern(
    rf"(?:{_WE})(?: {_OFTEN}| {_NOT})* (?!have to|get|take a look)(?:{VERB}|ship|release|support|host|track|allow|bill|pay"
    r"|require|target|meet|vendor|version)s?\b",
    rf"{_WE} (?:always|never) |(?:we'?re|we are) (?:still |all |not )?(?:on|an?) |{_WE} (?:dropped|decided|agreed) ",
)
_I_PREFER = pattern(
    rf"i(?: {_OFTEN}| much| strongly| do)* (?:prefer|(?:hate|dislike|can'?t stand) (?!to\b))",
    rf"i (?:always|never|only|usually) (?!{_PAST_OR_STATE}\b|forget|wonder|think|know|enjoy|appreciate|find|get|feel|say|tell|mean)",
    rf"i (?:{_NOT} )?(?:like|want|love) (?:it when |my |(?:\w+ )?{MANNER_WORDS}\b)",
    r"my preference is\b|i'?d (?:rather|prefer) you\b",
)
_I_AM = one_of(r"""
    vegan vegetarian pescatarian allergic (?:\w+_)intolerant diabetic co?eliac colou?r[-_]?blind dyslexic deaf blind
    left[-_]handed gluten[-_]free based_in (?-i:(?:from|in)_[A-Z]\w+) in_(?:the_)?(?:uk|us|eu|europe|\w+_time(?:_?zone)?|[cep][ems]s?t|utc)
    (?:on|using|running)_(?:an?_)?(?:\w+_)?(?:windows|linux|mac\w*|ubuntu|debian|fedora|arch|nixos|wsl2?|android|ios|iphone)
    (?:not_)?an?_(?!(?:bit|little|lot|big|huge|fan|idiot)\b)(?:[\w-]+_){0,3}(?:\w+(?:er|ist|or|ian|ant|ent)|dev|nurse|expert|novice)
""")
_MINE = one_of("""
    name pronouns time_?zone birthday address e-?mail username handle editor ide shell os laptop machine stack manager
    boss wife husband partner son daughter kids? dog cat doctor role job team company language currency keyboard
    favou?rite_\\w+ (?:default|main|preferred|usual)_\\w+
""")
_ABOUT_ME = pattern(
    rf"(?:i'?m|i am) (?:actually |still |severely )?{_I_AM}\b|(?:my|our) (?:\w+(?:'s)? )?{_MINE}(?:'?s name)? (?:is|are|uses|runs) ",
    rf"i(?: {_OFTEN}| {_NOT}| can'?t)* (?:use|live|work (?:at|for|in|from|as|remotely|nights)|eat|drink|drive|speak|go by|code in)\b",
    rf"i {_NOT} (?:have (?:an? )?(?:sudo|root|admin|car|docker|\w+ installed)|like (?!the|this|that|it|how|what))",
    r"i(?:'ve| have)? (?:moved|switched) (?:to|from) |i have (?:an? )?(?:\w+ allergy|adhd|diabetes|dyslexia)",
)
_PLACE = one_of(r"""
    prod(?:uction)? staging ci main master (?:default|main|release|base)_branch package_manager standup deploys releases
    (?:dev|test|staging|prod)_(?:server|db|database|env\w*) fiscal_year sprints backend frontend database db api
""")
_ENVIRONMENT = pattern(
    rf"(?:the |our )?{_PLACE}(?: \w+)? (?:is|are|(?:only )?(?:runs?|uses?|lives?|needs|happen|starts?)) "
)
_SUBJECT = r"(?!(?:the|it|this|that|these|those|you|i|we|they|there|he|she)\b)(?:[\w./-]+ ){1,4}?"
_BELONGS = pattern(
    rf"(?:the )?{_SUBJECT}(?:always )?(?:go(?:es)?|lives?|belongs?) (?:in|under|into|through|next to|on) "
)
_MUST = pattern(rf"{_SUBJECT}(?:should(?:n'?t)?|must|needs?|ha(?:ve|s) to|(?:are |is )?(?:always|never)|are) ")
_TERSE_RULE = pattern(rf"(?:\w+ )?(?:{_THINGS}|comments|docstrings|tests) (?:in|as|with|under|only) ")
_CORRECTED_FACT = pattern(
    r"(?:our|my) (?:\S+ ){1,3}(?:is|are|runs?|uses?) .{1,60}\bnot\b|it'?s (?:spel(?:led|t)|called|pronounced) "
)
_TROUBLE = any_word(r"""
    down broken failing fails? failed red green slow stuck crash\w* wrong missing empty done ready fine ok working not_work\w*
    returning throwing giving showing still_(?!on|use) dead dying sick late acting bugs? errors? problem issue question
""")
_PARTICULAR = any_word(r"""
    the(?!_(?:user|team|repo|code|codebase|end|point|time|linter|formatter|tests)\b) it them this(?!_(?:repo|project))
    that these those there today tomorrow tonight
""")
_ORDERS_A_CHANGE = pattern(
    r"(?:add|make(?! sure)|fix|implement|create|refactor|rename|remove|update|change|move|build|write an?|handle"
    r"|replace|modify|convert|generate|delete|print|catch)\b"
)


def orders_a_change(body: str) -> bool:
    return bool(_ORDERS_A_CHANGE.match(body))


def lasts(scope: str, body: str, cues: Cue, setting: Setting) -> bool:
    """`scope` is an opening phrase such as "in this repo, " or "when you name tests, ", or empty."""
    scope, body = masked(scope), masked(body)
    whole = scope + body
    if kind.TEMPORARY.search(whole) or kind.HYPOTHETICAL.match(whole):
        return False
    concrete = bool(kind.CONCRETE.search(whole))
    of_work = bool(kind.CRAFT.search(whole) or kind.MANNER.search(whole))
    if kind.PEP.search(whole) and not _outweighs_pep(whole, cues, setting, concrete, of_work):
        return False
    if cues & Cue.REMEMBER:
        return True
    if kind.AT_HAND.search(whole):
        return False
    if cues & Cue.HENCEFORTH:
        return True
    if setting.in_task and (kind.IDENTIFIER.search(whole) or kind.PROGRAM.search(body)):
        return False
    if _is_rule(scope, body, cues, setting, concrete or of_work):
        return True
    if _WE_USE.match(body) or _I_PREFER.match(body):
        return setting.terse or concrete or of_work
    return setting.terse and (_is_fact(body, cues) or _is_correction(body, cues, setting, of_work))


def _outweighs_pep(whole: str, cues: Cue, setting: Setting, concrete: bool, of_work: bool) -> bool:
    if cues & (Cue.REMEMBER | Cue.HENCEFORTH):
        return concrete or of_work or (setting.terse and bool(_PERSONAL.search(whole)))
    return '"' in whole or (concrete and bool(_EVERY_TIME.search(whole)))


_PERSONAL = pattern(r"\b(?:my|i(?!'?m (?:always )?here| am (?:always )?here| believe))\b")


def _is_rule(scope: str, body: str, cues: Cue, setting: Setting, definite: bool) -> bool:
    whole = scope + body
    if _ABSOLUTE.match(body) or _ABSOLUTE_LATER.search(body):
        if kind.PROGRAM.search(body) or kind.PROGRAM.search(scope):
            general = _IN_GENERAL.search(whole) or _EVERY_TIME.search(whole) or kind.MANNER.search(whole)
            return bool(general or (kind.CRAFT.search(whole) and not kind.IDENTIFIER.search(whole)))
        return definite or (setting.terse and not setting.in_task)
    habit = _BEGINS_HABIT.match(body)
    if not (_COMMAND.match(body) or habit or cues & Cue.HABIT):
        return bool(_MUST.match(body) and _IN_GENERAL.match(body) and not _TROUBLE.search(body))
    if cues & Cue.LATER:
        return definite or setting.terse
    if kind.IDENTIFIER.search(whole):
        return False
    if cues & Cue.HABIT or (habit and cues & Cue.WISH):
        return definite or body.lower().startswith(("use ", "stop using "))
    if _EVERY_TIME.search(whole):
        return (definite or setting.terse) and not kind.PROGRAM.search(whole)
    if _IN_GENERAL.search(whole):
        # "Add types to all functions" is as likely a job as a rule, unless it names a convention or is put as a duty.
        return not (setting.terse and orders_a_change(body)) or bool(cues & (Cue.REMINDS | Cue.REPEATS))
    return bool(cues & Cue.WISH and _USE.match(body) and kind.CONCRETE.search(body))


def _is_fact(body: str, cues: Cue) -> bool:
    """About the user, their team or their systems."""
    if _TROUBLE.search(body.partition(",")[0]):
        return False
    if cues & Cue.REMINDS and not _COMMAND.match(body) and kind.CONCRETE.search(f"x {body}"):
        return True
    if _ABOUT_ME.match(body) or _CORRECTED_FACT.match(body):
        return True
    if kind.IDENTIFIER.search(body) and not cues & (Cue.CORRECTS | Cue.REPEATS):
        return False
    return bool(_WE_DO.match(body) or _ENVIRONMENT.match(body) or _BELONGS.match(body))


def _is_correction(body: str, cues: Cue, setting: Setting, of_work: bool) -> bool:
    if _SPEAKS.match(body) or _NONE_OF.match(body):
        return not setting.in_task
    if cues & Cue.REPEATS:
        return not _TROUBLE.search(body) and (of_work or not _PARTICULAR.search(body))
    if setting.in_task or kind.IDENTIFIER.search(body):
        return False
    first = body.partition(",")[0]
    particular = _PARTICULAR.search(first)
    if _FORBIDS.match(body):
        if kind.MANNER.search(first) or _CONDUCT.search(first):
            return True
        return not particular and not kind.PROGRAM.search(body) and bool(of_work or _USING.match(body))
    if particular:
        return False
    if _CHOICE.match(body) or _NO_CRAFT.match(body) or _TERSE_RULE.match(body):
        return not _TROUBLE.search(body)
    if cues & Cue.REQUEST and kind.MANNER.match(body):
        return True
    return bool(_USE.match(body) and of_work)
