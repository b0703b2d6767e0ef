"""How long an entry is worth keeping. One is over only if all that it says is over."""

import re
from datetime import date

from memrepo_dreaming.meaning.dates import MARK, marked, marked_relative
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
    audit, training, hackathon, kickoff, cutover, deploy, deployment, vacation, leave, out of office, ooo, away,
    termin, frist, abgabe, besprechung, urlaub, réunion, démo, rendez-vous, date limite, reunión, cita, fecha límite
""")
_SCHEDULED = _any_of(
    "due(?: on| by)?, (?:scheduled|planned|booked) (?:for|on), (?:takes place|happens|will be held) on"
)
_WHICH = r"(?: date| day| window| (?:with|for|to|in|at|of|mit|avec|con) [^:]{1,40}?)?"
_IS_ON = rf" (?:is|are|will be|ist|findet|est|aura lieu|es|será)(?: on| from {MARK} to)?"
_BOUND = re.compile(
    rf"(?:{_UNTIL}|{_SCHEDULED}|{_EVENT}{_WHICH}{_IS_ON}|\b(?:deadline|frist|date limite|fecha límite) ?){_THE_DATE}$"
    rf"|(?:截止到?|截止日期是|直到|締め?切りは|期限は) ?{MARK}$"
)
_BOUND_AFTER = re.compile(" ?(?:まで|까지|为止|截止)")
# With no verb it may be a record, so it counts only if it was written before its date.
_APPOINTMENT = re.compile(rf"{_EVENT}{_WHICH}(?: on| from {MARK} to)?{_THE_DATE}$")
_PASSING = re.compile(rf"{_EVENT}|{_SCHEDULED}|\b(?:expires|valid|is|are)\b")
# What may follow the date: a time of day or a place, but no second statement.
_TAIL = re.compile(
    r"(?:,? (?:at |um |à |a las )?\d\d?(?:[:h]\d\d)? ?(?:am|pm|uhr|h)?(?: [a-z]{1,2}[ct]| utc)?)?"
    r"(?: (?:in|with|for|at) [\w' -]{1,30}| inclusive| eod| statt| ab| im urlaub| abwesend|[^\x00-\u2fff]{1,12})?\W*"
)
_IRREGULAR_PAST = """
    was, were, had, did, been, ran, went, took, (?<!be )held, led, made, wrote, met, left, got, kept, built, taught,
    gave, broke, sold, bought, paid, sent, spent, told, said, saw, knew, drove, flew, grew, won, lost, found, became,
    began, came, threw
"""
_LASTING = re.compile(
    _any_of(f"""
        {_IRREGULAR_PAST}, since, ago, every, each, annual(?:ly)?, yearly, monthly, weekly, daily, recurring,
        birthday, born, anniversary, wedding, always, never, usually, because, after, afterwards, then, before, not,
        last, latest, first, previous, version, quarter, season, rent,
        fiscal, tax, taxes, year, data, logs, records, history, covers, contains, includes,
        passport, visa, lease, support, supported,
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

