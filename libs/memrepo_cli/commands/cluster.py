"""The commands that work directly on NATS: `backup`, `restore`, `repair` and `doctor`."""

import shutil
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from memrepo_cli.output import progress, screen

T = TypeVar("T")

DataDir = Annotated[
    Path | None, typer.Option(help="The folder of `memrepo serve`, running or not, in place of MEMREPO_NATS_URL.")
]


def backup(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Each backup is a new folder in it, named by its time.")
    ],
    data_dir: DataDir = None,
    keep: Annotated[int | None, typer.Option(min=1, help="Afterwards, remove all but this many backups.")] = None,
) -> None:
    """Back up everything, while memrepo runs. Prints the backup's path."""
    from memrepo_cli.backup import create, layout
    from memrepo_cli.host import data_dir as served
    from memrepo_cli.host import nats_target
    from memrepo_runtime.errors import CannotStart

    source = nats_target.folder_of(data_dir)

    async def work() -> tuple[Path, layout.Manifest]:
        async with nats_target.connect(source, "backup") as (client, _):
            with layout.new_backup(folder) as draft, progress.bars() as report:
                secret = served.read(source / served.TOKEN_SECRET) if source else None
                path, manifest = await create.take(client, draft, secret, report)
                if keep and not manifest.unreadable and not manifest.damaged_stores:
                    layout.prune(folder, keep)
                return path, manifest

    path, manifest = _run(work(), "No backup was made.")
    screen.hint(f"Backed up {manifest.drives:,} drives and {manifest.messages:,} other messages.")
    screen.say(str(path))
    if manifest.unreadable:
        raise CannotStart(
            f"The backup lacks {len(manifest.unreadable):,} drives that cannot be read, such as "
            f"{manifest.unreadable[0]}; its manifest names them. No older backup was removed. Run `memrepo repair`."
        )
    if manifest.damaged_stores:
        raise CannotStart(
            f"The backup lacks messages of {', '.join(manifest.damaged_stores)} that NATS counts but cannot read. No "
            "older backup was removed. On a cluster, replace the data of the server that leads that stream. On one "
            "server, restore this backup into an empty NATS."
        )


def restore(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A backup, or a folder of them for its newest.")],
    data_dir: DataDir = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the backup's files.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Accept a backup that lacks drives.")] = False,
) -> None:
    """Restore a backup into an empty cluster. Services that run there pause until it is done."""
    from memrepo_cli.backup import later_erasures, layout
    from memrepo_cli.backup import restore as restoring
    from memrepo_cli.host import data_dir as served
    from memrepo_cli.host import nats_target
    from memrepo_runtime.errors import CannotStart

    target = None if check else nats_target.folder_of(data_dir)
    path, manifest = layout.find(folder)
    if manifest.unreadable and not partial:
        raise CannotStart(
            f"The backup {path} lacks {len(manifest.unreadable):,} drives, which would come back empty. "
            "Name an older one, or add --partial."
        )
    secret = served.read(path / layout.TOKEN_SECRET)

    def restore_secret() -> None:
        if target and secret:
            served.write_private(target / served.TOKEN_SECRET, secret)

    async def work() -> later_erasures.RestoreSource:
        with progress.bars() as report:
            layout.verify(path, manifest, report)
            with later_erasures.without_later_erasures(path, manifest) as source:
                if not check:
                    async with nats_target.connect(target, "restore", allow_new=True) as (client, replicas):
                        await restoring.restore(client, replicas, source, report, restore_secret)
                return source

    advice = "Run the restore again: the services stay paused until one is finished."
    source = _run(work(), "The check was not finished." if check else advice)
    what = f"{manifest.drives:,} drives and {manifest.messages:,} other messages"
    screen.say(f"{'Checked' if check else 'Restored'} {what}, as of {manifest.started_at:%F %T} UTC, from {path}.")
    if source.owners:
        screen.say(
            f"What was erased or deleted since is left out, for {source.owners:,} users, teams or organizations."
        )
    for newer in source.unread:
        screen.say(f"The newer backup {newer} is damaged. Erase again what only it knew to be erased.", "yellow")
    if not check and not (target and secret):
        where = f"the one in {path / layout.TOKEN_SECRET}" if secret else "the one that the old cluster had"
        screen.hint(f"Sessions' tokens and webhooks' signatures stay valid only if MEMREPO_TOKEN_SECRET is {where}.")


