"""Clients that are slow or vanish, and a reader that will not let go."""

import asyncio
import random
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gateway import SIGNED
from talk import request
from trial import Trial

# It has a read transaction open until it is killed, or its input ends.
READER = """
import ctypes, sys
lmdb = ctypes.CDLL("liblmdb.so.0")
env, txn, RDONLY = ctypes.c_void_p(), ctypes.c_void_p(), 0x20000
if (lmdb.mdb_env_create(ctypes.byref(env))
        or lmdb.mdb_env_open(env, sys.argv[1].encode(), RDONLY, 0)
        or lmdb.mdb_txn_begin(env, None, RDONLY, ctypes.byref(txn))):
    sys.exit("cannot read the store")
sys.stdin.read()
"""

HOST = {"Host": "impatient"}
MANNERS = ("trickles", "stalls", "breaks off", "resets", "hangs up", "is deaf")


@contextmanager
def stuck_reader(store: Path) -> Iterator[None]:
    """While it lasts no page is used again, so the map fills."""
    with subprocess.Popen([sys.executable, "-c", READER, store],
                          stdin=subprocess.PIPE) as reader:
        try:
            yield
        finally:
            reader.kill()


def requests(it: Trial, manner: str) -> list[bytes]:
    """One for each way in which a request can be waiting."""
    size = 300_000 if manner == "is deaf" else 0

    def call(path: str, keyed: bool = False, **fields: object) -> bytes:
        job = it.load.job("rude")
        key = {"Idempotency-Key": job} if keyed else {}

        return request(path, {"job": job, "takes": 0.2} | fields,
                       {"Mesh-Session": job} | key | HOST)

    return [
        call("/agents/looper/"),
        call("/agents/sleeper/", size=size),
        call("/agents/bank/", keyed=True, size=size),
        call("/agents/flaky/", act="stumble", size=size),
        call("/agents/flaky/", act="fail"),
        call("/agents/treasury/", amount=500),
        call("/agents/mailer/", amount=500),
        call("/mesh/v1/entry/order"),
        request("/admin/v1/events/stream?after=0", None, SIGNED | HOST),
    ]


async def misbehave(port: int, sent: bytes, manner: str) -> None:
    loop = asyncio.get_running_loop()
    part = random.randrange(len(sent) - 40, len(sent))

    with closing(socket.socket()) as link, suppress(ConnectionError):
        link.setblocking(False)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)

        if manner in ("breaks off", "resets"):
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                            struct.pack("ii", 1, 0))

        await loop.sock_connect(link, ("127.0.0.1", port))

        if manner == "trickles":
            for at in range(0, len(sent), 7):
                await loop.sock_sendall(link, sent[at:at + 7])
                await asyncio.sleep(0.03)

        elif manner in ("stalls", "breaks off"):
            await loop.sock_sendall(link, sent[:part])

        else:
            await loop.sock_sendall(link, sent)

        # These two outlast nginx's timeouts.
        await asyncio.sleep(2.2 if manner in ("stalls", "is deaf")
                            else random.uniform(0, 0.3))


async def rude_clients(it: Trial) -> int:
    """Sends each request in each manner, all at once."""
    clients = [misbehave(it.gateway.port, sent, manner)
               for manner in MANNERS for sent in requests(it, manner)]

    return len(await asyncio.gather(*clients))
