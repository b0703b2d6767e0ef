"""Serves each drive as a git remote over HTTP. Start at `routes.py`; `protocol.py` has the wire format."""

from memrepo_gateway.git.protocol import BRANCH

__all__ = ["BRANCH", "routes"]
