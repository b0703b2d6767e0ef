"""The hooks that give Claude Code a memory: `memrepo hook`, or `memrepo-hook` with only the client.

Start at `hook.py`. Import nothing here: the hook must start without loading httpx or pydantic.
"""

__all__ = ["hook"]
