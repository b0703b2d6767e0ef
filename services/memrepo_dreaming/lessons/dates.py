"""Relative dates, written out so that a note is still true when it is read."""

import re
from datetime import date, timedelta

from memrepo_dreaming.lessons.patterns import CJK, END, QUOTED, START, any_word, one_of, pattern
from memrepo_dreaming.meaning.dates import WEEKDAYS

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_DAYS |= {"day after tomorrow": 2}
_COUNT = rf"(?:\d{{1,3}}|an?|{'|'.join(_NUMBERS)})"
_UNIT = "(?:day|week|month|year)"
_PREPOSITION = one_of("since until till til by from before after of for to on through than starting effective between")
_ENGLISH = pattern(
    rf"(?P<before>\b(?:{_PREPOSITION}|is|was) )?(?<![\w/.$@#=-])(?:"
    rf"(?:the (?=day))?(?P<day>{'|'.join(_DAYS)})(?: (?P<part>morning|afternoon|evening|night))?"
    rf"|(?P<ago>{_COUNT} {_UNIT})s? ago|in (?P<ahead>{_COUNT} {_UNIT})s?(?:'s?)?(?: time)?"
    rf"|(?P<ahead_too>{_COUNT} {_UNIT})s? from (?:now|today)"
    rf"|(?<!the )(?<!my )(?<!our )(?<!her )(?<!his )(?P<side>last|next) (?P<span>week|month|year|{'|'.join(WEEKDAYS)})"
    rf"(?! of\b)|(?P<this>this )?(?P<weekday>{'|'.join(WEEKDAYS)})(?!,? (?:the )?\d|,? \w+ \d| (?:and|or|to)\b))"
    r"(?P<owns>'s)?(?![\w/(=-]|\.\w)"
)
# In a habit, "today" is whichever day it is then.
_HABITUAL = one_of("""
    always never every each whenever when_(?:i|you)_(?:ask|say) daily usually siempre sempre
    toujours immer altijd zawsze всегда
    завжди her_zaman دائما हमेशा selalu luôn 总是 總是 每 いつも 毎 항상
""")
_HABIT = pattern(f"{START}{_HABITUAL}{END}")
# "In two days" is a length of time unless something is still to come.
_TO_COME = any_word(r"""
    will \w+'ll am is are i'?m we'?re due going starts? ends? expires? leaves? launch(?:es)? ships? moves? begins? have
""")
# A bare weekday is any such day, unless the clause speaks of one occasion that is still to come.
_WILL = any_word(r"will \w+'ll won'?t (?:i'?m|i_am|we'?re|we_are)_\w+ing")
_ONE_OCCASION = {
    "on": _WILL,
    "by": pattern(_WILL.pattern, r"\bis due\b|\b(?:i|we) (?:need|have) to\b"),
    "until": pattern(_WILL.pattern, r"\b(?:i'?m|am|is|\w+'re|are|away|out|off)\b"),
}
_NOT_ONCE = any_word("was were had did been every each weekly always never usually normally if when")
_A_WEEKDAY = pattern(*WEEKDAYS)
_ABOUT_THE_DATE = re.compile(r" date\b")
# What stands beside a name ("USA Today", "Tomorrow Labs"), or is the rest of a count ("half a year", "a day or two").
_NAME_BEFORE, _NAME_AFTER = re.compile(r"(?:\w [A-Z]\w*|[A-Z]{2}) $"), re.compile(r" (?!I\b)[A-Z]")
_LARGE = one_of("half twenty thirty forty fifty sixty seventy eighty ninety hundred(?:_and)? thousand")
_COUNT_BEFORE = pattern(rf"(?:\d,|\b{_LARGE} |\b{_COUNT} (?:or|to) )$")
_COUNT_AFTER = pattern(rf" (?:or {_COUNT}|and a half)\b")
_NOT_WORDS = re.compile(rf"{QUOTED}|https?://\S+")
_CLAUSE_END = re.compile(r"((?<=[.!?;]) |\n)")

