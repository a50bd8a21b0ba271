#!/usr/bin/env python3
"""faults.py [COUNT [PATTERN]]: each fault under load, and its reconciliation.

COUNT is that of the kills and of the reloads.  PATTERN picks faults by name.
"""

import asyncio
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

import disk
from books import reconcile
from forgery import FORGERIES, unnoticed
from gateway import Setup
from hindrance import rude_clients, stuck_reader
from talk import Broken, until
from trial import Trial, main, summary, trial

COUNT = int(sys.argv[1]) if sys.argv[1:] else 200
PATTERN = sys.argv[2] if sys.argv[2:] else ""
AT_ONCE = 4  # gateways, each with a load of its own

DAY = 86400
REFUSED = "503 StoreUnavailable"


@dataclass(frozen=True)
class Fault:
    name: str
    inflict: Callable[[Trial], Awaitable[str]]  # and says what it did
    setup: Setup = field(default_factory=Setup)
    mount: bool = False


async def calm(it: Trial) -> str:
    await until("there is a dead letter", lambda: bool(it.books.letters))
    await until("mail is delivered", lambda: any(
        a.agent == "mailer" for a in it.books.arrivals))

    return f"no fault, but {len(FORGERIES)} forgeries of the books"


async def kills(it: Trial) -> str:
    it.books.may_cut = True

    for _ in range(COUNT):
        await asyncio.sleep(random.uniform(0, 0.3))
        await it.gateway.kill(random.choice(it.gateway.workers()))

    await it.load.flows()
    ends = await it.gateway.items("events", "type=mesh.call.failed")
    lost = sum(event["code"] == "WorkerLost" for event in ends)

    if lost == 0:
        raise Broken("no kill hit a call")

    return f"{COUNT} kills, which cut off {lost} calls"


async def reloads(it: Trial) -> str:
    for _ in range(COUNT):
        await asyncio.sleep(random.uniform(0, 0.2))
        await it.gateway.reload()

    return f"{COUNT} reloads"


async def turmoil(it: Trial) -> str:
    """Kills workers that are leaving, and those that have only just begun."""
    gateway = it.gateway
    it.books.may_cut = True
    rounds = 1 + COUNT // 4

    async with it.slow_work():
        for _ in range(rounds):
            await asyncio.sleep(random.uniform(0, 0.3))
            await gateway.reload()

            for worker in random.sample(gateway.living(), 2):
                await gateway.kill(worker)

    return f"{rounds} reloads, each followed by two kills"


async def upgrade(it: Trial) -> str:
    gateway = it.gateway
    it.books.overlap = it.books.may_forget = True

    async with it.slow_work():
        old = await gateway.begin_upgrade()
        await it.load.flows(3)
        os.kill(old, signal.SIGWINCH)
        await it.load.flows(3)

    await gateway.quit(old)

    return "USR2, WINCH and QUIT"


async def store_fails(it: Trial, error: str) -> None:
    async def says_so() -> bool:
        store = (await it.gateway.get("status"))["store"]

        return re.search(error, store["error"] or "") is not None

    await until(f"the status has the error {error}", says_so, 0.1)


async def full_disk(it: Trial) -> str:
    it.disk.fill(it.gateway.workers())
    await store_fails(it, "No space left|File too large")
    await it.meets(REFUSED, 30)

    if it.books.may_pass:
        async def loses_events() -> bool:
            await asyncio.gather(*(
                it.load.send("/agents/sleeper/", it.load.job("flood"), {})
                for _ in range(20)))

            status = await it.gateway.get("status")

            return bool(status["store"]["lost_events"] > 100)

        await until("events are lost", loses_events)

    it.disk.clear(it.gateway.workers())

    return f"by {it.disk.means}"


async def start_on_full_disk(it: Trial) -> str:
    """A store that was restored from a backup has no lock file yet."""
    async with it.stopped():
        (it.gateway.store / "lock.mdb").unlink()
        it.disk.fill([])

    await store_fails(it, "No space left")
    await it.meets(REFUSED, 30)
    it.disk.clear([])

    return f"by {it.disk.means}"


async def full_map(it: Trial) -> str:
    with stuck_reader(it.gateway.store):
        await store_fails(it, "MDB_MAP_FULL")
        await it.meets(REFUSED, 30)

    return "MDB_MAP_FULL, until a stuck reader was killed"


