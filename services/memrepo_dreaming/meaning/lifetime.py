"""How long an entry is worth keeping. One is over only if all that it says is over."""

import re
from datetime import date

from memrepo_dreaming.meaning.dates import MARK, marked
from memrepo_dreaming.meaning.preferences import states_a_preference

_GRACE_DAYS = 1  # it may still be that day where the user is
_TASK_DAYS = 7
_LONGEST = 240  # a longer entry says more than one thing


def _any_of(alternatives: str) -> str:
    return rf"\b(?:{'|'.join(' '.join(part.split()) for part in alternatives.split(',') if part.strip())})\b"


_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_THE_DATE = rf":? (?:(?:the end of|end of|the|zum|am|le|au|el|al|il|o|dia) )?{_WEEKDAY}{MARK}"
_UNTIL = _any_of("""
    until, till, til, through, thru, expires(?: on)?, expiring(?: on)?, ends(?: on)?, valid to, bis(?: einschließlich)?,
    jusqu['’](?:au|à), expire, hasta, caduca, vence, até, fino al, tot(?: en met)?, до
""")
_EVENT = _any_of("""
    demo, meeting, call, interview, appointment, review, release, launch, deadline, flight, trip, conference, workshop,
    talk, presentation, exam, offsite, retro, webinar, party, dinner, lunch, visit, maintenance, freeze, migration,
    audit, training, hackathon, kickoff, cutover, deploy, deployment, vacation, holiday, leave, out of office, ooo, away,
    termin, frist, abgabe, besprechung, urlaub, réunion, démo, rendez-vous, date limite, reunión, cita, fecha límite
""")
_SCHEDULED = _any_of(
    "due(?: on| by)?, (?:scheduled|planned|booked) (?:for|on), (?:takes place|happens|will be held) on"
)
_ON = rf"(?:\b(?:is|are|on|ist|est|es|am|le|el)|:|{MARK} (?:to|-|–))"
_BOUND = re.compile(
    rf"(?:{_UNTIL}|{_SCHEDULED}|{_EVENT}.{{0,40}}?{_ON}|\bdeadline){_THE_DATE}"
    rf"|{MARK} ?(?:まで|까지|为止|截止)|(?:截止到?|截至|直到|締め?切りは|期限は) ?{MARK}|到{MARK}"
)
# What may follow the date: a time of day or a place, but no second statement.
_TAIL = re.compile(
    r"(?:,? (?:at |um |à |a las )?\d\d?(?:[:h]\d\d)? ?(?:am|pm|uhr|h)?(?: [a-z]{1,2}[ct]| utc)?)?"
    r"(?: (?:in|with|for|at) [\w' -]{1,30}| inclusive| eod| statt| ab| im urlaub| abwesend|[^\x00-\u2fff]{1,12})?\W*"
)
_LASTING = re.compile(
    _any_of("""
        was, were, had, did, been, since, ago, every, each, annual(?:ly)?, yearly, monthly, weekly, daily, recurring,
        birthday, born, anniversary, wedding, always, never, usually, because, after, afterwards, then, before, not,
        fiscal, tax, taxes, year, data, logs, records, history, covers, contains, includes, ran, went, took, held, led,
        made, wrote, met, left, got, kept, built, passport, visa, lease, support, supported, released?\\s+date,
        war, waren, wurde, hatte, seit, jede[nrs]?, jährlich, geburtstag, danach, était, été, depuis, chaque,
        anniversaire, fue, era, estuvo, cada, cumpleaños, aniversario, был[аи]?, кажд\\w+
    """)
    + "|毎|每|生日|誕生日|생일|매년|でした|ました|した|了|曾"
)
_PAST = re.compile(r"\b[a-z]{2,}[a-df-z]ed\b")
_STATES = frozenset(
    {"scheduled", "planned", "booked", "closed", "blocked", "paused", "disabled", "locked", "suspended"}
)
_IS = re.compile(r"\b(?:is|are|be|stays?|remains?) $")
_SECOND_FACT = re.compile(
    r"[;(—，；]|[.!。] ?[^\W\d]{2,} |。.| - |, |\b(?:and|but|so|which|who|und|aber|et|mais|y|pero)\b"
)