# How a date is written, the words after which it stands bare, and the words for -2 to +2 days.
_OTHERS = (
    ("el {}", "", "anteayer ayer hoy(?!_en_día) (?<!la_)(?<!esta_)(?<!cada_)(?<!una_)(?<!de_)mañana pasado_mañana"),
    ("em {}", "desde até de para", "anteontem ontem hoje(?!_em_dia) amanhã depois_de_amanhã"),
    ("le {}", "", "avant-hier - aujourd'hui demain après-demain"),
    ("am {}", "seit bis ab von für", "vorgestern gestern heute - übermorgen"),
    ("il {}", "", "l'altro_ieri ieri oggi domani dopodomani"),
    ("op {}", "sinds tot vanaf van", "eergisteren gisteren vandaag - overmorgen"),
    ("{}", "", "przedwczoraj wczoraj dzisiaj|dziś jutro pojutrze"),
    ("{}", "", "позавчера|позавчора вчера|вчора|учора сегодня|сьогодні завтра послезавтра|післязавтра"),
    ("{} tarihinde", "", "- dün bugün yarın -"),
    ("في {}", "منذ حتى من", "- بالأمس|أمس - غدًا|غداً|غدا -"),
    ("{} को", "", "- - आज(?!_(?:से|तक|का|की|के|कल)) - -"),
    ("pada {}", "sejak sampai mulai dari", "- kemarin hari_ini besok lusa"),
    ("ngày {}", "", "- (?:ngày_)?hôm_qua (?:ngày_)?hôm_nay ngày_mai -"),
    ("{}", "", "(?<![以之提])前天 昨天 今天 明天 (?<![以之然最])[后後]天"),
    ("{}", "", "一昨日 昨日 今日 明日 明後日"),
    ("{}", "", "그저께 어제 오늘(?!날) 내일 모레"),
)
_OTHER_DAYS = [
    (one_of(word), offset, form, bare.split())
    for form, bare, days in _OTHERS
    for offset, word in enumerate(days.split(), -2)
    if word != "-"
]
# French "hier" is German and Dutch for "here", and "morgen" is also the morning: each needs the right company.
_FRENCH = any_word("je j'ai nous avons on_a le les une est été depuis à")
_GERMAN = any_word("ich wir ist der das ein eine mein meine habe")
_DUTCH = any_word("ik wij het een mijn heb")
_MORGEN = "(?<!am )(?<!guten )(?<!jeden )(?<!heute )(?<!gestern )(?<!de )(?<!elke )(?<!den )(?<!der )morgen"
_IN_COMPANY = (
    (_FRENCH, ("(?<!avant-)hier", -1, "le {}", list[str]())),
    (_GERMAN, (_MORGEN, 1, "am {}", ["bis", "ab", "von", "für"])),
    (_DUTCH, (_MORGEN, 1, "op {}", ["tot", "vanaf", "van"])),
)
_ALL_DAYS = _OTHER_DAYS + [entry for _, entry in _IN_COMPANY]
_OTHER = pattern(
    rf"(?<![/.$@#=-]){START}(?:{'|'.join(f'({entry[0]})' for entry in _ALL_DAYS)}){END}(?![/(=-]|\.[a-z])",
)
_ANY_OTHER = re.compile(
    "ayer|ho[yj]|aman|maña|ontem|hier|hui|demain|gester|heute|morgen|ieri|oggi|domani|gister|vandaag|wczoraj|dzi|jutr"
    "|вч|учора|годн|завтра|dün|bugün|yarın|أمس|غد|आज|kemarin|hari ini|besok|lusa|hôm|ngày|[天日제께늘일레]"
)
_CONTRACTED = {"de el": "del", "a el": "al", "de le": "du", "jusqu'à le": "jusqu'au", "à le": "au"}
_CONTRACTED |= {"da il": "dal", "di il": "del", "a il": "al"}
_TO_CONTRACT = pattern(rf"\b(?:{'|'.join(_CONTRACTED)})(?= \d{{4}}-\d\d-\d\d)")
_JAPANESE_ADVERB = re.compile(rf"(?![のはがもにをでと、]|から|まで|です)[{CJK}A-Za-z]")
_LONGEST_CLAUSE = 2000
_MOST_READ = 50_000


def with_dates(text: str, day: date) -> str:
    """Meant for the text of a note: past `_MOST_READ` characters nothing is changed."""
    return "".join(_in_clause(clause, day) for clause in _CLAUSE_END.split(text[:_MOST_READ])) + text[_MOST_READ:]


def _in_clause(clause: str, day: date) -> str:
    if len(clause) > _LONGEST_CLAUSE:
        return clause
    try:
        written = _replaced(_ENGLISH, clause, day)
        if _ANY_OTHER.search(clause.lower()) and (other := _replaced(_OTHER, written, day)) != written:
            return _TO_CONTRACT.sub(lambda pair: _CONTRACTED.get(pair[0].lower(), pair[0]), other)
    except OverflowError:
        return clause
    return written


def _replaced(phrases: re.Pattern[str], clause: str, day: date) -> str:
    seen = _NOT_WORDS.sub(lambda span: "`" * len(span[0]), clause)
    pieces, start = [], 0
    for found in phrases.finditer(seen):
        if _is_habit(found):
            continue
        if written := _english(found, day) if phrases is _ENGLISH else _other(found, day):
            opens = found.start() == 0 and clause[0].isupper()
            pieces += [clause[start : found.start()], written[0].upper() + written[1:] if opens else written]
            start = found.end()
    return "".join(pieces) + clause[start:]


