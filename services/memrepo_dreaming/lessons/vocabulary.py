"""Kinds of English words. They are classes of everyday and working speech, not the topics of any one user."""

import re

from memrepo_dreaming.lessons.patterns import any_word, one_of, pattern

VERB = one_of("""
    add address adhere adopt aim alert annotate answer append apply ask assume attach avoid be begin book branch build
    bump call capitali[sz]e catch cc change check cite close comment commit confirm contain convert copy create declare
    default define delete deploy do document double-check draft drop edit email employ end ensure explain favou?r fix
    flag follow format get give go group handle have implement import include incorporate indent install keep label
    leave let limit link lint list load log maintain make mark mention merge mock move name omit open paste pick pin
    place prefer prefix prepend print prioriti[sz]e provide pull push put quote raise read rebase refer remove rename
    reply report respond return review round run save say schedule send set share show sign skip sort speak spell split
    squash start stay stick store suffix suggest summari[sz]e switch tag take talk target tell test transition translate
    treat try type update use utili[sz]e validate verify wait warn work wrap write
""")
FUNCTION_WORD = one_of("""
    a an the i we you me us my our your to of in on at by for with from and or but so not no do don'?t does is are be am
    always never please all any just only ever should must will would can also again stop make sure ensure that like
    want need prefer hate love
""")

# How an assistant talks.
MANNER_WORDS = one_of(r"""
    answers? repl(?:y|ies) responses? explanations? summar(?:y|ies) recaps? preambles? intros? disclaimers? caveats?
    apolog\w+ emojis? emoticons? bullets? bullet_points? markdown headings? (?:em[-_]?)?dash(?:es)? jargon fluff filler
    exclamation_(?:marks?|points?) oxford_commas? spelling tone concise brief terse verbose formal informal casual
    blunt flatter\w+ compliments? pleasantries small_talk lectur\w+ hedg\w+ sugar-?coat\w* sycophan\w+ units metric
    imperial celsius fahrenheit 24[-_]?h(?:our|r)? follow[-_]?up_questions? citations? prose (?:passive|active)_voice
    english spanish french german portuguese italian dutch polish russian chinese japanese korean british american
""")
# What a team has conventions about.
CRAFT_WORDS = one_of(r"""
    code(?:base)? coding functions methods classes variables attributes arguments parameters constants modules imports
    exports names naming comments docstrings? annotations? type_?hints? types decorators? statements exceptions tests
    commits? committing commit_messages? branch(?:es)? prs? pull_requests? (?:force[-_])?push(?:es|ing)? merg(?:e|es|ing)
    rebas(?:e|ing) squash deploy\w* releases migrations dependenc(?:y|ies) deps packages libraries lint\w* formatter
    tabs spaces indent\w* semicolons (?:single|double)_quotes trailing_\w+ (?:snake|camel|pascal|kebab)[-_\x5f]?case
    upper_?case lower_?case files scripts components queries endpoints logging logs timestamps dates times prices
    changelog docs git main master prod(?:uction)? staging ci repo sudo secrets configs? mocks globals fixtures
    debugger editor ide terminal shell emails recipes examples diffs
""")
MANNER = pattern(rf"\b{MANNER_WORDS}\b")
CRAFT = pattern(rf"\b{CRAFT_WORDS}\b")

# A quoted name, a number, an identifier, or a proper noun after the first word.
CONCRETE = re.compile(r"""["`\d_/@]|\w\.\w|[a-z][A-Z]|(?<=\w )(?<!\bat )(?!I\b)[A-Z]""")

# Encouragement and maxims, which sound like rules and ask for nothing that could be checked.
PEP = pattern(
    r"\b(?:is|are|'s) (?:\w+ )?(?:key|crucial|essential|vital|valuable|invaluable|paramount|fundamental|everything)\b",
    r"\b(?:is|'s) (?:all |not |also |not just )?(?:about|okay to|ok to|a (?:\w+ )?(?:journey|process|gift|skill))\b",
    r"\b(?:i'?m|i am|we'?re|we are) (?:always |all )?(?:here|in this)\b|\byou(?:'re| are) (?:not alone|doing)\b",
    any_word(r"""
        hesitate feel_free afraid reach_out door_is makes_perfect give_up believe_in you(?:'ve)?_got_this your_best
        yourself ourselves mindset journey growth grow thrive success(?:ful)? succeed strive embrace foster\w* empower\w*
        inspir\w+ passion\w* curious curiosity confiden(?:t|ce) proactive\w* opportunit(?:y|ies) open_mind well-being
        culture teamwork collaborat\w+ (?:keep|stop)_learning learn_from underestimate positive mistakes everyone
        the_(?:goal|key)_is ongoing continuous(?:ly)? valuable insights? perspectives? great_work good_work best_friend
        rome_wasn'?t patience life_is not_only just_as_important
    """).pattern,
)

TEMPORARY = any_word(r"""
    for_(?:now|today|tonight|the_moment|the_time_being|a_(?:sec|second|moment|minute|bit)) this_(?:time|once) right_now
    (?:just|only)_(?:today|once|here) today_only temporar(?:y|ily) at_the_moment in_this_(?:case|instance)
    (?:for|in|during|of)_this_(?:one|task|session|chat|conversation|run|pr|commit|answer|reply|message|question|ticket)
""")
HYPOTHETICAL = pattern(
    r"^(?:what if|suppose|supposing|imagine|pretend|let'?s (?:say|pretend)|say (?:i|we)|hypothetically|maybe|perhaps)\b",
    r"^if (?:i|we|you|someone) (?:were|had|said|told|asked|wanted)\b|^(?:i wish|i wonder|for example|e\.g)\b",
)
# The piece of work at hand.
AT_HAND = pattern(
    r"\b(?:this|that|these|those) (?:\w+ )?"
    + one_of("""
        functions? methods? class files? lines? tests? loop block scripts? bug error variable call endpoint component page
        query branch commit change section paragraph draft e-?mail one case table chart column button field feature
    """)
    + r"\b|\b(?:on|at) line \d|\byet\b"
)
# The program that is being written, and what it does when it runs.
PROGRAM = pattern(
    r"^(?:(?:always|never|don'?t|do not|stop) )(?:print|return|raise|throw|call(?! me)|pass|set|display|show(?! me)|emit"
    r"|render|catch|retry|exit|output|cache|load|append|initiali[sz]e|skip|hide)(?:t?ing)?\b",
    r"\b(?:if|when|unless) (?:it|they|the user|there)\b|\b(?:param|args?|flag|the (?:loop|button|list|function|method))\b",
)
IDENTIFIER = re.compile(r"[A-Za-z0-9]_(?!case)[A-Za-z]|\w\(|\w=|\bself\b|\b[A-Z][a-z]+[A-Z][a-z]+[A-Z]|(?<!\w)--\w")
