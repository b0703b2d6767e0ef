"""Whether an English clause, without its lead-ins, has the shape of something that lasts.

The weaker a shape, the more it needs beside it: a cue, a general scope, or a message too short to be about much else.
"""

from typing import NamedTuple

from memrepo_dreaming.lessons import terse
from memrepo_dreaming.lessons import vocabulary as kind
from memrepo_dreaming.lessons.lead_ins import Cue
from memrepo_dreaming.lessons.patterns import masked, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import MANNER_WORDS, NOT, OFTEN, THINGS, VERB, WE


class Setting(NamedTuple):
    terse: bool  # the message is a line or two
    in_task: bool  # it has just ordered a change, which what follows is likely to detail


_NO_COMMAND = one_of(r"""
    mind again been seen heard had thought knew saw got did was said gone done a an the good great happy glad nice
    better best there here so too in on \w+[^e\W]ed \w+[^su\W]s \w{3,}ing
""")
_ABSOLUTE = pattern(
    rf"(?:you (?:should |must |are to )?)?(?:always|never|(?:don'?t|do not) ever),? (?!{_NO_COMMAND}\b)\S",
    r"under no circumstances\b|by default,? ",
)
_ABSOLUTE_LATER = pattern(rf"\b(?:and|but|should|must) (?:always|never) {VERB}\b|, (?:always|ever|every time)$")
_COMMAND = pattern(rf"(?:only |{NOT} )?{VERB}\b(?! (?:is|are|was|has|fails?|failed)\b)")
_ONE_OFF = pattern(r"(?:list|show|review|check|explain|get|go|talk|read|start (?:by|with)|update|create|move|tell)\b")
_ORDERS_A_CHANGE = pattern(
    one_of("""
        add make(?!_sure) fix implement create refactor rename remove update change move build write_an? handle replace
        modify convert generate delete print catch
    """)
    + r"\b"
)
_BEGINS_HABIT = pattern(
    r"(?:start|begin|continue|stop|focus on|prioriti[sz]e) \w+ing\b|(?:switch|transition|stick) (?:to|from|with) "
)
_USES = pattern(r"(?:\w+ (?:from |on |to )?)?(?:use|using|utili[sz]e|utili[sz]ing|adopt) ")

_EVERY_TIME = pattern(
    r"\b(?:whenever(?! possible)|every time|each time|any ?time|by default|at all times|everywhere)\b",
    r"\b(?:in|for|on) (?:this|our|my|all|every|any) (?:repos?|projects?|codebase|monorepo)\b",
    r"\bas (?:your|our|the|my) (?:\w+ ){0,3}(?:tool|system|platform|editor|ide)\b",
    r"\b(?:your|our|as the) (?:primary|main|default|preferred|go-to|standard)\b|\bunless i\b|\bwithout asking\b",
    r"\bevery \d+ (?:minutes|hours)\b",
    r"\b(?:times|days|once|twice) (?:\w+ ){0,2}(?:a|per|each) (?:day|week|month|year)\b",
    r"\b(?:before|after) (?:every|each|any)\b|\b(?:when|if) i (?:ask|say|paste|send|give)\b",
)
_ON_OCCASION = pattern(r"\b(?:when|before|after|while) (?:you(?:'re| are)? \w+|\w+ing)\b")
_IN_GENERAL = pattern(
    rf"\b(?:all|every|each|any) (?:of )?(?:your |our |my |new )?(?:\w+ ){{0,2}}(?:{THINGS}|commit|pr|answer|reply)\b",
    rf"\b(?:your|our) (?:\w+ ){{0,2}}(?:{THINGS}|code(?! \w))\b",
    rf"(?:^(?:{VERB} )?|\b(?:for|in|on|to|that|naming) )"
    rf"(?!(?:the|these|those|some|both|two|\d+|{VERB})\b)(?:\w+ ){{0,2}}{THINGS}\b",
)
_FOR_A_KIND = pattern(r"\bfor (?:all|\w+ing)\b")
_IN_ONE_PLACE = pattern(r"\b(?:in|from|inside) \w+(?:_\w+|\()(?![\w.]*/)")
_SHAPES_THEM = pattern(r"(?:start|end|begin|prefix|suffix|name|keep|write|format|squash|sign|indent|use|store|put)\b")
_MUST = pattern(
    rf"(?:all |every |new |our |your )?(?:(?!the )\w+ ){{0,2}}(?:{THINGS}|commit|pr) "
    r"(?:should(?:n'?t)?|must|needs?|ha(?:ve|s) to|always|never|start|end|are (?!not|\w+ing))\b"
)

