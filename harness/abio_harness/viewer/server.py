"""The viewer's web server: on loopback, behind a token, and for its own page alone."""

import asyncio
import secrets
import signal
from contextlib import suppress
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from abio_env.lab.actions.reading import MAX_ACTION_TEXT
from abio_harness.common.listening import address_of, listen
from abio_harness.viewer.playback import Command, Playback

HOST = "127.0.0.1"
_HERE = Path(__file__).parent
_FILES = {path.name: path for path in (_HERE / "page").iterdir()}
_PAGE = _FILES.pop("index.html")
_FILES["dom.js"] = _HERE.parent / "report/templates/dom.js"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_POLL_SECONDS = 0.03
_POLICY_VIOLATION = 1008


def serve(playback: Playback, port: int) -> None:
    """Serve until Ctrl-C, which raises KeyboardInterrupt."""
    # Uvicorn stops on SIGINT even in a background job, and then passes it to the handler before.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with listen(HOST, port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        # Printed plainly, so that no terminal width breaks the link.
        print(f"Open {address_of(listener)}/?token={token}\nCtrl-C stops.", flush=True)
        config = uvicorn.Config(
            _application(playback, token, port),
            log_level="error",
            lifespan="off",
            ws_max_size=8 * MAX_ACTION_TEXT,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run(sockets=[listener])


def _application(playback: Playback, token: str, port: int) -> Starlette:
    origins = {f"http://{host}:{port}" for host in (HOST, "localhost")}

    def has_token(connection: HTTPConnection) -> bool:
        given = connection.query_params.get("token", "")
        return secrets.compare_digest(given.encode(), token.encode())

    async def page(request: Request) -> Response:
        if not has_token(request):
            return PlainTextResponse("Open the link that abio watch printed, token and all.", 403)
        return FileResponse(_PAGE, headers=_HEADERS)

    async def asset(request: Request) -> Response:
        path = _FILES.get(request.path_params["name"])
        return FileResponse(path, headers=_HEADERS) if path else PlainTextResponse("", 404)

    async def send_frames(websocket: WebSocket) -> None:
        sent = None
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
            while True:
                if playback.frame is not sent:
                    await websocket.send_text(sent := playback.frame)
                await asyncio.sleep(_POLL_SECONDS)

    async def channel(websocket: WebSocket) -> None:
        if not has_token(websocket) or websocket.headers.get("origin") not in origins:
            await websocket.close(_POLICY_VIOLATION)
            return
        await websocket.accept()
        sending = asyncio.create_task(send_frames(websocket))
        try:
            async for text in websocket.iter_text():
                with suppress(ValidationError):
                    playback.commands.put(Command.model_validate_json(text))
        finally:
            sending.cancel()

    routes = [Route("/", page), Route("/{name}", asset), WebSocketRoute("/frames", channel)]
    return Starlette(routes=routes)
