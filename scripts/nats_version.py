"""Prints the path of a nats-server of the given version, getting it from Debian first, for `make … NATS=2.15`."""

import sys

from memrepo_cli.commands import install_nats
from memrepo_cli.host import nats_program
from memrepo_runtime.errors import CannotStart

_DEBIAN_RELEASES = {"2.10": "trixie", "2.15": "forky"}


def main(wanted: str) -> None:
    if wanted not in _DEBIAN_RELEASES:
        sys.exit(f"NATS is '{wanted}'. Choose {' or '.join(_DEBIAN_RELEASES)}, or set MEMREPO_NATS_SERVER instead.")
    program = nats_program.cached().with_name(f"nats-server-{wanted}")
    if not nats_program.is_usable(program):
        install_nats.install(program, _DEBIAN_RELEASES[wanted])
    # Debian's testing release moves on, and a later version serves as well.
    if (nats_program.version(program) or ()) < tuple(map(int, wanted.split("."))):
        program.unlink()
        sys.exit(f"The package manager has no nats-server {wanted}. Name one in MEMREPO_NATS_SERVER instead.")
    print(program)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except CannotStart as error:
        sys.exit(str(error))
