"""Turns a text into a vector, with a sentence model in ONNX.

Texts go through one at a time. An int8 model scales its activations by the whole batch, so in a batch a text's vector
would depend on its neighbours; and on one thread a batch is no faster.
"""

import unicodedata
from collections import Counter
from hashlib import file_digest, sha256
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation
from tokenizers.models import WordPiece

from memrepo_drive.search.arrays import Floats
from memrepo_drive.search.model_files import TOKENIZER, graph_in
from memrepo_drive.search.vectors import MAX_CHARS

_MAX_TOKENS = 128
# With fewer pieces than this in a script, a model only spells its words out, and finds all text in it alike.
_PIECES_OF_A_SCRIPT = 600


class Encoder:
    """A sentence model. It is thread-safe, and keeps nothing of the texts that it encodes."""

    def __init__(self, folder: Path) -> None:
        graph = graph_in(folder)
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._scripts: set[str] | None = None  # those that it can read; None for all
        if isinstance(tokenizer.model, WordPiece):
            pieces = Counter(_script(piece[-1]) for piece in self._tokenizer.get_vocab() if piece)
            self._scripts = {script for script, count in pieces.items() if count >= _PIECES_OF_A_SCRIPT}
        options = onnxruntime.SessionOptions()
        # It runs on the caller's thread, so there is no pool to spin while saves want the cores.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        self.size = len(self._run("A trial."))
        # Stored vectors are filed under this, since a model's name or folder may come to hold other weights.
        self.id = _hash_of(graph, folder / TOKENIZER)

    def encode(self, text: str) -> Floats | None:
        """Return the text's unit vector, or None if the model can read none of the text."""
        text = self.readable(text)
        return self._run(text) if any(map(str.isalnum, text)) else None

    def readable(self, text: str) -> str:
        """Return the start of the text, with spaces for the characters of scripts that the model cannot read."""
        text, scripts = text[:MAX_CHARS], self._scripts
        if scripts is None or text.isascii():
            return text
        return "".join([char if char.isascii() or _script(char) in scripts else " " for char in text])

    def pieces(self, text: str) -> int:
        """Return the number of tokens that the model splits the text into."""
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _run(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text, encode_special_tokens=True).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(self._outputs, {name: given[name] for name in self._inputs})[0][0]
        vector: Floats = tokens.sum(axis=0)
        return vector / np.float32(np.linalg.norm(vector))


def _hash_of(*files: Path) -> str:
    """Return a hash of all that a text's vector depends on: the model's files, and how much of the text it reads."""
    whole = sha256(f"{_MAX_TOKENS} {MAX_CHARS} {_PIECES_OF_A_SCRIPT}".encode())
    for path in files:
        with path.open("rb") as file:
            whole.update(file_digest(file, sha256).digest())
    return whole.hexdigest()[:16]


def _script(char: str) -> str:
    """Return the name of a character's script, counting punctuation and accents as Latin.

    For an emoji this is the first word of its Unicode name, which matches no script that a model reads.
    """
    is_plain = unicodedata.category(char).startswith("P") or unicodedata.combining(char)
    return "LATIN" if is_plain else unicodedata.name(char, "").partition(" ")[0]
