"""An HTTP proxy on loopback that adds latency, refuses requests and cuts connections.

    with Proxy(server.port, latency_s=0.02) as proxy:
        ...  # point the client at proxy.port
        proxy.plan = lambda method, target: UNAVAILABLE if method == "PUT" else None

A redirect to another loopback port, such as a NameNode's to a DataNode, is proxied too.
"""

from __future__ import annotations

import asyncio
import enum
import random
import re
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from engines import LOOPBACK


class Cut(enum.Enum):
    REQUEST = "the server gets half of the request"
    REPLY = "the server acts, and the client hears nothing"
    BODY = "the client gets half of the reply's body"
    STALL = "the client hears nothing, and the connection stays open"


class Reply(NamedTuple):
    """An answer in the server's place."""

    status: int
    body: bytes = b""


Fault = Cut | Reply
Plan = Callable[[str, str], Fault | None]  # of the method and the target
UNAVAILABLE = Reply(503, b"<Error><Code>SlowDown</Code><Message>Try later</Message></Error>")
_END = b"\r\n\r\n"
_BUFFER_BYTES = 1 << 20
_LONGEST_HOLD_S = 10


def healthy(method: str, target: str) -> None:
    return None


def outage(method: str, target: str) -> Fault:
    return UNAVAILABLE


def flaky(share: float, seed: int = 1) -> Plan:
    """That share of all requests meets a 503 or a cut."""
    dice = random.Random(seed)
    faults: list[Fault] = [UNAVAILABLE, Cut.REQUEST, Cut.REPLY, Cut.BODY]
    return lambda method, target: dice.choice(faults) if dice.random() < share else None


def _length(head: bytes) -> int | None:
    found = re.search(rb"(?im)^content-length: *(\d+)", head)
    return int(found[1]) if found else None


async def _reply_body(reader: asyncio.StreamReader, method: str, head: bytes) -> bytes:
    if method == "HEAD" or head[9:12] in (b"204", b"304"):
        return b""
    if (length := _length(head)) is not None:
        return await reader.readexactly(length)
    if not re.search(rb"(?im)^transfer-encoding: *chunked", head):
        return await reader.read()
    chunks, size = [], -1
    while size != 0:
        line = await reader.readuntil(b"\r\n")
        size = int(line, 16)
        chunks += [line, await reader.readexactly(size + 2)]
    return b"".join(chunks)


class Proxy:
    """`latency_s`, `plan` and `hold` may change at any time. Requests must state their length."""

    def __init__(
        self, upstream_port: int, latency_s: float = 0, plan: Plan = healthy, host: str = LOOPBACK
    ) -> None:
        """`host` is where it listens: another than loopback only in a test's own namespace."""
        self.latency_s, self.plan, self.host = latency_s, plan, host
        self.hold: Callable[[str], bool] = lambda target: False  # A request waits while this holds.
        self.requests: Counter[str] = Counter()  # by method
        self.faults: Counter[Fault] = Counter()
        self.header_names: set[str] = set()  # of requests, in lower case
        self.connections = 0
        self.most_in_flight = 0
        self._in_flight = 0
        self._upstream_port = upstream_port
        self._listeners: dict[int, asyncio.Server] = {}  # by the port behind them
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self.port = self._loop.run_until_complete(self._port_for(self._upstream_port))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        for listener in self._listeners.values():
            listener.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _port_for(self, upstream_port: int) -> int:
        if upstream_port not in self._listeners:
            serve = partial(self._serve, upstream_port)
            listener = await asyncio.start_server(
                serve, self.host, 0, limit=_BUFFER_BYTES, backlog=1024
            )
            if self._listeners.setdefault(upstream_port, listener) is not listener:
                listener.close()
        return int(self._listeners[upstream_port].sockets[0].getsockname()[1])

    async def _serve(
        self, port: int, requests: asyncio.StreamReader, client: asyncio.StreamWriter
    ) -> None:
        self.connections += 1
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            replies, server = await asyncio.open_connection(LOOPBACK, port, limit=_BUFFER_BYTES)
            try:
                while await self._exchange(requests, client, replies, server):
                    await client.drain()
            finally:
                server.close()
        client.close()

    async def _exchange(
        self,
        requests: asyncio.StreamReader,
        client: asyncio.StreamWriter,
        replies: asyncio.StreamReader,
        server: asyncio.StreamWriter,
    ) -> bool:
        """Returns whether the connection lives on."""
        head = await requests.readuntil(_END)
        request = head + await requests.readexactly(_length(head) or 0)
        method, target, _ = head.decode("latin-1").split(" ", 2)
        self.requests[method] += 1
        self.header_names.update(re.findall(r"(?m)^([\w-]+):", head.decode("latin-1").lower()))
        await self._delay(target)
        if fault := self.plan(method, target):
            self.faults[fault] += 1
        if isinstance(fault, Reply):
            client.write(b"HTTP/1.1 %d Fault\r\n" % fault.status)
            client.write(b"Content-Length: %d%b" % (len(fault.body), _END))
            client.write(b"" if method == "HEAD" else fault.body)
            return True
        if fault is Cut.STALL:
            await requests.read()
            return False
        if fault is Cut.REQUEST:
            server.write(request[: len(request) // 2])
            return False
        server.write(request)
        while (head := await replies.readuntil(_END))[9:12] == b"100":
            pass
        body = await _reply_body(replies, method, head)
        if fault is not Cut.REPLY:
            client.write(await self._redirect(head) + (body[: len(body) // 2] if fault else body))
        return not fault and not re.search(rb"(?im)^connection: *close", head)

    async def _delay(self, target: str) -> None:
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        deadline = self._loop.time() + _LONGEST_HOLD_S
        while self.hold(target) and self._loop.time() < deadline:
            await asyncio.sleep(0.01)
        if self.latency_s:
            await asyncio.sleep(self.latency_s)
        self._in_flight -= 1

    async def _redirect(self, head: bytes) -> bytes:
        found = re.search(rb"(?im)^location: *http://((?:localhost|127\.0\.0\.1):(\d+))", head)
        if not found or head[9:10] != b"3":
            return head
        port = await self._port_for(int(found[2]))
        return head[: found.start(1)] + f"{self.host}:{port}".encode() + head[found.end(1) :]
