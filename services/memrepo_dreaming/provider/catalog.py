"""The operator's models: the default one, and those that an organization can name. Each has a client of its own."""

import re
from typing import TYPE_CHECKING

from memrepo_contracts.orgs import ListModels, Models, NamedModel
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from memrepo_dreaming.provider.client import ModelClient


class ModelCatalog:
    """Making it sends nothing, and raises `CannotStart` if a model's settings are wrong."""

    def __init__(self, settings: DreamingSettings, telemetry: Telemetry) -> None:
        self._clients = {name: client_for(name, settings, telemetry) for name in settings.model_names}

    def find(self, name: str | None) -> "ModelClient | None":
        """Return the model of this name, or the default one for None. No model ever stands in for another."""
        return self._clients.get(name)

    async def handle(self, _: ListModels) -> Models:
        named = [NamedModel(name=name, model=client.model) for name, client in self._clients.items() if name]
        default = self.find(None)
        return Models(models=named, default=default.model if default else None)

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()


def client_for(name: str | None, settings: DreamingSettings, telemetry: Telemetry) -> "ModelClient":
    # The providers' libraries take seconds to import, which a service with no model is spared.
    from memrepo_dreaming.provider.client import ModelClient
    from memrepo_dreaming.provider.connecting import connect_alone

    if name is None:
        return ModelClient(settings, telemetry)
    own = settings.of_model(name)
    try:
        return ModelClient(own, telemetry, connect_alone(own, settings.named_models[name].env))
    except CannotStart as error:
        # The message names the default model's settings.
        said = str(error).replace("MEMREPO_DREAM_API_KEY", "its key")
        said = re.sub(r"MEMREPO_DREAM_(\w+)", lambda found: f"its '{found[1].lower()}'", said)
        raise CannotStart(
            f"The model '{name}' of MEMREPO_DREAM_MODELS cannot be used. Its key goes in MEMREPO_DREAM_MODEL_KEYS, and "
            f"the provider's own variables in its 'env'. {said}"
        ) from None
