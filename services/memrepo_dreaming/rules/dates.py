"""Dates in sentences: writing out relative ones, and telling when an entry has ended."""

import re
from datetime import date, timedelta

from memrepo_dreaming.rules.sentences import LONGEST, masked
from memrepo_dreaming.rules.vocabulary import Language, english

_OFFSETS = {"the day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "the day after tomorrow": 2}
# A capital inside a sentence makes a name, as in "USA Today".
_RELATIVE = re.compile(rf"(?:^(?i:{'|'.join(_OFFSETS)})|(?<= )(?:{'|'.join(_OFFSETS)}))(?=[ ,;!]|\.?$)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A date with no year that is further ahead than this may as well be the one that had just passed.
_FURTHEST_AHEAD = timedelta(days=270)
# In an entry with no date of its own, an end that is further back than this may have been written as history.
_FURTHEST_BACK = timedelta(days=365)


def with_dates(text: str, day: date, language: Language) -> str:
    """Write out "tomorrow" and the like. A less certain date stays, with a note of the day on which it was said."""
    if language.find("recurring", masked(text)) or not date.min.year < day.year < date.max.year:
        return text
    for word in reversed(list(_RELATIVE.finditer(masked(text)))):
        before, after = text[: word.start()], text[word.end() :]
        if not english().opening("time_of_day", after.lstrip()):
            is_noun = english().find("before_date", before) or english().opening("auxiliary", after.lstrip())
            preposition = "" if is_noun else "on " if before else "On "
            text = f"{before}{preposition}{day + timedelta(days=_OFFSETS[word[0].lower()])}{after}"
    return f"{text.rstrip('.。')} (said on {day})" if language.find("relative_date", masked(text)) else text


def has_expired(text: str, added: date | None, today: date) -> bool:
    """Return whether the entry as a whole holds until a date that has passed. History never expires."""
    seen = " ".join(masked(text[:LONGEST]).split()).rstrip(".!")
    ending = english().find("end_date", seen)
    if ending is None or len(text) > LONGEST:
        return False
    rest = english().replace("until_then", seen[: ending.start()] + seen[ending.end() :]).strip(" ,:")
    if english().find("outlasts", rest) or english().find("recurring", rest):
        return False
    end = _date_in(ending[0].lower(), added)
    if end is None or end >= today:
        return False
    return (end >= added if added else today - end <= _FURTHEST_BACK) or bool(english().find("arrangement", rest))


def _date_in(phrase: str, added: date | None) -> date | None:
    """Return the date that a phrase of the list `end_date` names, if it is a real one and its year is known."""
    try:
        if iso := re.search(r"\d{4}-\d\d-\d\d", phrase):
            return date.fromisoformat(iso[0])
        name = english().find("month", phrase)
        day, *year = map(int, re.findall(r"\d+", phrase))
        month = _MONTHS.index(name[0][:3] if name else "") + 1
        if year or added is None:
            return date(year[0], month, day) if year else None
        end = date(added.year + ((month, day) < (added.month, added.day)), month, day)
        return end if end - added <= _FURTHEST_AHEAD else None
    except ValueError:
        return None
