"""Counts a call's instructions with callgrind, which any machine can run."""

import re
import shutil
from pathlib import Path

from client import Load
from rig import Broken, output_of
from subject import Subject

CALLGRIND = ("valgrind", "--quiet", "--tool=callgrind", "--vgdb-prefix=vgdb",
             "--callgrind-out-file=callgrind.%p", "--instr-atstart=no",
             "--trace-children=yes", "--fair-sched=yes",
             "--smc-check=all-non-file")

WARM_UP = 320


def tell(subject: Subject, pid: int, *command: str) -> None:
    output_of("vgdb", f"--vgdb-prefix={subject.server.folder}/vgdb",
              f"--pid={pid}", *command)


def count(subject: Subject, load: Load, keep: Path | None) -> float:
    """Of every thread of the one worker, until the calls are recorded."""
    worker = subject.server.processes()[-1]

    tell(subject, worker, "instrumentation", "on")
    subject.measure(Load(load.connections, WARM_UP))
    records = subject.records()

    tell(subject, worker, "zero")
    subject.await_records(records, subject.send(load).calls)
    tell(subject, worker, "dump")

    profile = subject.server.folder / f"callgrind.{worker}.1"
    total = re.search(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)

    if not total or not int(total[1]):
        raise Broken(f"{subject.case.name}: callgrind counted nothing")

    if keep:
        shutil.copy(profile, keep)

    return int(total[1]) / load.calls