def _is_habit(found: re.Match[str]) -> bool:
    if found[0].lower().startswith(("since", "until", "from", "starting")) or found[0].endswith("ago"):
        return False
    clause_start = found.string.rfind(",", 0, found.start()) + 1
    return bool(_HABIT.search(found.string, max(clause_start, found.start() - 80), found.start()))


def _english(found: re.Match[str], day: date) -> str | None:
    # A pattern that ignores case also takes the Turkish dotless and dotted forms for an i.
    if not found[0].isascii() or _is_a_part(found):
        return None
    ahead = found["ahead"] or found["ahead_too"]
    if found["ahead"] and not _TO_COME.search(found.string, max(0, found.start() - 80), found.start("ahead")):
        return None
    if found["owns"] and _ABOUT_THE_DATE.match(found.string, found.end()):
        return None
    if found["day"]:
        on, when = _shifted(day, _DAYS[found["day"].lower()], "day")
        if part := found["part"] or ("night" if "night" in found["day"].lower() else ""):
            when = f"the {part} of {when}"
    elif found["weekday"]:
        if not _is_coming(found):
            return None
        ahead_by = (WEEKDAYS.index(found["weekday"].lower()) - day.weekday()) % 7
        on, when = _shifted(day, ahead_by or (0 if found["this"] else 7), "day")
    elif found["side"]:
        step, span = -1 if found["side"].lower() == "last" else 1, found["span"].lower()
        if span in WEEKDAYS:
            step, span = step * ((step * (WEEKDAYS.index(span) - day.weekday())) % 7 or 7), "day"
        on, when = _shifted(day, step, span)
    else:
        number, unit = (ahead or found["ago"]).lower().split()
        count = int(number) if number.isdigit() else _NUMBERS.index(number) + 1 if number in _NUMBERS else 1
        count, unit = (7 * count, "day") if unit == "week" else (count, unit)
        on, when = _shifted(day, count if ahead else -count, unit)
    before = found["before"] or ""
    if found["owns"]:
        return f"{before}{when}'s" if when.startswith("the") else f"{before}the {when}"
    is_subject = not before and found.start() == 0 and found.string.startswith((" is ", " was "), found.end())
    bare = is_subject or before.lower() not in ("", "is ", "was ")
    return before + when if bare else f"{before}{on} {when}"


def _is_a_part(found: re.Match[str]) -> bool:
    """Of a name, or of a longer count."""
    start = found.end("before") if found["before"] else found.start()
    before, after = found.string[max(0, start - 40) : start], found.string[found.end() :]
    if word := found["day"] or found["side"]:
        is_inside = before[-2:-1].isalnum()
        return word.istitle() and is_inside and bool(_NAME_BEFORE.search(before) or _NAME_AFTER.match(after))
    return not found["weekday"] and bool(_COUNT_BEFORE.search(before) or _COUNT_AFTER.match(after))


def _is_coming(found: re.Match[str]) -> bool:
    clause = found.string
    if found["owns"] or _NOT_ONCE.search(clause) or len(_A_WEEKDAY.findall(clause)) > 1:
        return False
    before = (found["before"] or "").strip().lower()
    if found["this"]:
        return before != "since" and bool(_TO_COME.search(clause))
    occasion = _ONE_OCCASION.get("until" if before in ("till", "til", "through") else before)
    return bool(occasion and occasion.search(clause, 0, found.start()))


def _shifted(day: date, count: int, unit: str) -> tuple[str, str]:
    """The preposition and the date, no more exact than what was said."""
    if unit == "day":
        return "on", (day + timedelta(count)).isoformat()
    if unit == "week":
        return "in", f"the week of {day + timedelta(7 * count - day.weekday())}"
    if unit == "month":
        year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
        return "in", f"{year}-{month + 1:02}"
    return "in", str(day.year + count)


def _other(found: re.Match[str], day: date) -> str | None:
    entry = _ALL_DAYS[(found.lastindex or 1) - 1]
    if entry not in _OTHER_DAYS:
        fitting = [
            candidate for company, candidate in _IN_COMPANY if candidate[0] == entry[0] and company.search(found.string)
        ]
        if not fitting or (entry[1] < 0 and (_GERMAN.search(found.string) or _DUTCH.search(found.string))):
            return None
        entry = fitting[0]
    _, offset, form, bare = entry
    when = (day + timedelta(offset)).isoformat()
    if found[0].endswith("日") and _JAPANESE_ADVERB.match(found.string, found.end()):
        return f"{when}に"
    before = found.string[: found.start()].lower().split()[-1:]
    return when if before and before[0] in bare else form.format(when)
