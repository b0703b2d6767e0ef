"""A drive as a git repository: objects, trees, commits and packs. Nothing here knows of NATS.

Start at `repository.py`. Saves are encoded in memory; only `program.py` runs the git program.
"""
