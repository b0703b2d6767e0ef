"""Erasure: finding text that must be gone for good, and removing the lines that hold it.

Start at `erased_text.py`, which is used while the text is still known. `erased_fingerprints.py` recognises it later, in
an import, from hashes alone, and `quoted_lines.py` does so for a whole drive's lines in messages. For an entry,
`lineage.py` decides which bullets go, `entry_evidence.py` which sentences taught it, and `entry_quotes.py` which repeat
it.
"""

from memrepo_notes.erasure.entry_copies import EntryCopies
from memrepo_notes.erasure.entry_evidence import EntryEvidence, Said
from memrepo_notes.erasure.entry_quotes import EntryQuotes
from memrepo_notes.erasure.entry_removal import EntryRemover
from memrepo_notes.erasure.erased_fingerprints import (
    ErasedFingerprints,
    entry_fingerprints,
    fingerprints_of,
    most_important,
    of_texts,
)
from memrepo_notes.erasure.erased_numbers import NUMBER, ErasedNumbers, digits_of_number, number_fingerprint
from memrepo_notes.erasure.erased_text import ErasedText, quotes_in, text_of, without_index_lines
from memrepo_notes.erasure.lineage import EntryChanges, EntryTracker, ErasedEntry, Place, Wording
from memrepo_notes.erasure.phrases import Phrase
from memrepo_notes.erasure.quoted_lines import QuotedLines, quote_fingerprints, unescaped
from memrepo_notes.erasure.targets import erased_text_of
from memrepo_notes.text import Span, cut, sentence_spans, with_spacing

__all__ = [
    "NUMBER",
    "EntryChanges",
    "EntryCopies",
    "EntryEvidence",
    "EntryQuotes",
    "EntryRemover",
    "EntryTracker",
    "ErasedEntry",
    "ErasedFingerprints",
    "ErasedNumbers",
    "ErasedText",
    "Phrase",
    "Place",
    "QuotedLines",
    "Said",
    "Span",
    "Wording",
    "cut",
    "digits_of_number",
    "entry_fingerprints",
    "erased_text_of",
    "fingerprints_of",
    "most_important",
    "number_fingerprint",
    "of_texts",
    "quote_fingerprints",
    "quotes_in",
    "sentence_spans",
    "text_of",
    "unescaped",
    "with_spacing",
    "without_index_lines",
]
