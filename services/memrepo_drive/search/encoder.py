"""Turns a text into a vector, with a sentence model in ONNX.

Texts go through one at a time. An int8 model scales its activations by the whole batch, so in a batch a text's vector
would depend on its neighbours; and on one thread a batch is no faster.
"""

from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from memrepo_drive.search.fetching import TOKENIZER, graph_in

Floats = NDArray[np.float32]

_MAX_TOKENS = 128
_MAX_CHARS = 2_000


class Encoder:
    """Any number of threads may use it at once. It keeps nothing of a text."""

    def __init__(self, folder: Path) -> None:
        graph = graph_in(folder)
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # It runs on the caller's thread, so there is no pool to spin while saves want the cores.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        self.size = len(self.encode("A trial."))

    def encode(self, text: str) -> Floats:
        """Of length 1."""
        ids = np.array([self._tokenizer.encode(text[:_MAX_CHARS]).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(self._outputs, {name: given[name] for name in self._inputs})[0][0]
        vector: Floats = tokens.sum(axis=0)
        return vector / np.float32(np.linalg.norm(vector))
