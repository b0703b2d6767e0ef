"""Installs the system's package for a program that is missing: `python -m scripts.packages PROGRAM=PACKAGE…`."""

import os
import shutil
import subprocess
import sys


def require(program: str, package: str) -> None:
    if shutil.which(program, path=os.pathsep.join((os.environ["PATH"], "/usr/sbin", "/sbin"))):
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install {package} and put it on PATH. It is only installed for you where there is apt-get.")
    print(f"Installing {package}", file=sys.stderr)
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--yes", package], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        require(*argument.split("="))
