"""The routes of dreams, and the worker that publishes the daily digests."""

from memrepo_gateway.dreams.digest_worker import DigestWorker

__all__ = ["DigestWorker", "routes"]
