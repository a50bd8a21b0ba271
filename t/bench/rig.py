"""The benchmark's servers: how one is started, asked and timed."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import (AbstractContextManager, closing, contextmanager,
                        suppress)
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD") or ROOT / "build").resolve()
NGINX = os.environ.get("NGINX") or shutil.which("nginx") or "/usr/sbin/nginx"
HAPROXY = (os.environ.get("HAPROXY") or shutil.which("haproxy")
           or "/usr/sbin/haproxy")
REDIS = os.environ.get("REDIS") or "redis-server"

TOKEN = secrets.token_hex(24)
PATIENCE = 30.0
LONGEST = 900  # seconds that any one command may take

CONF = """
{main}
daemon off;
worker_processes {workers};
pid nginx.pid;
error_log stderr warn;
events {{ worker_connections {connections}; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_buffer_size 128k;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    {http}
    server {{
        listen 127.0.0.1:{port};
        {server}
    }}
}}
"""

# The planner hands its context back, for the client to send on its behalf.
UPSTREAM = """
default_type application/json;
location /agents/planner/ { return 200 $http_mesh_context; }
location /agents/planner/task { return 200 '{"accepted": true}'; }
location /free/ { return 200 '{"accepted": true}'; }
location /agents/ { return 200 '{"accepted": true}'; }
location /agents/writer/fail { return 503; }
location /agents/writer/headers {
    return 200 '$http_mesh_context|$http_mesh_session|$http_mesh_caller|\
$http_mesh_depth|$http_mesh_budget|$http_x_correlation_id|$http_traceparent';
}
location /agents/payments/ { return 200 '{"paid": true}'; }
location /agents/writer/a2a {
    return 200 '{"jsonrpc":"2.0","id":1,"result":{"task":{
        "id":"4d1e7b90-2c6a-4f35-8e1b-9a0c3d5f7e24",
        "contextId":"a83f5c16-7d09-4b2e-b6a4-1f8e0c9d2b57",
        "status":{"state":"TASK_STATE_COMPLETED"},
        "artifacts":[{"artifactId":"1","parts":[{"data":{"accepted":true}}]}]
    }}}';
}
"""

CONNECTIONS = 4096  # of a worker, besides those that are held


class Broken(Exception):
    """The run cannot be trusted, so it gives no figures."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    body: str


@dataclass(frozen=True)
class Server:
    folder: Path
    port: int
    pid: int

    def ask(self, method: str, path: str, headers: dict[str, str],
            sent: str | bytes | None = None) -> Reply:
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE)) as http:
            http.request(method, path, sent, headers)
            reply = http.getresponse()

            return Reply(reply.status, reply.headers,
                         reply.read().decode(errors="replace"))

    def admin(self, route: str, sent: str | None = None) -> Any:
        reply = self.ask("POST" if sent else "GET", f"/admin/v1/{route}",
                         {"Authorization": f"Bearer {TOKEN}"}, sent)

        if reply.status != 200:
            raise Broken(f"{route} gave {reply.status}: {reply.body}")

        return json.loads(reply.body)

    def processes(self) -> list[int]:
        """Itself, and then its children."""
        found = [self.pid]

        for pid in (int(n) for n in os.listdir("/proc") if n.isdigit()):
            with suppress(OSError):
                stat = Path(f"/proc/{pid}/stat").read_bytes()

                if int(stat.rpartition(b")")[2].split()[1]) == self.pid:
                    found.append(pid)

        return found

    def cpu_seconds(self) -> dict[int, float]:
        """User and system time by process, each with all of its threads."""
        # This is the clock that clock_getcpuclockid(3) names.
        return {pid: time.clock_gettime(~pid << 3 | 2)
                for pid in self.processes()}


@dataclass(frozen=True)
class Redis:
    port: int

    def info(self) -> dict[str, str]:
        with socket.create_connection(("127.0.0.1", self.port),
                                      PATIENCE) as link:
            link.sendall(b"INFO\r\n")

            with link.makefile("rb") as reply:
                text = reply.read(int(reply.readline()[1:])).decode()

        return {name: value for name, _, value in
                (line.partition(":") for line in text.splitlines())}

    def cpu_seconds(self) -> float:
        info = self.info()

        return float(info["used_cpu_user"]) + float(info["used_cpu_sys"])


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE

    while not condition():
        if time.monotonic() > deadline:
            raise Broken(f"gave up waiting for {what}")
        time.sleep(0.02)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT, timeout=LONGEST + PATIENCE)

    if done.returncode:
        raise Broken(f"{command[0]} failed: {done.stdout.strip()}")

    return done.stdout.strip()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_folder(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)

    return folder


@contextmanager
def serving(folder: Path, port: int, *command: str | Path,
            output: IO[bytes] | None = None) -> Iterator[int]:
    """Runs a server that listens on that port, and gives its pid."""
    # nginx would take NGINX for a list of sockets to inherit.
    process = subprocess.Popen(
        command, cwd=folder, stdout=output,
        env={k: v for k, v in os.environ.items() if k != "NGINX"})

    try:
        deadline = time.monotonic() + PATIENCE

        while not listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Broken(f"the server for {folder.name} did not start")
            time.sleep(0.02)

        yield process.pid

    finally:
        process.terminate()
        process.wait()


@contextmanager
def nginx(folder: Path, workers: int, server: str, http: str = "",
          main: str = "", connections: int = CONNECTIONS,
          under: tuple[str, ...] = ()) -> Iterator[Server]:
    port = free_port()
    (folder / "nginx.conf").write_text(CONF.format(
        main=main, workers=workers, http=http, port=port, server=server,
        connections=connections))

    with serving(folder, port, *under, NGINX, "-p", f"{folder}/",
                 "-e", "stderr", "-c", "nginx.conf") as master:
        yield Server(folder, port, master)


def upstream(folder: Path) -> AbstractContextManager[Server]:
    return nginx(make_folder(folder), 1, UPSTREAM)


@contextmanager
def redis(folder: Path) -> Iterator[Redis]:
    port = free_port()

    with serving(make_folder(folder), port, REDIS, "--bind", "127.0.0.1",
                 "--port", str(port), "--logfile", "log", "--save", ""):
        yield Redis(port)
