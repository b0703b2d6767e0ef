"""Kinds of English words. They are classes of everyday and working speech, not the topics of any one user."""

import re

from memrepo_dreaming.lessons.patterns import any_word, one_of, pattern

VERB = one_of("""
    add address adhere adopt aim alert annotate answer append apply ask assume attach avoid be begin book branch build
    bump call capitali[sz]e catch cc change check cite close comment commit confirm contain convert copy create declare
    default define delete deploy do document double-check draft drop edit email employ end ensure explain favou?r fix
    flag follow format get give go group handle have implement import include incorporate indent install keep label
    leave let limit link lint list load log maintain make mark mention merge mock move name omit open paste pick pin
    place prefer prefix prepend print prioriti[sz]e provide pull push put quote raise read rebase refer refrain remove
    rename reply report respond return review round run save say schedule send set share show sign skip sort speak
    spell split squash start stay stick store suffix suggest summari[sz]e switch tag take talk target tell test
    transition translate treat try type update use utili[sz]e validate verify wait warn work wrap write
""")
FUNCTION_WORD = one_of("""
    a an the i we you me us my our your to of in on at by for with from and or but so not no do don'?t does is are be am
    always never please all any just only ever should must will would can also again stop make sure ensure that like
    want need prefer hate love start get
""")
NOT = r"(?:don'?t|do not|doesn'?t|does not|never|no longer)"
OFTEN = one_of("always never only usually normally generally typically mostly primarily mainly all now also really")
WE = r"(?:we|(?:our|my|the) (?:team|company|org|shop)|(?:this|our|the) (?:repo|project|codebase|monorepo))"

# How an assistant talks.
MANNER_WORDS = one_of(r"""
    answers? repl(?:y|ies) responses explanations? summar(?:y|ies) recaps? preambles? intros? disclaimers? caveats?
    apolog\w+ emojis? emoticons? bullets? bullet_points? markdown headings? (?:em[-_]?)?dash(?:es)? jargon fluff filler
    exclamation_(?:marks?|points?) oxford_commas? spelling tone concise brief terse verbose formal informal casual
    blunt flatter\w+ compliments? pleasantries small_talk lectur\w+ hedg\w+ sugar-?coat\w* sycophan\w+ units metric
    imperial celsius fahrenheit 24[-_]?h(?:our|r)? follow[-_]?up_questions? citations? prose (?:passive|active)_voice
    buzzwords analogies swear\w* yapping walls?_of_text sentence_case title_case plain_text
    english spanish french german portuguese italian dutch polish russian chinese japanese korean british american
""")
# What there are many of, so that a word about them is a rule.
THINGS = one_of(r"""
    names functions methods classes variables attributes arguments parameters constants commits commit_messages prs
    pull_requests branches dates times timestamps prices answers replies responses emails components migrations
    filenames routes exports
""")
# How such things are written.
STYLE_WORDS = one_of(r"""
    comments docstrings? annotations? type_?hints? decorators? statements tabs spaces indent\w* semicolons
    (?:single|double)_quotes trailing_\w+ (?:snake|camel|pascal|kebab)\W?\w?case upper_?case lower_?case digits?
    prefix suffix imperative
""")
# What a team has conventions about.
CRAFT_WORDS = one_of(rf"""
    {THINGS.replace(" ", "_")} {STYLE_WORDS.replace(" ", "_")} code(?:base)? coding modules imports exports types
    exceptions tests commit committing branch pr (?:force[-_])?push(?:es|ing)? merg(?:e|es|ing) rebas(?:e|ing) squash
    deploy\w* releases dependenc(?:y|ies) deps packages libraries lint\w* formatter files scripts queries endpoints
    logging logs changelog docs git main master prod(?:uction)? staging ci repo sudo secrets configs? mocks globals
    fixtures debugger editor ide terminal shell recipes examples diffs?
""")
MANNER = pattern(rf"\b{MANNER_WORDS}\b")
STYLE = pattern(rf"\b{STYLE_WORDS}\b")
CRAFT = pattern(rf"\b{CRAFT_WORDS}\b")

# A quoted name, a number, an identifier, or a proper noun after the first word.
CONCRETE = re.compile(r"""["`\d_/@]|\w\.\w|[a-z][A-Z]|(?<=\w )(?<!\b[Aa]t )(?!I\b)[A-Z]""")

