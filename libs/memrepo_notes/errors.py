"""The one error that the note library raises for bad input."""

from typing import Literal


class Refused(Exception):
    """A change that cannot be made. `code` is the API's error code, and `detail` names the cause and the remedy."""

    def __init__(self, code: Literal["invalid", "exists", "not_found", "too_large"], detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
