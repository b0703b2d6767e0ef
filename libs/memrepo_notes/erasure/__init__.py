"""Erasure: finding text that must be gone for good, and removing the lines that hold it.

Start at `erased_text.py`, which is used while the text is still known. `erased_fingerprints.py` recognises it later, in
an import, from hashes alone.
"""

from memrepo_notes.erasure.erased_fingerprints import TEXT, ErasedFingerprints, fingerprints_of
from memrepo_notes.erasure.erased_text import ErasedText, quote_in, text_of, without_index_lines

__all__ = ["TEXT", "ErasedFingerprints", "ErasedText", "fingerprints_of", "quote_in", "text_of", "without_index_lines"]
