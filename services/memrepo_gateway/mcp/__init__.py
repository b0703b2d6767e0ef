"""Serves a session's drives as MCP tools. Start at `tools.py`, which defines them.

The SDK is slow to import, so only `server.py` imports it, and `routes.py` loads that module on first use.
"""

__all__ = ["routes"]
