"""Holds many calls for review at once, and proves that they are held."""

import json
import resource
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection, HTTPException

from rig import CONNECTIONS, PATIENCE, Broken, Server

BATCH = 200  # calls that connect at once, well within nginx's backlog
APPROVERS = 16


def allow_descriptors(held: int) -> None:
    """Raises our own limit, which each nginx then inherits."""
    needed = held + CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)

    if hard < needed:
        raise Broken(f"{held} held calls need `ulimit -n {needed}`")

    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))


def open_items(nginx: Server, after: str = "") -> list[str]:
    cursor = f"&after={after}" if after else ""
    page = nginx.admin(f"inbox?kind=pause&state=open&limit=1000{cursor}")
    ids = [item["id"] for item in page["items"]]

    return ids + open_items(nginx, page["next"]) if page["next"] else ids


def await_items(nginx: Server, count: int) -> None:
    deadline = time.monotonic() + PATIENCE

    while (found := len(open_items(nginx))) < count:
        if time.monotonic() > deadline:
            raise Broken(f"{count} calls made only {found} items")
        time.sleep(0.02)


def is_waiting(call: HTTPConnection) -> bool:
    """Whether the gateway has neither answered nor closed."""
    call.sock.setblocking(False)

    try:
        call.sock.recv(1, socket.MSG_PEEK)
    except BlockingIOError:
        return True
    finally:
        call.sock.settimeout(PATIENCE)

    return False


def is_paid(call: HTTPConnection) -> bool:
    try:
        reply = call.getresponse()
        return reply.status == 200 and reply.read() == b'{"paid": true}'
    except HTTPException:
        return False


def passed(nginx: Server) -> int:
    return int(nginx.admin("agents/payments")["calls"]["with_context"])


def release(nginx: Server, calls: list[HTTPConnection]) -> None:
    items = open_items(nginx)
    waiting = sum(map(is_waiting, calls))

    if not waiting == len(items) == len(calls):
        raise Broken(f"of {len(calls)} calls, {waiting} were held to the "
                     f"end, on {len(items)} items")

    def approve(item: str) -> None:
        nginx.admin(f"inbox/{item}/decision", '{"decision": "approve"}')

    start = time.monotonic()

    with ThreadPoolExecutor(APPROVERS) as approvers:
        list(approvers.map(approve, items))

    paid = sum(map(is_paid, calls))

    if not paid == passed(nginx) == len(calls):
        raise Broken(f"of {len(calls)} approved calls, {passed(nginx)} "
                     f"passed, and {paid} got the agent's reply")

    print(f"all {paid} were still held; approved, they passed within "
          f"{time.monotonic() - start:.1f}s")


@contextmanager
def held_calls(nginx: Server, contexts: list[str],
               count: int) -> Iterator[None]:
    """Each call has a connection and an item of its own."""
    with ExitStack() as stack:
        calls = []

        for n in range(1, count + 1):
            call = stack.enter_context(closing(
                HTTPConnection("127.0.0.1", nginx.port, PATIENCE)))
            call.request("POST", "/agents/payments/",
                         json.dumps({"amount": 10000 + n}),
                         {"Mesh-Context": contexts[n % len(contexts)]})
            calls.append(call)

            if n % BATCH == 0 or n == count:
                await_items(nginx, n)

        yield
        release(nginx, calls)
