from memrepo_dreaming.settings import Settings
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Service
from memrepo_runtime.telemetry import Telemetry


def create(settings: Settings) -> Service:
    telemetry = Telemetry("dreaming")
    bus = Bus(settings, telemetry)

    async def ready() -> bool:
        return bus.connected

    return Service(telemetry, bus.running, ready, bus.broken)
