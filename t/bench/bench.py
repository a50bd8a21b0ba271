#!/usr/bin/env python3
"""Measures the gateway's CPU per hop, and its throughput, case by case.

The cases take turns under the same load, so each round yields a ratio to plain
proxy_pass that the machine's moods affect little. With --held, the ratio is of
a gateway that holds that many calls for review to one that holds none. BUILD
is the folder with the module; NGINX and REDIS are the servers to run.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from fleet import measure_fleet
from held import allow_descriptors, held_calls
from rig import (NGINX, PATIENCE, Broken, Case, Nginx, Redis, gateway, redis,
                 upstream)

# A case's baseline is the first that speaks its protocol.
CASES = (
    Case("plain proxy_pass", mesh=False),
    Case("mesh"),
    Case("mesh_cluster", cluster=True),
    Case("A2A plain proxy_pass", mesh=False, protocol="a2a"),
    Case("A2A mesh", protocol="a2a"),
)

SESSIONS = 1000
BODY_BYTES = 1024
SCRIPT = Path(__file__).resolve().with_name("hop.lua")

SEND_MESSAGE = (
    b'{"jsonrpc":"2.0","method":"SendMessage","params":{"message":{'
    b'"messageId":"0b6f1c52-8a3e-4d17-b9c4-5e7d2f8a6c31","role":"ROLE_USER",'
    b'"parts":[{"data":%s}]},"configuration":{}},"id":1}')


@dataclass(frozen=True)
class Sample:
    cpu: float  # microseconds for a hop
    rate: float  # hops in a second
    server: float  # microseconds of the cluster's server for a hop


@dataclass
class Subject:
    case: Case
    nginx: Nginx
    state: Redis
    contexts: Path
    body: Path
    samples: list[Sample] = field(default_factory=list)


def make_handoff() -> bytes:
    """A handoff whose last two fields are the ones that the rule reads."""
    handoff = {
        "task_id": "7f3c2a9e-51d4-4b86-9c07-e2a8d1f64b35",
        "created": "2026-03-02T09:14:07.120Z",
        "customer": {"id": 48213, "name": "Café du Quai", "tier": "gold",
                     "locale": "fr-CA", "verified": True, "manager": None},
        "tags": ["billing", "refund", "second-contact"],
        "sources": [
            {"id": f"kb-{n}", "title": title, "relevance": relevance}
            for n, title, relevance in (
                (1042, "Refunds for annual plans", 0.91),
                (877, "Proration and credits", 0.78),
                (2310, "Disputed charges", 0.42))],
        "usage": {"input_tokens": 1843, "output_tokens": 212},
        "feedback": "Cite the policy.\nSay \"credit\", not \"refund\".",
        "draft": "",
        "approved": False,
        "score": 0.72,
    }

    def encode() -> bytes:
        return json.dumps(handoff, ensure_ascii=False).encode()

    prose = "We looked into the charge and credited the unused months. " * 20
    handoff["draft"] = prose[:BODY_BYTES - len(encode())]

    return encode()


def write_body(case: Case, nginx: Nginx) -> Path:
    body = make_handoff()

    if case.protocol == "a2a":
        body = SEND_MESSAGE % body

    path = nginx.folder / "body.json"
    path.write_bytes(body)

    return path


def open_sessions(nginx: Nginx) -> Path:
    """Makes real entry calls, and keeps the context that each one got."""
    contexts = {nginx.fetch("POST", "/agents/planner/", {})
                for _ in range(SESSIONS)}

    if len(contexts) != SESSIONS or "" in contexts:
        raise Broken("the entry calls did not each get a context")

    path = nginx.folder / "contexts"
    path.write_text("".join(f"{context}\n" for context in contexts))

    return path


def settle(subject: Subject) -> tuple[int, int]:
    """Waits until all is stored, and returns the counts of hops and events."""
    if not subject.case.mesh:
        return 0, 0

    deadline = time.monotonic() + PATIENCE

    while time.monotonic() < deadline:
        status = subject.nginx.admin("status")

        if status["status"] != "ok" or status["store"]["lost_events"]:
            raise Broken(f"the store is not well: {status['store']}")

        if status["zone"]["calls"] == status["zone"]["ring_bytes"] == 0:
            calls = subject.nginx.admin("agents/writer")["calls"]
            store = subject.nginx.admin("status")["store"]
            return calls["with_context"], store["last_event"]

        time.sleep(0.02)

    raise Broken("the gateway did not come to rest")


def load(subject: Subject, connections: int, seconds: int) -> dict[str, int]:
    url = f"http://127.0.0.1:{subject.nginx.port}{subject.case.path}"
    done = subprocess.run(
        ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s",
         "-s", SCRIPT, url, "--", subject.body, subject.contexts],
        capture_output=True, text=True, timeout=seconds + PATIENCE)

    try:
        counts: dict[str, int] = json.loads(done.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        raise Broken(f"wrk failed: {done.stdout}{done.stderr}") from None

    if counts["bad"] or not counts["replies"]:
        raise Broken(f"{subject.case.name}: {counts['replies']} replies, and "
                     f"{counts['bad']} requests that did not get a 200")

    return counts


def measure(subject: Subject, connections: int, seconds: int) -> Sample:
    case = subject.case

    hops_before, events_before = settle(subject)
    cpu_before = subject.nginx.cpu_seconds()
    server_before = subject.state.cpu_seconds()
    counts = load(subject, connections, seconds)
    hops_after, events_after = settle(subject)
    cpu_after = subject.nginx.cpu_seconds()
    server = subject.state.cpu_seconds() - server_before

    replies = counts["replies"]
    hops, events = hops_after - hops_before, events_after - events_before

    if not cpu_before.keys() <= cpu_after.keys():
        raise Broken(f"{case.name}: a worker died")

    # wrk leaves with up to one call unanswered on each connection.
    if case.mesh and not (replies <= hops <= replies + connections
                          and events == hops * case.events_per_hop):
        raise Broken(f"{case.name}: {replies} replies, but the gateway "
                     f"counted {hops} hops and stored {events} events")

    cpu = sum(cpu_after.values()) - sum(cpu_before.values())

    return Sample(cpu * 1e6 / replies, replies * 1e6 / counts["microseconds"],
                  server * 1e6 / replies)


def cases_of(held: int) -> tuple[Case, ...]:
    if not held:
        return CASES

    return Case("none held", holds=held), Case(f"{held} held", holds=held)


def set_up(stack: ExitStack, folder: Path, cases: tuple[Case, ...],
           workers: int) -> list[Subject]:
    agents = stack.enter_context(upstream(folder / "upstream"))
    state = stack.enter_context(redis(folder / "redis"))
    gateways = {
        case: stack.enter_context(
            gateway(folder / f"gateway{n}", case, agents, state, workers))
        for n, case in enumerate(cases)}
    contexts = {c: open_sessions(g) for c, g in gateways.items() if c.mesh}

    # A case with no gate gets the contexts of the first that has one.
    borrowed = next(iter(contexts.values()))

    return [Subject(case, nginx, state, contexts.get(case, borrowed),
                    write_body(case, nginx))
            for case, nginx in gateways.items()]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT).stdout.strip()


def describe(options: argparse.Namespace, folder: Path) -> None:
    disk = output_of("df", "--output=fstype", str(folder)).split()[-1]

    if disk in ("tmpfs", "ramfs"):
        raise Broken(f"{options.dir} is in memory: give --dir on a disk")

    models = [line.partition(":")[2].strip()
              for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]

    print(f"{output_of(NGINX, '-v')}; workers: {options.workers}; "
          f"store on {disk}\n"
          f"{len(os.sched_getaffinity(0))} x "
          f"{models[0] if models else os.uname().machine}; "
          f"load average {os.getloadavg()[0]:.1f}", flush=True)


def spread(values: list[float], style: str) -> str:
    return (f"{median(values):{style}} "
            f"({min(values):{style}}-{max(values):{style}})")


def report(subjects: list[Subject]) -> None:
    ratio = "x none" if subjects[0].case.mesh else "x plain"
    rows = [["median (least-most)", "CPU us/hop", ratio, "hops/s", ratio]]
    baselines = {s.case.protocol: s for s in reversed(subjects)}

    for subject in subjects:
        baseline = baselines[subject.case.protocol]
        pairs = list(zip(subject.samples, baseline.samples))
        rows.append([
            subject.case.name,
            spread([s.cpu for s, _ in pairs], ".1f"),
            spread([s.cpu / plain.cpu for s, plain in pairs], ".2f"),
            spread([s.rate for s, _ in pairs], ".0f"),
            spread([s.rate / plain.rate for s, plain in pairs], ".2f")])

    widths = [max(map(len, column)) for column in zip(*rows)]
    print()

    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def server_costs(subject: Subject) -> str:
    """What a hop and a session cost the cluster's server."""
    before = int(subject.state.info()["used_memory"])
    open_sessions(subject.nginx)
    settle(subject)
    info = subject.state.info()

    return (f"The server ({info['redis_version']}) took "
            f"{spread([s.server for s in subject.samples], '.1f')} us of CPU "
            f"a hop, and {(int(info['used_memory']) - before) // SESSIONS} "
            "bytes a session.")


