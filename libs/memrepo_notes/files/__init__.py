"""A drive's files at one revision: their content, allowed paths, entries and ids, and the links between them.

Start at `files.py`.
"""