async def full_zone(it: Trial) -> str:
    zone = (await it.gateway.get("status"))["zone"]

    def calls(number: int, **fields: str) -> Awaitable[object]:
        return asyncio.gather(*(
            it.load.send("/agents/sleeper/", it.load.job("flood"), None,
                         **fields) for _ in range(number)))

    for _ in range(2 * zone["max_sessions"] // 50):
        await calls(50)

    sleepers = calls(2 * zone["max_calls"], act="sleep")

    try:
        await it.meets("503 GatewayFull", zone["max_calls"] + 30)
    finally:
        it.agents.wake.set()
        await sleepers

    return (f"twice its {zone['max_sessions']} sessions, and twice its "
            f"{zone['max_calls']} calls")


async def read_only(it: Trial) -> str:
    data = it.gateway.store / "data.mdb"

    data.chmod(0o400)
    await it.gateway.reload()
    await store_fails(it, "Permission denied")
    await it.meets(REFUSED, 30)
    data.chmod(0o600)

    return "from a reload on"


async def damaged(it: Trial) -> str:
    data = it.gateway.store / "data.mdb"

    async def restart_with(change: Callable[[bytes], bytes]) -> bytes:
        async with it.stopped():
            found = data.read_bytes()
            data.write_bytes(change(found))

        return found

    damages: dict[str, Callable[[bytes], bytes]] = {
        "cut short": lambda whole: whole[:len(whole) // 2],
        "MDB_INVALID": lambda whole: b"junk" * 2048 + whole[8192:]}

    for error, damage in damages.items():
        whole = await restart_with(damage)
        await store_fails(it, error)
        await it.meets(REFUSED, 30)

        if await restart_with(lambda _: whole) != damage(whole):
            raise Broken("the damaged file was written to")

        await it.load.flows(1)

    return "cut short, and with a bad header; then put back"


def faked_clock(file: Path) -> Setup:
    """nginx's wall clock is then as far ahead as the file says."""
    libraries = [*Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"),
                 *Path("/usr").glob("lib*/faketime/libfaketimeMT.so.1"),
                 "libfaketimeMT.so.1"]

    file.write_text("+0\n")
    file.chmod(0o644)

    return Setup(env={
        "LD_PRELOAD": str(libraries[0]), "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0", "NO_FAKE_STAT": "1"})


async def clock_jump(seconds: int, it: Trial) -> str:
    file = Path(it.gateway.setup.env["FAKETIME_TIMESTAMP_FILE"])
    draft = file.with_suffix(".new")

    async def has_jumped() -> bool:
        event, = (await it.gateway.get("events?order=desc&limit=1"))["items"]
        ahead = datetime.fromisoformat(event["time"]).timestamp() - time.time()

        return abs(ahead - seconds) < 60

    draft.write_text(f"{seconds:+}\n")
    draft.chmod(0o644)

    it.books.may_cut = True
    it.books.may_forget = seconds > 0

    # Only what was scheduled before the jump can take this work up again.
    async with it.slow_work():
        draft.replace(file)
        await until("events have the new time", has_jumped)

        for worker in it.gateway.workers():
            await it.gateway.kill(worker)

    return f"by {seconds / DAY:+.0f} days, and then each worker killed"


async def rudeness(it: Trial) -> str:
    clients = sum([await rude_clients(it) for _ in range(1 + COUNT // 25)])
    ends = await it.gateway.items("events", "type=mesh.call.failed")
    gone = sum(event["code"] == "CallerGone" for event in ends)

    if gone == 0:
        raise Broken("no client left a call behind")

    return f"{clients} of them, who left {gone} calls behind"


def faults(clocks: Path) -> list[Fault]:
    listed = [
        Fault("kills", kills),
        Fault("reloads", reloads),
        Fault("turmoil with sync=each", turmoil, Setup("sync=each")),
        Fault("calm", calm),
        Fault("binary upgrade", upgrade),
        Fault("full disk", full_disk, mount=True),
        Fault("full disk with on_full=pass", full_disk,
              Setup("on_full=pass", "256k"), mount=True),
        Fault("full map", full_map, Setup("max_size=24m")),
        Fault("full zone", full_zone, Setup(zone="256k")),
        Fault("read-only store", read_only),
        Fault("damaged store", damaged),
        Fault("clock ahead", partial(clock_jump, 3 * DAY),
              faked_clock(clocks / "ahead")),
        Fault("clock back", partial(clock_jump, -3 * DAY),
              faked_clock(clocks / "back")),
        Fault("slow and vanishing clients", rudeness),
    ]

    if not disk.may_mount():
        print("skipped: start on a full disk, as nothing may be mounted here")
        return listed

    return [*listed, Fault("start on a full disk", start_on_full_disk,
                           mount=True)]


async def withstands(fault: Fault, turn: asyncio.Semaphore) -> bool:
    async with turn:
        began = time.monotonic()

        try:
            async with trial(fault.setup, fault.mount) as it:
                what = await fault.inflict(it)

        except Broken as broken:
            print(f"FAILED: {fault.name}: {broken}", flush=True)
            return False

    breaches = reconcile(it.books)

    if fault.inflict is calm and not breaches:
        breaches = await asyncio.to_thread(lambda: list(unnoticed(it.books)))

    print(f"{'FAILED' if breaches else 'ok'}: {fault.name}: {what} "
          f"({time.monotonic() - began:.0f} s)", summary(it.books), *breaches,
          sep="\n    ", flush=True)

    return not breaches


async def run() -> bool:
    turn = asyncio.Semaphore(AT_ONCE)

    with tempfile.TemporaryDirectory(prefix="mesh-clocks-") as clocks:
        os.chmod(clocks, 0o755)
        results = await asyncio.gather(*(
            withstands(fault, turn) for fault in faults(Path(clocks))
            if re.search(PATTERN, fault.name)))

    print(f"{sum(results)} of {len(results)} reconciled")

    return bool(results) and all(results)


if __name__ == "__main__":
    disk.unshare()
    main(run())
