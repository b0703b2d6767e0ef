"""Runs the harness once: puts load on a cluster under faults, then checks what the cluster holds."""

import asyncio
import json
import random
import signal
import subprocess
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
from nats.aio.client import Client

from memrepo_contracts.activity import DIGESTS, Digest
from memrepo_gateway.activity.periods import Periods
from memrepo_runtime.storage import DamageReports, RetryingJetStream
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.stream import Stream
from scripts.faults import checker
from scripts.faults.callers import Callers, Drive
from scripts.faults.checker import Violation
from scripts.faults.chores import Chores
from scripts.faults.hosts import PERIOD_SECONDS, Cluster, Stuck
from scripts.faults.nemesis import Nemesis
from scripts.launch import KEY

_DRIVES, _CALLERS, _CHORE_DRIVES = 48, 32, 2
# The chores are in none of these: a push that is made again after a lost answer is a second save.
_ORGS = ("acme", "globex", "initech")
_CALM_SECONDS = 2
_USAGE_SECONDS = 60
# A gateway notes activity a moment after it, or after an outage; and it looks for late markers every 30 seconds.
_MARGIN_SECONDS, _SWEEP_SECONDS = 20, 35


@dataclass(frozen=True)
class Plan:
    seed: int
    faults: list[str]
    saves: int
    is_fenced: bool


class Span(NamedTuple):
    fault: str
    start: float
    end: float


