"""Plain text, with no knowledge of Markdown: decoding bytes, splitting words, and diffing sequences.

Start at `encoding.py` for how a file is read, or `sequence_diff.py` for the diff under every merge.
"""
