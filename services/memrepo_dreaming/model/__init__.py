"""A dream with a language model. Only `errors.py` may be imported without loading pydantic-ai, which takes seconds."""
