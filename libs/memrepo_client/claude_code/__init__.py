"""Hooks for Claude Code: `memrepo hook`, or `memrepo-hook` where only the client is installed."""
