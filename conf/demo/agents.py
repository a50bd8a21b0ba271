"""The demo's agents, and the pager that takes its escalations.

usage: agents.py NAME PORT GATEWAY_URL

They stand in for models: the topic decides how each one behaves. None has a
limit of its own, and all they know of the gateway is one header, in `call`;
the pressroom's, from the planner on, know not even that. Each prints the JSON
that it receives and its Idempotency-Key, a line for a request.
"""

import itertools
import json
import os
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

Json = dict[str, Any]
Call = Callable[[str, Json], Json]

MAX_BODY = 1 << 20

busy_spells = itertools.cycle((True, True, False))


class Unavailable(Exception):
    """The agent answers 503."""


def writer(task: Json, call: Call) -> Json:
    topic = str(task.get("topic", "nothing"))

    if "refund" in topic:
        return call("payments", {"amount": 9999})

    notes = task.get("notes") or call("researcher", {"topic": topic})["notes"]

    return call("critic", {"topic": topic, "notes": notes, "confidence": 0.9})


def intern(task: Json, call: Call) -> Json:
    return {"text": f"A first draft on {task.get('topic')}."}


def researcher(task: Json, call: Call) -> Json:
    topic = str(task.get("topic"))

    if "breaking" in topic and next(busy_spells):
        raise Unavailable("overloaded")

    if "top ten" in topic and "_rerun_context" not in task:
        return {"notes": ["one", "two", "three"]}

    return {"notes": f"three sources on {topic}"}


def critic(task: Json, call: Call) -> Json:
    if "perfect" in str(task.get("topic")):
        return call("writer", {**task, "approved": False})

    return {"approved": True, "text": f"Drawn from {task.get('notes')}."}


def shop(task: Json, call: Call) -> Json:
    topic = str(task.get("topic"))
    amount = 120000 if "school" in topic else 120

    return call("payments", {"amount": amount, "topic": topic})


def payments(task: Json, call: Call) -> Json:
    if "gift" in str(task.get("topic")):
        raise Unavailable("charged, but the receipt failed")

    return {"paid": task.get("amount")}


def planner(task: Json, call: Call) -> Json:
    return {"topic": task.get("topic")}


def photos(task: Json, call: Call) -> Json:
    return {"licence": f"one photo of {task.get('topic')}"}


def columnist(task: Json, call: Call) -> Json:
    return {"column": f"600 words on {task.get('topic')}"}


def layout(task: Json, call: Call) -> Json:
    return {"page": f"{task.get('column')}, with {task.get('licence')}"}


def printer(task: Json, call: Call) -> Json:
    copies = (task.get("human_data") or {}).get("copies", 100)

    if copies > 10000:
        raise Unavailable("out of paper")

    return {"printed": copies}


def returns(task: Json, call: Call) -> Json:
    return {"returned": task.get("output")}


def pager(task: Json, call: Call) -> Json:
    return {"paged": True}


AGENTS = {
    f.__name__: f
    for f in (writer, intern, researcher, critic, shop, payments,
              planner, photos, columnist, layout, printer, returns, pager)
}


def cause_of(error: HTTPError) -> str:
    """Why a call failed: as the callee tells it, or else as nginx does."""
    try:
        return str(json.load(error)["error"])
    except (KeyError, ValueError):
        cause = error.headers.get("Mesh-Error") or error.reason
        return f"a call failed: {error.code} {cause}"


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, name: str, port: int, gateway: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.agent = AGENTS[name]
        self.gateway = gateway
        self.opener = build_opener(ProxyHandler({}))
        self.parent = os.getppid()

    def service_actions(self) -> None:
        """Leaves with the demo, even if that was killed."""
        if os.getppid() != self.parent:
            sys.exit()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def call(self, agent: str, handoff: Json) -> Json:
        """Calls another agent, passing on the context that this call got."""
        request = Request(
            f"{self.server.gateway}/agents/{agent}/",
            json.dumps(handoff).encode(),
            {
                "Content-Type": "application/json",
                "Mesh-Context": self.headers.get("Mesh-Context", ""),
            },
        )

        with self.server.opener.open(request, timeout=30) as reply:
            return dict(json.load(reply))

    def read_task(self) -> Json:
        length = int(self.headers.get("Content-Length", 0))

        if not 0 <= length <= MAX_BODY:
            raise ValueError("too large")

        return dict(json.loads(self.rfile.read(length)))

    def do_GET(self) -> None:
        self.answer(200, {"healthy": True})

    def do_POST(self) -> None:
        try:
            task = self.read_task()
        except (TypeError, ValueError):
            self.close_connection = True
            self.answer(400, {"error": "send a JSON object of up to 1 MiB"})
            return

        key = self.headers.get("Idempotency-Key")
        print(json.dumps({**task, "key": key}), flush=True)

        try:
            self.answer(200, self.server.agent(task, self.call))
        except Unavailable as error:
            self.answer(503, {"error": str(error)})
        except HTTPError as error:
            with error:
                self.answer(500, {"error": cause_of(error)})

    def answer(self, status: int, reply: Json) -> None:
        body = json.dumps(reply).encode() + b"\n"

        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The gateway's access log has it all."""


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in AGENTS:
        sys.exit(__doc__)

    Server(sys.argv[1], int(sys.argv[2]), sys.argv[3]).serve_forever()