def take_turns(subjects: list[Subject], options: argparse.Namespace) -> None:
    print(f"{BODY_BYTES}-byte handoffs in {SESSIONS} sessions, over "
          f"{options.connections} connections; "
          f"{options.rounds} x {options.seconds}s for each case\n", flush=True)

    for subject in subjects:
        measure(subject, options.connections, 1)  # to warm up

    for n in range(options.rounds):
        for subject in reversed(subjects) if n % 2 else subjects:
            subject.samples.append(measure(
                subject, options.connections, options.seconds))

        print(f"round {n + 1}: " + ", ".join(
            f"{s.case.name} {s.samples[n].cpu:.1f} us" for s in subjects),
            flush=True)


def run(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(
            prefix="mesh-bench-", dir=options.dir))).resolve()
        folder.chmod(0o755)
        describe(options, folder)

        if options.gateways:
            print(measure_fleet(folder, options.gateways, options.workers))
            return

        if options.held:
            allow_descriptors(options.held)

        subjects = set_up(stack, folder, cases_of(options.held),
                          options.workers)

        if options.held:
            busy = subjects[-1]
            stack.enter_context(held_calls(
                busy.nginx, busy.contexts.read_text().split(), options.held))

        take_turns(subjects, options)
        costs = [server_costs(s) for s in subjects if s.case.cluster]

    report(subjects)

    for line in costs:
        print(f"\n{line}")


def up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from 1 to {most}")
        return int(text)

    return number


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    option = parser.add_argument

    option("--rounds", type=up_to(50), default=13, help="turns for each case")
    option("--seconds", type=up_to(30), default=1, help="of load in a turn")
    option("--connections", type=up_to(1000), default=32, help="from wrk")
    option("--workers", type=up_to(64), default=1, help="in each gateway")
    option("--held", type=up_to(10000), help="calls to hold for review")
    option("--gateways", type=up_to(256),
           help="instead, measure an idle cluster of that many")
    option("--dir", default="/var/tmp",
           help="a folder on a disk, which nginx's workers can reach")

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    try:
        run(parser.parse_args())
    except (Broken, OSError, subprocess.TimeoutExpired) as error:
        print(f"No figures: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

    return 0


if __name__ == "__main__":
    sys.exit(main())
