"""The Python client of memrepo, with adapters for agent frameworks, Claude Code and Anthropic's memory tool.

Start at `Memrepo` in `_client.py`. The types of the responses are in `memrepo_client.models`. This package can be
installed alone, so it imports only httpx, pydantic and `memrepo_contracts`.
"""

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
    _MODULES = {"Checkout": "_checkout", "Drive": "_drive", "Memrepo": "_client", "Session": "_session"}

    def __getattr__(name: str) -> object:
        # Import on first use. Claude Code gives a hook 1.5 seconds, and httpx and pydantic would take a third of that.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = _MODULES[name.removeprefix("Async")]
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
