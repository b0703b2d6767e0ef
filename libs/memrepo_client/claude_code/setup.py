"""Adds memrepo to Claude Code's settings, and takes it out again.

The user's own settings are kept, and what was changed is recorded so that only that is undone. The key goes into a
private file of ours, not into settings.json, which people share and whose `env` Claude's shell can print.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memrepo_client._claude_files import memory_folders
from memrepo_client.claude_code import _shell
from memrepo_client.claude_code._state import short_hash, write_private
from memrepo_client.environment import LOCAL_URL, claude_code_folder, find_url, setting
from memrepo_client.errors import MemrepoError

_FORMAT = 1
_EVENTS = ("SessionStart", "UserPromptSubmit", "SubagentStart", "Stop", "SessionEnd")
_OUR_HOOK = re.compile(
    r"(?:\bmemrepo['\"]? hook|\bmemrepo-hook['\"]?|memrepo_client\.claude_code\.hook)(?: --config .*)?$"
)
_OWN_MEMORY = "autoMemoryEnabled"
_HOOK_SECONDS = 30

_Json = dict[str, Any]


def hook_command(subcommand: Sequence[str]) -> list[str]:
    """Return the command that runs the hook, with this program's full path."""
    program = str(Path(sys.argv[0]).absolute())
    if program.endswith(".py"):
        return [sys.executable, "-P", "-m", "memrepo_client.claude_code.hook"]
    return [program, *subcommand]


def settings_to_add(command: Sequence[str]) -> _Json:
    """Return our part of Claude Code's settings.json."""
    hook = {"type": "command", "command": shlex.join(command), "timeout": _HOOK_SECONDS}
    return {
        "hooks": {event: [{"hooks": [hook]}] for event in _EVENTS},
        "permissions": {"allow": [f"Bash({one} {name}:*)" for one in _shell.spellings() for name in _shell.COMMANDS]},
        _OWN_MEMORY: False,
    }


def install(variables: Mapping[str, str], command: Sequence[str], file: Path | None = None) -> str:
    """Merge our settings into the file, in place of any earlier ones of ours. Return what to tell the user.

    `variables` are the hook's settings, named without MEMREPO_.
    """
    file = _settings_file(file)
    config = _config_of(file)
    with _editing(file) as settings:
        earlier = _read_config(config) if config.exists() else {}
        was_there = earlier.get("was_there", file.exists())
        _remove(settings, earlier)
        ours = settings_to_add([*command, "--config", str(config)])
        record = {
            "format": _FORMAT,
            "variables": ({"TEAMS": teams} if (teams := setting("TEAMS")) else {}) | dict(variables),
            "was_there": was_there,
            "own_memory": settings.get(_OWN_MEMORY),
        }
        for event, groups in ours["hooks"].items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        allowed = settings.setdefault("permissions", {}).setdefault("allow", [])
        record["rules"] = rules = [rule for rule in ours["permissions"]["allow"] if rule not in allowed]
        allowed.extend(rules)
        settings[_OWN_MEMORY] = False
        config.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(config, json.dumps(record, indent=2))
    blocked = ' But "disableAllHooks" is set there: remove it.' if settings.get("disableAllHooks") else ""
    return f"Added memrepo to {file}, and switched off Claude Code's own memory. New conversations have it.{blocked}"


def uninstall(file: Path | None = None) -> str:
    """Take out what `install` added, and delete the key. Return what to tell the user."""
    file = _settings_file(file)
    config = _config_of(file)
    with _editing(file) as settings:
        record, before = _read_config(config) if config.exists() else {}, json.dumps(settings)
        _remove(settings, record)
    if not settings and record.get("was_there") is False:
        file.unlink(missing_ok=True)
    config.unlink(missing_ok=True)
    if json.dumps(settings) == before:
        return f"{file} has nothing of memrepo."
    return f"Took memrepo out of {file}. Your notes stay on the server."


