"""Sends load through the program that load.c makes."""

from dataclasses import dataclass
from pathlib import Path

from rig import BUILD, LONGEST, Broken, Server, output_of

CONTEXT = "Mesh-Context: {}"


@dataclass(frozen=True)
class Load:
    """It ends at whichever limit comes first."""
    connections: int = 32
    calls: int = 2**32 - 1
    seconds: float = LONGEST
    rate: int = 0  # calls a second; 0 is as fast as they are answered
    timed: bool = False  # each call


@dataclass(frozen=True)
class Outcome:
    calls: int
    seconds: float
    times: list[float]  # microseconds


def request(path: str, header: str, body: bytes | None = None) -> bytes:
    """Each "{}" in the path or the header takes a field of a line."""
    lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1",
             "Host: gateway", header]

    if body is not None:
        lines += ["Content-Type: application/json",
                  f"Content-Length: {len(body)}"]

    return "\r\n".join([*lines, "", ""]).encode() + (body or b"")


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines))

    return path


def send(server: Server, text: bytes, lines: Path | None, load: Load,
         first: int = 0, replies: Path | None = None) -> Outcome:
    """Fails unless every reply is a 200."""
    sent, times = server.folder / "request", server.folder / "times"
    sent.write_bytes(text)

    calls, nanoseconds = output_of(
        BUILD / "bench" / "load", str(server.port), sent, lines or "/dev/null",
        *map(str, (first, load.connections, load.calls,
                   round(load.seconds * 1000), load.rate)),
        replies or "", times if load.timed else "").split()

    return Outcome(
        int(calls), int(nanoseconds) / 1e9,
        [int(n) / 1e3 for n in times.read_text().split()]
        if load.timed else [])


def open_sessions(server: Server, count: int) -> list[str]:
    """Makes real entry calls, and returns the context that each one got."""
    replies = server.folder / "replies"
    send(server, request("/agents/planner/", "Accept: */*", b""), None,
         Load(calls=count), replies=replies)
    contexts = replies.read_text().split()

    if len(set(contexts)) != count:
        raise Broken("the entry calls did not each get a context")

    return contexts
