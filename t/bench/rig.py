"""The benchmark's servers: an upstream, a Redis, and each case's gateway."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD") or ROOT / "build").resolve()
NGINX = os.environ.get("NGINX") or shutil.which("nginx") or "/usr/sbin/nginx"
REDIS = os.environ.get("REDIS") or "redis-server"

TOKEN = secrets.token_hex(24)
PATIENCE = 30.0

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

# The planner hands its context back, for wrk to send on the planner's behalf.
UPSTREAM = """
default_type application/json;
location /agents/planner/ { return 200 $http_mesh_context; }
location /agents/writer/ { return 200 '{"accepted": true}'; }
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

PROXY = """
upstream agents {{
    server 127.0.0.1:{port};
    keepalive 1024;
    keepalive_requests 1000000000;
}}
proxy_http_version 1.1;
proxy_set_header Connection "";
"""

POLICY = """
entry_points: [{{name: plan, target: planner}}]
mesh: {{max_chain_events: 1000000}}
agents:
  planner:
    can_call: [{{agent: writer, condition: {condition}}}, payments]
  writer: {{}}
  payments: {{{review}}}
"""

REVIEW = "review: {when: amount > 10000, hold: 1h}"
CONNECTIONS = 4096  # of a worker, besides those that are held


class Broken(Exception):
    """The run cannot be trusted, so it gives no figures."""


@dataclass(frozen=True)
class Case:
    name: str
    mesh: bool = True
    protocol: str = "http"  # the writer's
    condition: str = "approved == false and score >= 0.5"
    store: str = ""  # mesh_store's parameters
    events_per_hop: int = 2
    holds: int = 0  # calls to "payments" that it has room to hold
    cluster: bool = False
    http: str = ""  # more directives

    @property
    def path(self) -> str:
        return "/agents/writer/" + ("a2a" if self.protocol == "a2a" else "")


@dataclass(frozen=True)
class Nginx:
    folder: Path
    port: int
    master: int

    def fetch(self, method: str, path: str, headers: dict[str, str],
              sent: str | None = None) -> str:
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE)) as http:
            http.request(method, path, sent, headers)
            reply = http.getresponse()
            body = reply.read().decode()

        if reply.status != 200:
            raise Broken(f"{method} {path} gave {reply.status}: {body}")

        return body

    def admin(self, route: str, sent: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {TOKEN}"}

        return json.loads(self.fetch("POST" if sent else "GET",
                                     f"/admin/v1/{route}", headers, sent))

    def cpu_seconds(self) -> dict[int, float]:
        """User and system time by process, each with all of its threads."""
        seconds = {}

        for pid in (int(n) for n in os.listdir("/proc") if n.isdigit()):
            try:
                stat = Path(f"/proc/{pid}/stat").read_bytes()
            except OSError:
                continue

            # proc(5) counts from 1, and the name before these is field 2.
            field = dict(enumerate(stat.rpartition(b")")[2].split(), 3))

            if self.master in (pid, int(field[4])):
                ticks = int(field[14]) + int(field[15])
                seconds[pid] = ticks / os.sysconf("SC_CLK_TCK")

        return seconds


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


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_folder(folder: Path) -> Path:
    folder.mkdir()
    folder.chmod(0o755)

    return folder


@contextmanager
def serving(folder: Path, port: int, *command: str) -> Iterator[int]:
    """Runs a server that listens on that port, and gives its pid."""
    # nginx would take NGINX for a list of sockets to inherit.
    process = subprocess.Popen(
        command, cwd=folder,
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
          main: str = "", connections: int = CONNECTIONS) -> Iterator[Nginx]:
    port = free_port()
    (folder / "nginx.conf").write_text(CONF.format(
        main=main, workers=workers, http=http, port=port, server=server,
        connections=connections))

    with serving(folder, port, NGINX, "-p", f"{folder}/", "-e", "stderr",
                 "-c", "nginx.conf") as master:
        yield Nginx(folder, port, master)


def upstream(folder: Path) -> AbstractContextManager[Nginx]:
    return nginx(make_folder(folder), 1, UPSTREAM)


@contextmanager
def redis(folder: Path) -> Iterator[Redis]:
    port = free_port()

    with serving(make_folder(folder), port, REDIS, "--bind", "127.0.0.1",
                 "--port", str(port), "--logfile", "log", "--save", ""):
        yield Redis(port)


@contextmanager
def gateway(folder: Path, case: Case, agents: Nginx, state: Redis,
            workers: int) -> Iterator[Nginx]:
    make_folder(folder)
    main, http, server = "", PROXY.format(port=agents.port), ""

    for name, protocol in (("planner", "http"), ("writer", case.protocol),
                           ("payments", "http")):
        gate = f"mesh_agent {name} protocol={protocol};" if case.mesh else ""
        server += (f"location /agents/{name}/ "
                   f"{{ {gate} proxy_pass http://agents; }}\n")

    if case.mesh:
        policy = POLICY.format(condition=json.dumps(case.condition),
                               review=REVIEW if case.holds else "")
        (folder / "mesh.yaml").write_text(policy)
        (folder / "admin.tokens").touch(0o600)
        (folder / "admin.tokens").write_text(f"bench:{TOKEN}\n")
        (folder / "modules").symlink_to(BUILD)

        main += "load_module modules/ngx_mesh_module.so;"
        http += f"mesh_policy mesh.yaml; mesh_store store {case.store};"
        http += case.http
        server += "location /admin/ { mesh_admin admin.tokens; }"

    if case.cluster:
        (folder / "mesh.key").touch(0o600)
        (folder / "mesh.key").write_text(TOKEN)

        http += (f"mesh_cluster redis://127.0.0.1:{state.port};"
                 "mesh_secret_file mesh.key;")

    with nginx(folder, workers, server, http, main,
               CONNECTIONS + case.holds) as running:
        yield running
