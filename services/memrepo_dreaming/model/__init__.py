"""A dream with a language model. Start at `advisor.py`, but import it late: it loads pydantic-ai, in seconds."""
