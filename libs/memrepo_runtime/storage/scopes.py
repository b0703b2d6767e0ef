"""Says which stored messages are sealed, and under which keys. This module does no I/O.

A scope is what one key protects, such as one user's dreams. A message may be in several scopes, and can be read only
while the keys of all of them exist. Every subject that holds a user's text or id must be in the table below.
"""

import re
from typing import Literal, NamedTuple

from memrepo_contracts import ids

# Transcripts expire by themselves, so each is also sealed with a key that everyone shares for this long.
PERIOD_SECONDS = 600

ScopeKind = Literal[
    "notes",
    "dreams",
    "sessions",
    "transcripts",
    "transcript",
    "period",
    "usage",
    "fingerprints",
    "orders",
    "member",
    "org",
    "rosters",
]


class SealScope(NamedTuple):
    kind: ScopeKind
    owner: str  # the key of a user, a team or an organization, or "all"
    part: str = "all"  # a session's id, or the number of a period

    @classmethod
    def of(cls, kind: ScopeKind, drive: str, part: str = "all") -> "SealScope":
        return cls(kind, ids.split_drive(drive)[1], part)

    @property
    def is_temporary(self) -> bool:
        """Whether the scope's key is removed with no successor."""
        return self.kind in ("transcript", "period")


_DRIVE = rf"[a-z2-7]{{16}}({ids.OWNER_PATTERN})"

# In each pattern, the first group is the owner.
_SEALED: dict[str, tuple[ScopeKind, ...]] = {
    rf"memrepo\.log\.\d+\.{_DRIVE}": ("notes",),
    rf"memrepo\.shelf\.drives\.{_DRIVE}\..+": ("notes",),
    rf"\$KV\.memrepo-sessions\.({ids.OWNER_PATTERN})\..+": ("sessions",),
    rf"\$KV\.memrepo-policy\.member\.\w+\.({ids.OWNER_PATTERN})": ("member",),
    r"\$KV\.memrepo-policy\.org\.(\w+)": ("org",),
    r"\$KV\.memrepo-policy\.roster\.(\w+)\..+": ("rosters",),
    rf"memrepo\.transcripts\.{_DRIVE}\.(\w+)\.\w+": ("transcripts", "transcript", "period"),
    rf"\$KV\.memrepo-usage\.(?:emptied\.)?{_DRIVE}": ("usage",),
    rf"\$KV\.memrepo-usage\.page\.\d+\.{_DRIVE}": ("fingerprints",),
    rf"memrepo\.shelf\.erasures\.{_DRIVE}\..+": ("orders",),
    rf"\$KV\.memrepo-dreams\.{_DRIVE}": ("dreams",),
    rf"memrepo\.shelf\.dreams\.{_DRIVE}\..+": ("dreams",),
}
_COMPILED = [(re.compile(pattern), kinds) for pattern, kinds in _SEALED.items()]


def scopes_of(subject: str, now: float) -> list[SealScope]:
    """Return the scopes of a message that is stored on this subject now, or none if it is stored as it is."""
    for pattern, kinds in _COMPILED:
        if found := pattern.fullmatch(subject):
            return [_scope(kind, found, now) for kind in kinds]
    return []


def _scope(kind: ScopeKind, found: re.Match[str], now: float) -> SealScope:
    if kind == "period":
        return SealScope(kind, "all", str(int(now // PERIOD_SECONDS)))
    return SealScope(kind, found[1], found[2]) if kind == "transcript" else SealScope(kind, found[1])