# Encouragement and maxims, which sound like rules and ask for nothing that could be checked.
_WEIGHTY = one_of("key crucial essential vital important valuable invaluable paramount fundamental everything")
_FIGURE = one_of("journey process gift skill marathon street virtue effort privilege best_friend")
MAXIM = pattern(
    rf"(?:\bis|\bare|'s) (?:\w+ )?{_WEIGHTY}\b(?! to me)",
    r"(?:\bis|\bare|'s) (?:all |not |also |not just )?(?:about \w+ing|okay to|ok to|just one)\b",
    rf"(?:\bis|\bare|'s) (?:an?|your) (?:\S+ )?{_FIGURE}\b",
    r"\b(?:i'?m|i am|we'?re|we are) (?:always |all )?(?:here|in this|a team)\b",
    r"\byou(?:'re| are) (?:not alone|doing|capable|amazing|awesome|great|enough)\b",
    r"^\w+ (?:doesn'?t mean|isn'?t (?:always|inherently|about)|takes time|matters$)",
    any_word("""
        hesitate feel_free be_afraid door_is makes_perfect give_up believe_in_yourself you(?:'ve)?_got_this your_best
        (?:keep|stop)_learning the_(?:goal|key)_is (?:great|good)_work rome_wasn'?t life_is just_as_important go_forth
        (?:makes?|from_(?:your|our)?_?)_?mistakes every_(?:step_counts|mistake|challenge|expert) have_fun
    """).pattern,
)
UPLIFT = any_word(r"""
    reach_out yourself ourselves mindset journey growth grow thrive success(?:ful)? succeed strive embrac\w+ foster\w*
    empower\w* inspir\w+ passion\w* curious curiosity confiden(?:t|ce) proactive\w* opportunit(?:y|ies) open_(?:mind|to)
    well-being culture teamwork collaborative learn_from underestimate positive ongoing continuous(?:ly)? valuable
    insights? perspectives? patience not_only adaptable flexible balance values? together innovat\w+ goals?
""")
# Announces a rule, and does not give it.
ANNOUNCES = pattern(
    r"\b(?:a|some|few|two|these) (?:specific|particular|certain|new|consistent) (?:\w+ ){0,2}"
    r"(?:conventions?|formats?|guidelines?|practices?|instructions?|rules?|standards?)\b(?!.*[\"`:])",
    r"\bi(?: also| just)? want(?:ed)? to (?:talk|discuss|touch|update|give you|go over|emphasi[sz]e|introduce)\b",
    r"^i(?: also| just)?(?: want(?:ed)?| need|'d like| would like) to (?:clarify|outline|mention|share|set|address)\b",
    r"\b(?:a few|a couple of|some|several|two|three) (?:\w+ ){0,2}"
    r"(?:things|points|areas|expectations|changes|adjustments|updates|aspects)(?: in mind| for you)?$",
    r"^(?:update|change|adjust|adapt|improve|modify) (?:your|our) (?:\w+ )?"
    r"(?:style|approach|habits|practices|conventions|workflow)(?: a bit| slightly)?$",
    r"\baccordingly$|^use one$|^pay (?:\w+ )?attention|^get familiar|^make it a habit$",
)

TEMPORARY = any_word(r"""
    for_(?:now|today|tonight|the_moment|the_time_being|a_(?:sec|second|moment|minute|bit)) this_(?:time|once) right_now
    (?:just|only)_(?:today|once|here) today_only temporar(?:ily|y$) at_the_moment in_this_(?:case|instance)
    (?:for|in|during|of)_this_(?:one|task|session|chat|conversation|run|pr|commit|answer|reply|message|question|ticket)
""")
HYPOTHETICAL = pattern(
    r"^(?:what if|suppose|supposing|imagine|pretend|let'?s (?:say|pretend)|say (?:i|we)|hypothetically)\b",
    r"^if (?:i|we|you|someone) (?:were|had|said|told|asked|wanted)\b",
    r"^(?:maybe|perhaps|i wish|i wonder|for example|for instance|e\.g)\b",
)
_PIECE = one_of("""
    functions? methods? class files? lines? tests? loop block scripts? bug error variable call endpoint component page
    query branch commit change section paragraph draft e-?mail one case table chart column button field feature
""")
# The piece of work at hand.
AT_HAND = pattern(
    rf"\b(?:this(?! box| machine)|(?<!sure )(?<!mention )that|these|those) "
    rf"(?!(?:all|every|your|particular|repo|project) )(?:\w+ )?{_PIECE}\b(?! names)",
    r"\bline \d|\byet\b|\bthis$|(?<!out )(?<!over )\bthere$",
)
_RUNS = one_of("""
    print return raise throw call(?!_me|ing_me) pass set display show(?!_me|ing_me) emit render catch retry exit output
    cache load append initiali[sz]e hide
""")
_DATA = one_of("""
    loop button list(?!_of) function method value count result dict array string response output header spinner lock
    field column export id
""")
# The program that is being written, and what it does when it runs.
PROGRAM = pattern(
    rf"^(?:always|never|don'?t|do not|stop) {_RUNS}(?:t?ing)?\b",
    r"\b(?:if|when|unless) (?:it|they|the (?!tests|build|ci)|there)",
    r"\b(?:param|args?|flag|null|undefined|index|if (?:present|empty|missing))\b",
    rf"\b(?:the|an?) (?:\w+ )?{_DATA}\b",
)
IDENTIFIER = re.compile(r"[A-Za-z0-9]_(?!case)[A-Za-z]|\w\(|\w=|\bself\b|\b[A-Z][a-z]+[A-Z][a-z]+[A-Z]|(?<!\w)--\w")
TROUBLE = any_word(r"""
    down broken failing fails? failed slow stuck crash\w* wrong missing empty done ready fine ok working not_\w+ing
    (?:is|are)_(?:red|green|locked|behind|ahead|back|up|out|full|getting) returning throwing giving showing still_\w+ing
    dead dying sick late acting bugs? problem issue question same_error out_of pass passing on_fire timing_out hangs
""")
