"""Proves that a gateway makes the checks that it is measured with."""

import re
from dataclasses import replace

import bodies
from gateways import Case, Kind
from rig import Broken, Reply
from subject import Subject

HOPS, DEPTH, FAILURES = 6, 2, 5

# What the agent got: see UPSTREAM in rig.py.
HEADERS = re.compile(
    rf"(?P<context>[^|]+)\|(?P<session>[^|]+)\|planner\|2\|"
    rf"hops={HOPS - 1}, depth=0\|trial-1\|00-[0-9a-f]{{32}}-[0-9a-f]{{16}}-0.")


def with_low_limits(case: Case) -> Case:
    return replace(case, hops=HOPS, depth=DEPTH)


class Examiner:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def require(self, what: str, holds: object) -> None:
        if not holds:
            raise Broken(f"{self.subject.case.name} failed its check: {what}")

    def call(self, path: str, context: str, status: int = 200,
             code: str | None = None, body: bytes = bodies.SMALL) -> Reply:
        headers = ({"Mesh-Context": context, "Mesh-Caller": "nobody"}
                   if context else {"X-Correlation-ID": "trial-1"})
        reply = self.subject.server.ask("POST", f"/agents/{path}", headers,
                                        body)
        got = reply.status, reply.headers["Mesh-Error"]
        self.subject.unlogged += 1

        self.require(f"{path} gave {got}, not {status, code}",
                     got == (status, code))

        return reply

    def enter(self) -> str:
        return self.call("planner/", "").body

    def contexts(self) -> None:
        context = self.enter()

        for at in (10, len(context) - 10):
            other = "b" if context[at] == "a" else "a"
            self.call("writer/", context[:at] + other + context[at + 1:],
                      403, "ContextInvalid")

        self.call("writer/", "forged", 403, "ContextInvalid")
        self.call("writer/", "", 403, "NotAnEntryPoint")
        self.call("planner/", context, 403, "RouteNotAllowed")

    def condition(self) -> None:
        context = self.enter()

        for name, value in (("approved", True), ("score", 0.49),
                            ("score", 5e-05), ("score", None)):
            self.call("writer/", context, 403, "ConditionNotMet",
                      bodies.encode(bodies.handoff() | {name: value}))

        for body in (b"{}", b"prose",
                     b'{"old": {"approved": false, "score": 1}}'):
            self.call("writer/", context, 403, "ConditionNotMet", body)

        self.call("writer/", context, body=b'{"score":0.5,"approved":false}')

    def headers_and_depth(self) -> None:
        reply = self.call("writer/headers", self.enter())
        seen = HEADERS.fullmatch(reply.body)

        self.require(f"the agent got {reply.body}", seen)
        assert seen
        self.require("the reply's headers", reply.headers["Mesh-Call"]
                     and reply.headers["Mesh-Session"] == seen["session"]
                     and reply.headers["X-Correlation-ID"] == "trial-1")

        self.call("payments/", seen["context"], 508, "CallDepthExceeded")

        if self.subject.case.kind is not Kind.MESH:
            self.subject.records()
            self.require("the audit record", reply.headers["Mesh-Call"]
                         in self.subject.audit.read_text())

    def cap(self) -> None:
        context = self.enter()

        for _ in range(HOPS):
            self.call("writer/", context)

        self.call("writer/", context, 508, "ChainCapExceeded")
        self.call("writer/", self.enter())

    def breaker(self) -> None:
        for _ in range(FAILURES):
            self.call("writer/fail", self.enter(), 503)

        self.call("writer/", self.enter(), 503, "CircuitOpen")


def examine(subject: Subject) -> None:
    """The gateway must have been started with_low_limits()."""
    examiner = Examiner(subject)

    examiner.contexts()
    examiner.condition()
    examiner.headers_and_depth()
    examiner.cap()
    examiner.breaker()
