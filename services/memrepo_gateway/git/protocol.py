"""Encodes and parses the parts of git's smart protocol, version 0 (gitprotocol-pack), that the gateway handles.

A client that asks for version 2 accepts a response in version 0, which needs one round trip fewer.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memrepo_contracts.drive import Tips
from memrepo_contracts.problems import Problem

BRANCH = "refs/heads/main"
FLUSH = b"0000"
NO_COMMIT = "0" * 40

_FETCH = (
    "multi_ack multi_ack_detailed no-done thin-pack side-band side-band-64k ofs-delta shallow deepen-since deepen-not "
    f"deepen-relative no-progress allow-reachable-sha1-in-want symref=HEAD:{BRANCH} object-format=sha1 agent=memrepo"
)
_PUSH = "report-status side-band-64k quiet atomic push-options ofs-delta object-format=sha1 agent=memrepo"
_LENGTH = re.compile(rb"[0-9a-fA-F]{4}")
_COMMAND = re.compile(rb"[0-9a-f]{40} ([0-9a-f]{40}) ([^\0\n ]{1,1024})(?:\0(.*))?\n?")
_MAX_LINES = 10_000
_BAND_BYTES = 65_000
_DATA, _MESSAGE = b"\1", b"\2"


class Commands(NamedTuple):
    """A parsed push: the commit that each ref should point at, the client's capabilities, and the pack."""

    heads: dict[str, str]  # by ref
    capabilities: list[bytes]
    pack: bytes


def for_fetch(tips: Tips) -> bytes:
    """Return the ref advertisement for a clone or a fetch."""
    return _advertisement("git-upload-pack", [f"{tips.tip} HEAD\0{_FETCH}", f"{tips.tip} {BRANCH}"])


def for_push(tips: Tips) -> bytes:
    """Return the ref advertisement for a push, which lists known commits but no branch.

    If it named the branch, git would refuse a stale push without sending it, and we could not merge it.
    """
    first, *rest = [f"{revision} .have" for revision in tips.known]
    return _advertisement("git-receive-pack", [f"{first}\0{_PUSH}", *rest])


def commands_in(body: bytes) -> Commands:
    """Parse the body of a push. Raise `invalid` if it is malformed."""
    heads: dict[str, str] = {}
    capabilities: list[bytes] = []
    at = 0
    for _ in range(_MAX_LINES):
        if body.startswith(FLUSH, at):
            at += len(FLUSH)
            return Commands(
                heads, capabilities, body[_after_options(body, at) if b"push-options" in capabilities else at :]
            )
        length = int(body[at : at + 4], 16) if _LENGTH.match(body, at) else 0
        line, at = body[at + 4 : at + length], at + length
        if found := _COMMAND.fullmatch(line):
            heads[found[2].decode("latin-1")] = found[1].decode()
            capabilities += (found[3] or b"").split()
        elif not line.startswith(b"shallow "):
            break
    raise _not_a_push()


def _after_options(body: bytes, at: int) -> int:
    """Return where the options of `git push -o` end. They mean nothing here, and are neither read nor stored."""
    for _ in range(_MAX_LINES):
        if body.startswith(FLUSH, at):
            return at + len(FLUSH)
        if not _LENGTH.match(body, at) or (length := int(body[at : at + 4], 16)) < 4:
            break
        at += length
    raise _not_a_push()


def _not_a_push() -> Problem:
    return Problem("invalid", "This is not a git push. Push with git, over HTTP.")


def report(commands: Commands, refusals: Mapping[str, str], message: str) -> bytes:
    """Return the response to a push. `refusals` has a short reason for each refused ref, and git prints `message`."""
    lines = (f"ng {ref} {refusals[ref]}" if ref in refusals else f"ok {ref}" for ref in commands.heads)
    status = _lines(["unpack ok", *lines]) if b"report-status" in commands.capabilities else b""
    if b"side-band-64k" not in commands.capabilities:
        return status
    return _band(_MESSAGE, message.encode()) + _band(_DATA, status) + FLUSH


def error(detail: str) -> bytes:
    """Return the packet that ends a fetch with an error message."""
    return _packet(f"ERR {detail}\n".encode())


def _advertisement(service: str, lines: list[str]) -> bytes:
    return _lines([f"# service={service}"]) + _lines(lines)


def _lines(lines: Iterable[str]) -> bytes:
    return b"".join(_packet(f"{line}\n".encode("latin-1")) for line in lines) + FLUSH


def _band(band: bytes, data: bytes) -> bytes:
    return b"".join(_packet(band + data[at : at + _BAND_BYTES]) for at in range(0, len(data), _BAND_BYTES))


def _packet(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)
