"""Provides a copy of Claude Code for the tests, which never use one that the machine has.

`python -m scripts.claude_code` installs it from npm, beside the cached nats-server.
"""

import subprocess

from memrepo_cli.host import nats_program
from scripts import packages

_VERSION = "2.1.358"
_FOLDER = nats_program.cached().with_name(f"claude-code-{_VERSION}")
PROGRAM = _FOLDER / "node_modules/.bin/claude"


def main() -> None:
    packages.require("ip", "iproute2")
    if not PROGRAM.exists():
        packages.require("npm", "npm")
        _FOLDER.mkdir(parents=True, exist_ok=True)
        options = ["--prefix", str(_FOLDER), "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", *options, f"@anthropic-ai/claude-code@{_VERSION}"], check=True)


if __name__ == "__main__":
    main()
