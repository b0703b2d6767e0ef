"""The errors that every service shares. What a caller is told is a `memrepo_contracts.problems.Problem`."""

import nats.errors

# What a call to NATS raises when NATS is away, slow, or choosing a leader.
OUTAGE = (nats.errors.Error, TimeoutError)


class CannotStart(Exception):
    """An error that ends the process. The operator sees its message, which names the cause and the remedy."""
