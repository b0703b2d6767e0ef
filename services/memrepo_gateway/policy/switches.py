from memrepo_contracts.policy import Switch, Value
from memrepo_runtime.bus.bus import Bus


async def settle(bus: Bus, request: Switch[Value]) -> Value:
    """Sends the request again with the switch's version until the policy service has taken it."""
    while True:
        answer = await bus.ask(request)
        if answer.value is not None:
            return answer.value
        request = request.model_copy(update={"version": answer.version})
