"""The Python client of memrepo. The types of its answers are in `memrepo_client.models`."""

from importlib import import_module
from typing import TYPE_CHECKING

from memrepo_client.errors import MemrepoError

__all__ = [
    "AsyncCheckout", "AsyncDrive", "AsyncMemrepo", "AsyncSession",
    "Checkout", "Drive", "Memrepo", "MemrepoError", "Session",
]  # fmt: skip

if TYPE_CHECKING:
    from memrepo_client._checkout import AsyncCheckout, Checkout
    from memrepo_client._client import AsyncMemrepo, Memrepo
    from memrepo_client._drive import AsyncDrive, Drive
    from memrepo_client._session import AsyncSession, Session
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use: a hook that has 1.5 seconds cannot spend a third of them on httpx and pydantic.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = name.removeprefix("Async").lower().replace("memrepo", "client")
        return getattr(import_module(f"{__name__}._{module}"), name)

    def __dir__() -> list[str]:
        return __all__
