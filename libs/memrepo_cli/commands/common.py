"""What the commands that call a server share: their options, the choice of credential, and their exit codes."""

import inspect
import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from memrepo_cli.output import screen
from memrepo_client import MemrepoError
from memrepo_client.environment import enter_pinned_session, find_key, find_url, setting

if TYPE_CHECKING:
    from memrepo_client import Drive, Memrepo

T = TypeVar("T")

RETRY_SECONDS = 3
_CLOSED_PIPE = 141
_EXIT_CODES = {
    2: ("not_configured",),
    3: ("not_found",),
    4: ("unauthenticated", "token_expired", "forbidden", "memory_off", "session_ended", "policy_locked"),
    5: ("invalid", "too_large", "secret_detected", "exists", "mismatch", "unknown_base"),
    6: ("unreachable", "unavailable", "busy"),
    7: ("dream_failed",),
}


def _option(about: str, *names: str) -> Any:
    return typer.Option(*names, help=about, rich_help_panel="Server and user", show_default=False)


@dataclass
class Call:
    """The options of every command that calls a server. A flag overrides its MEMREPO_* variable."""

    org: Annotated[str | None, _option("The organization, or MEMREPO_ORG.")] = None
    user: Annotated[str | None, _option("The user, or MEMREPO_USER.")] = None
    team: Annotated[list[str] | None, _option("A team's drive in place of the user's. A session mounts it.")] = None
    drive: Annotated[str | None, _option("A drive's id, or a mount's name in a session; or MEMREPO_DRIVE.")] = None
    url: Annotated[str | None, _option("The server, or MEMREPO_URL; http://127.0.0.1:8080 by default.")] = None
    token: Annotated[str | None, _option("A session's token, or MEMREPO_TOKEN.")] = None
    api_key: Annotated[str | None, _option("The platform key, or MEMREPO_API_KEY.")] = None
    data_dir: Annotated[Path | None, _option("Where a local server keeps its key, or MEMREPO_DATA_DIR.")] = None
    json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False

    def __post_init__(self) -> None:
        self.stack = ExitStack()

    def connect(self, *, as_platform: bool = True) -> "Memrepo":
        """Return a client that is closed when the command ends.

        If the environment has both a key and a token, `as_platform` chooses the key.
        """
        from memrepo_client import Memrepo

        if not as_platform and enter_pinned_session() and any((self.url, self.token, self.api_key, self.data_dir)):
            raise MemrepoError(
                "forbidden", "In this shell, notes are reached as its session. Leave out the server and the credential."
            )
        url = find_url(self.url)
        credential = self.api_key if self.token is None else self.token
        if credential is None:
            token = None if self.data_dir else setting("TOKEN")
            try:
                credential = token if token and not as_platform else find_key(url, self.data_dir)
            except MemrepoError:
                if token is None:
                    raise
                credential = token
        return self.stack.enter_context(Memrepo(url, credential, retry_seconds=RETRY_SECONDS))

    def notes(self, *, as_platform: bool = False) -> "Drive":
        """Return the drive that the options name.

        No session is opened for it, since sessions count toward notes going stale.
        """
        from memrepo_contracts.ids import DRIVE_PATTERN, team_drive_of

        memrepo = self.connect(as_platform=as_platform)
        as_session = self.token or (setting("TOKEN") and not (as_platform or self.api_key or self.data_dir))
        if self.team:
            if len(self.team) > 1 or self.drive:
                raise MemrepoError("not_configured", "This works on one drive. Give one --team, or --drive.")
            if not as_session:
                return memrepo.drive(memrepo.get_team(self.need("org"), self.team[0]).drive)
            session = memrepo.get_session(session_id(None))
            return memrepo.drive(team_drive_of(session.org, self.team[0]))
        if drive := self.drive or (None if self.org or self.user else setting("DRIVE")):
            if as_session and setting("SESSION") and not re.fullmatch(DRIVE_PATTERN, drive):
                drive = next((mount.drive for mount in memrepo.mounts(session_id(None)) if mount.name == drive), drive)
            return memrepo.drive(drive)
        if as_session:
            raise MemrepoError(
                "not_configured", "A session's token reaches its own drives only. Name one with --drive, and no user."
            )
        return memrepo.drive(memrepo.get_user(self.need("org"), self.need("user")).drive)

    def need(self, name: str) -> str:
        """Return the option with this name, or else its variable. Raise `not_configured` if neither is set."""
        return required(name, getattr(self, name))

    def answer(self, value: T, show: Callable[[T], object]) -> None:
        """Print the value as JSON if `--json` was given, and otherwise pass it to `show`."""
        if self.json:
            print(screen.as_json(value))
        else:
            show(value)


def required(name: str, flag: str | None) -> str:
    if found := setting(name.upper()) if flag is None else flag:
        return found
    raise MemrepoError("not_configured", f"No {name} is named. Pass --{name}, or set MEMREPO_{name.upper()}.")


def session_id(given: str | None) -> str:
    if found := given or setting("SESSION"):
        return found
    raise MemrepoError("not_configured", "No session is named. Give its id, or set MEMREPO_SESSION.")


def command(body: Callable[..., None]) -> Callable[..., None]:
    """Turn a function whose first parameter is a `Call` into a typer command with `Call`'s fields as options.

    The command prints a `MemrepoError` as one line, and exits with the matching code.
    """
    shared = inspect.signature(Call).parameters
    own = list(inspect.signature(body).parameters.values())[1:]

    @wraps(body)
    def run(**given: Any) -> None:
        call = Call(**{name: given.pop(name) for name in shared})
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with call.stack:
                body(call, **given)
            sys.stdout.flush()
        except MemrepoError as error:
            _fail(error, call.json)
        except BrokenPipeError:
            # Otherwise Python fails again when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_CLOSED_PIPE)

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _fail(error: MemrepoError, as_json: bool) -> None:
    doubt = " The change may have been made." if error.maybe_applied else ""
    if as_json:
        fields = ("code", "detail", "status", "reason", "trace_id", "maybe_applied")
        print(screen.as_json({name: getattr(error, name) for name in fields}), file=sys.stderr)
    else:
        screen.hint(f"memrepo: {error.detail}{doubt}")
    # A code that only a newer server knows is mapped by its HTTP status.
    by_status = {401: 4, 403: 4, 404: 3, 409: 5, 413: 5, 422: 5, 429: 6, 503: 6}.get(error.status or 0, 1)
    known = next((status for status, codes in _EXIT_CODES.items() if error.code in codes), by_status)
    sys.exit(1 if error.code == "bad_answer" else known)
