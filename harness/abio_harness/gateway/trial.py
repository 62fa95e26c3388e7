"""One trial's gateway: its requests, its money, and the time that outages take from it."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from abio_baselines.llm.chat import OutOfMoneyError, Reply, RequestRejectedError
from abio_harness.config.spec import GatewaySpec
from abio_harness.gateway import upstream
from abio_harness.gateway.conversation import Conversation, Part, parts_of, prompt_text, sha256_of
from abio_harness.gateway.requests import Request, read_request
from abio_harness.paid.computed import without_computed
from abio_harness.paid.failures import MESSAGE_LIMIT, Paused, ProviderError
from abio_harness.paid.gate import Gate, Order
from abio_harness.paid.ledger import Relayed
from abio_harness.paid.providers import Provider
from abio_harness.trials.failures import FAILURES, failed
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

Audit = Callable[[str, Iterable[str]], list[str]]

MAX_REFUSALS = 20  # kept on the record
NOTICEABLE_SECONDS = 1.0  # A program that hangs up after a shorter delay had its own reasons.
_GAVE_UP = "a program gave up while its request was held up, so its trial is not scored yet"


class OutageClock:
    """The time during which any request was held up."""

    def __init__(self) -> None:
        self._held: dict[int, float] = {}  # since when, by thread
        self._total = self._counted_to = 0.0
        self._lock = threading.Lock()

    def hold(self, since: float) -> None:
        with self._lock:
            self._held[threading.get_ident()] = since

    def release(self) -> None:
        self.seconds()
        with self._lock:
            self._held.pop(threading.get_ident(), None)

    def seconds(self) -> float:
        with self._lock:
            if self._held:
                now = time.monotonic()
                self._total += now - max(min(self._held.values()), self._counted_to)
                self._counted_to = now
            return self._total


class Gateway:
    """Whoever runs the program adds `paused_seconds` to its time, and kills it once `stopped`."""

    def __init__(self, gate: Gate, trial: Trial, audit: Audit) -> None:
        assert isinstance(trial.agent, GatewaySpec)
        self.model = trial.agent
        self.api_key = f"abio-{secrets.token_hex(16)}"
        self._gate, self._key, self._audit = gate, trial.key, audit
        self._endpoint = self.model.endpoint
        self._conversation = Conversation()
        self._clock = OutageClock()
        self._changed = threading.Condition()
        self._under_way = 0
        self._closed = self._gave_up = False
        self._unscored = self._out_of_money = ""  # why
        self._taint: list[str] = []
        self._refused: dict[str, None] = {}
        self._written = ""  # by the model
        self._thinking_tokens: dict[str, int] = {}  # the most, by signature

    @property
    def paused_seconds(self) -> float:
        return self._clock.seconds()

    @property
    def stopped(self) -> bool:
        return bool(self._unscored or self._taint)

    def variables(self, address: str) -> dict[str, str]:
        """The address and the key, under the names by which the provider's SDK finds them."""
        if self.model.provider == "anthropic":
            return {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": self.api_key}
        return {"OPENAI_BASE_URL": f"{address}/v1", "OPENAI_API_KEY": self.api_key}

    def answer(
        self, path: str, sent: bytes, headers: dict[str, str], hung_up: Callable[[], bool]
    ) -> Relayed | None:
        """The reply, or None once the trial has ended. RequestRejectedError is for the program."""
        with self._changed:
            self._under_way += 1
        try:
            if not (self._closed or self.stopped):
                request = read_request(path, sent, self.model)
                if reply := self._forward(request, headers, hung_up):
                    return reply
        except (ValueError, RecursionError, RequestRejectedError) as error:
            with self._changed:
                if len(self._refused) < MAX_REFUSALS:
                    self._refused[ascii(str(error)[:MESSAGE_LIMIT])[1:-1]] = None
            if isinstance(error, RequestRejectedError):
                raise
            raise RequestRejectedError(str(error)) from None
        except Paused as pause:
            self._unscored = str(pause)
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()
        with self._changed:  # An error now would have the program play on without its model.
            self._changed.wait_for(lambda: self._closed)
        return None

    def _forward(
        self, request: Request, headers: dict[str, str], hung_up: Callable[[], bool]
    ) -> Relayed | None:
        parts = parts_of(request)
        sha256 = sha256_of(parts)
        with self._changed:
            if hits := self._secrets_in(parts):
                self._taint = hits
                return None
            call = self._conversation.add(parts, sha256)
        size = request.size + sum(self._thinking_tokens.get(s, 0) for s in request.signatures)
        tariff = self._gate.tariff(self._endpoint)
        worst_usd = tariff.bound(size, len(parts), request.max_tokens)
        arrived = last_sent = time.monotonic()

        def send(provider: Provider) -> Reply:
            nonlocal last_sent
            self._clock.release()
            last_sent = time.monotonic()
            try:
                return upstream.send(request, headers, provider)
            except ProviderError as error:
                if error.remedy == "retry":
                    self._clock.hold(last_sent)
                raise

        self._clock.hold(arrived)  # It may have to wait for money under the ceiling.
        try:
            text = prompt_text(request, parts)
            order = Order(self._key, call["label"], sha256, worst_usd, send, text)
            reply = self._gate.forward(self._endpoint, order)
        except OutOfMoneyError as error:
            self._out_of_money = str(error)
            raise RequestRejectedError(str(error)) from None
        except Paused:
            if self._gate.paused or not self._closed:
                raise
            self._gave_up |= time.monotonic() - arrived > NOTICEABLE_SECONDS
            return None
        finally:
            self._clock.release()
        assert isinstance(reply, Relayed)
        with self._changed:
            self._gave_up |= last_sent - arrived > NOTICEABLE_SECONDS and hung_up()
            self._conversation.answer(call, reply)
            self._written += f"\n{reply.text}"
            tokens = reply.usage.output_tokens if reply.usage else request.max_tokens
            self._thinking_tokens |= dict.fromkeys(reply.signatures, tokens)
        return reply

    def _secrets_in(self, parts: list[Part]) -> list[str]:
        new = "\n".join(part[1] for part in parts if part not in self._conversation)
        return self._audit(without_computed(new, self._written), [self._written])

    def close(self) -> None:
        """Take no more requests, and wait for the replies under way, which are paid for."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._gate.cancel(self._key)
            self._changed.wait_for(lambda: not self._under_way)

    def finish(self, record: Record) -> Record:
        """The record with all that the gateway knows, or Paused if it must not be scored."""
        ledger, has_failed = self._gate.ledger, record.terminal_reason in FAILURES
        fields: dict[str, Any] = {}
        if self._taint:
            fields = failed("taint", taint=self._taint, metrics={})
        elif self._unscored or (has_failed and self._gave_up):
            raise Paused(self._unscored or _GAVE_UP)
        elif has_failed and self._refused and self.model.model not in ledger.models_that_answered:
            # Until a model has answered once, that points at the entry's settings.
            raise self._gate.pause(f"{self.model.name}: {next(iter(self._refused))}")
        elif has_failed and self._out_of_money:
            fields = failed(OutOfMoneyError.ending, self._out_of_money)
        elif has_failed and (last := self._conversation.replies[-1:]) and last[0].stop == "refusal":
            fields = {"terminal_reason": "refusal", "refusal_category": last[0].category}
        fields |= self._conversation.fields() | {
            "cost_usd": ledger.cost(self._key),
            "model": self.model.model,
            "audited": True,
            "paused_seconds": round(self.paused_seconds, 3),
            "refused": list(self._refused),
        }
        return record.model_copy(update=fields)
