"""The memrepo command with the fence taken out of the drives' logs, to prove that the checker notices."""

from typing import Any

from memrepo_cli.main import main
from memrepo_runtime.storage.stream import Stream

_append = Stream.append


async def append_unfenced(
    self: Stream, subject: str, data: bytes, after: int | None = None, *more: Any, **named: Any
) -> int:
    return await _append(self, subject, data, None if self.name.startswith("MEMREPO_LOG_") else after, *more, **named)


if __name__ == "__main__":
    Stream.append = append_unfenced  # type: ignore[method-assign]
    main()
