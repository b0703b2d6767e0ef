"""The services, started with the commands and variables that the chart renders, around three NATS servers."""

import json
import random
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
import yaml

from scripts.deploy_tools import program
from scripts.launch import free_port
from tests.deploy.pods import Pod, nats_cluster
from tests.deploy.tools import CHART, render, server
from tests.support.cluster import metric
from tests.support.mcp_tools import Tools
from tests.support.platform import Platform, eventually, git, ok, remember
from tests.support.receivers import Receiver

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(600)]

SERVICES = ("policy", "drive", "dreaming", "gateway")


class Release:
    def __init__(self, folder, nats_values, nats):
        self.folder, self.nats = folder, nats
        gateway = {"preStopSeconds": 2, "settings": {"WEBHOOK_ALLOWED_HOSTS": "localhost"}}
        backup = {"enabled": True, "keep": 1}
        self.rendered = render({"nats": nats_values, "gateway": gateway, "backup": backup})
        self.started = []
        self.pods = {service: self.start(service) for service in SERVICES}

    def start(self, service):
        self.started.append(Pod(self.rendered["Deployment", f"memrepo-{service}"], self.folder).start())
        return self.started[-1]

    def platform(self):
        return Platform(self.pods["gateway"].process.url)


class Proxy(httpx.HTTPTransport):
    """Stands in for an ingress: keeps its connections, and sends each request once to the pod in the Service."""

    def __init__(self, release):
        super().__init__()
        self.release = release

    def handle_request(self, request):
        request.url = request.url.copy_with(port=self.release.pods["gateway"].process.port)
        return super().handle_request(request)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with nats_cluster(folder) as (values, nats):
        release = Release(folder, values, nats)
        try:
            for pod in release.pods.values():
                pod.wait_until_ready()
            yield release
        finally:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda pod: pod.process.stop(), release.started))


def test_a_rolling_restart_of_every_service_fails_no_request(release):
    done = threading.Event()

    def work(session):
        number = 0
        while not done.wait(random.uniform(0, 0.2)):
            number += 1
            session.save(remember(f"Fact {number}"))
            assert len(session.texts()) == number
            session.dreams()
        return number

    with Platform("http://127.0.0.1", Proxy(release)) as platform, ThreadPoolExecutor(6) as pool:
        working = [pool.submit(work, platform.open(user=f"user-{number}")) for number in range(6)]
        try:
            # `helm upgrade` rolls all four at once.
            new = {service: release.start(service) for service in SERVICES}
            old, release.pods = release.pods, {service: pod.wait_until_ready() for service, pod in new.items()}
            with ThreadPoolExecutor() as kubelet:
                assert list(kubelet.map(Pod.delete, old.values())) == [0] * 4
            eventually(lambda: metric(new["drive"].process, "memrepo_drive_partitions") == 64)
        finally:
            done.set()
        assert min(worker.result() for worker in working) > 1


def test_the_doctor_is_content_and_the_cronjob_keeps_its_newest_backup(release):
    with release.platform() as platform:
        session = platform.open()
        card = session.save(remember("Keeps a copy"))
    for key in (("Pod", "memrepo-doctor"), ("CronJob", "memrepo-backup"), ("CronJob", "memrepo-backup")):
        done = Pod(release.rendered[key], release.folder).run()
        assert done.returncode == 0, done.stdout + done.stderr
    (bundle,) = (release.folder / "backups").rglob(f"{session.drive}.bundle")
    assert card["revision"] in git(release.folder, "bundle", "list-heads", bundle)


def test_nats_keeps_no_message_in_the_clear(release):
    with release.platform() as platform:
        platform.open().tell("The zebra is a secret")
    blocks = list(release.folder.glob("nats-*/**/MEMREPO_TRANSCRIPTS/msgs/*.blk"))
    assert len(blocks) == 3
    assert any(block.stat().st_size for block in blocks)
    assert not any(b"memrepo." in block.read_bytes() for block in blocks)


def test_every_query_of_the_dashboard_has_an_answer_and_every_metric_of_an_alert_exists(release):
    dashboard = json.loads((CHART / "files/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
    queries = [query.replace("$namespace", ".*").replace("$__rate_interval", "5m") for query in queries]
    selectors = set(re.findall(r"\bmemrepo_\w+(?:\{.*?\})?", (CHART / "files/alerts.yaml").read_text()))
    # No request has failed here.
    selectors = {selector.replace('{status=~"5.."}', "") for selector in selectors}
    assert len(queries) > 40
    assert len(selectors) > 20

    targets = [f"127.0.0.1:{pod.process.port}" for pod in release.pods.values()]
    scrape = {"job_name": "memrepo", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (release.folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    options = ("--config.file=prometheus.yml", "--storage.tsdb.path=prometheus", f"--web.listen-address={address}")
    with ExitStack() as stack:
        stack.enter_context(server(release.folder / "prometheus.log", program("prometheus"), *options))
        http = stack.enter_context(httpx.Client(base_url=f"http://{address}", trust_env=False))
        platform, receiver = stack.enter_context(release.platform()), stack.enter_context(Receiver())
        ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
        session = platform.open()
        receiver.wait_for(session.save(remember("Watches the dashboard")))
        session.get("/files/missing.md"), session.search("dashboard"), session.dream(), Tools(session)("memory_list")

        def is_up():
            with suppress(httpx.TransportError):
                return http.get("/-/ready").is_success

        def unanswered():
            asked = [*queries, *selectors]
            return [
                query for query in asked if not ok(http.get("/api/v1/query", params={"query": query}))["data"]["result"]
            ]

        eventually(is_up)
        with suppress(AssertionError):
            eventually(lambda: not unanswered(), 40)
        assert unanswered() == []


def test_a_deletion_that_waits_shows_in_the_metrics_until_it_is_done(release):
    gateway, dreaming = release.pods["gateway"].process, release.pods["dreaming"].process
    with release.platform() as platform, ThreadPoolExecutor() as pool:
        platform.open().save(remember("Lives on Elm Street"))
        dreaming.child.send_signal(signal.SIGSTOP)
        try:
            pool.submit(platform.call, "DELETE", f"/orgs/{platform.org}/users/ada")
            eventually(lambda: metric(gateway, "memrepo_session_gateway_oldest_job_seconds") > 0, 60)
            assert metric(gateway, "memrepo_session_gateway_pending_jobs") == 1
        finally:
            dreaming.child.send_signal(signal.SIGCONT)
        eventually(lambda: metric(gateway, "memrepo_session_gateway_oldest_job_seconds") == 0, 60)
        assert platform.open().texts() == []


def test_the_loss_of_a_nats_server_shows_in_the_metrics_and_saves_go_on(release):
    policy = release.pods["policy"].process
    assert metric(policy, "memrepo_policy_nats_degraded_streams") == 0
    release.nats[0].terminate()
    eventually(lambda: metric(policy, "memrepo_policy_nats_degraded_streams") > 16, 120)
    with release.platform() as platform:
        assert platform.open().save(remember("Has two servers left"))["changed"]
