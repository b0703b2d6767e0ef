"""Recognizes platform keys, and signs and verifies tokens.

A token is a JWT with a prefix. Tokens are not stored, and each kind has its own audience, so one kind never passes for
another. The first secret signs and every secret verifies, which lets an operator rotate the secret.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from secrets import token_hex
from typing import Any, NamedTuple

import jwt

from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.platform_keys import PlatformKey
from memrepo_runtime.service import Clock

_ALGORITHM = "HS256"


class TokenKind(NamedTuple):
    prefix: str
    audience: str
    expired: str  # the error message for a token that has expired


SESSION = TokenKind("mrs_", "memrepo:session", "The session token has expired. Resume the session for a fresh one.")
VIEWER = TokenKind("mrv_", "memrepo:viewer", "The viewer token has expired. POST /v1/viewers makes a fresh one.")
LINK = TokenKind("mrl_", "memrepo:link", "The link has expired. POST /v1/viewers makes a fresh one.")
# The link that `serve` prints. It names a user, who is created only when the link is followed.
WELCOME = TokenKind("mrw_", "memrepo:welcome", LINK.expired)
# Shows that a form came from one of our pages. It is not a credential.
FORM = TokenKind("mrf_", "memrepo:form", "The form has expired. Reload its page.")


class Tokens:
    def __init__(
        self, keys: Mapping[str, PlatformKey], secrets: Sequence[str], token_seconds: int, clock: Clock
    ) -> None:
        # Keys are looked up by their hashes, so the time that a comparison takes reveals nothing of a key.
        self._platform = {sha256(key.encode()).digest(): keys[key] for key in keys}
        self._secrets = [sha256(b"memrepo tokens\0" + secret.encode()).digest() for secret in secrets]
        self._seconds = token_seconds
        self._clock = clock
        self._verified = lru_cache(4_096)(self._verify)

    def platform_key(self, credential: str) -> PlatformKey | None:
        return self._platform.get(sha256(credential.encode()).digest())

    def issue(self, session: str) -> tuple[str, int]:
        """Return a new token for the session, and its expiry in seconds since 1970."""
        expires = int(self._clock()) + self._seconds
        return self.sign(SESSION, {"sub": session, "exp": expires, "jti": token_hex(4)}), expires

    def session_of(self, token: str) -> str:
        session: str = self.claims(SESSION, token)["sub"]
        return session

    def sign(self, kind: TokenKind, claims: Mapping[str, Any]) -> str:
        return kind.prefix + jwt.encode({"aud": kind.audience, **claims}, self._secrets[0], _ALGORITHM)

    def claims(self, kind: TokenKind, token: str) -> Mapping[str, Any]:
        """Return a token's claims. Raise a refusal if the token is forged, of another kind, or expired."""
        claims = self._verified(kind, token)
        if self._clock() >= claims["exp"]:
            raise Problem("token_expired", kind.expired)
        return claims

    def _verify(self, kind: TokenKind, token: str) -> Mapping[str, Any]:
        """Check the signature and the audience. The result is cached, so the expiry is checked by `claims`."""
        for secret in self._secrets if token.startswith(kind.prefix) else ():
            with suppress(jwt.InvalidTokenError):
                return jwt.decode(
                    token.removeprefix(kind.prefix),
                    secret,
                    [_ALGORITHM],
                    {"verify_exp": False, "require": ["exp", "sub"]},
                    audience=kind.audience,
                )
        raise Problem("unauthenticated", "The credential is no platform key, session token or viewer token. Check it.")
