"""An English clause that makes sense with no conversation around it, or nothing."""

from memrepo_dreaming.lessons.patterns import masked, one_of, pattern
from memrepo_dreaming.lessons.vocabulary import FUNCTION_WORD

_LASTING_PLACE = one_of("""
    repo repository project codebase monorepo team company machine laptop computer box server workspace account org
    year month week morning evening quarter summer winter spring autumn fall \\w+day app service house
""")
_POINTS_AWAY = pattern(
    r"\b(?:the (?:above|former|latter|following)|the same (?:thing|way|for)|do the same)\b",
    r"\bas (?:above|before|discussed)\b",
    r"\b(?:like (?:this|that|so)(?:$|,)|(?:this|that) way$)",
    r"^[^,]*\b(?:do|does|doing) (?:so|this|that)(?: again)?$",
    r"\b(?:the other|the (?:first|second|last|new|old)) ones?\b|\b(?:option|approach|version) (?:[a-c]|one|two)\b",
    r"^(?:use|prefer|i prefer) \S+ instead$",
)
_DEMONSTRATIVE = pattern(
    rf"\b(?:these|those|this(?! {_LASTING_PLACE}\b))\b|(?:^|(?<=\b\w\w ))that (?:one|way|again|approach|style|format)\b"
)
_PRONOUN = pattern(
    r"\b(?:them|they|their|he|she|him|her|his|it|its)\b(?!/)",
    r"\bthat(?=$|,| (?:is|was|again|for|in|to|with|when|unless)\b)|\bthat'?s\b|^that\b",
    rf"(?<=\w )that(?= (?!{FUNCTION_WORD}\b)\w+$)",
)
# "It" that stands for nothing.
_EMPTY_IT = pattern(
    r"\bkeep it (?:short|brief|simple|concise|casual|formal)|\bmake it a\b",
    r"^this is an? (?:\S+ ){0,2}(?:repo|project|monorepo|codebase)\b|^spell it \w",
    r"\b(?:like|hate|prefer|love) it (?:when|if)\b|^we call (?:it|them) [^,]{1,40},? not \S",
    r"\bit(?:'?s| is) (?:\w+ ){1,2}(?:to|that|who)\b|^it'?s [^,]{1,40},? (?:not|never) \S",
)
_NO_MEANING = pattern(rf"{FUNCTION_WORD}$")
_PLURAL = rf"(?:(?!(?:{FUNCTION_WORD}|these|those|some)\b)[\w-]+ ){{0,2}}[\w-]{{2,}}[^\Wsui]s"
_TOPIC = pattern(
    r"\b(?:for|regarding|about|when it comes to|(?:when|on) (?:naming|writing)|(?:moving )?on to) "
    rf"(?:all )?(?:the |your |our |my )?(?P<topic>{_PLURAL})(?=[,.:;!?]|$)",
    rf"^(?:the |your |our |my )?(?P<subject>{_PLURAL}) (?:are|should|must|need|have)\b",
    rf"\b(?:start|end|begin|prefix) (?:all )?(?:your |our )?(?P<object>{_PLURAL}) with\b",
)
_NAMED = pattern(r"^(?:we|i) (?:use|switched to|moved to) (?P<name>[\w.+#-]*[\w+#])(?: here| now)?[.!]?$")
_REASON = pattern(r",? (?:because|since|so that|as (?:it|this|they)|which|to (?:ensure|avoid|keep|help))\b")
LONGEST = 300


def alone(text: str, before: str) -> str | None:
    """`before` is the sentence that the user said before this one."""
    seen = _EMPTY_IT.sub(lambda found: "x" * len(found[0]), masked(text))
    if _POINTS_AWAY.search(seen):
        return None
    if (pointer := _DEMONSTRATIVE.search(seen)) and not _follows_a_clause(seen[: pointer.start()]):
        return None
    pronoun = _PRONOUN.search(seen)
    if not pronoun or _holds_a_noun(seen[: pronoun.start()]):
        return text
    meant = _antecedent(pronoun[0].lower(), before)
    return f"{text[: pronoun.start()]}{meant}{text[pronoun.end() :]}" if meant else None


def shortened(text: str) -> str | None:
    """Only a reason may be cut: any other ending could hold an exception."""
    if len(text) <= LONGEST + 20:
        return text
    cuts = [reason.start() for reason in _REASON.finditer(masked(text), 20, LONGEST)]
    return text[: cuts[-1]] if cuts else None


def _follows_a_clause(before: str) -> bool:
    return _meanings(before) > 2 and before.rstrip().endswith((",", ";", "as", "because", "since", "and", "-"))


def _holds_a_noun(before: str) -> bool:
    """One word of meaning is the verb, unless it is a name; a second can be what a pronoun stands for."""
    return _meanings(before) > 1 or "," in before or any(word[0].isupper() for word in before.split()[1:])


def _meanings(text: str) -> int:
    return sum(not _NO_MEANING.match(word) for word in text.replace(",", " ").split())


def _antecedent(pronoun: str, before: str) -> str | None:
    if pronoun == "it":
        named = _NAMED.match(before)
        return named["name"] if named else None
    topics = {topic[topic.lastgroup or 0].lower() for topic in _TOPIC.finditer(before)}
    return topics.pop() if pronoun in ("them", "they") and len(topics) == 1 else None
