"""MCP over HTTP, behind a bearer token."""

import secrets
import socket
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from abio_harness.common.listening import address_of
from abio_harness.serving import MAX_REQUEST_BYTES

PATH = "/mcp"


def stored_token(folder: Path) -> str:
    """The run's own token, which is kept so that its players can go on after a restart."""
    path = folder / ".token"
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_urlsafe(24))
    return path.read_text().strip()


async def over_http(server: Server[Any], listener: socket.socket, token: str) -> None:
    await http_server(server, token, [address_of(listener)]).serve(sockets=[listener])


def http_server(server: Server[Any], token: str | None, origins: list[str]) -> uvicorn.Server:
    # A tunnel or a container reaches us under any Host. A web page that rebinds its own name to
    # this address still lacks the token, and gives itself away by its Origin.
    security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
    application = server.streamable_http_app(
        streamable_http_path=PATH,
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        transport_security=security,
    )
    config = uvicorn.Config(
        application if token is None else _behind_token(application, token),
        log_config=None,  # Its own would close the handlers of the servers on other threads.
        log_level="error",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def _behind_token(application: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse(
        "Send the server's token as `Authorization: Bearer TOKEN`.",
        status_code=401,
        headers={"WWW-Authenticate": "Bearer"},
    )

    def has_token(scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        # Starlette decodes a header as Latin-1, so this gives back the bytes that were sent.
        matches = secrets.compare_digest(given.strip().encode("latin-1"), token.encode())
        return matches and scheme.lower() == "bearer"

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = scope["type"] == "lifespan" or has_token(scope)
        await (application if admitted else refusal)(scope, receive, send)

    return guarded
