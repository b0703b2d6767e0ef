"""Joins a session's instructions and contexts into one text for a system prompt."""

import json
from collections.abc import Iterable

from memrepo_contracts.sessions import GuestMount, Mount


def prompt_of(instructions: str, context: str, mounts: Iterable[Mount]) -> str:
    """Return the instructions, then each drive's context under a line that names the drive.

    The result is empty if there are no instructions, as in a session without memory.
    """
    if not instructions:
        return ""
    parts = [instructions, f"From memory, beginning with MEMORY.md:\n\n{context}"]
    for mount in mounts:
        if isinstance(mount, GuestMount) and mount.instructions:
            parts.append(mount.instructions)
        if mount.context is not None:
            name = json.dumps(mount.name, ensure_ascii=False)
            parts.append(f"From the shared drive {name}, beginning with its MEMORY.md:\n\n{mount.context}")
    return "\n".join(parts)
