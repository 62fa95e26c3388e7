"""A server on 127.0.0.1 that speaks all three providers' protocols and keeps its own bill."""

import hashlib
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
THOUGHT = "private thoughts"


def count_tokens(text):
    digits = sum(text.count(str(digit)) for digit in range(10))
    return digits + (len(text) - digits) // 3 + 1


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
    events: Callable[[list], list] | None = None  # changes a stream's events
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
            system = self.body.get("system", "")
            return system if isinstance(system, str) else system[0]["text"]
        turns = self.body.get("messages") or self.body["input"]
        return self.body.get("instructions") or str(turns[0]["content"])

    @property
    def messages(self):
        turns = [turn for turn in self.turns if turn.get("role") not in (None, "system")]
        return [_text_of(turn["content"]) for turn in turns if turn.get("phase") != "commentary"]

    @property
    def turns(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def thoughts(self):
        """The thinking blocks or reasoning items sent back, each with the place of its turn."""
        return [
            (place, part)
            for place, turn in enumerate(self.turns)
            for part in [turn, *(turn["content"] if isinstance(turn.get("content"), list) else [])]
            if part.get("type") in ("thinking", "reasoning")
        ]

    def signature(self, place, thought, tokens):
        """As Anthropic's, it holds the thinking and binds it to all that came before."""
        bound = [self.system, self.turns[:place]] if self.provider == "anthropic" else []
        digest = hashlib.sha256(json.dumps([bound, thought], sort_keys=True).encode())
        return f"{tokens}.{digest.hexdigest()}"

    @property
    def tokens(self):
        """Of the prompt. Thinking that is sent back counts in full, not as its summary."""
        seals = (part.get("signature") or part["encrypted_content"] for _, part in self.thoughts)
        # A coding agent's request is counted whole, with its tools and their results.
        text = json.dumps(self.body, ensure_ascii=False) if "tools" in self.body else self.text
        return count_tokens(text) + sum(int(seal.split(".")[0]) for seal in seals)

    def fault(self, context):
        """Why the provider would answer with a 400, if it would."""
        for place, part in self.thoughts:
            seal = part.get("signature") or part.get("encrypted_content") or ""
            if seal != self.signature(place, part.get("thinking"), seal.split(".")[0]):
                return f"messages.{place}: invalid signature, or the conversation has changed"
            if part["type"] == "reasoning" and self.turns[place + 1].get("role") == "user":
                return "a reasoning item was provided without its required following item"
        if (
            self.provider == "anthropic"
            and self.max_tokens > 21_333
            and not self.body.get("stream")
        ):
            return "streaming is required"
        if self.tokens > context:
            return f"prompt is too long: {self.tokens} tokens > {context} maximum"
        return None

    @property
    def text(self):
        return "\n".join([self.system, *self.messages])

    @property
    def max_tokens(self):
        return self.body.get("max_tokens") or self.body["max_output_tokens"]


def _text_of(content):
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content or ())


