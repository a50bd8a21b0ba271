#!/usr/bin/env python3
"""soak.py [SECONDS]: the load with no fault; no worker may grow under it."""

import asyncio
import os
import re
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from books import reconcile
from gateway import Setup
from talk import Broken
from trial import main, summary, trial

SAMPLES = 300
WARM_UP = 90  # of them
WINDOW = 30  # that are compared: the first after the warm-up, and the last

# malloc's heaps move up and down by about 200 KiB at a time, and LMDB keeps
# the pages of its largest transaction.
MOST_KIB = 512
MOST_DESCRIPTORS = 8  # connections come and go


class Sample(NamedTuple):
    kib: float
    descriptors: float


def sample(pid: int) -> Sample:
    """Private memory is the anonymous: the store and the zone are shared."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    except FileNotFoundError:
        raise Broken(f"worker {pid} is gone") from None

    sizes = re.findall(r"^(?:RssAnon|VmSwap):\s+(\d+)", status, re.M)

    return Sample(sum(map(int, sizes)), descriptors)


def level(samples: list[Sample]) -> Sample:
    return Sample(median(s.kib for s in samples),
                  min(s.descriptors for s in samples))


def is_flat(pid: int, samples: list[Sample]) -> bool:
    first = level(samples[WARM_UP:WARM_UP + WINDOW])
    last = level(samples[-WINDOW:])
    flat = (last.kib - first.kib <= MOST_KIB
            and last.descriptors - first.descriptors <= MOST_DESCRIPTORS)
    course = " ".join(f"{level(samples[at:at + WINDOW]).kib:.0f}"
                      for at in range(0, SAMPLES, WINDOW))

    print(f"{'ok' if flat else 'FAILED'}: worker {pid}: {first.kib:.0f} to "
          f"{last.kib:.0f} KiB, {first.descriptors} to {last.descriptors} "
          f"descriptors\n    KiB by tenths: {course}")

    return flat


async def soak(seconds: float) -> bool:
    try:
        async with trial(Setup()) as it:
            samples: dict[int, list[Sample]] = {
                pid: [] for pid in it.gateway.workers()}

            for _ in range(SAMPLES):
                await asyncio.sleep(seconds / SAMPLES)

                for pid, taken in samples.items():
                    taken.append(sample(pid))

            flat = [is_flat(pid, taken) for pid, taken in samples.items()]

    except Broken as broken:
        print(f"FAILED: {broken}")
        return False

    breaches = reconcile(it.books)
    print(f"{'FAILED' if breaches else 'ok'}: {summary(it.books)}", *breaches,
          sep="\n    ")

    return all(flat) and not breaches


if __name__ == "__main__":
    main(soak(float(sys.argv[1]) if sys.argv[1:] else 600))
