"""Ranks a drive's lines by words (BM25) and by meaning (embeddings).

Start at `index.py`. Only `encoder.py` imports onnxruntime and tokenizers, and it is imported when the model loads.
"""

import os

# Both are read at import. Search uses no thread of numpy's, and those would spin on every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from memrepo_drive.search.arrays import Flags
from memrepo_drive.search.embedding_worker import Embedder
from memrepo_drive.search.index import Found, Index, RevisionView
from memrepo_drive.search.lines import Line
from memrepo_drive.search.ranking import Meaning

__all__ = ["Embedder", "Flags", "Found", "Index", "Line", "Meaning", "RevisionView", "model_files"]
