"""The `memrepo` command. It is the only package that starts services, or opens the stores of all of them.

Start at `main.py`. `--help` and the hook must start quickly, so the modules that `main.py` imports load anything slow
(httpx, pydantic, rich, NATS, the services) only inside the command that needs it.
"""
