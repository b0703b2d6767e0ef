"""The one error that the client raises."""


class MemrepoError(Exception):
    """A request was refused or failed. Tell the causes apart by `code`; a newer server may add codes.

    The client's own codes are `unreachable`, `bad_answer`, `not_configured` and `git_failed`.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        status: int | None = None,
        reason: str | None = None,
        trace_id: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.status = status
        self.reason = reason
        self.trace_id = trace_id
        self.retry_after = retry_after
        # True if an attempt at a change got no clear response, so the change may have been made.
        self.maybe_applied = False

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"
