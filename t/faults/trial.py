"""One gateway under the load, from its start to the closing of the books."""

import asyncio
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from books import Books, Event
from disk import Disk
from gateway import Gateway, Setup
from load import Load
from players import Agents
from talk import Broken, Reply, until


@dataclass(frozen=True)
class Trial:
    gateway: Gateway
    agents: Agents
    load: Load
    books: Books
    disk: Disk

    async def meets(self, verdict: str, times: int = 10) -> None:
        """Waits until the fault has bitten: clients get that verdict."""
        goal = self.books.verdicts[verdict] + times

        await until(f"clients get {verdict}",
                    lambda: self.books.verdicts[verdict] >= goal)

    @asynccontextmanager
    async def stopped(self) -> AsyncIterator[None]:
        self.books.may_cut = self.load.down = True
        await self.gateway.stop()
        yield
        await self.gateway.start()
        self.load.down = False

    @asynccontextmanager
    async def slow_work(self) -> AsyncIterator[None]:
        """Keeps one of each kind of durable work at its agent meanwhile."""
        def send(path: str, **fields: Any) -> asyncio.Task[Reply]:
            job = self.load.job("slow")
            headers = {"Mesh-Session": job, "Idempotency-Key": job}

            return asyncio.create_task(
                self.load.insist(path, job, headers, **fields))

        clients = [
            send("/agents/bank/", act="sleep"),
            send("/agents/mailer/", act="sleep", amount=500),
            send("/agents/flaky/", act="fail, then sleep"),
            send("/mesh/v1/entry/order?wait=0", next="sleep")]

        self.agents.refused_hooks = 0

        try:
            # The run has two steps that sleep.
            await until("the slow work is under way", lambda: bool(
                self.agents.asleep > len(clients)
                and self.agents.refused_hooks))
            yield

        finally:
            self.agents.refused_hooks = None
            self.agents.wake.set()
            await asyncio.gather(*clients)

    async def _settle(self) -> None:
        """All that was acknowledged must come to its end."""
        left: dict[str, int] = {}

        async def is_idle() -> bool:
            await self.load.review()
            await self.load.mend()

            status = await self.gateway.get("status")
            mail = await self.gateway.items("inbox", "kind=queue")

            left.update(
                calls=status["zone"]["calls"] + self.agents.busy,
                runs=status["runs"]["live"],
                items=status["store"]["inbox"]["open"],
                letters=status["store"]["dead_letters"]["open"],
                webhooks=status["store"]["outbox"],
                deliveries=sum(item.get("outcome") in ("queued", "running")
                               for item in mail),
                troubles=status["status"] != "ok")

            return not any(left.values())

        try:
            await until("all is done", is_idle, 0.1)
        except Broken as broken:
            raise Broken(f"{broken}: {left}") from None

    async def close_books(self) -> None:
        """The store is read after a restart, so only the disk can answer."""
        gateway, books = self.gateway, self.books

        await self.load.flows()
        await self.load.stop()
        await self._settle()

        status = await gateway.get("status")
        books.lost_events = status["store"]["lost_events"]

        await gateway.stop()
        await gateway.start()

        books.events = [
            Event(e["id"], e["type"], e.get("call", ""), e.get("code", ""),
                  e.get("count", 1)) for e in await gateway.items("events")]
        books.kept_items = {i["id"]: i for i in await gateway.items("inbox")}
        books.kept_letters = {
            letter["id"]: letter for state in ("replayed", "discarded")
            for letter in await gateway.items("dead-letters",
                                              f"state={state}")}

        for ticket in books.tickets:
            reply = await gateway.send(f"/mesh/v1/tickets/{ticket}")
            books.kept_tickets[ticket] = reply.json

        await gateway.stop()

        books.log = gateway.read_log()
        books.masters = gateway.masters
        books.killed = gateway.killed


@asynccontextmanager
async def trial(setup: Setup, mount: bool = False) -> AsyncIterator[Trial]:
    """Gives a trial whose load flows; closes its books after the block."""
    folder = Path(tempfile.mkdtemp(prefix="mesh-faults-"))
    folder.chmod(0o755)

    books = Books(may_pass="on_full=pass" in setup.store)
    agents = Agents(books)
    server = await asyncio.start_server(agents.serve, "127.0.0.1", 0,
                                        backlog=1024)
    gateway = Gateway(folder, setup, server.sockets[0].getsockname()[1])
    agents.gateway = gateway.port
    it = Trial(gateway, agents, Load(gateway, books), books,
               Disk(folder / "disk", mount))

    try:
        await gateway.start()
        it.load.start()
        await it.load.flows(1)
        yield it
        await it.close_books()

    except (Broken, TimeoutError) as broken:
        troubles = [line for line in gateway.read_log()
                    if "[notice]" not in line and "upstream" not in line]

        raise Broken("\n    ".join([
            str(broken) or "a request got no answer",
            f"clients got {dict(books.verdicts)}", *troubles[-8:]])) from None

    finally:
        it.load.cancel()
        gateway.close()
        server.close()
        it.disk.close()

        if os.environ.get("TEST_MESH_KEEP"):
            print(f"kept {folder}")
        else:
            shutil.rmtree(folder)


def summary(books: Books) -> str:
    return (f"{len(books.calls('mesh.call.admitted'))} calls admitted, "
            f"{len(books.arrivals)} arrivals, {len(books.successes)} 200s, "
            f"{len(books.tickets)} tickets, {len(books.letters)} letters, "
            f"{len(books.decisions)} decisions, a gap of {books.gap()}")


def main(work: Coroutine[Any, Any, bool]) -> None:
    """A signal unwinds the trial too, as nginx would outlive this process."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))

    sys.exit(0 if asyncio.run(work) else 1)
