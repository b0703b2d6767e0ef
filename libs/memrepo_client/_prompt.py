"""Puts a session's instructions and contexts together for a system prompt."""

import json
from collections.abc import Iterable

from memrepo_contracts.sessions import GuestMount, Mount


def prompt_of(instructions: str, context: str, mounts: Iterable[Mount]) -> str:
    """Each context goes under a line that says whose it is. The notes after its MEMORY.md name themselves."""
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
