"""What a page says when something has failed. The API's own details are for programmers, and are never shown."""

from memrepo_contracts.problems import Code, Problem, Reason
from memrepo_gateway.pages.language import N_


class PageMessage:
    """The heading and the sentences of a page that only has something to say. The template translates them."""

    def __init__(self, title: str, *sentences: str) -> None:
        self.title, self.sentences = title, sentences


class PageProblem(Problem):
    """A failure for which the page has words of its own."""

    def __init__(self, code: Code, message: PageMessage) -> None:
        super().__init__(code, message.title)
        self.message = message


_AGAIN = N_("Open Memory again from your agent platform, which signs you in.")
_HOUR = N_("A visit lasts an hour.")
_KEPT = N_(
    "Your agent neither reads nor saves notes. Any that you had are kept, and the ⋯ menu exports or erases them."
)
_OFF = N_("Memory is off for your organization")
_RELOAD = N_("Nothing was changed. Go back, reload the page and try again.")
_UNSURE = N_("Try again in a moment. If you were changing something, it may still take effect.")
_OUTDATED = PageMessage(N_("Your memory has changed since this page was loaded"), _RELOAD)

LINK_USED = PageMessage(N_("This link has been used"), N_("A sign-in link works only once."), _AGAIN)
LINK_EXPIRED = PageMessage(N_("This link has expired"), N_("A sign-in link lasts an hour."), _AGAIN)
LINK_BAD = PageMessage(N_("This link does not work"), N_("It may have been cut short when it was copied."), _AGAIN)
SIGNED_OUT = PageMessage(N_("You are signed out"), _AGAIN)
STALE_FORM = PageMessage(N_("This form is too old, or is not from this page"), _RELOAD)
ERASED_SINCE = PageMessage(N_("Something has been erased since this page was loaded"), _RELOAD)
NOT_ADMIN = PageMessage(N_("This page is for admins"), N_("If you are one, open it from your platform’s settings."))

_BY_CAUSE: dict[Code | Reason, PageMessage] = {
    "unauthenticated": PageMessage(
        N_("You are not signed in"), _HOUR, _AGAIN, N_("If you just did, allow cookies for this site.")
    ),
    "token_expired": PageMessage(N_("Your visit has ended"), _HOUR, _AGAIN),
    "org_off": PageMessage(_OFF, N_("An admin has turned it off."), _KEPT),
    "enterprise_off": PageMessage(_OFF, N_("Your enterprise has turned it off."), _KEPT),
    "user_off": PageMessage(
        N_("Your memory is off"), N_("Nothing changes while it is off. Turn it on, and try again.")
    ),
    "forbidden": PageMessage(N_("You are not allowed to do that"), N_("Nothing was changed.")),
    "not_found": PageMessage(N_("There is nothing here"), N_("It may have been moved, forgotten or erased.")),
    "policy_locked": PageMessage(
        N_("This switch is locked"), N_("The enterprise has set memory to always on or always off.")
    ),
    "dreaming_off": PageMessage(N_("Dreams are off"), N_("An admin has turned them off for your organization.")),
    "exists": _OUTDATED,
    "mismatch": _OUTDATED,
    "unknown_base": ERASED_SINCE,
    "too_large": PageMessage(
        N_("There is no room for that"), N_("Nothing was changed. It is more than your memory or this page can take.")
    ),
    "secret_detected": PageMessage(
        N_("That cannot be kept"), N_("It seems to hold a password, a key or a card number. Nothing was changed.")
    ),
    "busy": PageMessage(N_("Memory is busy"), N_("Try again in a moment.")),
    "internal": PageMessage(N_("Something went wrong on our side"), _UNSURE),
    "unavailable": PageMessage(N_("Memory is not answering"), _UNSURE),
}
_OTHER = PageMessage(N_("That did not work"), N_("The address or the form is incomplete or out of date."), _RELOAD)


def message_of(problem: Problem) -> PageMessage:
    if isinstance(problem, PageProblem):
        return problem.message
    return _BY_CAUSE.get(problem.reason or problem.code, _OTHER)
