"""Turns the settings into a connection to NATS (addresses, credentials, TLS), and a failure into a remedy."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import nats.errors
import nkeys  # type: ignore[import-untyped]
from faststream.nats.security import NatsCredentials, NatsNKey, NatsSecurity, parse_security
from nats.aio.client import Client

from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings

_CONNECT_SECONDS = 5

T = TypeVar("T")


class _Tls(ssl.SSLContext):
    """A TLS context that reads its files again for each connection, so a renewed certificate needs no restart."""

    settings: RuntimeSettings

    def load(self) -> None:
        if self.settings.nats_ca_file:
            self.load_verify_locations(self.settings.nats_ca_file)
        else:
            self.load_default_certs()
        if self.settings.nats_cert_file:
            # With no password given, an encrypted key would prompt for one.
            self.load_cert_chain(self.settings.nats_cert_file, self.settings.nats_key_file, password="")

    def wrap_bio(self, *arguments: Any, **named: Any) -> ssl.SSLObject:
        # Files that are half replaced fail this attempt, and the next finds them whole.
        with suppress(OSError):
            self.load()
        return super().wrap_bio(*arguments, **named)


def servers(settings: RuntimeSettings) -> list[str]:
    return [url.strip() for url in settings.nats_url.get_secret_value().split(",")]


def security(settings: RuntimeSettings) -> NatsSecurity:
    logging.getLogger("asyncio").addFilter(_is_worth_logging)
    tls = _tls(settings)
    file = settings.nats_credentials_file
    if file is None:
        return NatsSecurity(ssl_context=tls)
    if any("@" in url for url in servers(settings)):
        raise CannotStart("MEMREPO_NATS_URL has credentials, and MEMREPO_NATS_CREDENTIALS_FILE is set too. Keep one.")
    return (NatsCredentials if _has_jwt(file) else NatsNKey)(file, ssl_context=tls)


def describe(error: Exception) -> str:
    """Return the error's text if it is of a kind that never quotes a message, and otherwise the name of its type."""
    if isinstance(error, nats.errors.SecureConnWantedError):
        return "it does not offer TLS"
    is_safe = isinstance(error, OSError) or "Authorization" in str(error)
    return str(error) if is_safe and str(error) else type(error).__name__


def unreachable(settings: RuntimeSettings, why: str) -> CannotStart:
    hosts = ", ".join(url.rpartition("@")[2] for url in servers(settings))
    credentials = "the credentials in MEMREPO_NATS_URL or MEMREPO_NATS_CREDENTIALS_FILE"
    tls = "MEMREPO_NATS_CA_FILE and MEMREPO_NATS_CERT_FILE against the server's TLS settings"
    uses_tls = settings.nats_ca_file or settings.nats_cert_file
    was_cut = "Broken pipe" in why or "reset by peer" in why
    hung_up = (uses_tls and was_cut) or "UnexpectedEOF" in why or "empty response" in why
    if "Authorization" in why:
        remedy = f"Correct {credentials}."
    elif "SSL" in why or "TLS" in why:
        remedy = f"Check {tls}."
    elif hung_up:
        # A server hangs up on a wrong certificate and on wrong credentials alike, and its reason may be lost.
        remedy = f"Check {credentials}, and {tls}."
    else:
        remedy = "Start it, or correct MEMREPO_NATS_URL."
    return CannotStart(f"Cannot reach NATS at {hosts} ({why}). {remedy}")


async def with_connect_timeout(connecting: Awaitable[T]) -> T:
    """Wait a few seconds for a connection, and then raise `TimeoutError`.

    nats-py would try for ever. On Python 3.11 it can also swallow a cancellation, so it is cancelled until it ends.
    """
    task = asyncio.ensure_future(connecting)
    try:
        await asyncio.wait([task], timeout=_CONNECT_SECONDS)
    finally:
        while task.cancel():
            await asyncio.wait([task], timeout=0.1)
    if task.cancelled():
        raise TimeoutError
    return task.result()


@asynccontextmanager
async def connected(settings: RuntimeSettings, name: str) -> AsyncIterator[Client]:
    """Open a plain nats-py connection, for a command such as a backup, which needs no `Bus`."""
    client, why = Client(), "no answer"

    async def on_error(error: Exception) -> None:
        nonlocal why
        why = describe(error)

    try:
        try:
            await with_connect_timeout(
                client.connect(
                    servers(settings),
                    on_error,
                    name=f"memrepo-{name}",
                    max_reconnect_attempts=-1,
                    reconnect_time_wait=1,
                    ping_interval=2,
                    **parse_security(security(settings)),
                )
            )
        except (nats.errors.Error, OSError) as error:
            raise unreachable(settings, why) from error
        yield client
    finally:
        with suppress(nats.errors.Error, OSError):
            await client.close()


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Filter out the warning that asyncio logs whenever a nats-py connection over TLS ends."""
    return not str(record.msg).startswith("returning true from eof_received")


def _tls(settings: RuntimeSettings) -> ssl.SSLContext | None:
    if settings.nats_key_file and not settings.nats_cert_file:
        raise CannotStart("MEMREPO_NATS_KEY_FILE is set without MEMREPO_NATS_CERT_FILE. Set both, or neither.")
    if not (settings.nats_ca_file or settings.nats_cert_file):
        return None
    context = _Tls(ssl.PROTOCOL_TLS_CLIENT)
    context.settings = settings
    try:
        context.load()
    except OSError as error:
        raise CannotStart(
            f"Cannot use the files for TLS to NATS ({error.strerror}). MEMREPO_NATS_CA_FILE and MEMREPO_NATS_CERT_FILE "
            "take certificates in PEM, and MEMREPO_NATS_KEY_FILE the latter's key, without a password."
        ) from error
    return context


def _has_jwt(file: Path) -> bool:
    """Return True for a .creds file and False for an NKey seed. Raise `CannotStart` for anything else."""
    try:
        text = file.read_bytes().strip()
        if b"BEGIN NATS USER JWT" in text and b"BEGIN USER NKEY SEED" in text:
            return True
        nkeys.from_seed(bytearray(text)).wipe()
    except (OSError, ValueError, IndexError, nkeys.NkeysError) as error:
        why = error.strerror if isinstance(error, OSError) else "it holds something else"
        raise CannotStart(
            f"Cannot use MEMREPO_NATS_CREDENTIALS_FILE ({why}). Name a .creds file, or a file with only an NKey seed."
        ) from None
    return False