_DOING = _any_of("""
    debugging, investigating, fixing, refactoring, implementing, reviewing, rebasing, troubleshooting, bisecting,
    waiting (?:for|on), blocked (?:on|by), stuck on, looking into, trying to (?:fix|reproduce|debug|get|find)
""")
_WORK_ITEM = r"(?:\b(?:pr|mr|pull request|issue|ticket|bug|branch|fix|tests?|build|ci|merge|review|pipeline)\b|#\d)"
_NOW = "(?:currently|right now|now|still|today)"
_TASK = re.compile(
    r"\W*(?:(?:i am|i['’]m|we are|we['’]re|(?:the )?user is|is) )?(?:"
    rf"{_NOW},? (?:(?:i am|i['’]m|we are) )?{_DOING}"
    rf"|(?P<bare>(?:{_NOW} )?(?:working on|{_DOING})(?=.{{0,60}}?{_WORK_ITEM}))"
    r"|(?:wip|work in progress|in progress|next steps?|next up|current task|todo (?:for )?(?:today|tomorrow))\b\**(?::|$| -)"
    r"|wip\b|todo (?:for )?(?:today|tomorrow)\b|(?:(?:i|we) )?left off (?:at|on|in|with)\b|in the middle of \w+ing\b"
    r"|(?:arbeitet?|debuggt) gerade\b|wartet? auf (?:die )?(?:ci|review)|nächster schritt ?:|prochaine étape ?:"
    r"|en train de (?:déboguer|corriger)|(?:próximo|siguiente) paso ?:|(?:actualmente )?depurando\b|正在(?:调试|修复|排查))"
)
# "Debugging the build is slow" is a lesson, though it opens like a task.
_A_LESSON = re.compile(
    _any_of("""
        is, are, takes, needs, requires, means, causes, breaks, works, helps, uses, fails, has, can, will, must, should,
        always, never, usually, every, because, since, visa, surgery
    """)
)


def is_preference(text: str) -> bool:
    """Whether the text is an explicit preference, rule or correction. In doubt it is."""
    return states_a_preference(text)


def why_over(text: str, added: date | None, today: date) -> str | None:
    """Why the entry is no longer worth keeping, in a sentence that quotes none of it."""
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.lower().replace("*", "").split())
    if any(map(str.isdigit, text)):
        sentence, dates = marked(text, added)
        known = [day for day in dates if day]
        if len(known) < len(dates) or (known and (today - max(known)).days <= _GRACE_DAYS):
            return None
        # A date that had long passed when it was written down is history.
        if known and not (added and (added - max(known)).days > 366) and _holds_only_until(sentence):
            return f"Its date, {max(known).isoformat()}, has passed."
    if added and (today - added).days >= _TASK_DAYS and _is_task_state(text):
        return f"It was the state of a task on {added.isoformat()}."
    return None


def _holds_only_until(sentence: str) -> bool:
    start, mark, tail = sentence.rpartition(MARK)
    if not _TAIL.fullmatch(tail) or _LASTING.search(sentence) or _SECOND_FACT.search(tail.lstrip(",")):
        return False
    if _SECOND_FACT.search(re.sub(rf"{_WEEKDAY}{MARK}", MARK, start + mark)):
        return False
    if any(word[0] not in _STATES and not _IS.search(start[: word.start()]) for word in _PAST.finditer(start)):
        return False
    return any(found.end() >= len(start) + len(mark) for found in _BOUND.finditer(sentence))


def _is_task_state(text: str) -> bool:
    found = _TASK.match(text)
    if found is None:
        return False
    rest = text[found.end() :]
    return not _A_LESSON.search(rest) and not re.search(r";|[.!] \w|—| - ", rest)
