"""Queues jobs that any gateway runs, and runs again after an interruption. A caller can wait for its own job."""

import asyncio
import time
from dataclasses import dataclass

from memrepo_contracts.messages import Message
from memrepo_contracts.problems import Problem
from memrepo_runtime.storage import Stores, Stream
from memrepo_runtime.telemetry import trace_headers

_WAIT_SECONDS = 300


@dataclass(frozen=True)
class JobQueue:
    stream: Stream

    @classmethod
    async def open(cls, stores: Stores, name: str, job: type[Message]) -> "JobQueue":
        return cls(await stores.stream(name, job.channel, queue=True))

    async def start(self, job: Message) -> int:
        """Queue the job, and return its sequence in the stream."""
        return await self.stream.append(job.subject, job.model_dump_json().encode(), headers=trace_headers())

    async def run(self, job: Message, what: str) -> None:
        """Queue the job, and return once it is done. `what` names the job in the error after a timeout."""
        sequence = await self.start(job)
        deadline, pause = time.monotonic() + _WAIT_SECONDS, 0.01
        while await self.stream.at(sequence):
            if time.monotonic() > deadline:
                raise Problem("unavailable", f"The {what} is not done yet, and goes on. Send it again to wait for it.")
            await asyncio.sleep(pause := min(pause * 1.2, 0.5))
