"""Runs one fuzz target under atheris: `python -m scripts.fuzz TARGET --seconds N`."""

import argparse
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["memrepo_notes", "memrepo_drive", "memrepo_gateway", "zipfile"]):
    from scripts.fuzz.targets import TARGETS


def main() -> None:
    parser = argparse.ArgumentParser(prog="fuzz")
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    target = TARGETS[given.target]
    # libFuzzer ends the process itself, so the folder stays: it has the input of a failure.
    folder = Path(tempfile.mkdtemp(prefix=f"memrepo-fuzz-{given.target}-"))
    for number, seed in enumerate(target.seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    limits = [
        f"-max_total_time={given.seconds}",
        "-max_len=2048",
        "-timeout=10",
        "-verbosity=0",
        "-print_final_stats=1",
    ]
    atheris.Setup([sys.argv[0], str(folder), f"-artifact_prefix={folder}/", *limits], target.run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
