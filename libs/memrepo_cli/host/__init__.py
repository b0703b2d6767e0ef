"""Hosts services in a process: the HTTP port, the data folder, a private nats-server, and pausing for a restore.

Start at `process.py`. The backup and the doctor also reach NATS and find its streams through this folder.
"""

__all__ = [
    "damage_scan",
    "data_dir",
    "nats_program",
    "nats_server",
    "nats_target",
    "process",
    "roll_call",
    "settings",
    "streams",
]
