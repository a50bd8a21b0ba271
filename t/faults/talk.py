"""Just enough HTTP for clients and agents on loopback, and a way to wait."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

PATIENCE = float(os.environ.get("TEST_MESH_PATIENCE") or 30)

Headers = dict[str, str]


class Broken(Exception):
    """What should have come about has not."""


@dataclass(frozen=True)
class Reply:
    status: int = 0  # if the connection was refused, or cut
    headers: Headers = field(default_factory=dict)
    json: Any = field(default_factory=dict)

    @property
    def error(self) -> str:
        return self.headers.get("mesh-error", "")

    @property
    def verdict(self) -> str:
        return f"{self.status} {self.error}".strip()


def parse_head(head: bytes) -> tuple[list[str], Headers]:
    first, *lines = head.decode("latin-1").strip().split("\r\n")
    pairs = (line.partition(":") for line in lines)

    return first.split(), {k.lower(): v.strip() for k, _, v in pairs}


def message(first: str, headers: Headers, body: Any) -> bytes:
    text = "" if body is None else json.dumps(body)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    return (f"{first}\r\n{lines}Content-Type: application/json\r\n"
            f"Content-Length: {len(text)}\r\n\r\n{text}").encode()


def request(path: str, body: Any = None,
            headers: Headers | None = None) -> bytes:
    """A POST if there is a body.  HTTP/1.0 keeps chunks out of the reply."""
    method = "GET" if body is None else "POST"

    return message(f"{method} {path} HTTP/1.0", headers or {}, body)


def parse_reply(raw: bytes) -> Reply:
    head, whole, body = raw.partition(b"\r\n\r\n")

    if not whole:
        return Reply()

    first, headers = parse_head(head)

    if len(body) < int(headers.get("content-length", 1)):
        return Reply()

    try:
        return Reply(int(first[1]), headers, json.loads(body))
    except ValueError:
        return Reply(int(first[1]), headers)


async def exchange(port: int, sent: bytes) -> Reply:
    """Raises TimeoutError if nginx neither answers nor hangs up."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
    except ConnectionError:
        return Reply()

    try:
        writer.write(sent)

        async with asyncio.timeout(PATIENCE):
            return parse_reply(await reader.read())

    except ConnectionError:
        return Reply()

    finally:
        writer.close()


async def until(what: str, holds: Callable[[], bool | Awaitable[bool]],
                every: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE

    while True:
        result = holds()

        if result if isinstance(result, bool) else await result:
            return

        if time.monotonic() > deadline:
            raise Broken(f"gave up waiting until {what}")

        await asyncio.sleep(every)
