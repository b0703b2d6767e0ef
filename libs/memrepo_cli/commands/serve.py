"""The commands that run services: `serve` for all four on one machine, and `run` for one of a cluster.

The services are imported by name, so that `run` loads only the one that it needs.
"""

import os
import shlex
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

import uvloop

from memrepo_cli.host import data_dir, nats_program, process
from memrepo_cli.host.nats_server import NatsServer
from memrepo_cli.host.settings import settings_of
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.service import Service
from memrepo_runtime.telemetry import configure_logs, logger

_LINGER_SECONDS = 1
# In the order in which they start.
_PACKAGES = {
    "policy": "memrepo_policy",
    "drive": "memrepo_drive",
    "dreaming": "memrepo_dreaming",
    "session-gateway": "memrepo_gateway",
}
_NO_MODEL = (
    "No model is set, so dreams keep only what users mark as lasting. To learn from corrections and tidy the notes, "
    "set MEMREPO_DREAM_MODEL=anthropic:<model> and its key.\n"
)


def serve(folder: Path, host: str, port: int) -> None:
    """Run a private nats-server and all four services, with their data in `folder`, until a signal arrives."""
    program = nats_program.require()
    folder = folder.absolute()
    nats = NatsServer(program, folder / "nats")
    # Check the settings first, with dummy secrets, so that a failure leaves no folder and no key behind.
    for name in _PACKAGES:
        _settings(name, **nats.settings, **dict.fromkeys(_unset("api_key", "token_secret"), "unset"))
    _require_git()
    with process.listen(host, port) as listener, data_dir.locked(folder):
        overrides: dict[str, Any] = {
            **nats.settings,
            "instance": "serve",
            "cache_dir": folder / "cache",
        }
        key = "$MEMREPO_API_KEY"
        if _unset("api_key"):
            overrides["api_key"], is_new = data_dir.read_or_create_secret(folder / "api-key", "mrk_")
            key = f"$(cat {shlex.quote(str(folder / 'api-key'))})"
            if is_new:
                print(
                    f"Platform key, shown once and kept in {folder / 'api-key'}:\n\n  {overrides['api_key']}\n",
                    flush=True,
                )

        def create() -> list[Service]:
            # Read the secret on every start, since a restore replaces it.
            if _unset("token_secret"):
                overrides["token_secret"] = data_dir.read_or_create_secret(folder / data_dir.TOKEN_SECRET)[0]
            return [_create(name, **overrides) for name in _PACKAGES]

        def welcome() -> None:
            address, gateway = process.address_of(listener), _settings("session-gateway", **overrides)
            page = import_module("memrepo_gateway.app").page_url(gateway, address, "acme", "ada")
            print(_welcome(address, key, page), flush=True)
            if not _settings("dreaming", **overrides).dream_model:
                print(_NO_MODEL, flush=True)

        settings = _settings("policy", **overrides)
        uvloop.run(process.run(create, settings, listener, welcome, [nats.running()]))


def run(name: str, folder: Path | None, host: str, port: int) -> None:
    """Run one service against MEMREPO_NATS_URL until a signal arrives."""
    if name in ("drive", "session-gateway"):
        _require_git()
    overrides = {"cache_dir": folder / "cache"} if folder else {}
    settings, log = _settings(name, **overrides), logger(name)
    configure_logs(settings.log_level)
    with process.listen(host, port) as listener:
        log.info("listening", address=process.address_of(listener))
        create, linger = lambda: [_create(name, **overrides)], _LINGER_SECONDS if name == "session-gateway" else 0
        uvloop.run(process.run(create, settings, listener, lambda: log.info("ready"), linger=linger))


def _create(name: str, **overrides: Any) -> Service:
    settings = _settings(name, **overrides)
    configure_logs(settings.log_level)
    service: Service = import_module(f"{_PACKAGES[name]}.app").create(settings)
    return service


def _settings(name: str, **overrides: Any) -> Any:
    package = _PACKAGES[name]
    model = getattr(import_module(f"{package}.settings"), f"{package.removeprefix('memrepo_').title()}Settings")
    return settings_of(model, f"The {name} service", overrides)


def _require_git() -> None:
    if not shutil.which("git"):
        raise CannotStart("The drive service and the gateway need the git program. Install git, and put it on PATH.")


def _unset(*fields: str) -> list[str]:
    """Return those of the settings whose variables are unset or empty."""
    return [field for field in fields if not os.environ.get(f"MEMREPO_{field.upper()}")]


def _welcome(address: str, key: str, page: str) -> str:
    return f"""\
memrepo is ready at {address}, and its API is described at {address}/docs. Open a session:

  curl {address}/v1/sessions -H "Authorization: Bearer {key}" \\
    -d '{{"org": "acme", "user": "ada", "origin": "user"}}'

See that user's Memory page. The link works once, within an hour; `memrepo policy viewer` makes more:

  {page}
"""
