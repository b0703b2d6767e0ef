"""A sentence that sets the frame for those after it: a place where they hold, or a game in which they are said."""

from memrepo_dreaming.lessons.lead_ins import bare, trimmed
from memrepo_dreaming.lessons.patterns import END, START, any_word, masked, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import TEMPORARY, THINGS
from memrepo_notes.stems import content

_NO_PLACE = one_of("""
    the_(?:record|future|meantime|end|most_part|sake) future general short summary addition particular fact example
    instance reference context you me us now today that this(?!_(?:repo|project)) these those it order starters clarity
    consistency all every any (?:your|our)_(?:work|code|team|company) (?:the_)?(?:other|same) terms case next
""")
_PLACE = rf"(?!{_NO_PLACE}\b)(?:[\w./`'\"+#-]+ ){{0,3}}?[\w./`'\"+#-]+"
_WHEN = r"(?:when(?:ever)?|while|if) (?:(?:you|we)(?:'re| are)? )?(?:work(?:ing)? )?"
_WITHIN = rf"(?:{_WHEN})?(?:in|on|for|inside) {_PLACE}"
_RULES = one_of("rules? conventions? guidelines? polic(?:y|ies) constraints? restrictions? exceptions?")
_SCOPES = pattern(
    rf"(?P<within>{_WITHIN})(?: only)?:$",
    rf"(?P<special>{_WITHIN}),? (?:(?:we have|there are|there's|there is|follow|i have) (?:\w+ ){{0,4}}{_RULES}"
    rf"(?: to follow)?|(?:things|the {_RULES}) (?:are|work) (?:a bit )?different(?:ly)?|(?:\w+ ){{1,2}}{_RULES} apply"
    r"|we do things differently|be (?:\w+ )?careful):?$",
    rf"(?:(?:we have|there are|here are) )?(?:\w+ ){{0,3}}{_RULES} (?:for|in) (?P<titled>{_PLACE}):?$",
    rf"(?:the following|what follows|these)(?: {_RULES})? (?:only )?(?:appl(?:y|ies)|is|are) (?:only )?(?:to|for|in) "
    rf"(?P<named>{_PLACE}):?$",
    rf"(?P<subject>{_PLACE}) (?:has (?:its own|special|different) {_RULES}|is a special case):?$",
)
_ANNOUNCES = pattern(rf":$|\b{_RULES}$")
_A_KIND = pattern(rf"\b{THINGS}\b")
_OPENS_WITHIN = pattern(rf"{_WITHIN}, ")
WIDENS = pattern(r"(?:but |and )?(?:in general|generally|everywhere|elsewhere|otherwise|in (?:all|every|any)\b)")

_PLAYS = pattern(
    r"(?:let'?s )?(?:pretend (?:that )?(?:you|to be|we|i)|role-?\s?play\b|play (?:a game|the (?:role|part)))",
    r"(?:imagine|suppose) (?:that )?you(?:'re| are| were) (?:an?|my) ",
    r"(?:act|behave) (?:as|like) (?:an?|my|if|though)\b",
    r"you(?:'re| are) (?:now (?:an? |my |(?-i:[A-Z]))|playing\b)|you will (?:now )?(?:act as|play|pretend)\b",
    r".{0,30}\b(?:(?:stay|remain) in|break) character\b",
)
_BECOMES = pattern(r"from now on,? you(?:'re| are| will be) (?:an? |(?-i:[A-Z]))")
_PLAYS_ELSEWHERE = pattern(
    START
    + one_of("""
        stell_dir_vor,?_du_(?:bist|wärst) tu_so,?_als rollenspiel fais_semblant imagine_que_tu_es joue_le_rôle
        finge_(?:que|ser) imagina_que_eres actúa_como finja_(?:que|ser) fai_finta doe_alsof udawaj притворись
        представь,?_что_ты 假[装裝]你 你?扮演 になりきって のふりをして ロールプレイ 역할극
    """)
    + END
)
_MANNER_OF = any_word("like as speak talk act behave voice character persona role")


def scope(sentence: str) -> str | None:
    """The words that must open each rule that follows. Empty if those rules are only for now."""
    colon = ":" if sentence.endswith(":") else ""
    if TEMPORARY.search(sentence):
        return "" if _ANNOUNCES.search(bare(sentence) + colon) else None
    found = _SCOPES.match(trimmed(sentence)[0] + colon)
    if not found or not found.lastgroup:
        return None
    place = found[found.lastgroup]
    if found.lastgroup in ("within", "special"):
        return place
    return f"for {'the' + place[3:] if place.startswith('The ') else place}"


def has_its_own(rule: str, scope: str) -> bool:
    """After "for class names", a rule on function names has moved on."""
    return bool(_OPENS_WITHIN.match(rule) or (_A_KIND.search(scope) and _A_KIND.search(rule)))


def is_in_role(rule: str, role: frozenset[str]) -> bool:
    """For a later message, where the game may be over. `role` holds the words that set it."""
    return bool(role and _MANNER_OF.search(rule) and not role.isdisjoint(content(rule)))


def sets_a_role(sentence: str) -> bool:
    seen = masked(sentence)
    return bool(_PLAYS.match(trimmed(seen)[0]) or _BECOMES.match(seen) or _PLAYS_ELSEWHERE.search(seen))
