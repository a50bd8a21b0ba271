"""The agents.  They note each request as it comes, and each reply they give.

t/lib/mock.py keeps whole requests, and a thread for each: too much for a load.
"""

import asyncio
import json
import random
import secrets
from contextlib import suppress
from typing import Any

from books import Arrival, Books
from talk import Headers, exchange, message, parse_head, request


class Agents:
    """A request's "act" says how to answer, and its "job" whose it is."""

    def __init__(self, books: Books) -> None:
        self.books = books
        self.gateway = 0  # its port
        self.busy = 0
        self.asleep = 0
        self.wake = asyncio.Event()
        self.refused_hooks: int | None = None  # None while they are taken

    async def serve(self, reader: asyncio.StreamReader,
                    writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError,
                      asyncio.CancelledError):
            while await self._serve_one(reader, writer):
                pass

        writer.close()

    async def _serve_one(self, reader: asyncio.StreamReader,
                         writer: asyncio.StreamWriter) -> bool:
        first, headers = parse_head(await reader.readuntil(b"\r\n\r\n"))
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        _, kind, name, *_ = first[1].split("/")
        status, reply = 200, {"plain": True}

        if kind == "agents":
            self.busy += 1

            try:
                status, reply = await self._act(name, headers,
                                                json.loads(body))
            finally:
                self.busy -= 1

        elif kind == "hooks" and self.refused_hooks is not None:
            self.refused_hooks += 1
            status = 503

        if status:
            writer.write(message(f"HTTP/1.1 {status} Done", {}, reply))

        return status != 0

    async def _act(self, name: str, headers: Headers,
                   sent: Any) -> tuple[int, Any]:
        job, act = sent["job"], sent.get("act", "")
        detached = headers.get("x-detached") == "1"

        self.books.arrivals.append(Arrival(
            name, job, headers["x-call"], headers["mesh-session"],
            "mesh-caller" in headers, detached, int(headers["x-worker"])))

        await asyncio.sleep(random.uniform(0, sent.get("takes", 0.03)))

        if name == "looper":
            await self._run_away(job, headers["mesh-context"])

        if act == "sleep" or act == "fail, then sleep" and detached:
            self.asleep += 1
            await self.wake.wait()

        if act == "drop":
            return 0, None

        if (act.startswith("fail") and not detached
                or act == "stumble" and "mesh-attempt" not in headers):
            return 503, {"error": "out of order"}

        reply = {"job": job, "proof": secrets.token_hex(8)}
        self.books.proofs[reply["proof"]] = job

        if "next" in sent:
            reply["act"] = sent["next"]

        if name == "opener":
            reply["context"] = headers["mesh-context"]

        return 200, reply | {"padding": " " * sent.get("size", 0)}

    async def _run_away(self, job: str, context: str) -> None:
        """Calls itself twice at once, so that hops race for the cap."""
        hop = request("/agents/looper/", {"job": job, "again": True},
                      {"Mesh-Context": context})

        for reply in await asyncio.gather(exchange(self.gateway, hop),
                                          exchange(self.gateway, hop)):
            self.books.hear(job, reply)
