"""Imports a zip or a git bundle: `unpack.py` checks it outside the writer, then `apply.py` merges it."""
