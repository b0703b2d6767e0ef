"""The chart against a real API server and its controllers. There is no node, so pods are admitted and stay pending."""

import json
import subprocess
from contextlib import ExitStack, suppress

import pytest
import yaml

from scripts.deploy_tools import program
from scripts.launch import free_port
from tests.deploy.tools import CHART, DEPLOY, EVERYTHING, Failed, render, run, server
from tests.support.platform import eventually

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(600)]

_CONTROLLERS = "deployment,replicaset,job,serviceaccount,garbagecollector"


class Kubernetes:
    """The namespace `memory`, which enforces the restricted profile."""

    def __init__(self, config):
        self.options = (f"--kubeconfig={config}", "--namespace=memory")

    def kubectl(self, *arguments, **more):
        return run(
            "kubectl", *self.options, f"--cache-dir={self.options[0].partition('=')[2]}.cache", *arguments, **more
        )

    def helm(self, *arguments, values=None):
        given = [] if values is None else [CHART, "--values=-"]
        return run("helm", *self.options, *arguments, *given, input=json.dumps(values))

    def get(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json"))["items"]

    def admits(self, resource):
        return self.kubectl("create", "--dry-run=server", "--warnings-as-errors", "-f", "-", input=json.dumps(resource))

    def running(self, image):
        pods = [pod for pod in self.get("pods") if pod["spec"]["containers"][0]["image"] == image]
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"] for pod in pods}

    def is_up(self):
        with suppress(Failed):
            return self.kubectl("get", "--raw=/readyz")


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    etcd, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text("a-token,admin,1,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "a-token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
    kubernetes = Kubernetes(folder / "config")
    with ExitStack() as stack:

        def start(name, **options):
            flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
            stack.enter_context(server(folder / f"{name}.log", program(name), *flags))

        start("etcd", listen_client_urls=etcd, advertise_client_urls=etcd, listen_peer_urls=peers)
        start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=folder,
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="https://kubernetes.example",
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
            service_cluster_ip_range="10.96.0.0/16",
        )
        eventually(kubernetes.is_up, 180)
        start(
            "kube-controller-manager",
            kubeconfig="config",
            secure_port=0,
            leader_elect="false",
            controllers=_CONTROLLERS,
        )
        kubernetes.kubectl("create", "namespace", "memory")
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        kubernetes.kubectl("label", "namespace", "memory", *levels)
        eventually(lambda: kubernetes.get("serviceaccounts"), 120)
        yield kubernetes


def test_the_chart_installs_upgrades_and_rolls_back_under_the_restricted_profile(kubernetes):
    services = {"gateway", "policy", "drive", "dreaming"}

    def images():
        return {found["spec"]["template"]["spec"]["containers"][0]["image"] for found in kubernetes.get("deployments")}

    assert "http://memrepo-gateway.memory:80" in kubernetes.helm("install", "memrepo", values={})
    eventually(lambda: kubernetes.running("localhost/memrepo:0.2.0") == services, 90)

    kubernetes.helm("upgrade", "memrepo", values={**EVERYTHING, "image": {"tag": "next"}})
    kubernetes.kubectl("create", "job", "now", "--from=cronjob/memrepo-backup")
    eventually(lambda: kubernetes.running("localhost/memrepo:next") == {*services, "backup"}, 90)
    # No new pod has become ready, so the old ones stay.
    assert kubernetes.running("localhost/memrepo:0.2.0") == services
    assert [len(kubernetes.get(kind)) for kind in ("hpa", "pdb", "networkpolicies", "ingresses")] == [4, 4, 3, 1]

    kubernetes.helm("rollback", "memrepo", "1")
    assert images() == {"localhost/memrepo:0.2.0"}
    assert [found["spec"]["replicas"] for found in kubernetes.get("deployments")] == [2] * 4
    assert kubernetes.get("hpa,ingresses,cronjobs") == []

    kubernetes.helm("uninstall", "memrepo")
    assert images() == set()
    assert [claim["metadata"].get("deletionTimestamp") for claim in kubernetes.get("pvc")] == [None]


def test_the_profile_refuses_a_plain_pod_and_admits_the_doctor_and_what_we_set_for_nats(kubernetes):
    container = {"name": "nats", "image": "nats"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "nats"}, "spec": {"containers": [container]}}
    with pytest.raises(Failed, match="violates PodSecurity"):
        kubernetes.admits(pod)
    assert kubernetes.admits(render()["Pod", "memrepo-doctor"])

    values = yaml.safe_load((DEPLOY / "nats-values.yaml").read_text())
    reloader = {"name": "reloader", "image": "reloader", **values["reloader"]["merge"]}
    spec = {"containers": [container | values["container"]["merge"], reloader]}
    assert kubernetes.admits(pod | {"spec": spec | values["podTemplate"]["merge"]["spec"]})
    assert all(map(kubernetes.admits, values["extraResources"]))
