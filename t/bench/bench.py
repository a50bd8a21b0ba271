#!/usr/bin/env python3
"""Measures the gateway, and prints each figure beside its target.

In a trial, the cases take turns under the same load, so each round yields a
ratio that the machine's moods affect little. BUILD is the folder with the
module, and LUA_MODULES the one with nginx's Lua module. NGINX, HAPROXY and
REDIS are the servers to run.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import large
import trials
from arena import Arena
from client import Load
from fleet import fleet
from report import Figure, print_verdicts
from rig import NGINX, Broken, make_folder, output_of

Trial = Callable[[Arena], list[Figure]]

USUAL: list[Trial] = [
    trials.hop, trials.session, trials.string, trials.dense, trials.latency,
    trials.bystander, trials.zone, trials.a2a, trials.cluster]

LARGE: list[Trial] = [large.agents, large.sessions, large.events]

NAMED = {trial.__name__: [trial] for trial in USUAL + LARGE} | {"large": LARGE}


def describe(options: argparse.Namespace, folder: Path) -> None:
    disk = output_of("df", "--output=fstype", folder).split()[-1]

    if disk in ("tmpfs", "ramfs"):
        raise Broken(f"{options.dir} is in memory: give --dir on a disk")

    models = [line.partition(":")[2].strip()
              for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]

    print(f"{output_of(NGINX, '-v')}; workers: {options.workers}; "
          f"store on {disk}\n"
          f"{len(os.sched_getaffinity(0))} x "
          f"{models[0] if models else os.uname().machine}; "
          f"load average {os.getloadavg()[0]:.1f}\n"
          f"{options.rounds} x {options.seconds}s for each case, over "
          f"{options.connections} connections", flush=True)


def run(options: argparse.Namespace, folder: Path) -> list[Figure]:
    def begin(trial: Callable[..., list[Figure]]) -> Arena:
        print(f"\n{trial.__name__}: {trial.__doc__}", flush=True)

        return Arena(
            trial.__name__, folder, options.rounds,
            Load(options.connections, seconds=options.seconds),
            options.workers, options.calls, options.only, options.profiles,
            not options.no_rivals, options.scale)

    if options.gateways:
        return fleet(begin(fleet), options.gateways)

    if options.held:
        return trials.held(begin(trials.held), options.held)

    chosen = [trial for group in options.trials for trial in group] or USUAL

    return [figure for trial in chosen for figure in trial(begin(trial))]


def named(name: str) -> list[Trial]:
    if name not in NAMED:
        raise argparse.ArgumentTypeError(f"must be among {', '.join(NAMED)}")

    return NAMED[name]


def up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from 1 to {most}")
        return int(text)

    return number


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="trials:\n" + "\n".join(
            f"  {trial.__name__:11}{trial.__doc__}" for trial in USUAL + LARGE)
        + "\n  large      the last three")
    option = parser.add_argument

    def number(name: str, most: int, default: int, meaning: str) -> None:
        option(name, type=up_to(most), default=default, metavar="N",
               help=meaning + (f" ({default})" if default else ""))

    option("trials", nargs="*", type=named, metavar="TRIAL",
           help="by default, all but the large ones")
    option("--only", choices=("time", "instructions"), help="of the two")
    option("--no-rivals", action="store_true", help="leave them out of hop")
    option("--profiles", type=Path, metavar="DIR",
           help="keep callgrind's files in this folder")
    number("--rounds", 50, 11, "turns for each case")
    number("--seconds", 30, 1, "of load in a turn")
    number("--connections", 1000, 32, "from the client")
    number("--workers", 64, 1, "in each gateway")
    number("--calls", 100000, 2000, "whose instructions are counted")
    number("--scale", 100, 100, "percent of what fills a store or a zone")
    number("--held", 10000, 0, "instead, hold that many calls for review")
    number("--gateways", 256, 0, "instead, an idle cluster of that many")
    option("--dir", default="/var/tmp",
           help="a folder on a disk, which nginx's workers can reach "
           "(/var/tmp)")

    return parser.parse_intermixed_args()


def main() -> int:
    options = parse()

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    try:
        if options.profiles:
            options.profiles.mkdir(exist_ok=True)

        with tempfile.TemporaryDirectory(prefix="mesh-bench-",
                                         dir=options.dir) as name:
            folder = make_folder(Path(name).resolve())
            describe(options, folder)
            figures = run(options, folder)

    except (Broken, OSError, subprocess.TimeoutExpired) as error:
        print(f"No figures: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

    if figures:
        print()
        print_verdicts(figures)

    return 0


if __name__ == "__main__":
    sys.exit(main())
