"""Parses the platform keys and their limits. No error quotes the setting, since any part of it may be a key."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator

from memrepo_contracts import ids
from memrepo_contracts.messages import Body

_EXAMPLE = '[{"key": "…", "name": "acme-backend", "org": "acme"}]'
_RULES = {
    "key": "16 to 1,024 ASCII characters without spaces",
    "name": "1 to 64 letters, digits or any of ._-",
    "enterprise": "an enterprise's id, as a string",
    "org": "an organization's id, as a string",
    "content": "true or false",
}

EnterpriseOf = Callable[[str], Awaitable[str | None]]


class KeyScope(BaseModel, frozen=True):
    """The hashed id of the one enterprise or organization that a credential is limited to. Neither means no limit."""

    enterprise: str | None = None
    org: str | None = None

    async def holds(self, org_key: str, enterprise_of: EnterpriseOf) -> bool:
        """Return whether the organization is inside the scope.

        The answer is not cached, so an organization that moves to another enterprise is out of reach at once.
        """
        if self.enterprise is None:
            return self.org in (None, org_key)
        enterprise = await enterprise_of(org_key)
        return enterprise is not None and ids.enterprise_key(enterprise) == self.enterprise


EVERYTHING = KeyScope()


class PlatformKey(BaseModel, frozen=True):
    """A key's name and limits, without the key itself. A key without `content` sees no notes or transcripts."""

    name: str | None = None
    scope: KeyScope = EVERYTHING
    content: bool = True


class _KeyEntry(Body):
    key: Annotated[str, StringConstraints(pattern="^[!-~]{16,1024}$")] = Field(repr=False)
    name: Annotated[str, StringConstraints(pattern="^[A-Za-z0-9._-]{1,64}$")] | None = None
    # Null is refused: a template that failed to fill in the id must not make a key to everything.
    enterprise: ids.PlatformId = ""
    org: ids.PlatformId = ""
    content: bool = True

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.enterprise and self.org:
            raise ValueError("has both 'enterprise' and 'org'; give one")
        if self.name and self.key in self.name:
            raise ValueError("has its key in its name, which the audit log shows; give it another")
        return self

    @property
    def limits(self) -> PlatformKey:
        scope = KeyScope(
            enterprise=ids.enterprise_key(self.enterprise) if self.enterprise else None,
            org=ids.org_key(self.org) if self.org else None,
        )
        return PlatformKey(name=self.name, scope=scope, content=self.content)


def read_keys(plain: Sequence[str], listed: str) -> dict[str, PlatformKey]:
    """Return the limits of each key, from the plain keys and the JSON list. A plain key may be listed to name it."""
    keys: dict[str, PlatformKey] = {}
    for number, given in enumerate(_entries(listed), 1):
        try:
            entry = _KeyEntry.model_validate(given)
        except ValidationError as error:
            raise ValueError(f"entry {number} {_fault(error)}") from None
        if entry.key in keys:
            raise ValueError(f"entry {number} repeats the key of an earlier one; give each its own")
        if entry.key in plain and entry.limits != PlatformKey(name=entry.name):
            raise ValueError(f"entry {number} limits a key that is also in MEMREPO_API_KEY; take it out of one")
        keys[entry.key] = entry.limits
    return dict.fromkeys(plain, PlatformKey()) | keys


def _entries(listed: str) -> list[object]:
    try:
        entries = json.loads(listed.strip() or "[]", object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"is not JSON at line {error.lineno}, column {error.colno}; write it like {_EXAMPLE}"
        ) from None
    if not isinstance(entries, list):
        raise ValueError(f"must be a list, like {_EXAMPLE}")
    return entries


def _without_duplicates(fields: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(fields)) < len(fields):
        raise ValueError("has an entry with the same field twice; make an entry for each key")
    return dict(fields)


def _fault(error: ValidationError) -> str:
    """Describe what is wrong with an entry, without quoting any of it."""
    fault = error.errors()[0]
    if not fault["loc"]:
        return fault["msg"].removeprefix("Value error, ") if fault["type"] == "value_error" else "must be an object"
    if (field := fault["loc"][0]) in _RULES:
        return f"needs '{field}' to be {_RULES[str(field)]}"
    return f"has a field that is none of {', '.join(_RULES)}"