@dataclass
class Run:
    plan: Plan
    disks: Path
    report: Path
    spans: list[Span] = field(default_factory=list)
    chores: list[Chores] = field(default_factory=list)
    repaired: int = 0

    async def go(self) -> list[Violation]:
        """Run the plan, write the report, and return the violations."""
        async with httpx.AsyncClient(trust_env=False) as http:
            cluster = Cluster(self.disks, self.report, http, is_fenced=self.plan.is_fenced, is_long=self.plan.saves > 0)
            callers = Callers(cluster.of("session-gateway"))
            try:
                async with cluster.running() as bus:
                    for number in range(_DRIVES):
                        await callers.open(_ORGS[number % len(_ORGS)], f"user-{number}")
                    await self._load(cluster, bus, callers)
                    return await self._judge(cluster, bus, callers)
            finally:
                callers.close()
                with (self.report / "history.jsonl").open("w") as file:
                    file.writelines(f"{json.dumps(asdict(drive.history))}\n" for drive in callers.drives)
                (self.report / "faults.json").write_text(json.dumps({"faults": self.spans, "slow": callers.attempts}))

    async def _load(self, cluster: Cluster, bus: Client, callers: Callers) -> None:
        """Keep the callers working while each fault is caused in turn."""
        plan = self.plan
        nemesis = Nemesis(cluster, bus, callers, random.Random(plan.seed))
        print(f"{'FAULT':30}{'SAVES':>9}{'LONGEST WAIT':>14}  FAILED ATTEMPTS", flush=True)
        async with asyncio.TaskGroup() as group:
            for number in range(_CALLERS):
                group.create_task(callers.work(random.Random(f"{plan.seed}-{number}")))
            for number in range(_CHORE_DRIVES if plan.is_fenced else 0):
                name = f"chores-{number}"
                self.chores.append(Chores(callers, self.disks / name, random.Random(f"{plan.seed}-{name}")))
                group.create_task(self.chores[-1].work())
            await asyncio.sleep(_CALM_SECONDS)
            for fault in nemesis.chance.sample(plan.faults, len(plan.faults)):
                start, told = time.time(), len(callers.attempts)
                await nemesis.do(fault)
                await cluster.until_ready(cluster.hosts)
                await asyncio.sleep(_CALM_SECONDS)
                await callers.settle()
                # Few saves are made while a part is away, so the round's are spread evenly between its faults.
                share = plan.saves * (len(self.spans) + 1) / len(plan.faults)
                while callers.saves < share and not callers.complaint:  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
                self.spans.append(Span(fault, start, time.time()))
                attempts = callers.attempts[told:]
                failures = Counter(failure.partition(".")[0] for one in attempts for failure in one.failures)
                longest = max((one.seconds for one in attempts), default=0)
                failed = "; ".join(f"{times} × {failure}" for failure, times in failures.most_common())
                print(f"{fault:30}{callers.saves:>9,}{longest:>12.1f} s  {failed or 'none'}", flush=True)
                if callers.complaint:
                    break
            callers.is_over, self.repaired = True, nemesis.repaired

    async def _judge(self, cluster: Cluster, bus: Client, callers: Callers) -> list[Violation]:
        """Read every drive afresh, and return the violations in its history."""
        # What the instances have in memory proves nothing: the last reads come from what NATS holds.
        for host in cluster.of("drive"):
            await host.stop(signal.SIGTERM)
            host.start()
        await cluster.until_ready(cluster.hosts)
        until, periods = time.time() - _SWEEP_SECONDS, Periods(PERIOD_SECONDS)
        violations = [Violation("unavailable", "any", callers.complaint)] if callers.complaint else []
        due: list[int] = []

        async def judge(drive: Drive) -> None:
            history, end_of = drive.history, partial(periods.end, drive.history.drive)
            try:
                await callers.read(drive)
            except Stuck as stuck:
                violations.append(Violation("lost", history.drive, str(stuck)))
                return
            history.commits = await self._commits(callers, drive)
            history.digests = await with_retries(partial(_digests, bus, history.drive))
            violations.extend((*checker.of_saves(history), *checker.of_reads(history)))
            violations.extend(checker.of_digests(history, end_of, _MARGIN_SECONDS, until))
            due.extend(checker.periods_due(history, end_of, _MARGIN_SECONDS, until))

        await asyncio.gather(*map(judge, callers.drives))
        violations += await _usage_violations(callers)
        for chores in self.chores:
            await chores.check()
            violations += chores.violations
        # All real damage has been repaired, so any report that is left is a false alarm.
        for subject, report in (await with_retries(DamageReports(RetryingJetStream(bus)).all)).items():
            violations.append(Violation("alarm", subject, f"was reported as damaged: {report}"))
        done = sum((chores.done for chores in self.chores), Counter[str]())
        reads = sum(len(drive.history.reads) for drive in callers.drives)
        sessions = sum(len(set(drive.history.sessions)) for drive in callers.drives)
        checked = f"{callers.saves:,} saves, {sessions:,} sessions, {reads:,} reads, {len(due):,} periods"
        checked += "".join(f", {done[name]:,} {name}" for name in sorted(done))
        print(f"\nChecked {checked}, under {len(self.spans)} faults. Repairs: {self.repaired}.")
        return violations

    async def _commits(self, callers: Callers, drive: Drive) -> list[tuple[str, str]]:
        """Export a drive, have git check it, and return the revision and subject of each commit, oldest first."""
        name = drive.history.drive
        bundle = (await callers.call("GET", f"/drives/{name}/export", KEY)).content

        def git(*arguments: str) -> str:
            return subprocess.run(
                ["git", *arguments], cwd=self.disks, capture_output=True, text=True, check=True
            ).stdout

        def read() -> list[tuple[str, str]]:
            (self.disks / f"{name}.bundle").write_bytes(bundle)
            git("clone", "--bare", f"{name}.bundle", name)
            git("-C", name, "fsck", "--strict")
            lines = git("-C", name, "log", "--reverse", "--format=%H %s").splitlines()
            return [(line[:40], line[41:]) for line in lines]

        return await asyncio.to_thread(read)


async def _usage_violations(callers: Callers) -> list[Violation]:
    """Return where usage differs from what was acknowledged, once it has had its minute to catch up."""
    histories, deadline = [drive.history for drive in callers.drives], time.monotonic() + _USAGE_SECONDS
    while True:
        days = {org: (await callers.call("GET", f"/orgs/{org}/usage", KEY)).json()["days"] for org in _ORGS}
        found = [violation for org in _ORGS for violation in checker.of_usage(org, histories, days[org])]
        if not found or time.monotonic() > deadline:
            return found
        await asyncio.sleep(2)


async def _digests(bus: Client, drive: str) -> list[int]:
    stored = Stream(bus.jetstream(), DIGESTS[0]).after(0, Digest.channel.format(drive=drive))
    return [Digest.model_validate_json(digest.data).due async for digest in stored]
