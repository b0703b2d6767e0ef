"""The dream with a language model: propose, check, verify, and repair once."""

from memrepo_dreaming.llm.reader import ModelReader, least_tokens

__all__ = ["ModelReader", "least_tokens"]
