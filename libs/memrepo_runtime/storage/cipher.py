"""Encrypts and decrypts one message, with AES-256-GCM. This module does no I/O."""

from collections.abc import Iterable
from hashlib import sha256
from secrets import token_bytes

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


def encrypt(secrets: Iterable[bytes], name: str, data: bytes) -> bytes:
    """Return the data encrypted so that reading it takes all of the secrets, and the same name."""
    nonce = token_bytes(_NONCE_BYTES)
    return nonce + _cipher(secrets).encrypt(nonce, data, name.encode())


def decrypt(secrets: Iterable[bytes], name: str, data: bytes) -> bytes:
    """Return what `encrypt` was given. Raise `InvalidTag` if a secret, the name or the data differs."""
    view = memoryview(data)
    return _cipher(secrets).decrypt(view[:_NONCE_BYTES], view[_NONCE_BYTES:], name.encode())


def _cipher(secrets: Iterable[bytes]) -> AESGCM:
    return AESGCM(sha256(b"".join(secrets)).digest())