_CHANGED_TO = r"(?:switched|moved|migrated|standardi[sz]ed|upgraded) (?:\w+ )?(?:to|from|on|off)"
_DECIDED = r"decided to (?:start using|\w+ (?:on|to)|use|adopt)"
_WE_USE = pattern(
    rf"{WE}(?: {OFTEN}| {NOT})* (?:uses?|prefers?|avoids? using) (?!(?:an? (?:variety|number|lot|mix)|this|that|it)\b)",
    rf"{WE}(?:'ve| have| has)?(?: just| recently)? (?:{_CHANGED_TO}|{_DECIDED}) ",
    rf"{WE}(?:'re| are|'ll be| will be)(?: now)? (?:using|switching to|standardi[sz]ing) ",
)
_MUSES = one_of("forget wonder think know enjoy appreciate find get feel say tell mean see want need have love")
_I_PREFER = pattern(
    rf"i(?: {OFTEN}| much| strongly| do)* prefer\b",
    rf"i (?:always|never|usually) (?!(?:{_NO_COMMAND}|{_MUSES})\b)",
    rf"i(?: {OFTEN}| {NOT})* (?:like|want|love|hate) (?:it when|when you|(?:\w+ )?{MANNER_WORDS}(?! to))\b",
    r"my preference is\b|i'?d (?:rather|prefer) you\b",
)
_MUSING = pattern(r"(?:it|it'?s|there|you'?ll|i (?:think|hope|believe)|we(?:'ll| can| need| should| want))\b")
_FOR_A_LANGUAGE = pattern(r"(?:for|when \w+ing) (?!the\b|this\b|that\b)\S+ $")
_ABOUT_US = pattern(r"\b(?:you|your|i|my|our|this (?:repo|project))\b")
_PERSONAL = pattern(r"\b(?:my|i)\b")


def orders_a_change(body: str) -> bool:
    return bool(_ORDERS_A_CHANGE.match(body))


def lasts(scope: str, body: str, cues: Cue, setting: Setting) -> bool:
    """`scope` is an opening phrase such as "in this repo, " or "when you name tests, ", or empty."""
    scope, body = masked(scope), masked(body)
    whole = scope + body
    if kind.TEMPORARY.search(whole) or kind.HYPOTHETICAL.match(whole) or kind.ANNOUNCES.search(whole):
        return False
    concrete = bool(kind.CONCRETE.search(whole))
    of_work = bool(kind.CRAFT.search(whole) or kind.MANNER.search(whole))
    if _is_pep(whole, cues, setting, concrete):
        return False
    if cues & Cue.REMEMBER:
        return True
    if kind.AT_HAND.search(whole):
        return False
    if cues & Cue.HENCEFORTH:
        return bool(setting.terse or concrete or of_work or not _MUSING.match(body))
    if setting.in_task and (kind.IDENTIFIER.search(whole) or kind.PROGRAM.search(body)):
        return False
    if _is_rule(scope, body, cues, setting, concrete or of_work):
        return True
    if _WE_USE.match(body) or _I_PREFER.match(body):
        return setting.terse or concrete or of_work or " using " in body
    if not setting.terse or cues & Cue.PROPOSES:
        return False
    if _FOR_A_LANGUAGE.match(scope) and _USES.match(body):
        return not (setting.in_task or kind.IDENTIFIER.search(whole) or kind.PROGRAM.search(whole))
    return terse.is_fact(body, cues) or (terse.is_correction(body, cues, of_work) and not setting.in_task)


