"""The steady load: a fixed number of clients, each with one job at a time."""

import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from books import CAP, Books
from gateway import Gateway
from talk import Headers, Reply, until

TRIES = 8  # of a call that is worth sending again
PAUSE = 0.15  # between a client's jobs, on average


def is_passing(reply: Reply) -> bool:
    """Whether the same call may fare better in a moment."""
    return reply.status == 0 or reply.error in (
        "IdempotencyKeyInUse", "ReviewPending", "StoreUnavailable",
        "GatewayFull")


class Load:
    def __init__(self, gateway: Gateway, books: Books) -> None:
        self.gateway = gateway
        self.books = books
        self.done: Counter[str] = Counter()  # jobs that went as they should
        self.down = False  # nginx is stopped on purpose
        self._numbers = itertools.count(1)
        self._ending = False
        self._tasks: list[asyncio.Task[None]] = []
        self._kinds: dict[str, Callable[[str], Awaitable[bool]]] = {
            "loop": self._loop, "drip": self._drip, "pay": self._pay,
            "search": self._search, "spend": self._spend, "mail": self._mail,
            "order": self._order}

    def start(self) -> None:
        clients = [self._client(kind) for kind in self._kinds for _ in (1, 2)]
        others = [self._repeat(work)
                  for work in (self.review, self.mend, self._probe)]

        self._tasks = [asyncio.create_task(c) for c in clients + others]

    async def stop(self) -> None:
        self._ending = True
        await asyncio.gather(*self._tasks)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def flows(self, jobs: int = 2) -> None:
        """Waits until so many more jobs of every kind have gone well."""
        before = self.done.copy()

        for kind in self._kinds:
            await until(f"{kind} jobs go well",
                        lambda: self.done[kind] >= before[kind] + jobs)

    def job(self, kind: str) -> str:
        return f"{kind}-{next(self._numbers)}"

    async def _client(self, kind: str) -> None:
        async def work() -> None:
            if await self._kinds[kind](self.job(kind)):
                self.done[kind] += 1

        await self._repeat(work)

    async def _repeat(self, work: Callable[[], Awaitable[Any]]) -> None:
        while not self._ending:
            try:
                await work()
            except TimeoutError:
                self.books.hung += 1

            await asyncio.sleep(random.uniform(0, 2 * PAUSE))

    async def send(self, path: str, job: str, headers: Headers | None = None,
                   **fields: Any) -> Reply:
        reply = await self.gateway.send(
            path, {"job": job} | fields,
            {"Mesh-Session": job} if headers is None else headers)

        self.books.hear(job, reply)

        return reply

    async def insist(self, path: str, job: str,
                     headers: Headers | None = None, **fields: Any) -> Reply:
        for _ in range(TRIES):
            reply = await self.send(path, job, headers, **fields)

            if not is_passing(reply):
                break

            await asyncio.sleep(0.05)

        return reply

    async def _loop(self, job: str) -> bool:
        return (await self.send("/agents/looper/", job)).status == 200

    async def _drip(self, job: str) -> bool:
        """Spends a cap slowly, so that its session lives through the fault."""
        opened = await self.send("/agents/opener/", job)

        if opened.status != 200:
            return False

        for _ in range(2 * CAP + 1):
            reply = await self.insist(
                "/agents/counter/", job,
                {"Mesh-Context": opened.json["context"]})

            if reply.status != 200 and not is_passing(reply):
                break

            await asyncio.sleep(0.05)

        return reply.error == "ChainCapExceeded"

    async def _pay(self, job: str) -> bool:
        """Sends one payment twice at once, and then again, in no session."""
        act = random.choice(["pay"] * 8 + ["fail", "drop"])

        def pay() -> Awaitable[Reply]:
            return self.insist("/agents/bank/", job,
                               {"Idempotency-Key": job}, act=act)

        await asyncio.gather(pay(), pay())

        return (await pay()).status == 200

    async def _search(self, job: str) -> bool:
        act = random.choice(["stumble"] * 3 + ["fail"])

        return (await self.send("/agents/flaky/", job, act=act)).status == 200

    async def _spend(self, job: str) -> bool:
        """Two callers race for one approval, and one comes back after it."""
        def spend() -> Awaitable[Reply]:
            return self.insist("/agents/treasury/", job, amount=500)

        await asyncio.gather(spend(), spend())

        return (await spend()).status == 200

    async def _mail(self, job: str) -> bool:
        reply = await self.insist("/agents/mailer/", job, amount=500)

        return reply.status == 202

    async def _order(self, job: str) -> bool:
        reply = await self.insist(
            "/mesh/v1/entry/order?wait=10", job,
            {"Mesh-Session": job, "Idempotency-Key": job})

        return bool(reply.json.get("status") == "completed")

    async def _probe(self) -> None:
        was_down, began = self.down, time.monotonic()
        reply = await self.gateway.send("/plain/")

        if not was_down and not self.down:
            self.books.probes.append((reply.status, time.monotonic() - began))

    async def review(self) -> None:
        """Decides what is open.  A step in doubt is never sent again."""
        page = await self.gateway.admin("inbox?state=open")

        await asyncio.gather(*map(self._decide, page.json.get("items", [])))

    async def _decide(self, item: Any) -> None:
        word = "resolve"

        if item["kind"] != "escalation":
            spared = item["session"].startswith("slow") or int(item["id"]) % 5
            word = "approve" if spared else "reject"

        if word == "approve":
            self.books.approved[item["id"]] = item["session"]

        reply = await self.gateway.admin(
            f"inbox/{item['id']}/decision",
            {"decision": word, "wait": 0,
             "data": {"job": item["session"], "resolved": True}})

        if reply.status in (200, 202):
            self.books.decisions.append((item["id"], word))

    async def mend(self) -> None:
        """Replays the letters for which that is safe; discards the rest."""
        page = await self.gateway.admin("dead-letters?state=open")

        for letter in page.json.get("items", []):
            safe = letter["outcome"] == "failed" and letter["replays"] == 0
            action = "replay?wait=0" if safe else "discard"
            reply = await self.gateway.admin(
                f"dead-letters/{letter['id']}/{action}", {})

            if reply.status == 200 and not safe:
                self.books.discarded.add(letter["id"])
