"""Shapes that mean something lasting only in a message of a line or two: standing facts, and corrections.

A correction counts if it speaks of a kind of thing ("no mocks"), and not of one at hand ("not the mock").
"""

from memrepo_dreaming.lessons import vocabulary as kind
from memrepo_dreaming.lessons.lead_ins import Cue
from memrepo_dreaming.lessons.patterns import any_word, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import CRAFT_WORDS, MANNER_WORDS, NOT, OFTEN, STYLE_WORDS, THINGS, VERB, WE

_SYSTEM = one_of(r"windows linux mac\w* osx ubuntu debian fedora arch nixos wsl2? android ios iphone m\d")
_I_AM = one_of(rf"""
    vegan vegetarian pescatarian allergic \w+_intolerant diabetic co?eliac colou?r[-_]?blind dyslexic deaf blind
    left[-_]handed gluten[-_]free based_in (?-i:(?:from|in)_[A-Z]\w+) (?:on|using|running)_(?:an?_)?(?:\w+_)?{_SYSTEM}
    in_(?:the_)?(?:uk|us|eu|europe|\w+_time(?:_?zone)?|[cep][ems]s?t|utc|gmt) (?:not_an?|new_to)_\w+
    an?_(?!(?:bit|little|lot|big|huge)\b)(?:[\w-]+_){{0,3}}(?:\w+(?:er|ist|or|ian|ant|ent)|dev|nurse|expert|novice)
""")
_MINE = one_of(r"""
    name pronouns time_?zone birthday address e-?mail username handle editor ide shell os laptop machine stack manager
    boss wife husband partner son daughter kids? dog cat doctor role job team company language currency keyboard
    favou?rite_\w+ (?:default|main|preferred|usual)_\w+
""")
_I_DO = one_of("use(?!_it|_th) live work_(?:at|for|in|from|as|remotely|nights) eat drink drive speak go_by code_in")
_ABOUT_ME = pattern(
    rf"(?:i'?m|i am) (?:actually |still |severely )?{_I_AM}\b",
    rf"(?:my|our) (?:\w+(?:'s)? )?{_MINE}(?:'?s name)? (?:is|are|uses|runs) (?!\w+ing\b|really|so\b|very)",
    rf"i(?: {OFTEN}| {NOT}| can'?t)* {_I_DO}\b",
    rf"i {NOT} have (?:an? )?(?:sudo|root|admin|car|\w+ installed|\w+ on (?:this|my))",
    rf"i(?: really)? (?:{NOT} like|hate|dislike|can'?t stand) (?!(?:the|this|that|it|how|what|to|my|you|\w+days)\b)",
    r"i(?:'ve| have)? (?:moved|switched) (?:to|from) |i have (?:an? )?(?:\w+ allergy|adhd|diabetes|dyslexia)",
    r"(?:when|if|whenever) i say .{1,60}\bi mean\b|by \S+ i (?:always )?mean\b",
)
_NEWS = one_of("have get take make let go start try be see call(?!_(?:them|it|those|our)) do_(?:need|have|want)")
_WE_DO = pattern(
    rf"{WE}(?: {OFTEN}| {NOT})* (?!{_NEWS}\b)(?:{VERB}|ship|release|support|host|track|allow|bill|require|vendor)s?\b",
    rf"{WE} (?:always|never|dropped|decided|agreed) |{WE} {NOT} have (?:an? )?(?:staging|ci|qa)\b",
    r"(?:we'?re|we are) (?:still |all |not )?on (?!track|the|it\b|a )",
    r"(?:we'?re|we are) (?:not )?an? (?:\S+ ){1,2}(?:shop|company|org|startup)",
    rf"{WE} is (?:on|in|written in) ",
)
_PLACE = one_of(r"""
    prod(?:uction)? staging ci main master (?:default|main|release|base)_branch package_manager standups? deploys
    (?:dev|test|staging|prod)_(?:server|db|database|env\w*) releases fiscal_year sprints backend frontend database db
""")
_STANDS = one_of(r"is(?!_\w+ing) are(?!_\w+ing) runs? uses? lives? needs happens? starts? only go(?:es)?")
_SUBJECT = r"(?:the |our |all )?(?!(?:it|this|that|these|those|you|i|we|they|there|he|she)\b)(?:[\w./-]+ ){1,4}?"
_BY_CUSTOM = one_of("""
    (?:stored|kept|measured|written|tracked|managed|handled|wrapped|versioned|hosted)_(?:in|as|by|with|under|on|via)
    banned forbidden not_allowed off[-_]limits deprecated (?:auto-?)?generated read[-_]only protected called
    spel(?:led|t) always never in_(?:utc|cents)
""")
_ENVIRONMENT = pattern(
    rf"(?:the |our )?{_PLACE}(?: \w+)? {_STANDS} (?!\d+ ?[kmgt]b)",
    rf"{_SUBJECT}(?:always )?(?:go(?:es)?|lives?|belongs?) (?:in|under|into|through|next to|on|to) ",
    rf"{_SUBJECT}(?:is|are|gets?) {_BY_CUSTOM}\b(?! (?:\w+ing|twice|called|by|from|when|before|after)\b)",
    rf"{_SUBJECT}(?:isn'?t|is not|aren'?t) (?:available|installed|allowed|on my path)\b",
    r"(?:our|my) (?:\S+ ){1,3}(?:is|are|runs?|uses?) .{1,60}\bnot\b|it'?s (?:spel(?:led|t)|called|pronounced) ",
    r"this (?:machine|box|laptop|server|repo|project) (?:is|has|runs|uses|doesn'?t|does not|needs) ",
    r"(?!(?:it|this|that|what|its|thanks)\b)\w+[^\Ws]s (?:are (?:in|on|at)|start|end|target|use|come from|run on) ",
    r"our (?:\S+ ){1,3}(?:is|are|uses?|runs?|lives?) (?!\w+ing\b|so\b|too\b|really|very)",
    r"(?:nobody|no one|everyone|everybody) (?:here|on (?:the|my|our) team) (?:uses|is on) ",
    r"we have an? (?:monorepo|(?:\S+ )?(?:rule|policy|convention|style guide))\b",
    r"this is an? (?:\S+ ){0,2}(?:repo|project|monorepo|codebase)\b",
)

