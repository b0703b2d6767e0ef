"""The dream with a language model: propose, check, verify, and repair once."""

from memrepo_dreaming.llm.reader import ModelReader

__all__ = ["ModelReader"]
