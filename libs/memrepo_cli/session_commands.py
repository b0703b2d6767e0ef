"""`session open` and `session end`."""

import shlex
from typing import Annotated, Literal

import typer

from memrepo_cli import screen
from memrepo_cli.calling import Call, command
from memrepo_client import MemrepoError
from memrepo_client._environment import setting

app = typer.Typer(help="Open or end a session.", no_args_is_help=True)


@app.command("open")
@command
def open_session(
    call: Call,
    origin: Annotated[Literal["user", "automation"], typer.Option(help="An automation has no memory.")] = "user",
    access: Annotated[Literal["write", "read", "none"] | None, typer.Option(help="write by default.")] = None,
    external_id: Annotated[str | None, typer.Option(help="Your name for it. The same again resumes it.")] = None,
    source: Annotated[str | None, typer.Option(help="The link that stamps what it learns.")] = None,
    interface: Annotated[Literal["mcp", "git", "rest"] | None, typer.Option(help="For its instructions.")] = None,
    env: Annotated[bool, typer.Option("--env", help="Print only its variables, for a shell's eval.")] = False,
) -> None:
    """Open a session. Prints its variables, and the instructions and context for the agent's prompt."""
    session = call.connect().open_session(
        call.need("org"),
        call.need("user"),
        origin=origin,
        access=access,
        external_id=external_id,
        url=source,
        interface=interface,
    )
    if call.json:
        print(screen.as_json(session.opened))
    if not session.enabled:
        raise MemrepoError(
            "memory_off",
            f"Memory is off for this session ({session.reason}). `memrepo policy show` has the switches.",
            reason=session.reason,
        )
    if not call.json:
        for name, value in session.environment.items():
            screen.say(f"export {name}={shlex.quote(value)}")
        if not env:
            screen.say(f"\n{session.prompt}".rstrip("\n"))


@app.command()
@command
def end(call: Call, session: Annotated[str | None, typer.Argument(help="MEMREPO_SESSION by default.")] = None) -> None:
    """End a session. Its token stops working."""
    if not (session := session or setting("SESSION")):
        raise MemrepoError("not_configured", "No session is named. Give its id, or set MEMREPO_SESSION.")
    call.connect().end_session(session)
    call.answer({"session": session, "ended": True}, lambda _: screen.say(f"Ended {session}"))
