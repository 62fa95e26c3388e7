"""A server on 127.0.0.1 that speaks all three providers' protocols and keeps its own bill."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = ("anthropic", "openai", "openai-chat")
PRICE = {"input": 3, "output": 15}
DUMMY_KEY = "sk-dummy-0123456789"
WAIT = '{"verb": "wait"}'


@dataclass
class Answer:
    """What the server does with a request. A 200 is billed, even if it is not delivered."""

    text: str = WAIT
    stop: str = "end"  # or cut_off, refusal
    status: int = 200
    error_code: str | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    output_tokens: int | None = None
    cached_tokens: int = 0
    report_usage: bool = True
    torn: bool = False  # the connection drops halfway through the body
    raw: bytes | None = None  # sent in place of the body
    edit: Callable[[dict], object] | None = None  # changes the body, and not the bill
    billed: bool = True
    region: str = "global"  # Anthropic bills a tenth more for any other


@dataclass
class Request:
    provider: str
    body: dict
    headers: dict
    number: int
    time: float
    answer: Answer | None = None
    usd: float = 0.0

    @property
    def system(self):
        if self.provider == "anthropic":
            system = self.body["system"]
            return system if isinstance(system, str) else system[0]["text"]
        turns = self.body.get("messages") or self.body["input"]
        return self.body.get("instructions") or str(turns[0]["content"])

    @property
    def messages(self):
        turns = self.body.get("messages") or self.body["input"]
        return [str(turn.get("content")) for turn in turns if turn.get("role") != "system"]

    @property
    def text(self):
        return "\n".join([self.system, *self.messages])

    @property
    def max_tokens(self):
        return self.body.get("max_tokens") or self.body["max_output_tokens"]


class MockProvider(ThreadingHTTPServer):
    """`script(request)` gives an Answer, or just its text."""

    request_queue_size = 256

    def __init__(self, script=lambda request: WAIT):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def bill(self):
        return sum(request.usd for request in self.requests)

    def entry(self, provider="anthropic", **settings):
        """A model on this server, as a spec or an Endpoint takes it."""
        return {"model": f"{provider}/mock", "base_url": self.url, "price": PRICE} | settings

    def play(self, *answers):
        """Give these answers in turn, and the last one ever after."""
        first = len(self.requests)
        self.script = lambda request: answers[min(request.number - first, len(answers) - 1)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # Clients time out, and get killed.
            super().handle()

    def do_POST(self):
        provider, render = ROUTES[self.path]
        size = int(self.headers["content-length"])
        if len(sent := self.rfile.read(size)) < size:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            number = len(self.server.requests)
            request = Request(provider, json.loads(sent), headers, number, time.monotonic())
            self.server.requests.append(request)
        answer = self.server.script(request)
        request.answer = answer = Answer(answer) if isinstance(answer, str) else answer
        if answer.status == 200 and answer.billed:
            asked = len(request.text) // 3 + 1
            answered = answer.output_tokens or min(len(answer.text) // 3 + 1, request.max_tokens)
            if answer.stop == "cut_off":
                answered = request.max_tokens
            request.usd = (asked * PRICE["input"] + answered * PRICE["output"]) / 1e6
            request.usd *= 1.1 if provider == "anthropic" and answer.region != "global" else 1
            body = {"id": f"reply-{number}", "model": f"{request.body['model']}-2026-01-01"}
            body |= render(answer, asked, answered)
            if not answer.report_usage:
                del body["usage"]
        else:
            code = answer.error_code
            error = {"message": answer.text, "code": code, "details": {"error_code": code}}
            body = {"type": "error", "error": {"type": "api_error", **error}}
        if answer.edit:
            answer.edit(body)
        time.sleep(answer.delay)
        payload = answer.raw or json.dumps(body).encode()
        self.send_response(answer.status)
        standard = {"content-type": "application/json", "content-length": str(len(payload))}
        for name, value in (standard | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if answer.torn else payload)
        self.close_connection = answer.torn


def _message(answer, asked, answered):
    stops = {"end": "end_turn", "cut_off": "max_tokens", "refusal": "refusal"}
    thinking = {"type": "thinking", "thinking": "private thoughts", "signature": "bound"}
    refused = answer.stop == "refusal"
    return {
        "type": "message",
        "role": "assistant",
        "content": [] if refused else [thinking, {"type": "text", "text": answer.text}],
        "stop_reason": stops[answer.stop],
        "stop_details": {"type": "refusal", "category": "bio"} if refused else None,
        "usage": {
            "input_tokens": asked - answer.cached_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "cache_creation_input_tokens": None,
            "output_tokens": answered,
            "service_tier": "standard",
            "inference_geo": answer.region,
        },
    }


def _response(answer, asked, answered):
    content = [{"type": "output_text", "text": answer.text, "annotations": []}]
    message = {"type": "message", "role": "assistant", "content": content}
    refused = answer.stop == "refusal"
    return {
        "object": "response",
        "status": {"end": "completed", "cut_off": "incomplete", "refusal": "failed"}[answer.stop],
        "error": {"code": "bio_policy", "message": "declined"} if refused else None,
        "incomplete_details": {"reason": "max_output_tokens"} if answer.stop == "cut_off" else None,
        "output": [] if refused else [{"type": "reasoning", "summary": []}, message],
        "usage": {
            "input_tokens": asked,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answered,
        },
    }


def _completion(answer, asked, answered):
    stops = {"end": "stop", "cut_off": "length", "refusal": "content_filter"}
    message = {"role": "assistant", "content": None if answer.stop == "refusal" else answer.text}
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "finish_reason": stops[answer.stop], "message": message}],
        "usage": {
            "prompt_tokens": asked,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
            "completion_tokens": answered,
        },
    }


ROUTES = {
    "/v1/messages": ("anthropic", _message),
    "/v1/responses": ("openai", _response),
    "/v1/chat/completions": ("openai-chat", _completion),
}
