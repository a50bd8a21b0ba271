"""A case, and the gateway that serves it."""

import json
import os
import shutil
from base64 import b64encode
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import bodies
from rig import (BUILD, CONNECTIONS, HAPROXY, TOKEN, Redis, Server, free_port,
                 make_folder, nginx, serving)

RIVALS = Path(__file__).resolve().with_name("rivals")
LUA_MODULES = os.environ.get("LUA_MODULES") or "/usr/lib/nginx/modules"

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
mesh: {{max_chain_events: {case.hops}, max_call_depth: {case.depth}}}
agents:
  planner:
    can_call:
      - {{agent: writer, condition: {condition}}}
      - payments{edges}
  writer: {{can_call: [payments]}}
  payments: {{{review}}}{agents}
"""

LUA_GATE = """
access_by_lua_block {{ require("gate").access("{name}") }}
log_by_lua_block {{ require("gate").log("{name}") }}
access_log audit.log audit buffer=64k flush=100ms;
"""

CONDITION = "approved == false and score >= 0.5"
REVIEW = "review: {when: amount > 10000, hold: 1h}"
SESSIONS = 1000
ZONE_FULL = 120000  # sessions, by when the default zone is evicting


class Kind(Enum):
    PLAIN = auto()
    MESH = auto()
    LUA = auto()
    HAPROXY = auto()


class Traffic(Enum):
    HOP = auto()
    ENTRY = auto()  # with no context, so each call begins a session
    FREE = auto()  # to a location with no mesh_agent


@dataclass(frozen=True)
class Case:
    name: str
    kind: Kind = Kind.MESH
    traffic: Traffic = Traffic.HOP
    body: bytes = bodies.SMALL
    protocol: str = "http"  # the writer's
    hops: int = 1000000  # that a session may make
    depth: int = 8
    writers: int = 0  # more agents like the writer, to be called instead
    holds: int = 0  # calls to "payments" that it has room to hold
    cluster: bool = False
    store: str = ""  # mesh_store's parameters
    http: str = ""  # more directives
    server: str = ""

    @property
    def extras(self) -> list[str]:
        return [f"writer_{n}" for n in range(self.writers)]

    @property
    def path(self) -> str:
        if self.writers:
            return "/agents/{}/"

        return {
            Traffic.HOP: f"/agents/writer/{self.protocol}",
            Traffic.ENTRY: "/agents/planner/task",
            Traffic.FREE: "/free/"}[self.traffic]


@dataclass(frozen=True)
class Site:
    """What the gateways of a trial have in common."""
    agents: Server
    state: Redis
    workers: int


def write_secret(path: Path, text: str) -> None:
    path.touch(0o600)
    path.write_text(text)


def locations(case: Case) -> str:
    text = "location /free/ { proxy_pass http://agents; }\n"

    for name in ("planner", "writer", "payments", *case.extras):
        protocol = case.protocol if name == "writer" else "http"
        gate = {Kind.PLAIN: "",
                Kind.MESH: f"mesh_agent {name} protocol={protocol};",
                Kind.LUA: LUA_GATE.format(name=name)}
        text += (f"location /agents/{name}/ "
                 f"{{ {gate[case.kind]} proxy_pass http://agents; }}\n")

    return text


def mesh_directives(folder: Path, case: Case, state: Redis) -> str:
    """Writes the module's files, and returns what names them."""
    condition = json.dumps(CONDITION)

    (folder / "modules").symlink_to(BUILD)
    (folder / "mesh.yaml").write_text(POLICY.format(
        case=case, condition=condition,
        review=REVIEW if case.holds else "",
        edges="".join(f"\n      - {{agent: {name}, condition: {condition}}}"
                      for name in case.extras),
        agents="".join(f"\n  {name}: {{}}" for name in case.extras)))
    write_secret(folder / "admin.tokens", f"bench:{TOKEN}\n")
    write_secret(folder / "mesh.key", TOKEN)

    text = ("mesh_policy mesh.yaml; mesh_secret_file mesh.key; "
            f"mesh_store store {case.store}; {case.http}")

    if case.cluster:
        text += f"mesh_cluster redis://127.0.0.1:{state.port};"

    return text


def lua_directives(folder: Path, case: Case) -> str:
    shutil.copy(RIVALS / "gate.lua", folder)

    return (f'include "{RIVALS}/http.conf"; init_by_lua_block {{ '
            f'require("gate").configure("{TOKEN}", {case.hops}, {case.depth})'
            " }")


@contextmanager
def haproxy(folder: Path, case: Case, site: Site,
            under: tuple[str, ...]) -> Iterator[Server]:
    port = free_port()
    settings = {"PORT": port, "AGENTS": site.agents.port, "HOPS": case.hops,
                "DEPTH": case.depth, "WORKERS": site.workers,
                "KEY": b64encode(TOKEN.encode()).decode()}

    with (open(folder / "audit.log", "ab") as audit,
          serving(folder, port, "env",
                  *(f"{name}={value}" for name, value in settings.items()),
                  *under, HAPROXY, "-db", "-f", RIVALS / "haproxy.cfg",
                  output=audit) as pid):
        yield Server(folder, port, pid)


def gateway(folder: Path, case: Case, site: Site,
            under: tuple[str, ...] = ()) -> AbstractContextManager[Server]:
    """`under` is a command that is to run it, and to write in its folder."""
    make_folder(folder)

    if case.kind is Kind.HAPROXY:
        return haproxy(folder, case, site, under)

    main = "user root;" if under and os.geteuid() == 0 else ""
    http = PROXY.format(port=site.agents.port)
    server = locations(case)

    if case.kind is Kind.MESH:
        main += "load_module modules/ngx_mesh_module.so;"
        http += mesh_directives(folder, case, site.state)
        server += "location /admin/ { mesh_admin admin.tokens; }" + case.server

    if case.kind is Kind.LUA:
        main += (f"load_module {LUA_MODULES}/ndk_http_module.so;"
                 f"load_module {LUA_MODULES}/ngx_http_lua_module.so;")
        http += lua_directives(folder, case)

    return nginx(folder, site.workers, server, http, main,
                 CONNECTIONS + case.holds, under)