def _is_pep(whole: str, cues: Cue, setting: Setting, concrete: bool) -> bool:
    asked = bool(cues & (Cue.REMEMBER | Cue.HENCEFORTH))
    if kind.MAXIM.search(whole):
        return not (concrete if asked else '"' in whole)
    if not kind.UPLIFT.search(whole):
        return False
    if asked:
        return not (concrete or setting.terse or _PERSONAL.search(whole))
    return not ('"' in whole or (concrete and _EVERY_TIME.search(whole)) or (setting.terse and _ABSOLUTE.match(whole)))


def _is_rule(scope: str, body: str, cues: Cue, setting: Setting, definite: bool) -> bool:
    whole = scope + body
    if _ABSOLUTE.match(body) or _ABSOLUTE_LATER.search(body):
        if kind.PROGRAM.search(body) or kind.PROGRAM.search(scope):
            general = _IN_GENERAL.search(whole) or _EVERY_TIME.search(whole) or kind.MANNER.search(whole)
            named = kind.CRAFT.search(whole) or cues & (Cue.WISH | Cue.REPEATS) or '"' in whole
            return bool(general or (named and not kind.IDENTIFIER.search(whole)))
        if _IN_ONE_PLACE.search(whole) and kind.IDENTIFIER.search(whole) and not _IN_GENERAL.search(whole):
            return False
        return definite or bool(_USES.match(body)) or (setting.terse and not setting.in_task)
    begins_habit = _BEGINS_HABIT.match(body)
    if _MUST.match(body) and not _SHAPES_THEM.match(body) and not kind.TROUBLE.search(body):
        return bool(setting.terse or '"' in body or kind.STYLE.search(body))
    if not (_COMMAND.match(body) or begins_habit or cues & Cue.HABIT):
        return False
    if cues & Cue.LATER:
        return definite or setting.terse
    if kind.IDENTIFIER.search(whole) and not cues & (Cue.WISH | Cue.HABIT):
        return False
    if cues & Cue.HABIT or (begins_habit and cues & Cue.WISH):
        return bool(_USES.match(body) or kind.CONCRETE.search(whole) or kind.STYLE.search(whole))
    return _is_general(whole, body, cues, setting, definite)


def _is_general(whole: str, body: str, cues: Cue, setting: Setting, definite: bool) -> bool:
    """A plain command is a job for now, unless its scope says otherwise."""
    duty = bool(cues & (Cue.WISH | Cue.REMINDS | Cue.REPEATS))
    if kind.PROGRAM.search(whole) and not duty:
        return False
    if _EVERY_TIME.search(whole):
        # "Show a warning whenever the disk is full" describes a feature.
        if setting.terse and not duty and (orders_a_change(body) or setting.in_task):
            return bool(_ABOUT_US.search(whole))
        return definite or setting.terse or duty
    if _ONE_OFF.match(body) and not cues & (Cue.REMINDS | Cue.REPEATS | Cue.CORRECTS):
        return False
    brisk = setting.terse and not (cues & Cue.PROPOSES or orders_a_change(body))
    if _IN_GENERAL.search(whole):
        if '"' in whole or "@" in whole or kind.STYLE.search(whole):
            return duty or brisk or not setting.terse or "your " in whole
        if brisk and _SHAPES_THEM.match(body):
            return True
    if _ON_OCCASION.search(whole) and not setting.in_task:
        return bool(brisk and (definite or len(whole) < 50)) or bool(duty and _USES.match(body))
    return bool(cues & Cue.WISH and _USES.match(body) and (kind.CONCRETE.search(body) or _FOR_A_KIND.search(body)))
