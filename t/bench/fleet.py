"""What a cluster of many gateways costs its server while no call is made."""

import time
from statistics import median

from arena import Arena
from gateways import Case
from report import Figure
from rig import Broken, Redis, Server, wait_for

MEMBER = Case("member", cluster=True, http="mesh_zone 1m;")
IDLE_SECONDS = 10
VIEWS = 11


def has_members(nginx: Server, count: int) -> bool:
    cluster = nginx.admin("status")["cluster"]

    return bool(cluster["state"] == "joined"
                and sum(g["up"] for g in cluster["gateways"]) == count)


def view(nginx: Server, state: Redis) -> tuple[float, float]:
    """The seconds that a view of all gateways takes, and the server's."""
    start, before = time.monotonic(), state.cpu_seconds()

    if nginx.admin("inbox")["missing"]:
        raise Broken("a gateway did not answer")

    return time.monotonic() - start, state.cpu_seconds() - before


def fleet(arena: Arena, count: int) -> list[Figure]:
    """an idle cluster of many gateways"""
    with arena.subjects([MEMBER] * count) as members:
        state = members[0].site.state
        wait_for(f"{count} gateways to join",
                 lambda: has_members(members[-1].server, count))

        before = state.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = (state.cpu_seconds() - before) / IDLE_SECONDS

        info = state.info()
        views = [view(members[0].server, state) for _ in range(VIEWS)]

    print(f"{count} idle gateways took {idle:.1%} of a core of the server "
          f"({info['redis_version']}), {info['connected_clients']} "
          f"connections and {info['used_memory_human']}.\n"
          f"A view of all took {median(v[0] for v in views) * 1e3:.1f} ms, "
          f"and {median(v[1] for v in views) * 1e3:.1f} ms of its CPU.")

    return []
