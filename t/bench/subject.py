"""A running gateway, and a turn of load that it must account for."""

from dataclasses import dataclass, field
from pathlib import Path

from client import (CONTEXT, Load, Outcome, open_sessions, request, send,
                    write_lines)
from gateways import SESSIONS, Case, Kind, Site, Traffic
from rig import Broken, Server, wait_for

EVENTS_PER_CALL = 2


@dataclass(frozen=True)
class Sample:
    cpu: float  # microseconds for a call
    rate: float  # calls in a second
    server: float  # microseconds of the cluster's server for a call
    times: list[float]  # microseconds of each call, if they were timed


@dataclass
class Subject:
    case: Case
    server: Server
    site: Site
    contexts: Path | None = None
    count: int = 1  # of contexts
    sent: int = 0
    samples: list[Sample] = field(default_factory=list)

    def use(self, contexts: list[str]) -> None:
        self.contexts = write_lines(self.server.folder / "contexts", contexts)
        self.count = len(contexts)

    def open_sessions(self) -> list[str]:
        return open_sessions(self.server, SESSIONS)

    def is_at_rest(self) -> bool:
        status = self.server.admin("status")

        if status["status"] != "ok" or status["store"]["lost_events"]:
            raise Broken(f"the store is not well: {status['store']}")

        return not (status["zone"]["calls"] or status["zone"]["ring_bytes"])

    def records(self) -> int:
        """Waits until all is stored, and counts the audit trail."""
        if self.case.kind is Kind.PLAIN:
            return 0

        wait_for("the gateway to come to rest", self.is_at_rest)

        return int(self.server.admin("status")["store"]["last_event"])

    def send(self, load: Load) -> Outcome:
        case = self.case

        if case.traffic is Traffic.HOP:
            text, lines = request(case.path, CONTEXT, case.body), self.contexts
        else:
            text = request(case.path + "{}", "Accept: */*", case.body)
            lines = None

        outcome = send(self.server, text, lines, load, self.sent % self.count)
        self.sent += outcome.calls

        return outcome

    def await_records(self, before: int, calls: int) -> None:
        """Fails unless each call has left its records, and no others came."""
        unrecorded = (self.case.kind is Kind.PLAIN
                      or self.case.traffic is Traffic.FREE)
        gained = self.records() - before

        if gained != (0 if unrecorded else calls * EVENTS_PER_CALL):
            raise Broken(f"{self.case.name}: {calls} calls left {gained} "
                         "records")

    def measure(self, load: Load) -> Sample:
        records = self.records()
        server = self.site.state.cpu_seconds()
        before = self.server.cpu_seconds()

        outcome = self.send(load)
        self.await_records(records, outcome.calls)

        after = self.server.cpu_seconds()
        server = self.site.state.cpu_seconds() - server

        if not before.keys() <= after.keys():
            raise Broken(f"{self.case.name}: a worker died")

        cpu = sum(after.values()) - sum(before.values())

        return Sample(cpu * 1e6 / outcome.calls,
                      outcome.calls / outcome.seconds,
                      server * 1e6 / outcome.calls, outcome.times)
