"""What the chart renders."""

import json
import re
import tomllib
from importlib import import_module

import pytest
import yaml
from pydantic import SecretStr

from memrepo_dreaming.settings import DreamingSettings
from memrepo_gateway.routes import build
from memrepo_gateway.settings import GatewaySettings
from memrepo_runtime.telemetry.telemetry import Telemetry
from tests.deploy.tools import CHART, EVERYTHING, ROOT, Failed, pod_of, render, run

pytestmark = pytest.mark.deploy

SERVICES = ("gateway", "policy", "drive", "dreaming")


def variables(release, service):
    (container,) = pod_of(release["Deployment", f"memrepo-{service}"])["containers"]
    names = [variable["name"] for variable in container["env"]]
    assert len(names) == len(set(names))
    return dict(zip(names, container["env"], strict=True))


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_the_chart_passes_a_strict_lint(values):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, "--values=-", input=json.dumps(values))


def test_the_chart_has_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"gatewy": {}}, "gatewy"),
        ({"drive": {"replica": 3}}, "replica"),
        ({"nats": {"url": "nats://me:password@nats:4222"}}, "/nats/url"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
        ({"settings": {"MEMREPO_LOG_LEVEL": "debug"}}, "without MEMREPO_"),
        ({"settings": {"NATS_URL": "nats://other"}}, "nats.url"),
        ({"gateway": {"settings": {"API_KEY": "a key"}}}, "API_KEY is a secret"),
        ({"drive": {"autoscaling": {"enabled": True, "minReplicas": 99}}}, "Raise maxReplicas"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, said):
    with pytest.raises(Failed, match=said):
        render(values)


def test_a_service_gets_every_secret_that_it_reads_and_no_variable_that_it_does_not():
    release = render(EVERYTHING)
    for service in SERVICES:
        fields = getattr(import_module(f"memrepo_{service}.settings"), f"{service.title()}Settings").model_fields
        secrets = {name for name, field in fields.items() if field.annotation in (SecretStr, SecretStr | None)}
        given = {name.removeprefix("MEMREPO_").lower() for name in variables(release, service) if "MEMREPO_" in name}
        if service != "gateway":
            # They would only look for the platform key in notes, which is not worth handing it out for.
            assert "api_key" not in given
            secrets.remove("api_key")
        assert secrets <= given <= {*fields, "instance"}


def test_settings_arrive_as_they_were_written_and_a_services_own_win():
    shared = {"CREDENTIAL_GUARD": True, "MAX_CACHE_BYTES": 2 << 30, "DREAM_MODEL": 'a: "b"\n$(HOME) {{ c }}'}
    release = render({"settings": shared, "drive": {"settings": {"CREDENTIAL_GUARD": False}}})
    drive = variables(release, "drive")
    assert [drive[f"MEMREPO_{name}"]["value"] for name in shared] == ["false", "2147483648", 'a: "b"\n$$(HOME) {{ c }}']
    assert variables(release, "policy")["MEMREPO_CREDENTIAL_GUARD"]["value"] == "true"


def test_named_models_are_written_as_yaml_and_their_keys_come_from_the_secret():
    models = {"eu": {"model": "openai:any", "base_url": "https://eu.example/v1", "context_tokens": 1_000_000}}
    release = render({"dreaming": {"settings": {"DREAM_MODELS": models}}})
    given = variables(release, "dreaming")
    settings = DreamingSettings(nats_url="nats://unused", dream_models=given["MEMREPO_DREAM_MODELS"]["value"])
    assert settings.of_model("eu").dream_context_tokens == 1_000_000
    assert given["MEMREPO_DREAM_MODEL_KEYS"]["valueFrom"]["secretKeyRef"]["key"] == "DREAM_MODEL_KEYS"


def test_the_ingress_has_every_route_of_the_gateway_and_neither_metrics_nor_probes():
    (rule,) = render(EVERYTHING)["Ingress", "memrepo-gateway"]["spec"]["rules"]

    def is_public(path):
        return any(f"{path}/".startswith(f"{entry['path'].rstrip('/')}/") for entry in rule["http"]["paths"])

    def paths(routes):
        for route in routes:
            yield from paths(route.original_router.routes) if hasattr(route, "original_router") else [route.path]

    settings = GatewaySettings(nats_url="nats://unused", api_key="a key", token_secret="a secret")
    routes = set(paths(build(Telemetry("session-gateway"), settings).routes))
    assert len(routes) > 20
    assert [path for path in routes if not is_public(path)] == ["/"]
    assert not any(map(is_public, ("/metrics", "/healthz", "/readyz")))


def test_pods_may_reach_the_ports_of_nats_and_of_the_collector():
    values = {"nats": {"url": "tls://[fd00::1]:5222, nats://b"}, "tracing": {"endpoint": "https://traces.example/otlp"}}
    (rule,) = render(values)["NetworkPolicy", "memrepo-all"]["spec"]["egress"]
    assert {port["port"] for port in rule["ports"]} == {53, 443, 4222, 5222, 8222}


def test_the_rules_for_the_operator_see_only_their_own_namespace(tmp_path):
    release = render({"monitoring": {"rules": True, "podMonitor": True, "labels": {"release": "prometheus"}}})
    rules, monitor = release["PrometheusRule", "memrepo-alerts"], release["PodMonitor", "memrepo-metrics"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    run("promtool", "check", "rules", tmp_path / "rules.yaml")
    for rule in rules["spec"]["groups"][0]["rules"]:
        assert set(re.findall(r"memrepo_\w+(.{0,19})", rule["expr"])) == {'{namespace="memory"'}
    assert rules["metadata"]["labels"]["release"] == monitor["metadata"]["labels"]["release"] == "prometheus"
