"""One Markdown note: parsing it into sections and blocks, and editing it without changing any other line.

Start at `note.py` for the data model, then read `parser.py` and `edit.py`.
"""
