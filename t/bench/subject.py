"""A running gateway, and a turn of load that it must account for."""

from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from client import (CONTEXT, Load, Outcome, open_sessions, request, send,
                    write_lines)
from gateways import SESSIONS, Case, Kind, Site, Traffic
from rig import Broken, Server, wait_for

EVENTS_PER_CALL = 2
RECORDS_PER_CALL = {Kind.PLAIN: 0, Kind.MESH: EVENTS_PER_CALL, Kind.LUA: 1,
                    Kind.HAPROXY: 1}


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
    logged: int = 0  # a rival's records
    unlogged: int = 0  # its calls whose records are yet to be seen
    offset: int = 0  # how much of its log has been read
    samples: list[Sample] = field(default_factory=list)

    @property
    def audit(self) -> Path:
        return self.server.folder / "audit.log"

    def use(self, contexts: list[str]) -> None:
        """The hops take these in turn, and with them any extra writers."""
        if names := self.case.extras:
            contexts = [f"{name}\t{context}"
                        for name, context in zip(cycle(names), contexts)]

        self.contexts = write_lines(
            self.server.folder / f"{self.case.name}.contexts", contexts)
        self.count = len(contexts)

    def open_sessions(self) -> list[str]:
        self.unlogged += SESSIONS

        return open_sessions(self.server, SESSIONS)

    def is_at_rest(self) -> bool:
        status = self.server.admin("status")

        if status["status"] != "ok" or status["store"]["lost_events"]:
            raise Broken(f"the store is not well: {status['store']}")

        return not (status["zone"]["calls"] or status["zone"]["ring_bytes"])

    def has_logged_all(self) -> bool:
        with self.audit.open("rb") as log:
            log.seek(self.offset)
            text = log.read()

        self.offset += len(text)
        self.logged += text.count(b"\n")
        self.unlogged -= text.count(b"\n")

        return self.unlogged <= 0

    def records(self) -> int:
        """Waits until all is stored, and counts the audit trail."""
        if self.case.kind is Kind.PLAIN:
            return 0

        if self.case.kind is not Kind.MESH:
            wait_for(f"{self.case.name}'s audit log", self.has_logged_all)
            return self.logged

        wait_for("the gateway to come to rest", self.is_at_rest)

        return int(self.server.admin("status")["store"]["last_event"])

    def send(self, load: Load) -> Outcome:
        case = self.case
        header = CONTEXT if case.traffic is Traffic.HOP else "Accept: */*"
        outcome = send(self.server, request(case.path, header, case.body),
                       self.contexts, load, self.sent % self.count)

        self.sent += outcome.calls
        self.unlogged += outcome.calls

        return outcome

    def await_records(self, before: int, calls: int) -> None:
        """Fails unless each call has left its records, and no others came."""
        each = (0 if self.case.traffic is Traffic.FREE
                else RECORDS_PER_CALL[self.case.kind])
        gained = self.records() - before

        if gained != calls * each:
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
