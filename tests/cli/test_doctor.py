"""`memrepo doctor`, and the replicas that it looks at."""

import json

import pytest

from tests.support.cluster import Cluster, memrepo
from tests.support.platform import Platform, eventually, remember
from tests.support.stand_in import Failure, StandIn


def monitors(cluster):
    return [part for node in cluster.nodes for part in ("--monitor", f"http://127.0.0.1:{node.monitor}")]


def test_it_names_a_missing_service_a_dead_owner_and_lax_syncing_and_never_guesses(cluster):
    settings = cluster.environment()
    dreaming = cluster.start("dreaming")
    *_, drive = cluster.start_all()
    dreaming.wait_until_ready()
    assert "unknown sync_interval" in memrepo("doctor", settings=settings, status=3)
    assert {line.split()[0] for line in memrepo("doctor", *monitors(cluster), settings=settings).splitlines()} == {"ok"}

    drive.child.kill()
    (node,) = cluster.nodes
    node.kill()
    assert "fault   bus" in memrepo("doctor", settings=settings, status=1)
    config = node.folder / "nats.conf"
    config.write_text(config.read_text().replace(", sync_interval: always", ""))
    node.start()
    printed = memrepo("doctor", *monitors(cluster), settings=settings, status=1)
    for expected in ("Set `sync_interval: always`", "No copy of drive answers", "64 of 64 partitions have no live"):
        assert expected in printed


@pytest.mark.processes
def test_it_tries_the_model_with_one_call_even_if_the_bus_is_down(tmp_path):
    def finding(**settings):
        settings = {f"MEMREPO_DREAM_{name.upper()}": value for name, value in settings.items()}
        bus, model = memrepo("doctor", "--data-dir", tmp_path, settings=settings, status=1).split("\n", 1)
        assert bus.startswith("fault   bus")
        assert "a-dummy-key" not in model
        return " ".join(model.split())

    assert finding().startswith("ok model MEMREPO_DREAM_MODEL is not set")
    assert finding(reasoning="lots").startswith("fault model MEMREPO_DREAM_REASONING")
    with StandIn(lambda call: {"colours": ["red", "white"]}) as model:
        settings = {"model": "openai:stand-in", "base_url": f"{model.url}/v1", "api_key": "a-dummy-key"}
        named = {"eu": {"model": "openai:own", "base_url": f"{model.url}/v1"}, "us": {"model": "anthropic:keyless"}}
        found = finding(**settings, models=json.dumps(named))
        assert found.startswith("ok model openai:stand-in answered in")
        assert "ok model eu (openai:own) answered in" in found
        assert "fault model The model 'us' of MEMREPO_DREAM_MODELS cannot be used" in found
        model.script = lambda call: Failure(401)
        assert finding(**settings).startswith(
            "fault model openai:stand-in: The model's provider did not accept the key"
        )
        assert len(model.calls) == 3


@pytest.mark.processes
def test_raising_the_replicas_copies_what_exists_and_a_lower_setting_takes_none_away(tmp_path):
    def replicas():
        return {info.config.num_replicas for info in cluster.inspect(lambda js: js.streams_info())}

    def start_all(port=None, **settings):
        started = [cluster.start("session-gateway", port=port, **settings)]
        started += [cluster.start(name, **settings) for name in ("policy", "drive", "dreaming")]
        return [process.wait_until_ready(120) for process in started]

    async def all_current(js):
        streams = await js.streams_info()
        consumers = [one for info in streams for one in await js.consumers_info(info.config.name)]
        groups = [info.cluster.replicas or [] for info in (*streams, *consumers)]
        return consumers and all([peer.current for peer in peers] == [True, True] for peers in groups)

    with Cluster(tmp_path, 3) as cluster:
        first = start_all(nats_replicas=1)
        with Platform(first[0].url) as platform:
            session = platform.open()
            session.save(remember("Likes tea"))
            settings = cluster.environment()
            assert "fewer than MEMREPO_NATS_REPLICAS (3)" in memrepo("doctor", settings=settings, status=1)
            for process in first:
                process.stop()
            start_all(first[0].port)
            cluster.start("policy", nats_replicas=1).wait_until_ready()
            assert replicas() == {3}
            eventually(lambda: cluster.inspect(all_current), 60)
            memrepo("doctor", *monitors(cluster), settings=settings)

            cluster.nodes[0].kill()
            eventually(lambda: session.saving(remember("Likes jam")).status_code == 200, 60)
            assert session.texts() == ["Likes tea", "Likes jam"]
            assert "n0: away or behind" in memrepo("doctor", settings=settings, status=1)
