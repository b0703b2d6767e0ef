"""Erasure: finding text that must be gone for good, and removing the lines that hold it.

Start at `erased_text.py`, which is used while the text is still known. `erased_fingerprints.py` recognises it later, in
an import, from hashes alone.
"""
