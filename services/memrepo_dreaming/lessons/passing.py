"""Words that have the cue of a lesson and teach nothing: a state of hours or days, relief, a stock greeting."""

from memrepo_dreaming.lessons.patterns import END, START, any_word, masked, one_of, pattern

_A_STATE = pattern(r"(?:i|we)(?:'?m|'re| am| are|'ll be| will be) ")
_HOURS = pattern(
    r"\b(?:until|till?) (?:about |around )?(?:\d\d?(?::\d\d)?(?: ?[ap]m\b| o'clock|$)|\d\d?:\d\d|noon|lunch)",
    r"\bthis (?:morning|afternoon|evening)\b|\bfor (?:the next )?(?:an?|\d+|a few|two) (?:hours?|min\w*)\b",
)
_DAYS = pattern(
    r"\b(?:until|till?|through) (?:\w+day|tomorrow|tonight|next week|the weekend)\b",
    r"\b(?:today|tonight|this week(?:end)?)\b|\bfor (?:the|a|a few|\d+|two) (?:days?|week(?:end)?)\b",
)
_RECURS = any_word(r"always never usually often normally typically every each daily most \w+days mornings weekends")

_CHEER = one_of("great nice yay finally perfect awesome good cool super génial genial prima")
_RELIEF = pattern(
    r"(?:from now on,? )?(?:it|everything|all|things|the \w+(?: \w+)??|ci|tests)"
    r"(?: (?:passes|pass|works?|builds|compiles)(?<!must pass)(?<!must work)(?<!should pass)(?<!to pass)(?<!to work)"
    r"| (?:should|will) (?:work|be fine)|(?: is| are|'s) (?:green|fixed|fine|working|passing))"
    rf"(?: again| fine| now| from now on)*(?:, {_CHEER})?$",
    r"(?:i'?m |i |we )?look(?:ing)? forward to\b",
)
_RELIEF_ELSEWHERE = one_of("""
    (?:geht|läuft|klappt|funktioniert)(?:'?s|_(?:es|das|alles|der_\\w+|die_\\w+))(?:_wieder)? (?:ça|tout)_(?:re)?marche
    (?:ça|tout)_fonctionne (?:^|ya_|todo_|tudo_|já_|tutto_)fun[cz]iona werkt_(?:het|alles)(?:_weer)? вс[её]_работает
    снова_работает (?:już|wszystko)_działa 就?(?:好|正常|没问题)了 動きます 大丈夫です
""")
_GREETING = one_of("""
    ^(?:今後|これから)?(?:とも|も|は)?、?(?:どうぞ|何卒)?(?:よろしく|宜しく|ご指導|ご愛顧|お世話に)
    ^(?:앞으로[도는]?_)?(?:잘|많은_\\w+)_부탁 多多?(?:关照|關照|指教|包涵) 合作愉快 常联系
    freuen?_(?:mich|uns)_.*zusammenarbeit auf_(?:eine_)?gute_zusammenarbeit надеюсь_на_ сподіваюся_на_
    espero_(?:seguir_|continuar_)?(?:trabaj|trabalh|colabor) au_plaisir_de mohon_(?:bantuan|kerja_?sama)nya
    mong_.*giúp_đỡ
""")
_ELSEWHERE = pattern(rf"{START}{_RELIEF_ELSEWHERE}(?:, {_CHEER})?{END}$", _GREETING)
_A_CONDITION = any_word("wenn ob dass bis si que se che als если что чтобы")


def is_passing(text: str, *, asked: bool) -> bool:
    """A state of some days is kept if the user asks for it, since its end can be written as a date."""
    seen = masked(text)
    if _RELIEF.match(seen) or (_ELSEWHERE.search(seen) and not _A_CONDITION.search(seen)):
        return True
    if not _A_STATE.match(seen) or _RECURS.search(seen):
        return False
    return bool(_HOURS.search(seen) or (not asked and _DAYS.search(seen)))