_DOING = _any_of("debugging, refactoring, implementing, rebasing, troubleshooting, bisecting")
# These are said of a novel or a boat too, so they need a work item.
_BUSY = _any_of("""
    working on, investigating, fixing, reviewing, waiting (?:for|on), blocked (?:on|by), stuck on, looking into,
    trying to (?:fix|reproduce|debug), writing, migrating, testing, in the middle of
""")
_WORK_ITEM = _any_of("""
    pr, mr, pull request, issue, ticket, bug, branch, fix, tests?, build, ci, merge, review, pipeline, refactor(?:ing)?,
    migration, feature, endpoint, deploy, failure, error, crash, leak, rebase, [a-z]+-\\d+
""")
# It ends its phrase: "CI infrastructure" is a job.
_AN_ITEM = rf"#\d|{_WORK_ITEM}(?! (?!(?:in|on|for|to|from|of|with|before|results?|run)\b)[a-z])"
_LABEL = _any_of("""
    wip, work in progress, in progress, next steps?, next up, current task, nächster schritt, prochaine étape,
    próximo paso, siguiente paso
""")
_ME = r"(?:(?:i am|i['’]m|we are|we['’]re|(?:the )?user is|is) )?"
_NOW = "(?:currently|right now|now|still|today),? "
_TASK = re.compile(
    rf"[\[(]?{_ME}(?:{_NOW}{_ME}{_DOING}"
    rf"|(?P<bare>{_DOING}(?= (?:the|an?|why) )|(?:{_NOW}{_ME})?(?:{_BUSY}|{_DOING})(?=.{{0,60}}?(?:{_AN_ITEM})))"
    rf"|{_LABEL}(?: ?:|$| -| on\b|[\])])|todo:? (?:for )?(?:today|tomorrow)\b"
    r"|(?:(?:i|we) )?left off (?:at|on|in|with)\b"
    r"|debuggt gerade\b|wartet? auf (?:die )?(?:ci|review)|en train de déboguer|(?:actualmente )?depurando\b"
    r"|正在(?:调试|修复|排查))"
)
_NOW_ONLY = re.compile(_any_of("right now, at the moment, currently, for now, pid:? ?\\d{3}\\d*"))
# What a process or a service is doing. "Is running Postgres 15" is what it is made of.
_RUNNING = re.compile(
    r"(?:[\w./`-]+ ){1,4}(?:(?:is|are) )?(?:currently |still )?"
    r"(?:(?:running|listening|up)(?: (?:on|at) (?:port |localhost:|:)\d+| in the background| locally)?"
    r"|down|failing|broken|red|in progress)"
    r"(?:,? (?:right now|at the moment|for now|(?:with |as |\()?pid:? ?\d+\)?))*\.?"
)
# These make a relative day a rule, or no day at all.
_ANY_DAY = re.compile(rf"{_any_of('default, defaults, if, when, from, means, usa, only, open, works')}|day\b")
_MORE = re.compile(r";|[.!] \w|—| - |\[\[|, (?:which|but|and|the|it)\b|" + _any_of("always, never, because, means"))
# "Debugging the build needs Docker" opens like a task, but a verb follows.
_A_LESSON = re.compile(
    _any_of(f"{_IRREGULAR_PAST}, is, are, has, can, will, must, should, usually, every, since, fails, helps, works")
    + r"|\b(?!tests|this|its)[a-z]{2,}[^\Ws]s (?!(?:in|on|for|to|from|of)\b)\w|(?<!the )\b[a-z]{3,}ed\b|: "
)


def is_preference(text: str) -> bool:
    """Whether the text is an explicit preference, rule or correction. In doubt it is."""
    plain = _plain(text)
    passing = _is_task_state(plain) or _holds_only_until(_dated(plain, None)[0], ahead=True)
    return states_a_preference(text, passing=passing)


def why_over(text: str, added: date | None, today: date) -> str | None:
    """Why the entry is no longer worth keeping, in a sentence that quotes none of it."""
    text = _plain(text)
    sentence, dates, is_relative = _dated(text, added)
    if dates:
        last = max(day or date.max for day in dates)
        if (today - last).days <= _GRACE_DAYS:
            return None
        # Written long after its date, "Lead at Acme until March 2019" is history.
        history = added is not None and (added - last).days > 366 and not _PASSING.search(sentence)
        if not history and _holds_only_until(sentence, ahead=is_relative or (added is not None and added < last)):
            return f"Its date, {last.isoformat()}, has passed."
    if added and (today - added).days >= _TASK_DAYS and _is_task_state(text):
        return f"It was the state of a task on {added.isoformat()}."
    return None


def _dated(text: str, added: date | None) -> tuple[str, list[date | None], bool]:
    """Also whether its dates count from `added`, which they do only where it names no other."""
    sentence, dates = marked(text, added)
    if dates or _is_task_state(text):
        return sentence, dates, False
    relative, dates = marked_relative(text, added)
    return (text, [], False) if _ANY_DAY.search(relative) else (relative, dates, True)


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("*", "").split()) if len(text) <= _LONGEST else ""


def _holds_only_until(sentence: str, *, ahead: bool) -> bool:
    start, mark, tail = sentence.rpartition(MARK)
    if not mark or not _TAIL.fullmatch(tail) or _LASTING.search(sentence) or _SECOND_FACT.search(tail.lstrip(",")):
        return False
    head = start + mark
    if _SECOND_FACT.search(re.sub(_WEEKDAY + MARK, MARK, head)):
        return False
    if any(word[0] not in _STATES and not _IS.search(start[: word.start()]) for word in _PAST.finditer(start)):
        return False
    return bool(_BOUND.search(head) or _BOUND_AFTER.match(tail) or (ahead and _APPOINTMENT.search(head)))


def _is_task_state(text: str) -> bool:
    if _NOW_ONLY.search(text) and _RUNNING.fullmatch(text):
        return not (_LASTING.search(text) or _SECOND_FACT.search(text.partition("pid")[0].rstrip("(, ")))
    found = _TASK.match(text)
    if found is None:
        return False
    rest = text[found.end() :]
    return not (_MORE.search(rest) or (found["bare"] and _A_LESSON.search(rest)))
