"""The one error type, `Problem`. It crosses the bus as it is, and becomes a problem document over HTTP."""

from typing import Literal

from pydantic import BaseModel, Field

Code = Literal[
    "unauthenticated",
    "token_expired",
    "memory_off",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "exists",
    "policy_locked",
    "dreaming_off",
    "unknown_base",
    "session_ended",
    "mismatch",
    "too_large",
    "invalid",
    "secret_detected",
    "busy",
    "internal",
    "unavailable",
]

Reason = Literal["automation", "enterprise_off", "org_off", "user_off"]

STATUS: dict[Code, int] = {
    "unauthenticated": 401,
    "token_expired": 401,
    "memory_off": 403,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "exists": 409,
    "policy_locked": 409,
    "dreaming_off": 409,
    "unknown_base": 409,
    "session_ended": 409,
    "mismatch": 409,
    "too_large": 413,
    "invalid": 422,
    "secret_detected": 422,
    "busy": 429,
    "internal": 500,
    "unavailable": 503,
}


class Failure(BaseModel):
    """A `Problem` as it is sent."""

    code: Code
    detail: str = Field(description="The cause and the remedy.")
    reason: Reason | None = Field(None, description="With `memory_off`: why.")


class Problem(Exception):
    """An error that the caller is told of. `detail` names the cause and the remedy."""

    def __init__(self, code: Code, detail: str, reason: Reason | None = None) -> None:
        # The detail may quote a path or an id, so it stays out of what a traceback would print.
        super().__init__(code)
        self.code: Code = code
        self.detail = detail
        self.reason = reason

    @property
    def is_refusal(self) -> bool:
        """Whether nothing was changed, and asking again will not help."""
        return STATUS[self.code] < 500 and self.code != "busy"

    @property
    def failure(self) -> Failure:
        return Failure(code=self.code, detail=self.detail, reason=self.reason)


def no_such_drive() -> Problem:
    """Return the one refusal for a drive that does not exist and for one that is someone else's."""
    return Problem("not_found", "There is no such drive. A session's answer names its drives.")


def drive_is_busy() -> Problem:
    return Problem("busy", "Too many requests are waiting for this drive. Try again shortly.")


def bad_cursor() -> Problem:
    return Problem("invalid", "The cursor is not one of this list. Use the 'next' of the page before.")


def erased_history() -> Problem:
    return Problem(
        "unknown_base",
        "This checkout is from before something was erased from the drive. Delete it, clone the drive again, and make "
        "your change there.",
    )