def repair(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Drives and switches, as the doctor names them. By default, all."),
    ] = None,
    data_dir: DataDir = None,
    backups: Annotated[
        Path | None, typer.Option("--backup", metavar="DIR", help="A backup, or a folder of them for its newest.")
    ] = None,
    accept_loss: Annotated[bool, typer.Option("--accept-loss", help="Repair even if something is lost.")] = False,
) -> None:
    """Repair what is damaged, from a whole replica, the readable records or a backup, and say what was lost."""
    from memrepo_cli.backup import layout
    from memrepo_cli.backup import repair as repairing
    from memrepo_cli.host import damage_scan, nats_target
    from memrepo_runtime.errors import CannotStart
    from memrepo_runtime.telemetry import configure_logs

    configure_logs("critical")  # The output says what the log would.
    subjects, folder = [damage_scan.subject_named(name) for name in names or ()], nats_target.folder_of(data_dir)
    source = repairing.BackupSource(*layout.find(backups)) if backups else None

    async def work() -> set[str]:
        states: set[str] = set()
        if source:
            with progress.bars() as report:
                layout.verify(source.path, source.manifest, report)
        async with nats_target.connect(folder, "repair") as (client, replicas):
            async for subject, (state, lines) in repairing.repair(client, replicas, subjects, source, accept_loss):
                screen.say(f"{state:12}{damage_scan.name_of(subject)}", "green" if state == "repaired" else "red")
                screen.say("\n".join(f"{'':12}{line}" for line in lines))
                states.add(state)
        return states

    states = _run(work(), "Run the repair again.")
    if "would lose" in states:
        raise CannotStart("What would lose something is unchanged. Name a newer --backup, or add --accept-loss.")
    if not states:
        screen.say("Nothing is damaged.")
    sys.exit(1 if "failed" in states else 0)


def doctor(
    data_dir: DataDir = None,
    monitor: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A NATS server's monitoring port, such as http://nats-0:8222; one for each."),
    ] = None,
    all_drives: Annotated[bool, typer.Option("--all-drives", help="Read every drive, and not 100 of them.")] = False,
) -> None:
    """Check NATS, the services, the drives and the model, and say what to fix. Exits 1 on a fault, 3 if unsure."""
    from memrepo_cli.doctor import collect
    from memrepo_cli.host import nats_target

    async def work() -> set[str]:
        verdicts: set[str] = set()
        async for finding in collect.examine(nats_target.folder_of(data_dir), monitor or [], all_drives):
            colour = {"ok": "green", "fault": "red"}.get(finding.verdict, "yellow")
            screen.say(f"{finding.verdict:8}{finding.check:14}{screen.one_line(finding.detail)}", colour)
            verdicts.add(finding.verdict)
        return verdicts

    verdicts = _run(work(), "The checks were not finished.")
    sys.exit(1 if "fault" in verdicts else 3 if "unknown" in verdicts else 0)


def _run(work: Coroutine[Any, Any, T], outcome: str) -> T:
    """Run the coroutine, and turn its failures into `CannotStart`, with `outcome` as the last sentence.

    SIGTERM and Ctrl-C both cancel it, so that it can clean up.
    """
    import asyncio
    import signal
    import sqlite3

    import uvloop

    from memrepo_runtime.errors import OUTAGE, CannotStart

    async def stoppable() -> T:
        if not shutil.which("git"):
            work.close()
            raise CannotStart("This command needs the git program. Install git, and put it on PATH.")
        task = asyncio.ensure_future(work)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            return await task
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    try:
        return uvloop.run(stoppable())
    except asyncio.CancelledError:
        raise CannotStart(f"Stopped. {outcome}") from None
    except OUTAGE as error:
        raise CannotStart(
            f"NATS failed ({str(error) or 'no answer'}); `memrepo doctor` may say why. {outcome}"
        ) from None
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(f"Cannot use a file ({error}). Check the free space and the permissions. {outcome}") from None
