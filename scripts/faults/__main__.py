"""The harness's command line: `python -m scripts.faults`."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import uvloop

from memrepo_runtime.errors import CannotStart
from scripts.faults import sandbox
from scripts.faults.hosts import DISK, Stuck
from scripts.faults.nemesis import FAULTS, needs_sandbox
from scripts.faults.running import Plan, Run

_SHORT = ("kill-drive", "pause-nats-leader", "cut-drive", "kill-session-gateway", "shorten-nats", "fill-drive")
_UNFENCED = ("pause-drive", "cut-drive")
_INCOMPLETE = 3
_SHOWN = 10


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m scripts.faults", description="Checks the promises under faults.")
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="chooses the faults and the operations")
    add("--saves", type=int, default=0, help="after each fault, go on until its share of so many is acknowledged")
    add("--short", action="store_true", help="a round of six faults, or with --no-fence of four")
    add("--only", nargs="+", choices=FAULTS, metavar="FAULT", help=f"a round of these: {', '.join(FAULTS)}")
    add("--no-fence", action="store_true", help="take the fence out; it passes only if the checker finds violations")
    add("--report", type=Path, help="where the logs and the history stay; otherwise they stay only after a failure")
    add("--disks", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def _run(options: argparse.Namespace, faults: list[str]) -> int:
    """Run the faults, print the verdict, and return the exit status."""
    try:
        plan = Plan(options.seed, faults, options.saves, not options.no_fence)
        violations = uvloop.run(Run(plan, options.disks, options.report).go())
    except* (Stuck, CannotStart) as stuck:
        sys.exit(f"FAILED: {stuck.exceptions[0]}")
    for violation in violations[:_SHOWN]:
        print(f"  {violation.kind}: drive {violation.drive}: {violation.detail}")
    found = ", ".join(f"{times:,} {kind}" for kind, times in Counter(one.kind for one in violations).items())
    if options.no_fence:
        is_caught = any(one.kind in ("lost", "doubled") for one in violations)
        print(f"Without the fence, the checker found: {found}." if is_caught else "FAILED: the checker caught nothing.")
        return 0 if is_caught else 1
    print(f"FAILED: {found}." if found else "No violation.")
    return 1 if found else 0


def _outside(options: argparse.Namespace, faults: list[str]) -> int:
    """Enter the sandbox, or else run only the faults that do not need it. Return the exit status."""
    if (why := sandbox.why_not()) is None:
        given = ("--seed", options.seed, "--report", options.report, "--disks", options.disks)
        return sandbox.enter([*sys.argv[1:], *map(str, given)])
    left_out = ", ".join(filter(needs_sandbox, faults))
    warning = f"\n{'!' * 80}\nNOT RUN: {left_out}.\nThey need namespaces, and {why}.\n{'!' * 80}\n" if left_out else ""
    print(warning, file=sys.stderr, flush=True)
    possible = [fault for fault in faults if not needs_sandbox(fault)]
    status = _run(options, possible) if possible else 0
    print(warning, file=sys.stderr)
    return status or (_INCOMPLETE if left_out else 0)


def main() -> int:
    options = _options()
    unfenced = _UNFENCED * (2 if options.short else 4)
    faults = list(options.only or (unfenced if options.no_fence else _SHORT if options.short else FAULTS))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sandbox.is_inside():
        sandbox.prepare()
        sandbox.mount(options.disks, DISK)
        return _run(options, faults)
    print(f"Seed {options.seed}.", flush=True)
    is_kept = options.report is not None
    options.report = (options.report or Path(tempfile.mkdtemp(prefix="memrepo-faults-"))).absolute()
    options.report.mkdir(parents=True, exist_ok=True)
    status = 1
    try:
        with tempfile.TemporaryDirectory(prefix="memrepo-disks-") as disks:
            options.disks = Path(disks)
            status = _outside(options, faults)
    except KeyboardInterrupt:
        status = 130
    finally:
        if is_kept or status == 1:
            print(f"The logs and the history are in {options.report}.")
        else:
            shutil.rmtree(options.report)
    return status


try:
    sys.exit(main())
except KeyboardInterrupt:
    sys.exit(130)
