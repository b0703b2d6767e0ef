"""Generates the TypeScript client's types from the gateway's OpenAPI document: `make typescript-types`.

It runs openapi-typescript with its defaults, so the client compiles against the types that anyone else would get.
"""

import json
import subprocess
from pathlib import Path

from memrepo_gateway.routes import build
from memrepo_gateway.settings import GatewaySettings
from memrepo_runtime.telemetry import Telemetry

PACKAGE = Path(__file__).parents[1] / "libs/typescript"
SCHEMA = PACKAGE / "src/schema.ts"


def generate() -> str:
    """Return what `SCHEMA` should hold. No server has to run."""
    document = build(Telemetry("session-gateway"), GatewaySettings.model_construct()).openapi()
    command = [PACKAGE / "node_modules/.bin/openapi-typescript"]
    return subprocess.check_output(command, input=json.dumps(document), encoding="utf-8")


if __name__ == "__main__":
    SCHEMA.write_text(generate(), encoding="utf-8")
