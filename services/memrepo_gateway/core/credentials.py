"""Platform keys and session tokens. A token is signed and names its session; nothing of it is stored."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from secrets import token_hex

import jwt

from memrepo_contracts.problems import Problem
from memrepo_gateway.core.keys import PlatformKey
from memrepo_runtime.service import Clock

_AUDIENCE = "memrepo:session"
_PREFIX = "mrs_"


class Credentials:
    def __init__(self, keys: Mapping[str, PlatformKey], secret: str, token_seconds: int, clock: Clock) -> None:
        # Digests are compared, so the time that a comparison takes says nothing of a key.
        self._platform = {sha256(key.encode()).digest(): keys[key] for key in keys}
        self._secret = sha256(b"memrepo tokens\0" + secret.encode()).digest()
        self._seconds = token_seconds
        self._clock = clock
        self._verified = lru_cache(4_096)(self._verify)

    def platform_key(self, credential: str) -> PlatformKey | None:
        return self._platform.get(sha256(credential.encode()).digest())

    def issue(self, session: str) -> tuple[str, int]:
        """A token, and when it expires."""
        expires = int(self._clock()) + self._seconds
        claims = {"aud": _AUDIENCE, "sub": session, "exp": expires, "jti": token_hex(4)}
        return _PREFIX + jwt.encode(claims, self._secret, "HS256"), expires

    def session_of(self, token: str) -> str:
        session, expires = self._verified(token)
        if self._clock() >= expires:
            raise Problem("token_expired", "The session token has expired. Resume the session for a fresh one.")
        return session

    def _verify(self, token: str) -> tuple[str, int]:
        try:
            if not token.startswith(_PREFIX):
                raise jwt.InvalidTokenError
            claims = jwt.decode(
                token.removeprefix(_PREFIX),
                self._secret,
                ["HS256"],
                {"verify_exp": False, "require": ["exp", "sub"]},
                audience=_AUDIENCE,
            )
        except jwt.InvalidTokenError as error:
            raise Problem(
                "unauthenticated", "The credential is neither a platform key nor a session token. Check it."
            ) from error
        return claims["sub"], claims["exp"]
