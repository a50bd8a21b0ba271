"""What a call costs with the module, against plain proxy_pass."""

from dataclasses import replace
from statistics import median

import bodies
from arena import Arena, give_sessions
from client import open_sessions
from gateways import SESSIONS, Case, Kind, Traffic
from held import allow_descriptors, held_calls
from parity import examine, with_low_limits
from report import Figure, Target, p99, print_table, ratios, spread

MESH = Case("mesh")
RIVALS = Case("lua", Kind.LUA), Case("haproxy", Kind.HAPROXY)
FIXED_RATE = 3000
LIVE_SESSIONS = 100000


def plain(case: Case) -> Case:
    return replace(case, name="plain", kind=Kind.PLAIN, cluster=False)


def against_plain(arena: Arena, case: Case,
                  most: float | None = None) -> list[Figure]:
    cases = plain(case), case
    subjects = arena.time(cases)
    arena.count(cases)

    if not subjects:
        return []

    return [arena.compare("CPU", subjects[1], subjects[0],
                          Target("at most", most) if most else None)]


def hop(arena: Arena) -> list[Figure]:
    """a 1 KiB hop with a condition, also through the two rivals"""
    if not arena.rivals:
        return against_plain(arena, MESH, 1.2)

    with arena.subjects([with_low_limits(c) for c in (MESH, *RIVALS)]) as few:
        for subject in few:
            examine(subject)

    print("Each gate has passed its checks, which open a breaker.", flush=True)

    cases = plain(MESH), MESH, *RIVALS
    subjects = arena.time(cases)
    arena.count(cases)

    if not subjects:
        return []

    baseline, mesh, *rivals = subjects

    return [arena.compare("CPU", mesh, baseline, Target("at most", 1.2)),
            *(arena.compare("throughput", mesh, rival, Target("at least", 1.8))
              for rival in rivals)]


def a2a(arena: Arena) -> list[Figure]:
    """the same hop as an A2A message"""
    return against_plain(arena, replace(MESH, protocol="a2a", body=bodies.A2A))


def session(arena: Arena) -> list[Figure]:
    """a new session on every call"""
    return against_plain(arena, replace(MESH, traffic=Traffic.ENTRY), 1.35)


def string(arena: Arena) -> list[Figure]:
    """a 64 KiB body that is one long string"""
    return against_plain(arena, replace(MESH, body=bodies.LONG_STRING), 1.25)


def dense(arena: Arena) -> list[Figure]:
    """a 64 KiB body of dense JSON"""
    return against_plain(arena, replace(MESH, body=bodies.DENSE), 2.5)


def bystander(arena: Arena) -> list[Figure]:
    """a location without mesh_agent"""
    case = replace(MESH, traffic=Traffic.FREE)

    # The module's timers and the admin API's replies are spread thinner.
    counts = replace(arena, calls=arena.calls * 5).count([plain(case), case])

    if not counts:
        return []

    return [Figure("bystander: more instructions than plain, %",
                   [(counts[1] / counts[0] - 1) * 100], Target("under", 1))]


def latency(arena: Arena) -> list[Figure]:
    """the hop's latency at a fixed 3,000 calls a second"""
    load = replace(arena.load, rate=FIXED_RATE, timed=True)
    subjects = replace(arena, load=load).time([plain(MESH), MESH])

    if not subjects:
        return []

    tails = [[p99(s.times) for s in each.samples] for each in subjects]
    rows = [["", "p50 us", "p99 us", "p99 us of all rounds"]]

    for subject, tail in zip(subjects, tails):
        rounds = [sample.times for sample in subject.samples]
        rows.append([subject.case.name,
                     spread([median(times) for times in rounds], ".0f"),
                     spread(tail, ".0f"), f"{p99(sum(rounds, [])):.0f}"])

    print_table(rows)

    return [Figure("latency: p99 of mesh, x plain",
                   ratios(tails[1], tails[0]), Target("at most", 1.25))]


def zone(arena: Arena) -> list[Figure]:
    """the live sessions that the default zone holds"""
    with arena.subjects([MESH]) as (subject,):
        opened = held = 0

        # Once it holds fewer than were opened, it has begun to evict.
        while held == opened < 10 * LIVE_SESSIONS:
            opened += len(open_sessions(subject.server, 10 * SESSIONS))
            subject.records()
            held = subject.server.admin("status")["zone"]["sessions"]

    print(f"Of {opened} sessions, it holds {held}.")

    return [Figure("zone: live sessions", [held],
                   Target("at least", LIVE_SESSIONS), ".0f")]


def cluster(arena: Arena) -> list[Figure]:
    """the hop with mesh_cluster, and what it costs the server"""
    case = Case("mesh_cluster", cluster=True)

    if arena.only == "instructions":
        return []

    with arena.subjects([plain(case), case]) as subjects:
        give_sessions(subjects)
        arena.take_turns(subjects)

        baseline, member = subjects
        before = int(member.site.state.info()["used_memory"])
        member.open_sessions()
        member.records()
        info = member.site.state.info()

    print(f"The server ({info['redis_version']}) took "
          f"{spread([s.server for s in member.samples], '.1f')} us of CPU "
          f"a hop, and {(int(info['used_memory']) - before) // SESSIONS} "
          "bytes a session.")

    return [arena.compare("CPU", member, baseline, None)]


def held(arena: Arena, count: int) -> list[Figure]:
    """the hop beside calls that are held for review"""
    allow_descriptors(count)

    with arena.subjects([Case("none held", holds=count),
                         Case(f"{count} held", holds=count)]) as subjects:
        idle, busy = subjects
        contexts = busy.open_sessions()
        busy.use(contexts)
        idle.use(idle.open_sessions())

        with held_calls(busy.server, contexts, count):
            arena.take_turns(subjects)

    return [arena.compare("CPU", busy, idle, None)]
