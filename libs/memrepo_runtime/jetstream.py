"""nats-py's JetStream context, with its two busiest calls made cheaper.

Its own spend most of their time on random reply addresses, a mail parser for headers, and dataclass reflection.
"""

import asyncio
import itertools
from base64 import b64decode
from datetime import datetime
from typing import Any

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api, errors
from pydantic_core import from_json, to_json


class JetStream(JetStreamContext):
    def __init__(self, client: Client, timeout: float) -> None:
        super().__init__(client, timeout=timeout)
        self._inbox = client.new_inbox()
        self._numbers = itertools.count()
        self._waiting: dict[str, asyncio.Future[Msg | None]] = {}

    @classmethod
    async def on(cls, client: Client, timeout: float) -> "JetStream":
        js = cls(client, timeout)
        await client.subscribe(f"{js._inbox}.*", cb=js._on_reply)
        return js

    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        timeout: float | None = None,
        stream: str | None = None,
        headers: dict[str, Any] | None = None,
        msg_ttl: float | None = None,
    ) -> api.PubAck:
        if timeout or stream or msg_ttl:
            return await super().publish(subject, payload, timeout, stream, headers, msg_ttl)
        ack = await self._call(subject, payload, headers, errors.NoStreamResponseError)
        return api.PubAck(stream=ack["stream"], seq=ack["seq"], duplicate=ack.get("duplicate"))

    async def get_msg(
        self,
        stream_name: str,
        seq: int | None = None,
        subject: str | None = None,
        direct: bool | None = False,
        next: bool | None = False,
    ) -> api.RawStreamMsg:
        """Always from the stream's leader, since a replica may be behind."""
        asked = (
            {"seq": seq, "next_by_subj": subject} if next else {"last_by_subj": subject} if subject else {"seq": seq}
        )
        answer = await self._call(
            f"{self._prefix}.STREAM.MSG.GET.{stream_name}", to_json(asked), None, errors.ServiceUnavailableError
        )
        found = answer["message"]
        lines = b64decode(found.get("hdrs", "")).decode().split("\r\n")[1:]
        return api.RawStreamMsg(
            subject=found["subject"],
            seq=found["seq"],
            data=b64decode(found.get("data", "")) or None,
            headers={name: value.strip() for name, _, value in (line.partition(":") for line in lines if line)} or None,
            time=datetime.fromisoformat(found["time"]),
        )

    async def _call(self, subject: str, data: bytes, headers: dict[str, Any] | None, if_nobody: type[Exception]) -> Any:
        loop, inbox = asyncio.get_running_loop(), f"{self._inbox}.{next(self._numbers)}"
        waiting = self._waiting[inbox] = loop.create_future()
        timer = loop.call_later(self._timeout, self._settle, inbox, None)
        try:
            await self._nc.publish(subject, data, inbox, headers)
            reply = await waiting
        finally:
            timer.cancel()
            del self._waiting[inbox]
        if reply is None:
            raise nats.errors.TimeoutError
        if not reply.data:
            raise if_nobody
        answer = from_json(reply.data)
        if "error" in answer:
            errors.APIError.from_error(answer["error"])
        return answer

    async def _on_reply(self, message: Msg) -> None:
        self._settle(message.subject, message)

    def _settle(self, inbox: str, reply: Msg | None) -> None:
        if (waiting := self._waiting.get(inbox)) and not waiting.done():
            waiting.set_result(reply)
