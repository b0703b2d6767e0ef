"""Says what the dreams made of a session's messages, and why. Start with `outcomes.py`."""

from memrepo_dreaming.run.explain.explainer import MessageExplainer

__all__ = ["MessageExplainer"]