_FORBIDS = pattern(
    r"(?:don'?t|do not) (?!(?:know|think|worry|see|care|get|have|need|understand|bother|forget|remember|mind)\b)",
    r"(?:stop|quit) (?:\w+ing\b|with the )|avoid |enough with |no more |no need (?:to|for) |i don'?t (?:want|need) ",
    r"you don'?t (?:need|have) to ",
)
_CONDUCT = any_word(r"""
    ask(?:ing)? me my explain(?:ing)? summari[sz](?:e|ing) repeat(?:ing)? guess(?:ing)? assum(?:e|ing) say(?:ing)?
    mention(?:ing)? sign(?:ing)?_off (?:whole|entire)_files?
    suggest(?:ing)? recommend(?:ing)? without_\w+ing unless_i making_(?:stuff|things)_up every(?:thing|where)? anywhere
""")
_KEEPS_OUT = pattern(
    r"(?:\S+ ){1,2}us(?:e|ing) (?!(?:the|an?|this|that|it)\b)",
    r".{0,20}\b(?:touch|edit|modify|commit)(?:t?ing)? .{0,40}(?:folder|dir\w*|lock ?file|\.env|/|by hand|directly)",
)
_SPEAKS = pattern(
    r"(?:only )?(?:answer|reply|respond|speak|talk|write|use|keep|give me|be|stick to|stay) "
    rf"(?!(?:an?|the|this|that)\b)(?:\S+ ){{0,3}}(?:{MANNER_WORDS}|direct)\b",
    rf"(?:no|less|fewer|without|(?:skip|drop|cut|lose|ditch) the) (?:[\w-]+ ){{0,2}}{MANNER_WORDS}\b",
    rf"(?:shorter|short|plain|simple|brief|{MANNER_WORDS}) {MANNER_WORDS}\b|(?:\S+ )?{MANNER_WORDS} (?:only|always)\b",
    r"(?:call me|address me as|refer to me as) (?!(?:back|when|if|at|later|tomorrow|on)\b)|get to the point",
    r"(?:(?:give|show) me )?(?:just |only )?(?:the )?(?:code|diff|command|answer)s?"
    r"(?: first| only|,? (?:no|without))\b",
)
_NO_TERM = one_of(r"""
    the this that it an? i you is are was does do did still why if but sure now me here there \d+ \w+day left right top
    bottom red green blue black white first last true false should be \d+\.\d+
""")
_TERM = rf"(?!{_NO_TERM}(?![\w.]))[^\s,]+"
_MORE = r"(?: [^\s,]+)"
_RATHER = r"(?:,? (?:and )?(?:not|never|instead of|rather than)| over) "
_CHOICE = pattern(
    rf"(?:only )?(?:use|prefer|it'?s) {_TERM}{_MORE}{{0,3}}{_RATHER}{_TERM}",
    rf"(?!{VERB}\b){_TERM}(?: {_TERM}){{0,2}}{_RATHER}(?!\w+(?:ing|ed)\b|yet|really|quite|work|found)"
    rf"{_TERM}(?: {_TERM})?(?:$|,)",
    rf"not (?!yet|really|quite|bad|good|\w+ing){_TERM}, (?:use |it'?s )?{_TERM}$",
    rf"(?:only use|prefer) {_TERM}|use {_TERM}(?: {_TERM})? (?:for (?:all |every|{CRAFT_WORDS})|only\b|here$)",
    rf"(?:run|install|build|deploy|format|lint) (?:\w+ )?(?:with|via|through|using) {_TERM}{_MORE}?{_RATHER}",
    rf"(?:lint|format|deploy) with {_TERM}$|use {_TERM}, no {_TERM}",
)
_FRAGMENT = pattern(
    rf"no (?!(?:\w+ ){{1,2}}(?:are|were|is|was|found|ran|changed)\b|changes)(?:\S+ ){{0,3}}{CRAFT_WORDS}\b",
    rf"(?!{VERB} )(?:\w+ )?(?:{THINGS}|{STYLE_WORDS}|tests) (?:in|as|with|under|only|for|everywhere|always)\b",
    rf"(?!{VERB} (?!names|messages))(?:\w+ ){{0,2}}(?:{THINGS}|{STYLE_WORDS}) (?:in|as|everywhere|only|always)\b",
    r"one \w+ per \w+",
)
_LIMITS = pattern(
    rf"use the \w+, not {_TERM}$|only use the \w+ \w+$|use \d[ -]spaces?\b|leave my \w+ alone\b|spell it \S",
    r"keep (?!the\b|it\b)(?:\w+ ){1,2}(?:at|under|below|to) \d",
)
_NOT_NOW = pattern(r"(?:don'?t|do not|stop) (?:\w+$|fix)")
_WITH_A_REASON = pattern(r"(?:,| -| because| since) (?:it|they|that|ci|we)(?:'?s|'re)? \w")
_USE = pattern(rf"use {_TERM}(?: {_TERM}){{0,3}}(?:$|,)")
_NAMES_A_WAY = pattern(rf"(?!{VERB}\b)(?:\w+ )?(?:{MANNER_WORDS}|{STYLE_WORDS}|{THINGS})$")
_PARTICULAR = any_word(r"""
    the(?!_(?:user|team|repo|code|codebase|end|point|time|linter|formatter|tests)\b) it(?!'?s) them
    this(?!_(?:repo|project|box|machine|laptop)) that these those there today tomorrow tonight
""")
_ORDERS = pattern(rf"{VERB}\b")
_ORDERS_THE = pattern(rf"{VERB} (?:the|an?|sure|all|that|it)\b")


