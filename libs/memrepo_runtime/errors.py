"""The errors that every service shares. What a caller is told is a `memrepo_contracts.problems.Problem`."""

import nats.errors

# What a call to NATS raises when NATS is away, slow, or choosing a leader.
OUTAGE = (nats.errors.Error, TimeoutError)


class CannotStart(Exception):
    """Ends the process, and is shown to the operator as one line, which names the cause and the remedy."""
