"""Chooses a page's language, and translates its text, numbers and dates.

The English text is in the source, and each other language is a gettext catalogue in `locales/`. The language of the
request that is being answered is in a context variable.
"""

import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import date
from functools import cache
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from io import BytesIO

from babel import dates, lists, negotiate_locale, numbers
from babel.messages import mofile, pofile

SOURCE = "en"
# Each language, with the locale that formats its numbers and dates.
LOCALES = {SOURCE: "en_GB", "de": "de_DE"}

_ACCEPTED = re.compile(r"([A-Za-z0-9-]+)\s*(?:;\s*q=([01](?:\.\d+)?))?")

_current = ContextVar("language", default=SOURCE)


def choose(named: str | None, accept_language: str) -> None:
    """Use the language that the link names if the pages have it, or else the best that the browser accepts."""
    weights = {tag: float(weight or 1) for tag, weight in _ACCEPTED.findall(accept_language)}
    accepted = sorted(filter(weights.get, weights), key=weights.__getitem__, reverse=True)
    wanted = [re.split("[-_]", tag)[0].lower() for tag in [named or "", *accepted]]
    _current.set(negotiate_locale(wanted, LOCALES) or SOURCE)


def current() -> str:
    return _current.get()


@cache
def _translations(language: str) -> NullTranslations:
    if language == SOURCE:
        return NullTranslations()
    compiled = BytesIO()
    with (files(__package__) / "locales" / f"{language}.po").open("rb") as catalogue:
        mofile.write_mo(compiled, pofile.read_po(catalogue))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def N_(message: str) -> str:
    """Mark a constant for the catalogue. Translate it with `_` where it is shown."""
    return message


def _(message: str, /, **values: object) -> str:
    """Translate a message, and fill in its `%(name)s` placeholders. A `Markup` stays one, and escapes the values."""
    return type(message)(_translations(current()).gettext(message)) % values


def ngettext(one: str, many: str, count: int, /, **values: object) -> str:
    """Like `_`, for a message that depends on a count. `%(num)s` is the count."""
    return type(one)(_translations(current()).ngettext(one, many, count)) % {**values, "num": number(count)}


def number(value: float) -> str:
    return numbers.format_decimal(value, "#,##0.#", LOCALES[current()])


def listed(items: list[str]) -> str:
    """Join items as in "a, b and c"."""
    return lists.format_list(items, locale=LOCALES[current()])


def size(count: int) -> str:
    if count < 1_000:
        return ngettext("%(num)s byte", "%(num)s bytes", count)
    return f"{number(count / 1_000)} kB" if count < 1_000_000 else f"{number(count / 1_000_000)} MB"


def day(when: date | str) -> str:
    """Format a date. A note's date can be any text, which is shown as it is if it does not parse."""
    with suppress(ValueError):
        return dates.format_date(date.fromisoformat(when) if isinstance(when, str) else when, locale=LOCALES[current()])
    return str(when)[:24]
