"""What `memrepo-hook` does besides hooks: the setup, and memory commands where only the client is installed."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from memrepo_client._client import Memrepo
from memrepo_client.claude_code import setup
from memrepo_client.claude_code._state import HookSettings
from memrepo_client.content import text_of
from memrepo_client.environment import claude_code_folder, enter_pinned_session, find_key
from memrepo_client.errors import MemrepoError

_RETRY_SECONDS = 3
_ARGUMENTS = {
    "search": ("words",),
    "cat": ("note",),
    "ls": (),
    "remember": ("text",),
    "revise": ("entry", "text"),
    "forget": ("entry",),
}


def run(arguments: Sequence[str], subcommand: Sequence[str]) -> None:
    """Run one command. A failure is one line, and the exit status 1."""
    file = Path(arguments[1]) if arguments[1:] else None
    try:
        if arguments[0] == "--install":
            print(_install(file, subcommand))
        elif arguments[0] == "--uninstall":
            print(setup.uninstall(file))
        else:
            print(_on_notes(_parser().parse_args(arguments)))
    except MemrepoError as error:
        sys.exit(f"memrepo: {error.detail}")


def _install(file: Path | None, subcommand: Sequence[str]) -> str:
    setup.adopt_variables(file)
    settings = HookSettings.find()
    if settings is None:
        raise MemrepoError("not_configured", "The setup needs the platform key. Unset MEMREPO_TOKEN.")
    key = find_key(settings.url)
    with Memrepo(settings.url, key, retry_seconds=_RETRY_SECONDS) as memrepo:
        drive = memrepo.drive(memrepo.get_user(settings.org, settings.user).drive)
        variables = {"URL": settings.url, "API_KEY": key, "ORG": settings.org, "USER": settings.user}
        done = setup.install(variables, setup.hook_command(subcommand), file)
        if not (offer := setup.import_offer()):
            return done
        if sys.stdin.isatty() and input(f"{offer} Import it now? [y/N] ").strip().lower() in ("y", "yes"):
            card = drive.import_notes(claude_code_folder(), skip_secrets=True)
            return "\n".join([done, *(f"Skipped {one.path}: {one.reason}" for one in card.skipped), card.loads.detail])
        return f"{done}\n{offer} To import it, run this again on a terminal."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="memrepo-hook")
    commands = parser.add_subparsers(dest="command")
    for name, positionals in _ARGUMENTS.items():
        command = commands.add_parser(name)
        command.add_argument("--drive")
        for positional in positionals:
            command.add_argument(positional)
    commands.choices["remember"].add_argument("--path")
    commands.choices["remember"].add_argument("--scope", choices=("project", "user"))
    return parser


def _on_notes(asked: argparse.Namespace) -> str:
    enter_pinned_session()
    with Memrepo(retry_seconds=_RETRY_SECONDS) as memrepo:
        notes = memrepo.drive(asked.drive)
        match asked.command:
            case "search":
                hits = notes.search(asked.words).hits
                return "\n".join(f"{hit.id or '-'}\t{hit.path}\t{hit.text}" for hit in hits) or "Nothing was found."
            case "cat":
                return text_of(notes.read(asked.note if Path(asked.note).suffix else f"{asked.note}.md")) or ""
            case "ls":
                return "\n".join(file.path for file in notes.files().files)
            case "remember":
                card = notes.remember(asked.text, path=asked.path, scope=asked.scope)
            case "revise":
                card = notes.revise(asked.entry, asked.text)
            case _:
                card = notes.forget(asked.entry)
        return "\n".join([card.summary, *(remark.detail for remark in (*card.conflicts, *card.warnings))])
