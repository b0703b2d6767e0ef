"""Plain text, with no knowledge of Markdown: decoding bytes, splitting words and sentences, and diffing sequences.

Start at `encoding.py` for how a file is read, or `sequence_diff.py` for the diff under every merge.
"""

from memrepo_notes.text.abbreviations import is_abbreviation
from memrepo_notes.text.encoding import BOM, UTF8
from memrepo_notes.text.passages import PassageFinder, excerpt_of
from memrepo_notes.text.restatements import RestatementIndex
from memrepo_notes.text.sentences import Span, cut, sentence_spans, with_spacing
from memrepo_notes.text.sequence_diff import Hunk, common_ends, hunks, kept, merge_text, new_position
from memrepo_notes.text.stems import content, singular
from memrepo_notes.text.words import folded, likeness, normalised, tokens, unspaced_characters, words

__all__ = [
    "BOM",
    "UTF8",
    "Hunk",
    "PassageFinder",
    "RestatementIndex",
    "Span",
    "common_ends",
    "content",
    "cut",
    "encoding",
    "excerpt_of",
    "folded",
    "hunks",
    "is_abbreviation",
    "kept",
    "likeness",
    "merge_text",
    "new_position",
    "normalised",
    "sentence_spans",
    "singular",
    "tokens",
    "unspaced_characters",
    "with_spacing",
    "words",
]