class MockProvider(ThreadingHTTPServer):
    """`script(request)` gives an Answer, or just its text."""

    request_queue_size = 256
    context = 10**9  # tokens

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
        provider, render, stream = ROUTES[self.path.partition("?")[0]]
        size = int(self.headers["content-length"])
        if len(sent := self.rfile.read(size)) < size:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            number = len(self.server.requests)
            request = Request(provider, json.loads(sent), headers, number, time.monotonic())
            self.server.requests.append(request)
        fault = request.fault(self.server.context)
        answer = Answer(fault, status=400) if fault else self.server.script(request)
        request.answer = answer = Answer(answer) if isinstance(answer, str) else answer
        if answer.status == 200 and answer.billed:
            asked = request.tokens
            answered = answer.output_tokens or min(len(answer.text) // 3 + 1, request.max_tokens)
            if answer.stop == "cut_off":
                answered = answer.output_tokens or request.max_tokens
            request.usd = (asked * PRICE["input"] + answered * PRICE["output"]) / 1e6
            request.usd *= 1.1 if provider == "anthropic" and answer.region != "global" else 1
            body = {"id": f"reply-{number}", "model": f"{request.body['model']}-2026-01-01"}
            body |= render(request, asked, answered)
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
        kind = "application/json"
        if request.body.get("stream") and "id" in body and not answer.raw:
            if provider == "openai-chat" and not request.body.get("stream_options"):
                body.pop("usage", None)
            events = (answer.events or list)(list(stream(body)))
            kind, payload = "text/event-stream", b"".join(map(_server_sent, events))
        self.send_response(answer.status)
        standard = {"content-type": kind, "content-length": str(len(payload))}
        for name, value in (standard | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if answer.torn else payload)
        self.close_connection = answer.torn


def _sealed(request, thought, answered):
    hidden = max(0, answered - len(request.answer.text) // 3 - 1)
    return request.signature(len(request.turns), thought, hidden)


def _message(request, asked, answered):
    answer, asks = request.answer, request.body.get("thinking") or {}
    stops = {"end": "end_turn", "cut_off": "max_tokens", "refusal": "refusal"}
    shown = THOUGHT if asks.get("display") == "summarized" else ""
    block = {"type": "thinking", "thinking": shown, "signature": _sealed(request, shown, answered)}
    thinking = [block] if asks.get("type") in ("adaptive", "enabled") else []
    details = {"type": "refusal", "category": "bio", "explanation": "This looks like lab work."}
    refused = answer.stop == "refusal"
    return {
        "type": "message",
        "role": "assistant",
        "content": [] if refused else [*thinking, {"type": "text", "text": answer.text}],
        "stop_reason": stops[answer.stop],
        "stop_details": details if refused else None,
        "usage": {
            "input_tokens": asked - answer.cached_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "cache_creation_input_tokens": None,
            "output_tokens": answered,
            "service_tier": "standard",
            "inference_geo": answer.region,
        },
    }


def _response(request, asked, answered):
    answer = request.answer
    reasoning = {"type": "reasoning", "id": f"rs_{len(request.turns)}", "summary": []}
    reasoning["encrypted_content"] = _sealed(request, None, answered)
    if (request.body.get("reasoning") or {}).get("summary"):
        reasoning["summary"] = [{"type": "summary_text", "text": THOUGHT}]
    content = [{"type": "output_text", "text": answer.text, "annotations": []}]
    message = {"type": "message", "role": "assistant", "content": content, "phase": "final_answer"}
    refused = answer.stop == "refusal"
    return {
        "object": "response",
        "status": {"end": "completed", "cut_off": "incomplete", "refusal": "failed"}[answer.stop],
        "error": {"code": "bio_policy", "message": "declined"} if refused else None,
        "incomplete_details": {"reason": "max_output_tokens"} if answer.stop == "cut_off" else None,
        "output": [] if refused else [reasoning, message],
        "usage": {
            "input_tokens": asked,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answered,
        },
    }


def _completion(request, asked, answered):
    answer = request.answer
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


def _server_sent(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _message_events(body):
    ending = {name: body.get(name) for name in ("stop_reason", "stop_details")}
    start = body | dict.fromkeys(ending) | {"content": []}
    last = {"type": "message_delta", "delta": ending}
    if usage := body.get("usage"):
        start["usage"] = usage | {"output_tokens": 1}
        last["usage"] = {"input_tokens": None, "output_tokens": usage["output_tokens"]}
    yield from ({"type": "message_start", "message": start}, {"type": "ping"})
    for index, block in enumerate(body["content"]):
        streamed = [name for name in ("thinking", "text", "signature") if name in block]
        empty = block | dict.fromkeys(streamed, "")
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for name in streamed:
            for piece in [block[name]] if name == "signature" else _halves(block[name]):
                delta = {"type": f"{name}_delta", name: piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield from (last, {"type": "message_stop"})


def _response_events(body):
    begun = body | {"status": "in_progress", "output": [], "usage": None, "error": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(body["output"]):
        partial = {"type": item["type"], "content": [], "encrypted_content": "incomplete"}
        yield {"type": "response.output_item.added", "output_index": index, "item": partial}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{body['status']}", "response": body}


def _completion_events(body):
    (choice,), chunk = body["choices"], body | {"object": "chat.completion.chunk", "usage": None}
    for name, value in choice["message"].items():
        for piece in _halves(value) if isinstance(value, str) and name != "role" else [value]:
            yield chunk | {"choices": [{"index": 0, "delta": {name: piece}, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield from (chunk | {"choices": [], "usage": body.get("usage")}, "[DONE]")


ROUTES = {
    "/v1/messages": ("anthropic", _message, _message_events),
    "/v1/responses": ("openai", _response, _response_events),
    "/v1/chat/completions": ("openai-chat", _completion, _completion_events),
}
