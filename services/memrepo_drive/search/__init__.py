"""Ranks a drive's lines by words (BM25) and by meaning (embeddings).

Start at `index.py`. Only `encoder.py` imports onnxruntime and tokenizers, and it is imported when the model loads.
"""

import os

# Both are read at import. Search uses no thread of numpy's, and those would spin on every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Whole modules are exported, so that fetching or running the model does not import the index.
__all__ = ["arrays", "embedding_worker", "index", "lines", "matches", "model_files", "ranking", "vector_format"]
