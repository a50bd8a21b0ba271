"""What a cluster of many gateways costs its server while no call is made."""

import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from rig import (PATIENCE, Broken, Case, Nginx, Redis, gateway, redis,
                 upstream)

MEMBER = Case("member", cluster=True, http="mesh_zone 1m;")
IDLE_SECONDS = 10
VIEWS = 11


def await_members(nginx: Nginx, count: int) -> None:
    deadline = time.monotonic() + PATIENCE

    while time.monotonic() < deadline:
        cluster = nginx.admin("status")["cluster"]

        if (cluster["state"] == "joined"
                and sum(g["up"] for g in cluster["gateways"]) == count):
            return

        time.sleep(0.1)

    raise Broken(f"the {count} gateways did not all join")


def view(nginx: Nginx, state: Redis) -> tuple[float, float]:
    """The seconds that a view of all gateways takes, and the server's."""
    start, before = time.monotonic(), state.cpu_seconds()

    if nginx.admin("inbox")["missing"]:
        raise Broken("a gateway did not answer")

    return time.monotonic() - start, state.cpu_seconds() - before


def measure_fleet(folder: Path, count: int, workers: int) -> str:
    with ExitStack() as stack:
        agents = stack.enter_context(upstream(folder / "upstream"))
        state = stack.enter_context(redis(folder / "redis"))
        members = [
            stack.enter_context(gateway(folder / f"gateway{n}", MEMBER,
                                        agents, state, workers))
            for n in range(count)]

        await_members(members[-1], count)

        before = state.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = (state.cpu_seconds() - before) / IDLE_SECONDS

        info = state.info()
        views = [view(members[0], state) for _ in range(VIEWS)]

    return (f"{count} idle gateways took {idle:.1%} of a core of the server "
            f"({info['redis_version']}), {info['connected_clients']} "
            f"connections and {info['used_memory_human']}.\n"
            f"A view of all took {median(v[0] for v in views) * 1e3:.1f} ms, "
            f"and {median(v[1] for v in views) * 1e3:.1f} ms of its CPU.")
