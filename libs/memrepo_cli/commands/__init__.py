"""The subcommands, with one module for each group. Start at `common.py`, which those that call a server share.

A command's docstring is its `--help` text.
"""

__all__ = [
    "claude_code",
    "cluster",
    "dreams",
    "drives",
    "history",
    "install_model",
    "install_nats",
    "notes",
    "orgs",
    "policy",
    "serve",
    "sessions",
    "teams",
    "usage",
    "why",
]