def adopt_variables(file: Path | None = None, url: str | None = None) -> None:
    """Set each MEMREPO_* variable that is unset from an earlier setup, or from the settings' `env`.

    `url` is the server that the user names now. Another server's key is not sent to it.
    """
    file = _settings_file(file)
    with _editing(file) as settings:
        found = {name: str(value) for name, value in settings.get("env", {}).items() if name.startswith("MEMREPO_")}
    if _config_of(file).exists():
        found |= _variables(_config_of(file))
    if find_url(url or setting("URL") or found.get("MEMREPO_URL")) != find_url(found.get("MEMREPO_URL") or LOCAL_URL):
        found.pop("MEMREPO_API_KEY", None)
    for name, value in found.items():
        os.environ.setdefault(name, value)


def load_config(config: Path) -> None:
    """Put the setup's variables into the environment, unless a platform has given this process a session."""
    if not setting("TOKEN"):
        os.environ.update(_variables(config))


def import_offer() -> str | None:
    """Return a sentence about the memory that Claude Code has kept so far, or None if it has none."""
    count = len(memory_folders(claude_code_folder()))
    return f"Claude Code has its own memory of {count:,} project{'' if count == 1 else 's'}." if count else None


def _remove(settings: _Json, record: _Json) -> None:
    """Remove our hooks, also those that were added by hand, and undo what the record says that we changed."""
    hooks = settings.get("hooks", {})
    for event, groups in list(hooks.items()):
        for group in list(groups):
            if ours := [one for one in group.get("hooks", []) if _OUR_HOOK.search(one.get("command", ""))]:
                group["hooks"] = [one for one in group["hooks"] if one not in ours]
                if not group["hooks"]:
                    groups.remove(group)
                    _drop_if_empty(hooks, event)
                    _drop_if_empty(settings, "hooks")
    permissions = settings.get("permissions", {})
    if record.get("rules") and "allow" in permissions:
        permissions["allow"] = [rule for rule in permissions["allow"] if rule not in record["rules"]]
        _drop_if_empty(permissions, "allow")
        _drop_if_empty(settings, "permissions")
    if record and settings.get(_OWN_MEMORY) is False:
        settings[_OWN_MEMORY] = record["own_memory"]
        if record["own_memory"] is None:
            del settings[_OWN_MEMORY]


def _drop_if_empty(parent: _Json, key: str) -> None:
    if not parent[key]:
        del parent[key]


@contextmanager
def _editing(file: Path) -> Iterator[_Json]:
    """Yield the settings, and write them back with their indent and mode if they were changed."""
    try:
        text = file.read_text(encoding="utf-8-sig") if file.exists() else ""
        settings = json.loads(text.strip() or "{}")
        before = json.dumps(settings)
        yield settings
        if json.dumps(settings) != before:
            indent = re.search(r"^[ \t]+", text, re.MULTILINE)
            file.parent.mkdir(parents=True, exist_ok=True)
            new = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
            write_private(file, new, file.stat().st_mode if file.exists() else 0o600)
    except OSError as error:
        raise MemrepoError("invalid", f"Cannot use {error.filename} ({error.strerror}).") from error
    except (ValueError, AttributeError, TypeError) as error:
        cause = error if isinstance(error, ValueError) else "'hooks', 'permissions' or 'env' has another form"
        raise MemrepoError(
            "invalid", f"{file} is not valid ({cause}). Correct it first. Nothing was changed."
        ) from None


def _settings_file(file: Path | None) -> Path:
    # A link into a repository of dotfiles must stay a link.
    return (file or claude_code_folder() / "settings.json").expanduser().resolve()


def _config_of(file: Path) -> Path:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return home.absolute() / "memrepo" / f"claude-code-{short_hash(str(file))}.json"


def _variables(config: Path) -> dict[str, str]:
    return {f"MEMREPO_{name}": value for name, value in _read_config(config)["variables"].items()}


def _read_config(config: Path) -> _Json:
    try:
        found: _Json = json.loads(config.read_bytes())
        if found["format"] == _FORMAT:
            return found
    except (OSError, ValueError, KeyError, TypeError):
        pass
    remedy = "Delete it if it is there, and run `memrepo claude-code install` again."
    raise MemrepoError("not_configured", f"{config} is missing, damaged or from a newer memrepo. {remedy}")
