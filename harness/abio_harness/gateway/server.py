"""A trial's gateway over HTTP, on a TCP or Unix socket."""

import json
import secrets
import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from abio_baselines.llm.chat import ContextOverflowError, RequestRejectedError
from abio_harness.gateway.requests import routes_for
from abio_harness.gateway.trial import Audit, Gateway
from abio_harness.gateway.upstream import response_of
from abio_harness.paid.gate import Gate
from abio_harness.trials.grid import Trial

MAX_REQUEST_BYTES = 16_000_000
MAX_CONNECTIONS = 32
POLL_SECONDS = 0.05
_PASSED_HEADERS = ("anthropic-beta", "anthropic-version")


@contextmanager
def open_gateway(
    gate: Gate, trial: Trial, listener: socket.socket, audit: Audit
) -> Iterator[Gateway]:
    """Serve the trial's model on `listener`. Leave once the program has ended."""
    gateway = Gateway(gate, trial, audit)
    server = _Server(listener, gateway)
    threading.Thread(target=server.serve_forever, args=(POLL_SECONDS,), daemon=True).start()
    try:
        yield gateway
    finally:
        gateway.close()
        server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, gateway: Gateway) -> None:
        socketserver.BaseServer.__init__(self, listener.getsockname(), _Handler)
        self.socket, self.gateway = listener, gateway
        self.room = threading.Semaphore(MAX_CONNECTIONS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self.room.acquire(blocking=False)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 60  # seconds, for the program to send or read

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        try:
            with suppress(OSError):  # Programs hang up, and get killed.
                self.handle_one_request()
        finally:
            self.server.room.release()

    def do_GET(self) -> None:
        # Codex tries a WebSocket first, and falls back on a 426.
        status = 426 if "upgrade" in self.headers else 404
        self._refuse(status, f"POST to {' or '.join(routes_for(self.server.gateway.model))}")

    def do_POST(self) -> None:
        gateway, path = self.server.gateway, self.path.partition("?")[0]
        size = self.headers.get("content-length", "")
        if not (size.isdecimal() and len(size) < 10 and int(size) <= MAX_REQUEST_BYTES):
            return self._refuse(400, f"send a Content-Length of at most {MAX_REQUEST_BYTES:,}")
        sent = self.rfile.read(int(size))
        keys = (self.headers.get(name, "") for name in ("x-api-key", "authorization"))
        given = [key.rpartition(" ")[2].encode("latin-1") for key in keys]
        if not any(secrets.compare_digest(key, gateway.api_key.encode()) for key in given):
            return self._refuse(401, "send the key that this trial was given")
        if path not in routes_for(gateway.model):
            return self.do_GET()
        passed = {name: self.headers[name] for name in _PASSED_HEADERS if name in self.headers}
        if not all(value.isascii() and value.isprintable() for value in passed.values()):
            return self._refuse(400, "a header holds characters that cannot be sent on")
        try:
            if reply := gateway.answer(path, sent, passed, self._hung_up):
                self._respond(200, reply.content_type, response_of(reply))
        except RequestRejectedError as error:  # Programs retry any status but 400.
            too_long = isinstance(error, ContextOverflowError)
            self._refuse(400, str(error), "context_length_exceeded" if too_long else None)
        return None

    def _hung_up(self) -> bool:
        """The whole request has been read, so anything more is the connection's end."""
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        return bool(poller.poll(0))

    def _refuse(self, status: int, message: str, code: str | None = None) -> None:
        """In a form that both providers' clients read."""
        error = {"type": "invalid_request_error", "message": message, "code": code}
        body = json.dumps({"type": "error", "error": error})
        self._respond(status, "application/json", body.encode())

    def _respond(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(body)
