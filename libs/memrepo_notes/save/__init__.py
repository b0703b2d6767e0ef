"""Saving: applies a writer's changes, or a dream's steps, to a drive's files, and checks the result.

A save passes through `changes.py` (validation), `apply.py` (applying and merging) and `checks.py` (limits, warnings and
the save record). Start at `apply.py`. A dream's steps go through `apply_dream.py` instead.
"""
