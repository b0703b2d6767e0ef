"""Installs the programs that the tests of deploy/ need: some from apt, and the rest into the user's cache folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from memrepo_cli.host import nats_program

FOLDER = nats_program.cached().parent / "deploy-tools"
# A Debian system with Python, to build the image on where no image registry can be reached.
BASE = FOLDER / "base.tar"

_CONDA = {
    "helm": "kubernetes-helm",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "etcd": "etcd",
    "docker-compose": "docker-compose",
}
_APT = ("buildah", "mmdebstrap")


def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([str(FOLDER / "bin"), os.environ["PATH"]]))
    if found is None:
        raise RuntimeError(f"There is no {name}. Run `python -m scripts.deploy_tools`.")
    return found


def main() -> None:
    if not shutil.which("apt-get") or os.geteuid() != 0:
        sys.exit("The tests of deploy/ build an image in a chroot. Run them as root on Debian 12 or later.")
    if not all((FOLDER / "bin" / name).exists() for name in _CONDA):
        _from_conda()
    missing = [name for name in _APT if not shutil.which(name)]
    lacks_prometheus = not (FOLDER / "bin" / "promtool").exists()
    if missing or lacks_prometheus or not BASE.exists():
        _run("apt-get", "update")
    if missing:
        _run("apt-get", "install", "--yes", "--no-install-recommends", *missing)
    if lacks_prometheus:
        _unpack_prometheus()
    if not BASE.exists():
        _make_base()


def _from_conda() -> None:
    if not shutil.which("micromamba"):
        sys.exit(
            "Helm and Kubernetes come from conda-forge, through micromamba. Install it as "
            "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html says, and put it on PATH."
        )
    shutil.rmtree(FOLDER, ignore_errors=True)
    _run("micromamba", "create", "--yes", "--prefix", str(FOLDER), "--channel", "conda-forge", *_CONDA.values())


def _unpack_prometheus() -> None:
    """Unpack Prometheus without installing its package, which would start a server.

    After Debian 12, promtool has a package of its own.
    """
    separate = ["promtool"] if "Version:" in _run("apt-cache", "search", "--full", "--names-only", "^promtool$") else []
    with tempfile.TemporaryDirectory() as folder:
        _run("apt-get", "download", "prometheus", *separate, cwd=folder)
        for package in Path(folder).glob("*.deb"):
            _run("dpkg", "--extract", str(package), folder)
        for name in ("prometheus", "promtool"):
            shutil.copy(Path(folder, "usr/bin", name), FOLDER / "bin")


def _make_base() -> None:
    """Build the base image's files from this machine's Debian release and mirror."""
    form = "$(RELEASE) $(REPO_URI)"
    listed = _run("apt-get", "indextargets", "--format", form, "Origin: Debian", "Label: Debian", "Component: main")
    sources = [line.split() for line in listed.splitlines() if "-" not in line.split()[0]]
    if not sources:
        sys.exit("apt has no Debian mirror here, which the tests' base image is made from.")
    release, mirror = sources[0]
    partial = BASE.with_name("partial.tar")
    lean = [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "locale", "man")]
    _run("mmdebstrap", "--variant=apt", "--include=python3-venv,ca-certificates", *lean, release, str(partial), mirror)
    partial.replace(BASE)


def _run(*command: str, cwd: str | None = None) -> str:
    print(*command, file=sys.stderr)
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


if __name__ == "__main__":
    main()
