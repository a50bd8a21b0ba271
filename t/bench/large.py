"""What size costs: each large case against the same gateway, small."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import median

from arena import Arena
from client import CONTEXT, Load, open_sessions, request, send, write_lines
from gateways import SESSIONS, ZONE_FULL, Case, gateway
from report import Figure, Target, print_table, ratios, spread
from rig import BUILD, TOKEN, Broken, make_folder, output_of
from subject import EVENTS_PER_CALL, Subject

AGENTS = 1000
MANY_SESSIONS = 1000000
MANY_EVENTS = 10000000
FEW_EVENTS = 10000

NEAR = Target("at most", 1.1)
TWICE = Target("at most", 2)

# A store is filled by hops that nginx answers itself, as that is quicker.
SMALL = Case("small", store="max_size=4g",
             server="location /fill/ { mesh_agent payments; empty_gif; }")

PROBES = 100  # sessions of each kind that are looked up
SLICES = 10  # of a filling; also the hops of each such session


def agents(arena: Arena) -> list[Figure]:
    """1,000 agents, each with a location, and all of them called"""
    cases = Case("small", writers=1), Case("large", writers=AGENTS - 3)
    subjects = arena.time(cases)
    arena.count(cases)

    if not subjects:
        return []

    return [arena.compare("CPU", subjects[1], subjects[0], NEAR)]


def fill(subject: Subject, contexts: list[str], calls: int) -> None:
    lines = write_lines(subject.server.folder / "fill", contexts)

    send(subject.server, request("/fill/", CONTEXT), lines, Load(calls=calls))


def session_of(subject: Subject, context: str) -> str:
    """It takes a hop to learn it."""
    reply = subject.server.ask("GET", "/fill/", {"Mesh-Context": context})

    if reply.status != 200:
        raise Broken(f"a hop gave {reply.status}: {reply.body}")

    return str(reply.headers["Mesh-Session"])


def time_lookups(subject: Subject, ids: list[str]) -> tuple[float, float]:
    """Microseconds of GET sessions/ID: the median wait, and the mean CPU."""
    text = request("/admin/v1/sessions/{}", f"Authorization: Bearer {TOKEN}")
    lines = write_lines(subject.server.folder / "ids", ids)

    before = sum(subject.server.cpu_seconds().values())
    outcome = send(subject.server, text, lines, Load(1, len(ids), timed=True))
    cpu = sum(subject.server.cpu_seconds().values()) - before

    return median(outcome.times), cpu * 1e6 / len(ids)


def lookups(arena: Arena, what: str, hops: int,
            *sides: tuple[Subject, list[str]]) -> Figure:
    """Compares the second side's lookups with the first's."""
    for subject, ids in sides:
        for name in ids:
            tree = subject.server.admin(f"sessions/{name}")["tree"]

            if [len(call["children"]) for call in tree] != [hops]:
                raise Broken(f"session {name} lacks some of its {hops} hops")

    rounds = [[time_lookups(*side) for side in sides]
              for _ in range(arena.rounds)]
    small, large = ([each[n][0] for each in rounds] for n in (0, 1))
    cpu = [spread([each[n][1] for each in rounds], ".0f") for n in (0, 1)]

    print_table([["", f"us to look up {what}", "CPU us"],
                 ["small", spread(small, ".0f"), cpu[0]],
                 ["large", spread(large, ".0f"), cpu[1]]])

    return Figure(f"{arena.name}: lookup of {what}, x small",
                  ratios(large, small), TWICE)


def require_stored(subject: Subject, what: str, least: int) -> None:
    subject.records()
    store = subject.server.admin("status")["store"]

    if store[what] < least:
        raise Broken(f"the store kept {store[what]} of {least} {what}")

    print(f"{subject.case.name}: {store[what]} {what} in "
          f"{store['used_bytes'] / 2**20:.0f} MiB, after "
          f"{sum(subject.server.cpu_seconds().values()):.0f}s of CPU",
          flush=True)


def fill_sessions(subject: Subject, count: int) -> tuple[list[str], list[str]]:
    """Returns their contexts, shuffled, and the ids of some of all ages."""
    contexts, ids = [], []

    for _ in range(PROBES):
        contexts += open_sessions(subject.server, count // PROBES)
        ids.append(session_of(subject, contexts[-1]))

    require_stored(subject, "sessions", count)
    random.Random(0).shuffle(contexts)

    return contexts, ids


@contextmanager
def over_copy(source: Subject, name: str) -> Iterator[Subject]:
    """A gateway whose zone is the default, and empty, with the same store."""
    folder = make_folder(source.server.folder.with_name(name))
    case = replace(SMALL, name=name)

    output_of(BUILD / "meshctl", "backup", source.server.folder / "store",
              folder / "store")

    with gateway(folder, case, source.site) as server:
        yield Subject(case, server, source.site)


def sessions(arena: Arena) -> list[Figure]:
    """a million live sessions"""
    roomy = replace(SMALL, name="all_in_zone", http="mesh_zone 320m;")

    with arena.subjects([SMALL, roomy]) as (small, busy):
        few, few_ids = fill_sessions(small, SESSIONS)
        many, many_ids = fill_sessions(busy,
                                       MANY_SESSIONS * arena.scale // 100)

        with (over_copy(busy, "mostly_idle") as calm,
              over_copy(busy, "all_from_store") as churning):
            lookup = lookups(arena, "a session", 1, (small, few_ids),
                             (calm, many_ids))

            small.use(few)
            calm.use(many[:SESSIONS])
            busy.use(many)
            churning.use(many)
            churning.measure(Load(calls=ZONE_FULL * arena.scale // 100))

            arena.take_turns([small, calm, busy, churning])

    return [arena.compare("CPU", subject, small, NEAR)
            for subject in (calm, busy, churning)] + [lookup]


def fill_events(subject: Subject, count: int) -> tuple[list[str], list[str]]:
    """Returns ids: of brief sessions of all ages, and of lifelong ones."""
    server = subject.server
    crowd = subject.open_sessions()
    lifelong = open_sessions(server, PROBES)
    brief_ids, lifelong_ids = [], []

    for _ in range(SLICES):
        lifelong_ids = [session_of(subject, each) for each in lifelong]

        brief = open_sessions(server, PROBES // SLICES)
        fill(subject, brief, len(brief) * (SLICES - 1))
        brief_ids += [session_of(subject, each) for each in brief]

        fill(subject, crowd, count // EVENTS_PER_CALL // SLICES)

    require_stored(subject, "events", count)
    subject.use(crowd)

    return brief_ids, lifelong_ids


def events(arena: Arena) -> list[Figure]:
    """ten million stored events"""
    with arena.subjects([SMALL, replace(SMALL, name="large")]) as subjects:
        small, large = subjects
        few = fill_events(small, FEW_EVENTS)
        many = fill_events(large, MANY_EVENTS * arena.scale // 100)

        figures = [
            lookups(arena, what, SLICES, (small, few[n]), (large, many[n]))
            for n, what in enumerate(("a brief session", "a lifelong one"))]

        arena.take_turns(subjects)

    return [arena.compare("CPU", large, small, NEAR), *figures]
