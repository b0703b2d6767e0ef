"""Runs the command as `python -m memrepo_cli`."""

from memrepo_cli.main import main

main()
