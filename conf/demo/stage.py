"""Runs nginx on conf/, and the demo's agents, in a folder of their own."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

CONF = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD") or CONF.parent / "build").resolve()
NGINX = os.environ.get("NGINX") or shutil.which("nginx") or "/usr/sbin/nginx"

# As conf/nginx.conf has them.
GATEWAY_PORTS = {"gateway": 8080, "admin": 8081}
AGENT_PORTS = {
    "writer": 9001,
    "researcher": 9002,
    "critic": 9003,
    "payments": 9004,
    "pager": 9005,
    "shop": 9006,
    "intern": 9007,
    "planner": 9008,
    "photos": 9009,
    "columnist": 9010,
    "layout": 9011,
    "printer": 9012,
    "returns": 9013,
}

PATIENCE = 20.0


class Failure(Exception):
    """Something did not go as the demo tells it."""


class Reply(NamedTuple):
    status: int
    body: str
    degraded: str | None


def wait_for(what: str, happened: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE

    while not happened():
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE:.0f} seconds for {what}")
        time.sleep(0.05)


def choose_ports(usual: dict[str, int]) -> dict[str, int]:
    """The usual ports where they are free, and any free ones elsewhere."""
    ports = {}

    with ExitStack() as held:
        for name, port in usual.items():
            probe = held.enter_context(socket.socket())
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)

            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                probe.bind(("127.0.0.1", 0))

            ports[name] = probe.getsockname()[1]

    return ports


def make_folder() -> Path:
    """A folder that nginx's workers can reach, once they have left root."""
    parent = Path(tempfile.gettempdir()).resolve()
    private = any(not p.stat().st_mode & 1 for p in (parent, *parent.parents))

    if private and os.geteuid() == 0:
        parent = Path("/tmp")

    folder = Path(tempfile.mkdtemp(prefix="mesh-demo-", dir=parent))
    folder.chmod(0o755)

    return folder


class Stage:
    def __init__(self) -> None:
        self.ports = choose_ports(GATEWAY_PORTS | AGENT_PORTS)
        self.url = f"http://127.0.0.1:{self.ports['gateway']}"
        self.admin_url = f"http://127.0.0.1:{self.ports['admin']}/admin"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.folder = make_folder()
        self.tokens = self.folder / "admin.tokens"

    def open(self) -> None:
        for name in ("ngx_mesh_module.so", "meshctl"):
            if not (BUILD / name).is_file():
                raise Failure(f"there is no {BUILD / name}: run make")

        self.write_files()

        for name in AGENT_PORTS:
            self.start_agent(name)

        self.start("gateway", NGINX, "-p", f"{self.folder}/", "-e", "stderr",
                   "-c", "nginx.conf", "-g", "daemon off;")

        for name in self.processes:
            self.wait_until_up(name)

    def close(self) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)

        shutil.rmtree(self.folder)

    def write_files(self) -> None:
        usual = GATEWAY_PORTS | AGENT_PORTS
        moved = {str(usual[name]): str(p) for name, p in self.ports.items()}
        conf = re.sub(r"(?<=127\.0\.0\.1:)\d+",
                      lambda port: moved.get(port[0], port[0]),
                      (CONF / "nginx.conf").read_text("utf-8"))

        (self.folder / "nginx.conf").write_text(conf, "utf-8")
        (self.folder / "modules").symlink_to(BUILD)
        shutil.copy(CONF / "mesh.yaml", self.folder)

        self.tokens.touch(0o600)
        self.tokens.write_text(f"demo:{secrets.token_hex(24)}\n")

    def start(self, name: str, *command: str) -> None:
        """In a session of its own, so that Ctrl-C reaches only the demo."""
        with (
            open(self.folder / f"{name}.out", "ab") as out,
            open(self.folder / f"{name}.err", "ab") as err,
        ):
            self.processes[name] = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                env={k: v for k, v in os.environ.items() if k != "NGINX"},
                start_new_session=True)

    def start_agent(self, name: str) -> None:
        self.start(name, sys.executable, str(CONF / "demo" / "agents.py"),
                   name, str(self.ports[name]), self.url)

    def wait_until_up(self, name: str) -> None:
        def listens() -> bool:
            if self.processes[name].poll() is not None:
                said = (self.folder / f"{name}.err").read_text()
                raise Failure(f"the {name} did not start:\n{said}")

            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.ports[name])) == 0

        wait_for(f"the {name} to listen", listens)

    def stop(self, name: str) -> None:
        process = self.processes[name]
        process.terminate()

        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def received(self, name: str) -> list[Any]:
        """The calls that reached an agent, by its own account."""
        lines = (self.folder / f"{name}.out").read_text().split("\n")

        return [json.loads(line) for line in lines[:-1]]

    def ask(self, session: str, topic: str, agent: str = "writer") -> Reply:
        """Makes an entry call."""
        return self.finish(self.begin(session, topic, agent))

    def begin(self, session: str, topic: str, agent: str) -> HTTPConnection:
        """Sends an entry call, and leaves its reply to `finish`."""
        return self.send(f"/agents/{agent}/", session, topic)

    def send(self, path: str, session: str, topic: str) -> HTTPConnection:
        http = HTTPConnection("127.0.0.1", self.ports["gateway"], PATIENCE)
        http.request("POST", path, json.dumps({"topic": topic}),
                     {"Mesh-Session": session})

        return http

    def finish(self, http: HTTPConnection) -> Reply:
        with closing(http):
            reply = http.getresponse()
            body = reply.read().decode().strip()

        # A call's last event may trail its reply.
        wait_for("the calls to end",
                 lambda: self.query("status")["zone"]["calls"] == 0)

        return Reply(reply.status, body, reply.getheader("Mesh-Degraded"))

    def meshctl(self, *words: str) -> str:
        done = subprocess.run(
            [BUILD / "meshctl", "--url", self.admin_url,
             "--token-file", self.tokens, *words],
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True, encoding="utf-8")

        if done.returncode != 0:
            raise Failure(done.stderr.strip())

        return done.stdout

    def query(self, *words: str) -> Any:
        return json.loads(self.meshctl("--json", *words))
