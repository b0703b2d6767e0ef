"""Gives an agent framework's runs memory. Make a `Conversation`, and hand it to the adapter for your framework.

The adapters are `langchain.py`, `openai_agents.py` and `pydantic_ai.py`. Each imports its framework, so none is
imported here.
"""

from memrepo_client.adapters._conversation import Conversation

__all__ = ["Conversation"]
