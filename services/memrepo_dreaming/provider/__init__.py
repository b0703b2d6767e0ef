"""Calls to a language model. Of its exports, only `client` imports pydantic-ai, which takes seconds to load."""

__all__ = ["catalog", "client", "errors", "tokens"]
