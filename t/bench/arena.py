"""Sets a trial's gateways up, and has them take turns."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import instructions
from client import Load
from gateways import ZONE_FULL, Case, Kind, Site, Traffic, gateway
from report import Figure, Target, print_costs, print_counts, ratios
from rig import make_folder, redis, upstream
from subject import Subject


@dataclass(frozen=True)
class Arena:
    """One trial's name, and the options of the run."""
    name: str
    folder: Path
    rounds: int
    load: Load
    workers: int
    calls: int  # whose instructions are counted
    only: str | None
    profiles: Path | None
    rivals: bool
    scale: int  # percent

    @contextmanager
    def site(self) -> Iterator[tuple[Path, Site]]:
        with TemporaryDirectory(dir=self.folder) as name:
            folder = make_folder(Path(name))

            with (upstream(folder / "upstream") as agents,
                  redis(folder / "redis") as state):
                yield folder, Site(agents, state, self.workers)

    @contextmanager
    def subjects(self, cases: Sequence[Case],
                 under: tuple[str, ...] = ()) -> Iterator[list[Subject]]:
        with self.site() as (folder, site), ExitStack() as stack:
            yield [Subject(case, stack.enter_context(gateway(
                folder / f"gateway{n}", case, site, under)), site)
                for n, case in enumerate(cases)]

    def take_turns(self, subjects: list[Subject]) -> None:
        for subject in subjects:
            subject.measure(replace(self.load, seconds=0.5))  # to warm up

        for n in range(self.rounds):
            for subject in reversed(subjects) if n % 2 else subjects:
                subject.samples.append(subject.measure(self.load))

        print_costs(subjects)

    def time(self, cases: Sequence[Case]) -> list[Subject]:
        if self.only == "instructions":
            return []

        with self.subjects(cases) as subjects:
            give_sessions(subjects)

            # For most of its life, such a gateway has to evict to admit.
            for subject in subjects:
                if (subject.case.traffic is Traffic.ENTRY
                        and subject.case.kind is Kind.MESH):
                    subject.measure(Load(calls=ZONE_FULL * self.scale // 100))

            self.take_turns(subjects)

        return subjects

    def count(self, cases: Sequence[Case]) -> list[float]:
        if self.only == "time":
            return []

        load = Load(self.load.connections, self.calls)
        counts = {}

        with replace(self, workers=1).subjects(
                cases, instructions.CALLGRIND) as subjects:
            give_sessions(subjects)

            for subject in subjects:
                name = subject.case.name
                counts[name] = instructions.count(
                    subject, load, self.profiles
                    and self.profiles / f"{self.name}.{name}.callgrind")

        print_counts(counts)

        return list(counts.values())

    def compare(self, what: str, subject: Subject, baseline: Subject,
                target: Target | None) -> Figure:
        own, base = ([s.cpu if what == "CPU" else s.rate for s in each.samples]
                     for each in (subject, baseline))

        return Figure(f"{self.name}: {what} of {subject.case.name}, "
                      f"x {baseline.case.name}", ratios(own, base), target)


def give_sessions(subjects: list[Subject]) -> None:
    """A gateway with no gate is sent the contexts of the first with one."""
    own = {s.case: s.open_sessions() for s in subjects
           if s.case.kind is not Kind.PLAIN}

    for subject in subjects:
        subject.use(own.get(subject.case) or next(iter(own.values())))
