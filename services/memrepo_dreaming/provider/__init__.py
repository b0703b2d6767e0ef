"""Calls to a language model. Only `errors` and `tokens` import without pydantic-ai, which takes seconds to load."""

__all__ = ["client", "errors", "tokens"]
