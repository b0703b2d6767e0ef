"""Gives the harness its own network, mount and process namespaces.

Nothing in them touches the host's, and the kernel removes them when the harness ends, however it ends.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_MARK = "FAULTS_OUTER_NAMESPACES"
_KINDS = ("net", "mnt", "pid")
_PR_SET_PDEATHSIG = 1
_ROOM = 16 << 20


def is_inside() -> bool:
    """Return whether this process is in the sandbox.

    Its namespaces are compared with those of the process that made the sandbox, so the host's cannot pass for them.
    """
    outer = os.environ.get(_MARK, "").split()
    return len(outer) == len(_KINDS) and os.getpid() == 1 and not set(outer) & set(_namespaces())


def why_not() -> str | None:
    """Return why the sandbox cannot be made here, or None if it can."""
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin{os.pathsep}/sbin"
    if missing := [program for program in ("unshare", "ip", "nft") if not shutil.which(program)]:
        return f"there is no {', '.join(missing)}; they are in Debian's util-linux, iproute2 and nftables"
    trial = "mount -t tmpfs none /run && ip netns add one && ip link add name two type bridge && nft add table ip three"
    tried = subprocess.run([*_unshare(), "sh", "-c", trial], capture_output=True, text=True)
    return f"this user cannot make namespaces ({tried.stderr.strip()})" if tried.returncode else None


def enter(arguments: Sequence[str]) -> int:
    """Run the harness again inside the sandbox, and return its exit status."""
    command = [*_unshare(), sys.executable, "-m", "scripts.faults", *arguments]
    environment = os.environ | {_MARK: " ".join(_namespaces())}
    return subprocess.run(command, env=environment, preexec_fn=die_with_parent).returncode


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def prepare() -> None:
    """Set up the sandbox's network: a bridge, with the harness at 10.77.0.1."""
    mount(Path("/run"), "1m")
    _run("ip link set lo up", "ip link add name bridge type bridge", "ip link set bridge up")
    _run("ip address add 10.77.0.1/24 dev bridge")


def add_host(name: str, number: int) -> str:
    """Add a network namespace on the bridge, and return its address."""
    address = f"10.77.0.{number + 2}"
    _run(f"ip netns add {name}", f"ip link add name v{number} type veth peer name eth0 netns {name}")
    _run(f"ip link set v{number} master bridge up", f"ip -n {name} address add {address}/24 dev eth0")
    _run(f"ip -n {name} link set eth0 up", f"ip -n {name} link set lo up")
    return address


def on_host(name: str) -> list[str]:
    return ["ip", "netns", "exec", name]


def cut(name: str, addresses: Sequence[str]) -> None:
    """Drop all packets between a host and these addresses, in both directions."""
    others = ", ".join(addresses)
    chains = (
        f"chain {hook} {{ type filter hook {hook} priority 0; ip {side} {{ {others} }} drop; }};"
        for hook, side in (("input", "saddr"), ("output", "daddr"))
    )
    _run([*on_host(name), "nft", f"table ip cut {{ {' '.join(chains)} }}"])


def heal(name: str) -> None:
    _run([*on_host(name), "nft", "delete table ip cut"])


def mount(folder: Path, size: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", str(folder)])


def fill(folder: Path) -> None:
    """Fill a disk: shrink its mount to a little over what it holds, and use up the rest."""
    _run(["mount", "-o", f"remount,size={shutil.disk_usage(folder).used + _ROOM}", str(folder)])
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(4_096)):
            pass


def empty(folder: Path, size: str) -> None:
    _run(["mount", "-o", f"remount,size={size}", str(folder)])
    (folder / "ballast").unlink(missing_ok=True)


def _run(*commands: str | list[str]) -> None:
    if not is_inside():
        raise RuntimeError("This would change the machine's own network or mounts.")
    for command in commands:
        subprocess.run(command.split() if isinstance(command, str) else command, check=True)


def _unshare() -> list[str]:
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *as_root, "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]


def _namespaces() -> list[str]:
    return [os.readlink(f"/proc/self/ns/{kind}") for kind in _KINDS]
