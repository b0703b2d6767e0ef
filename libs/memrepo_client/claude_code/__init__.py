"""Gives Claude Code a memory: `setup.py` puts the hooks into its settings, and `hook.py` handles their events.

Import nothing here: the hook must start without loading httpx or pydantic.
"""

__all__ = ["hook", "setup"]