def is_fact(body: str, cues: Cue) -> bool:
    """About the user, their team or their systems."""
    if kind.TROUBLE.search(body.partition(",")[0]):
        return False
    if cues & Cue.REMINDS and not _ORDERS.match(body) and kind.CONCRETE.search(f"x {body}"):
        return True
    if _ABOUT_ME.match(body):
        return True
    if (kind.IDENTIFIER.search(body) or kind.PROGRAM.search(body)) and not cues & (Cue.CORRECTS | Cue.REPEATS):
        return False
    return bool(_WE_DO.match(body) or (_ENVIRONMENT.match(body) and not _ORDERS_THE.match(body)))


def is_correction(body: str, cues: Cue, of_work: bool) -> bool:
    if _SPEAKS.match(body):
        return True
    first = body.partition(",")[0]
    particular = _PARTICULAR.search(first)
    if cues & Cue.REPEATS:
        said_something = len(body.split()) > 2 or of_work or _ORDERS.match(body) or body.startswith("no ")
        return bool(said_something and not kind.TROUBLE.search(body) and (of_work or not particular))
    if kind.IDENTIFIER.search(body.replace(" --", " ")):
        return False
    if _FORBIDS.match(body):
        if kind.MANNER.search(first) or _CONDUCT.search(first) or _KEEPS_OUT.match(first):
            return True
        if kind.PROGRAM.search(body) or _NOT_NOW.match(body):
            return False
        return of_work and (not particular or bool(_WITH_A_REASON.search(body)))
    if kind.TROUBLE.search(body) or kind.PROGRAM.search(body):
        return False
    if _LIMITS.match(body):
        return True
    if particular:
        return False
    if _CHOICE.match(body) or _FRAGMENT.match(body):
        return True
    if cues & (Cue.REQUEST | Cue.CORRECTS) and _NAMES_A_WAY.match(body):
        return True
    return bool(_USE.match(body) and of_work)
