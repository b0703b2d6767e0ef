"""Carries what a button did to the page that the browser returns to, which says so once.

It travels in a short-lived cookie, since a search's address cannot be repeated in a redirect. It holds no text.
"""

import re
from dataclasses import dataclass
from typing import Literal, cast, get_args

from fastapi import Request, Response

from memrepo_gateway.pages import cookies

Code = Literal[
    "forgot", "gone", "changed", "kept", "kept_all", "outdated", "undone", "undone_part", "undone_nothing", "erased"
]

_COOKIE, _SECONDS = "memrepo-outcome", 60
_FIELDS = re.compile(
    rf"({'|'.join(get_args(Code))})\.([a-z0-9]+)\.(\d{{1,15}})\.([0-9a-f]{{40}}|)\.(\d{{1,15}})\.([0-9a-f]{{22}}|)"
)


@dataclass
class ButtonOutcome:
    code: Code
    mount: str
    at: int  # the line of the note, or the number of the hit, where the button was
    revision: str = ""  # the commit that it made
    saved_at: int = 0  # that commit's time in milliseconds, by which it is found once an erasure has changed its id
    entry: str = ""  # the entry that it forgot
    is_shown: bool = False

    def is_due(self, place: int | None = None) -> bool:
        """Return True once: at the first place that is not before the button's, or when no place is given."""
        is_due = not self.is_shown and (place is None or place >= self.at)
        self.is_shown |= is_due
        return is_due


def send(response: Response, request: Request, path: str, outcome: ButtonOutcome) -> None:
    value = f"{outcome.code}.{outcome.mount}.{outcome.at}.{outcome.revision}.{outcome.saved_at}.{outcome.entry}"
    cookies.write(response, request, _COOKIE, path, value, _SECONDS)


def received(request: Request) -> ButtonOutcome | None:
    found = _FIELDS.fullmatch(cookies.read(request, _COOKIE) or "")
    return found and ButtonOutcome(cast(Code, found[1]), found[2], int(found[3]), found[4], int(found[5]), found[6])


def clear(response: Response, request: Request, path: str) -> None:
    cookies.write(response, request, _COOKIE, path, "", 0)
