"""One nginx with the module: its files, its processes and its admin API."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from talk import Broken, Headers, Reply, exchange, request, until

HERE = Path(__file__).resolve().parent
MODULE = Path(os.environ.get("TEST_MESH_MODULE")
              or HERE.parents[1] / "build/ngx_mesh_module.so")
NGINX = shutil.which(os.environ.get("TEST_NGINX_BINARY") or "nginx") \
    or "/usr/sbin/nginx"

WORKERS = 3
TOKEN = "token-of-the-operator"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}

# A binary upgrade needs nginx to be a daemon.
CONF = """
load_module module.so;
{env}
worker_processes {workers};
pid nginx.pid;
error_log error.log notice;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;

    mesh_policy mesh.yaml;
    mesh_store disk/store {setup.store};
    mesh_zone {setup.zone};

    upstream agents {{ server 127.0.0.1:{agents}; keepalive 4; }}
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_set_header X-Call $mesh_call_id;
    proxy_set_header X-Detached $mesh_detached;
    proxy_set_header X-Worker $pid;

    server {{
        listen 127.0.0.1:{port} backlog=1024 reuseport;
        include locations.conf;
        location = /hooks/oncall {{
            internal;
            mesh_connection oncall;
            proxy_pass http://agents;
        }}
    }}

    # The load's own clients may be slow too, on a busy machine.
    server {{
        listen 127.0.0.1:{port};
        server_name impatient;
        client_body_timeout 2s;
        send_timeout 2s;
        include locations.conf;
    }}
}}
"""

LOCATIONS = """
location /plain/ { proxy_pass http://agents; }
location /admin/ { mesh_admin admin.tokens; }
location /mesh/ { mesh_api; }
"""

AGENT = "location /agents/{0}/ {{ mesh_agent {0}; proxy_pass http://agents; }}"


@dataclass(frozen=True)
class Setup:
    store: str = ""  # mesh_store's parameters
    zone: str = "32m"
    env: dict[str, str] = field(default_factory=dict)


def is_running(pid: int) -> bool:
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False

    return stat.rpartition(")")[2].split()[0] != "Z"


class Gateway:
    def __init__(self, folder: Path, setup: Setup, agents: int) -> None:
        self.folder = folder
        self.setup = setup
        self.store = folder / "disk/store"
        self.master = 0
        self.group = 0  # of processes: the first master's, and its heirs'
        self.log: list[str] = []
        self.masters: dict[int, int] = {}  # of every worker so far
        self.killed: set[int] = set()
        self._serving: set[int] = set()
        self._read = 0

        # It stays bound, so that nobody takes the port while nginx is down.
        self._claim = socket.socket()
        self._claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._claim.bind(("127.0.0.1", 0))
        self.port: int = self._claim.getsockname()[1]

        policy = (HERE / "mesh.yaml").read_text()
        names = re.findall(r"^  (\w+):", policy.split("\nagents:")[1], re.M)

        shutil.copy(MODULE, folder / "module.so")
        (folder / "mesh.yaml").write_text(policy)
        (folder / "error.log").touch()
        (folder / "admin.tokens").touch(0o600)
        (folder / "admin.tokens").write_text(f"operator:{TOKEN}\n")
        (folder / "nginx.conf").write_text(CONF.format(
            env="".join(f"env {name};" for name in setup.env),
            workers=WORKERS, setup=setup, agents=agents, port=self.port))
        (folder / "locations.conf").write_text(
            LOCATIONS + "\n".join(map(AGENT.format, names)))

    def read_log(self) -> list[str]:
        with open(self.folder / "error.log", "rb") as log:
            log.seek(self._read)
            text = log.read()

        text = text[:text.rfind(b"\n") + 1]
        self._read += len(text)

        for line in text.decode(errors="replace").splitlines():
            self.log.append(line)

            if m := re.search(r"(\d+)#\d+: start worker process (\d+)", line):
                self.masters[int(m[2])] = int(m[1])
                self._serving.add(int(m[2]))

            elif m := (re.search(r"worker process (\d+) exited", line)
                       or re.search(r"(\d+)#\d+: gracefully shutting", line)):
                self._serving.discard(int(m[1]))

        return self.log

    def workers(self) -> list[int]:
        """Those of the present master that take new connections."""
        self.read_log()

        return sorted(pid for pid in self._serving - self.killed
                      if self.masters[pid] == self.master)

    def living(self) -> list[int]:
        """With those that are leaving."""
        return [pid for pid in self.masters.keys() - self.killed
                if self._is_ours(pid)]

    def _is_ours(self, pid: int) -> bool:
        try:
            return os.getpgid(pid) == self.group
        except ProcessLookupError:
            return False

    async def staffed(self) -> None:
        await until("every worker has started",
                    lambda: len(self.workers()) == WORKERS)

    async def _adopt_master(self) -> None:
        def is_new() -> bool:
            with suppress(OSError, ValueError):
                pid = int((self.folder / "nginx.pid").read_text())

                if pid != self.master:
                    self.master = pid
                    return True

            return False

        await until("a master has written its pid", is_new)

    async def start(self) -> None:
        # nginx would take NGINX for a list of sockets to inherit.
        env = {k: v for k, v in os.environ.items() if k != "NGINX"}

        if subprocess.run([NGINX, "-p", f"{self.folder}/", "-e", "error.log",
                           "-c", "nginx.conf"],
                          env=env | self.setup.env).returncode != 0:
            raise Broken("nginx did not start")

        await self._adopt_master()
        self.group = self.master
        await self.staffed()

    async def quit(self, master: int) -> None:
        os.kill(master, signal.SIGQUIT)
        await until("nginx has stopped", lambda: not is_running(master))

    async def stop(self) -> None:
        await self.quit(self.master)
        self.group = 0

    def close(self) -> None:
        self._claim.close()

        if self.group:
            with suppress(ProcessLookupError):
                os.killpg(self.group, signal.SIGKILL)

    async def kill(self, worker: int) -> None:
        self.killed.add(worker)

        if self._is_ours(worker):
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)

        await self.staffed()

    async def reload(self) -> None:
        old = set(self.workers())

        os.kill(self.master, signal.SIGHUP)
        await until("the old workers are leaving",
                    lambda: old.isdisjoint(self.workers()))
        await self.staffed()

    async def begin_upgrade(self) -> int:
        """Starts a second master beside the first, whose pid it returns."""
        old = self.master

        os.kill(old, signal.SIGUSR2)
        await self._adopt_master()
        await self.staffed()

        return old

    async def send(self, path: str, body: Any = None,
                   headers: Headers | None = None) -> Reply:
        return await exchange(self.port, request(path, body, headers))

    async def admin(self, route: str, body: Any = None) -> Reply:
        return await self.send(f"/admin/v1/{route}", body, SIGNED)

    async def get(self, route: str) -> Any:
        reply = await self.admin(route)

        if reply.status != 200:
            raise Broken(f"GET {route} gave {reply.status}: {reply.json}")

        return reply.json

    async def items(self, route: str, query: str = "") -> list[Any]:
        items, after = [], ""

        while True:
            page = await self.get(f"{route}?limit=1000&{query}{after}")
            items += page["items"]

            if page["next"] is None:
                return items

            after = f"&after={page['next']}"
