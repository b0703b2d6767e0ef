"""The `session` commands, which open, change and end a session, and manage its guests."""

import shlex
from typing import Annotated, Literal

import typer

from memrepo_cli.commands.common import Call, command, session_id
from memrepo_cli.output import screen
from memrepo_client import MemrepoError

app = typer.Typer(
    help="Open or end a session, change its project, or share a guest's drive with it.", no_args_is_help=True
)

Session = Annotated[str | None, typer.Argument(help="MEMREPO_SESSION by default.")]
Guest = Annotated[str, typer.Argument(help="A user of the same organization.")]


@app.command("open")
@command
def open_session(
    call: Call,
    origin: Annotated[Literal["user", "automation"], typer.Option(help="An automation has no memory.")] = "user",
    access: Annotated[Literal["write", "read", "none"] | None, typer.Option(help="write by default.")] = None,
    project: Annotated[str | None, typer.Option(help="Your id for the project, or its git remote.")] = None,
    task: Annotated[str | None, typer.Option(help="What the user asked for, to recall relevant entries.")] = None,
    external_id: Annotated[str | None, typer.Option(help="Your id for it; reuse it to resume the session.")] = None,
    source: Annotated[str | None, typer.Option(help="The source link for the entries that it saves.")] = None,
    interface: Annotated[Literal["mcp", "git", "rest"] | None, typer.Option(help="How the agent saves.")] = None,
    env: Annotated[bool, typer.Option("--env", help="Print only its variables, for a shell's eval.")] = False,
) -> None:
    """Open a session. Prints its variables, and the instructions and context for the agent's prompt."""
    session = call.connect().open_session(
        call.need("org"),
        call.need("user"),
        origin=origin,
        access=access,
        project=project,
        task=task,
        external_id=external_id,
        url=source,
        interface=interface,
        teams=call.team or None,
    )
    if call.json:
        print(screen.as_json(session.opened))
    if not session.enabled:
        raise MemrepoError(
            "memory_off",
            f"Memory is off for this session ({session.reason}). `memrepo policy show` has the switches.",
            reason=session.reason,
        )
    if (missing := len(set(call.team or ())) - sum(mount.kind == "team" for mount in session.mounts)) > 0:
        screen.hint(f"Not mounted: {missing} of the teams. `memrepo team list --user USER` has those of a user.")
    if not call.json:
        for name, value in session.environment.items():
            screen.say(f"export {name}={shlex.quote(value)}")
        if not env:
            screen.say(f"\n{session.prompt}".rstrip("\n"))


@app.command()
@command
def end(call: Call, session: Session = None) -> None:
    """End a session. Its token stops working."""
    session = session_id(session)
    call.connect().end_session(session)
    call.answer({"session": session, "ended": True}, lambda _: screen.say(f"Ended {session}"))


@app.command()
@command
def set_project(
    call: Call,
    project: Annotated[str, typer.Argument(help="Its id or its git remote, or '' for none.")],
    session: Session = None,
    interface: Annotated[Literal["mcp", "git", "rest"] | None, typer.Option(help="How the agent saves.")] = None,
) -> None:
    """Move a session to another project. Prints the new instructions and context for the agent's prompt."""
    from memrepo_client.prompt import prompt_of

    changed = call.connect().set_project(session_id(session), project or None, interface=interface)
    prompt = prompt_of(changed.instructions or "", changed.context or "", changed.mounts)
    call.answer(changed, lambda _: screen.say(prompt.rstrip("\n")))


@app.command()
@command
def mounts(call: Call, session: Session = None) -> None:
    """List the teams' and guests' drives that a session may use."""
    found = call.connect().mounts(session_id(session))
    rows = ((mount.name, mount.kind, mount.access, mount.drive) for mount in found)
    call.answer(
        {"mounts": found}, lambda _: screen.table(("NAME", "KIND", "ACCESS", "ID"), rows, empty="Nothing is mounted.")
    )


@app.command()
@command
def add_guest(
    call: Call,
    guest: Guest,
    session: Session = None,
    access: Annotated[Literal["write", "read"], typer.Option(help="What the session may do there.")] = "read",
) -> None:
    """Mount the drive of someone who has joined the session and chosen to share it."""
    mount = call.connect().add_guest(session_id(session), guest, access=access)
    call.answer(mount, lambda _: screen.say(f"Mounted {screen.one_line(mount.name)} ({mount.access}): {mount.drive}"))


@app.command()
@command
def remove_guest(call: Call, guest: Guest, session: Session = None) -> None:
    """Unmount a guest's drive."""
    call.connect().remove_guest(session_id(session), guest)
    call.answer({"guest": guest, "removed": True}, lambda _: screen.say(f"Removed {screen.one_line(guest)}"))
