"""Reads and sets switches, which the policy service changes only for a request that names their current version."""

from memrepo_contracts.policy import Switch, Value
from memrepo_runtime.bus import Bus


async def apply_switch(bus: Bus, request: Switch[Value]) -> Value:
    """Send the request, again with the switch's current version if need be, and return the resulting value."""
    while True:
        answer = await bus.ask(request)
        if answer.value is not None:
            return answer.value
        request = request.model_copy(update={"version": answer.version})
