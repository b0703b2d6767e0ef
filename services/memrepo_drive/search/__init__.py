"""Search by words and by meaning."""

import os

# Both are read at import. Search uses no thread of numpy's, and those would spin on every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
