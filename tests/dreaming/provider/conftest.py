import os
import socket
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import pytest

from memrepo_dreaming.provider import sending
from tests.dreaming.provider.asking import GOOD, Endpoint
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def isolated(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[None]:
    """Leave the clients no credential to find, no metadata service to ask, and no host but loopback."""
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setattr(sending, "_FIRST_WAIT", 0.001)
    strays: list[Any] = []

    def check(host: Any) -> None:
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise OSError("Tests reach only loopback.")

    resolve, connect = socket.getaddrinfo, socket.socket.connect
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *more, **named: check(host) or resolve(host, *more, **named)
    )
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: check(address[0]) or connect(self, address))
    yield
    assert strays == []


@pytest.fixture
def model() -> Iterator[StandIn]:
    with StandIn(lambda call: GOOD) as model:
        yield model


@pytest.fixture
async def endpoint(model: StandIn, monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[Endpoint]:
    endpoint = Endpoint(model, monkeypatch)
    yield endpoint
    await endpoint.close()
