"""The checks of `memrepo doctor`. Start at `collect.py`, which gathers the facts that `findings.py` judges."""

__all__ = ["collect"]
