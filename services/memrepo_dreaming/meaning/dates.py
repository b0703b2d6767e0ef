"""The dates that a text names."""

import re
from calendar import monthrange
from datetime import date, timedelta

_MONTH_NAMES = (
    "january jan januar janvier enero gennaio janeiro januari января",
    "february feb februar février febrero febbraio fevereiro februari февраля",
    "march mar märz mars marzo março maart марта",
    "april apr avril abril aprile апреля",
    "may mai mayo maggio maio mei мая",
    "june jun juni juin junio giugno junho июня",
    "july jul juli juillet julio luglio julho июля",
    "august aug août agosto augustus августа",
    "september sep sept septembre septiembre settembre setembro сентября",
    "october oct oktober octobre octubre ottobre outubro октября",
    "november nov novembre noviembre novembro ноября",
    "december dec dezember décembre diciembre dicembre dezembro декабря",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\b"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>20\d\d)"
# Inside a path, a version or an identifier, digits are no date.
_START, _END = r"(?<![a-z\d_/.=`-])", r"(?![a-z\d_/`-]|[.:]\w)"
_FORMS = [
    re.compile(_START + form + _END)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:t[\d:]{{5,8}}z?)?",
        rf"(?:{_YEAR}[年년] ?)?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일号]",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<either>\d\d?)/(?P<other>\d\d?)/{_YEAR}",
        rf"(?:\d\d?[-–])?{_DAY}\.? (?:of |de )?{_MONTH}(?:\.?,? (?:de )?{_YEAR})?",
        rf"{_MONTH}\.? (?:\d\d?[-–])?{_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH} (?:de )?{_YEAR}",
    )
]
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {"today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0, "tomorrow": 1}
_DAYS |= {"the day after tomorrow": 2, "demain": 1, "aujourd'hui": 0, "heute": 0, "übermorgen": 2}
# "On Friday" may be every Friday, and "until today" whichever day it is.
_RELATIVE = re.compile(
    rf"{_START}(?:(?<!until )(?<!through )(?=to(?:day|night))|(?!to(?:day|night)))"
    rf"(?:(?P<day>{'|'.join(_DAYS)})|(?:this |next |(?<=until )|(?<=till ))(?P<weekday>{'|'.join(WEEKDAYS)})"
    rf"|(?:this|next) week(?:end)?)(?: morning| afternoon| evening| night)?(?!['’]){_END}"
)
_DIGIT = re.compile(r"\d")
MARK = "@@"
# A date without a year that lies just before the entry was written is late, not a year ahead.
_LATE = timedelta(days=7)


def marked(text: str, added: date | None) -> tuple[str, list[date | None]]:
    """The lower-case text with `MARK` for each date, and the dates: None for one that cannot be told."""
    found: list[date | None] = []
    if not _DIGIT.search(text):
        return text, found

    def note(match: re.Match[str]) -> str:
        try:
            found.append(_date(match.groupdict(), added))
        except (ValueError, OverflowError):
            found.append(None)
        return MARK

    for form in _FORMS:
        text = form.sub(note, text)
    return text, found


def marked_relative(text: str, added: date | None) -> tuple[str, list[date | None]]:
    """As `marked`, for the days that are counted from when the entry was added. Of several readings, the latest."""
    found: list[date | None] = []

    def note(match: re.Match[str]) -> str:
        try:
            found.append(added + timedelta(_days_ahead(match, added)) if added else None)
        except OverflowError:
            found.append(None)
        return MARK

    return _RELATIVE.sub(note, text), found


def _days_ahead(match: re.Match[str], added: date) -> int:
    if match["day"]:
        return _DAYS[match["day"]]
    weekday = WEEKDAYS.index(match["weekday"]) if match["weekday"] else 6
    return ((weekday - added.weekday()) % 7 or 7) + (7 if match[0].startswith("next") else 0)


def _date(parts: dict[str, str], added: date | None) -> date | None:
    """Of several readings, the latest."""
    if "either" in parts:
        low, high = sorted((int(parts["either"]), int(parts["other"])))
        return date(int(parts["year"]), high, low) if high <= 12 else date(int(parts["year"]), low, high)
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    if parts["year"]:
        year = int(parts["year"])
        return date(year, month, int(parts.get("day") or monthrange(year, month)[1]))
    if added is None:
        return None
    day = date(added.year, month, int(parts["day"]))
    return day if day >= added - _LATE else day.replace(year=day.year + 1)
