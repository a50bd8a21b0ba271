"""A writer in FastAPI and httpx, which passes the mesh context on.

The lines that matter are `context`, `remember` and `pass_on`. With them, each
call through `mesh` belongs to the session of the request being served.

    GATEWAY=http://127.0.0.1:8080 uvicorn fastapi_writer:app --port 9001
"""

import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar

import httpx
from fastapi import FastAPI, Request, Response

app = FastAPI()
context: ContextVar[str] = ContextVar("mesh_context", default="")


@app.middleware("http")
async def remember(
    request: Request, serve: Callable[[Request], Awaitable[Response]]
) -> Response:
    context.set(request.headers.get("Mesh-Context", ""))
    return await serve(request)


async def pass_on(request: httpx.Request) -> None:
    if context.get():
        request.headers["Mesh-Context"] = context.get()


# A context is a credential: use this client for the gateway alone.
mesh = httpx.AsyncClient(
    base_url=os.environ.get("GATEWAY", "http://127.0.0.1:8080"),
    event_hooks={"request": [pass_on]},
    timeout=600,
)


@app.post("/")
async def write(task: dict[str, object]) -> Response:
    reply = await mesh.post("/agents/critic/", json=task)
    status = 200 if reply.is_success else 502

    return Response(reply.content, status, media_type="application/json")
