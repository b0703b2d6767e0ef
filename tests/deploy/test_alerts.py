"""Each alert under promtool: quiet on a healthy install, and the only one to fire on its own fault."""

import re

import pytest
import yaml

from tests.deploy.tools import CHART, ROOT, run

pytestmark = pytest.mark.deploy

RULES = CHART / "files/alerts.yaml"

# In promtool's notation, a sample a minute. A fault begins at minute 20, and is looked at in minute 50.
_ZERO, _ONE, _RISING = "0x50", "1x50", "0+600x50"
_ONCE, _STARTS_RISING = "0x44 1x5", "0x19 0+300x30"


def _becomes(value, before=0):
    return f"{before}x19 {value}x30"


def _saves(bound):
    return f'memrepo_drive_bus_request_seconds_bucket{{request="SaveChanges", outcome="ok", le="{bound}"}}'


HEALTHY = {
    **{
        f'memrepo_{service}_{name}{{instance="{service}"}}': values
        for service in ("session_gateway", "policy", "drive", "dreaming")
        for name, values in (("nats_connected", _ONE), ("internal_errors_total", _ZERO))
    },
    'memrepo_session_gateway_http_request_seconds_count{status="200"}': _RISING,
    'memrepo_session_gateway_http_request_seconds_count{status="404"}': _RISING,
    'memrepo_session_gateway_http_request_seconds_count{status="503"}': "0+1x50",
    # A partition is between owners for a moment.
    'memrepo_drive_partitions{instance="a"}': "32x48 31 32",
    'memrepo_drive_partitions{instance="b"}': "32x50",
    "memrepo_drive_load_failures_total": "1x50",
    "memrepo_drive_snapshot_failures_total": _ZERO,
    "memrepo_drive_nats_full": _ZERO,
    "memrepo_policy_damaged": _ZERO,
    "memrepo_drive_relay_unchecked_seconds": "4x50",
    "memrepo_session_gateway_usage_uncounted_seconds": "3x50",
    **dict.fromkeys(map(_saves, ("0.5", "1.0", "2.5", "+Inf")), _RISING),
    # A NATS server restarts.
    "memrepo_policy_nats_degraded_streams": "0x45 30x4",
    'memrepo_session_gateway_jobs_total{kind="Erasure", outcome="failed"}': "0+1x50",
    'memrepo_session_gateway_jobs_total{kind="Erasure", outcome="given_up"}': _ZERO,
    'memrepo_dreaming_jobs_total{kind="Digest", outcome="given_up"}': _ZERO,
    'memrepo_session_gateway_oldest_job_seconds{kind="Erasure"}': "600x50",
    'memrepo_dreaming_oldest_job_seconds{kind="Digest"}': "3600x50",
    'memrepo_dreaming_oldest_job_seconds{kind="AskedDream"}': "300x50",
    'memrepo_session_gateway_webhook_losses_total{cause="given_up"}': _ZERO,
    'memrepo_dreaming_dreams_total{status="applied"}': _RISING,
    'memrepo_dreaming_dreams_total{status="failed"}': "0+6x50",
    "memrepo_dreaming_model_fallbacks_total": "0+6x50",
    'memrepo_dreaming_model_withheld_total{reason="allowance"}': _RISING,
    'memrepo_dreaming_model_withheld_total{reason="unknown_model"}': _ZERO,
}

FAULTS = [
    ("MemrepoServiceDown", {'memrepo_policy_nats_connected{instance="policy"}': "1x19 stale"}),
    ("MemrepoNatsDisconnected", {'memrepo_drive_nats_connected{instance="drive"}': _becomes(0, before=1)}),
    ("MemrepoRequestsFailing", {'memrepo_session_gateway_http_request_seconds_count{status="503"}': _STARTS_RISING}),
    ("MemrepoPartitionsUnowned", {'memrepo_drive_partitions{instance="b"}': "32x19 stale"}),
    ("MemrepoDriveCannotLoad", {"memrepo_drive_load_failures_total": _ONCE}),
    ("MemrepoJobGivenUp", {'memrepo_session_gateway_jobs_total{kind="Erasure", outcome="given_up"}': _ONCE}),
    ("MemrepoJobGivenUp", {'memrepo_dreaming_jobs_total{kind="Digest", outcome="given_up"}': _ONCE}),
    ("MemrepoDataDamaged", {"memrepo_policy_damaged": _becomes(1)}),
    ("MemrepoStoreFull", {"memrepo_drive_nats_full": "0x47 1 0 0"}),
    ("MemrepoStreamsDegraded", {"memrepo_policy_nats_degraded_streams": _becomes(30)}),
    ("MemrepoSavesSlow", dict.fromkeys(map(_saves, ("0.5", "1.0")), "0+500x50")),
    ("MemrepoSnapshotsFailing", {"memrepo_drive_snapshot_failures_total": _ONCE}),
    ("MemrepoInternalErrors", {'memrepo_dreaming_internal_errors_total{instance="dreaming"}': _ONCE}),
    ("MemrepoEventsStalled", {"memrepo_drive_relay_unchecked_seconds": "4x19 60+60x30"}),
    ("MemrepoUsageBehind", {"memrepo_session_gateway_usage_uncounted_seconds": "3x19 60+60x30"}),
    ("MemrepoWebhookEventsLost", {'memrepo_session_gateway_webhook_losses_total{cause="given_up"}': _ONCE}),
    ("MemrepoErasureStuck", {'memrepo_session_gateway_oldest_job_seconds{kind="Erasure"}': _becomes(4000)}),
    ("MemrepoDreamsBehind", {'memrepo_dreaming_oldest_job_seconds{kind="Digest"}': _becomes(22_000)}),
    ("MemrepoDreamsBehind", {'memrepo_dreaming_oldest_job_seconds{kind="AskedDream"}': _becomes(1000)}),
    ("MemrepoDreamsFailing", {'memrepo_dreaming_dreams_total{status="failed"}': _STARTS_RISING}),
    ("MemrepoModelUnknown", {'memrepo_dreaming_model_withheld_total{reason="unknown_model"}': _ONCE}),
    ("MemrepoModelFailing", {"memrepo_dreaming_model_fallbacks_total": _STARTS_RISING}),
]


@pytest.mark.parametrize(
    ("alert", "fault"), [(None, {}), *FAULTS], ids=lambda value: value if isinstance(value, str) else ""
)
def test_only_the_alert_for_a_fault_fires(alert, fault, tmp_path):
    assert fault.keys() <= HEALTHY.keys()
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "50m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    series = [{"series": name, "values": values} for name, values in (HEALTHY | fault).items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    assert "SUCCESS" in run("promtool", "test", "rules", tmp_path / "test.yaml")


def test_every_alert_has_a_fault_here_and_a_remedy_in_the_manual():
    alerts = {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    assert alerts == {alert for alert, _ in FAULTS}
    assert alerts == set(re.findall(r"^\| `(Memrepo\w+)`", (ROOT / "docs/observing.md").read_text(), re.MULTILINE))
