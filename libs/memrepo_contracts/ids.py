"""Hashes the platform's ids, and derives a drive's id and partition from them.

The platform's ids may be any text, so subjects, keys and logs hold only their hashes. Stored data is filed under these
hashes, so none of them may ever change.
"""

import json
import re
from base64 import b32encode
from hashlib import sha256
from secrets import token_bytes
from typing import Annotated
from zlib import crc32

from pydantic import AfterValidator, StringConstraints

PARTITIONS = 64

_ORG_LENGTH = 16
MEMBER_LENGTH = 20
# No hash has this character, so a team's drive is never a user's.
_TEAM = "0"
OWNER_PATTERN = rf"[a-z2-7{_TEAM}][a-z2-7]{{{MEMBER_LENGTH - 1}}}"
DRIVE_PATTERN = rf"^[a-z2-7]{{{_ORG_LENGTH}}}{OWNER_PATTERN}$"
_LETTERS = b"abcdefghijklmnopqrstuvwxyz234567" * 8
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def no_control_characters(text: str) -> str:
    if CONTROL.search(text):
        raise ValueError("must not hold control characters")
    return text


def _not_dots(text: str) -> str:
    if text in (".", ".."):
        raise ValueError("must not be '.' or '..'")
    return text


PlatformId = Annotated[
    str,
    StringConstraints(min_length=1, max_length=256),
    AfterValidator(no_control_characters),
    AfterValidator(_not_dots),
]
ProjectId = Annotated[str, StringConstraints(min_length=1, max_length=256), AfterValidator(no_control_characters)]
DriveId = Annotated[str, StringConstraints(pattern=DRIVE_PATTERN)]


def hashed(*parts: str, length: int) -> str:
    """Return a stable hash of the parts, in up to 32 characters that are safe in a NATS subject or key."""
    return b32encode(sha256(json.dumps(parts).encode()).digest()[:20]).decode().lower()[:length]


def random(length: int) -> str:
    """Return a random id in the alphabet of `hashed`."""
    return token_bytes(length).translate(_LETTERS).decode()


def enterprise_key(enterprise: str) -> str:
    return hashed("enterprise", enterprise, length=_ORG_LENGTH)


def org_key(org: str) -> str:
    return hashed("org", org, length=_ORG_LENGTH)


def drive_of(org: str, user: str) -> str:
    return org_key(org) + hashed("member", org, user, length=MEMBER_LENGTH)


def team_drive_of(org: str, team: str) -> str:
    return org_key(org) + _TEAM + hashed("team", org, team, length=MEMBER_LENGTH - 1)


def is_team(drive: str) -> bool:
    return drive.startswith(_TEAM, _ORG_LENGTH)


def split_drive(drive: str) -> tuple[str, str]:
    """Return the two parts of a drive's id: the key of its organization, and that of its user or team."""
    return drive[:_ORG_LENGTH], drive[_ORG_LENGTH:]


def partition_of(drive: str) -> int:
    return crc32(drive.encode()) % PARTITIONS
