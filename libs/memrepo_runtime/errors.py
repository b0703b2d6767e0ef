"""The errors that every service shares. What a caller is told is a `memrepo_contracts.problems.Problem`."""

import nats.errors

from memrepo_contracts.problems import Problem

# What a call to NATS raises when NATS is away, slow, or choosing a leader.
OUTAGE = (nats.errors.Error, TimeoutError)


class StoreFull(nats.errors.Error):
    """NATS refused a write for lack of space. Like any outage, it is retried by work that nobody waits for."""

    def __str__(self) -> str:
        return "The store is full: NATS has reached its max_file_store, or its disk has no space left"

    @property
    def problem(self) -> Problem:
        return Problem("unavailable", f"{self}. The operator should give it more room, and restart it.")


class CannotStart(Exception):
    """An error that ends the process. The operator sees its message, which names the cause and the remedy."""
