"""The gate that every request to a model passes: audit, reserve the cost, send, settle."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from abio_baselines.llm.chat import (
    ContextOverflowError,
    Message,
    Prompt,
    Reply,
    RequestRejectedError,
    TaintedPromptError,
)
from abio_harness.common.version import VERSION
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.allocation import Allocation, Claim
from abio_harness.paid.failures import IN_A_ROW, Paused, ProviderError, Rejections
from abio_harness.paid.ledger import Computation, Ledger, Reservation, Settlement
from abio_harness.paid.prices import Tariff
from abio_harness.paid.providers import Provider
from abio_harness.paid.refusals import FirstRefusals
from abio_harness.paid.truncation import PromptText, TruncationCheck, text_of_prompt

FIRST_BACKOFF = 0.5  # seconds
LONGEST_BACKOFF = 60.0
CONFIRMATIONS = 3  # of a rejection whose cause is unclear, before a control request is sent
_CONTROL = (Message("user", "This is a test of the connection. Reply briefly."),)
_REPORTED = "reported"  # the `call` of a cost that a factory reports
_CONTROL_TOKENS = 16  # the fewest that OpenAI takes
_TRUNCATES = "its server truncates prompts, and needs a longer context (OLLAMA_CONTEXT_LENGTH)"


def prompts_changed(version: str | None) -> str:
    version = version or "0.1.0"  # the one release that did not write its version in the ledger
    return (
        f"the prompts have changed since abio-env {version} bought this run's replies, which would"
        " be paid for again: finish the run with that version"
    )


class Order(NamedTuple):
    """A request as the gate sees it."""

    trial: str
    call: str
    sha256: str
    worst_usd: float
    send: Callable[[Provider], Reply]  # makes one attempt
    text: PromptText


class Gate:
    """Sends the requests of all a sweep's threads, and keeps their cost under `ceiling_usd`."""

    def __init__(self, ledger: Ledger, ceiling_usd: float, providers: Iterable[Provider]) -> None:
        self.ledger = ledger
        self.ceiling_usd = ceiling_usd
        self.reported_usd = 0.0
        """What factories say that they spent outside the gate. It counts towards the ceiling."""
        self.dearest_moves: dict[str, float] = defaultdict(float)
        """What any one move has cost, for each team of a model that has such a factory."""
        self.paused: str | None = None
        """Why nothing more will be sent."""
        self.retrying: str | None = None
        """The last failure, until a request succeeds."""
        self.refusals = FirstRefusals(ledger)
        self._providers = {each.endpoint: each for each in providers}
        self._truncation = TruncationCheck()
        self._rejections = Rejections()
        self._changed = threading.Condition()
        self._in_flight: dict[int, Reservation] = {}
        self._allocation = Allocation()

    @property
    def spent_usd(self) -> float:
        with self._changed:
            return max(0.0, self.ledger.total - sum(r.usd for r in self._in_flight.values()))

    def tariff(self, endpoint: Endpoint) -> Tariff:
        return self._providers[endpoint].tariff

    def send(
        self,
        endpoint: Endpoint,
        prompt: Prompt,
        *,
        trial: str,
        call: str,
        audit: Callable[[str], list[str]],
    ) -> Reply:
        """The reply to `prompt`, bought at most once for each `trial` and `call`.

        Raises TaintedPromptError if `audit` finds anything in the prompt's text,
        RequestRejectedError if the provider will never take it, OutOfMoneyError at the trial's
        limit, and Paused if the trial must wait for a resume.
        """
        if hits := audit(prompt.text):
            raise TaintedPromptError(hits)
        stored = self._stored(endpoint, trial, call, prompt.sha256, text_of_prompt(prompt))
        reply = stored or self._buy_unless_rejected(endpoint, prompt, trial, call)
        self._rejections.end(trial)
        return reply

    def forward(self, endpoint: Endpoint, order: Order) -> Reply:
        """As `send`, for a program's own request."""
        stored = self._stored(endpoint, order.trial, order.call, order.sha256, order.text)
        return stored or self._buy(endpoint, order)

    def _stored(
        self, endpoint: Endpoint, trial: str, call: str, sha256: str, text: PromptText
    ) -> Reply | None:
        reply = self.ledger.reply(trial, call, sha256)
        if reply is None or self.refusals.asks_again(endpoint.model, reply):
            return None
        self._truncation.problem(trial, text, reply)  # It is the measure for later prompts.
        with self._changed:
            self._allocation.claim(trial).add_reply(reply.cost_usd)
            self._changed.notify_all()
        return reply

    def _buy_unless_rejected(
        self, endpoint: Endpoint, prompt: Prompt, trial: str, call: str
    ) -> Reply:
        if cause := self.ledger.overflow(trial, call, prompt.sha256):
            raise ContextOverflowError(f"{endpoint.model}: {cause}")
        for request, _ in self.ledger.purchases(trial):
            if request.call == call and request.package_version != VERSION:
                raise self.pause(prompts_changed(request.package_version))

        def order(prompt: Prompt, call: str) -> Order:
            worst_usd, text = self.tariff(endpoint).worst_case(prompt), text_of_prompt(prompt)
            return Order(trial, call, prompt.sha256, worst_usd, lambda to: to.send(prompt), text)

        control = replace(prompt, messages=_CONTROL, max_tokens=_CONTROL_TOKENS)
        try:
            return self._buy(
                endpoint, order(prompt, call), partial(order, control, f"control/{call}")
            )
        except RequestRejectedError as error:
            # Only a society, whose prompts stand alone, goes on as before after a rejection.
            if not prompt.cache_messages and self._rejections.recur(trial, str(error)):
                raise self.pause(f"{IN_A_ROW} requests in a row met {error}") from None
            raise

    @contextmanager
    def holding(self, trial: str, usd: float) -> Iterator[None]:
        """Reserve money while a factory in a model's team makes its own requests."""
        attempt = self._reserve(trial, _REPORTED, "", "", usd).attempt
        try:
            yield
        finally:
            self._settle(Settlement(attempt=attempt, usd=0.0))

    def report(self, trial: str, usd: float) -> None:
        """Charge `trial` what such a factory says that it has spent."""
        with self._changed, self._on_disk():
            attempt = self.ledger.reserve(trial, _REPORTED, "", "", usd).attempt
            self.ledger.write(Settlement(attempt=attempt, usd=usd))
            self._allocation.claim(trial).paid_usd += usd

    def keep(self, computation: Computation) -> None:
        with self._on_disk():
            self.ledger.write(computation)

    def _buy(
        self,
        endpoint: Endpoint,
        order: Order,
        control: Callable[[], Order] | None = None,
        is_control: bool = False,
    ) -> Reply:
        """Retry, pause or reject, according to whose failure it is.

        An unclear rejection is the trial's own only if it recurs before and after a `control`
        request, with the same settings and none of the trial's messages, that is answered.
        """
        backoff, deadline, rejections = FIRST_BACKOFF, None, 0
        while True:
            try:
                return self._attempt(endpoint, order)
            except ProviderError as error:
                failure = error
            cause = f"{endpoint.model}: {failure.line(self._providers[endpoint].key)}"
            # Until a model has answered once, a rejection points at its settings, not at one trial.
            trusted = endpoint.model in self.ledger.models_that_answered and not is_control
            if failure.remedy == "pause" or (failure.remedy != "retry" and not trusted):
                raise self.pause(cause)
            if failure.remedy == "shorten":
                raise ContextOverflowError(cause)
            if failure.remedy == "diagnose":
                rejections += 1
                if control is None or rejections > CONFIRMATIONS:
                    raise RequestRejectedError(cause)
                if rejections == CONFIRMATIONS or not failure.may_repeat:
                    self._buy(endpoint, control(), is_control=True)
                    if not failure.may_repeat:
                        raise RequestRejectedError(cause)
                    continue
            deadline = deadline or time.monotonic() + endpoint.retry_deadline
            time_left = deadline - time.monotonic()
            if failure.retry_after > time_left or time_left <= 0:
                raise self.pause(f"no reply within retry_deadline from {cause}")
            self.retrying = cause
            jittered = min(time_left, backoff * random.uniform(0.5, 1))
            self._sleep(order.trial, max(failure.retry_after, jittered))
            backoff = min(2 * backoff, LONGEST_BACKOFF)

    def _sleep(self, trial: str, seconds: float) -> None:
        with self._changed:
            claim = self._allocation.claim(trial)
            self._changed.wait_for(lambda: self.paused or claim.cancelled, seconds)

    @contextmanager
    def running(self, trial: str, claim: Claim) -> Iterator[None]:
        """While `trial` runs, set its cost aside, so that later trials cannot spend it.

        At the end its charges are synced to disk, before its record is written. A power cut could
        otherwise leave a record whose charges the ledger lacks.
        """
        with self._changed:
            self._allocation.claims[trial] = claim
        try:
            yield
            with self._on_disk():
                self.ledger.sync()
        finally:
            with self._changed:
                self._allocation.release(trial)
                self._truncation.forget(trial)
                self._changed.notify_all()

    def cancel(self, trial: str) -> None:
        """Send nothing more for a trial whose program has ended."""
        with self._changed:
            self._allocation.claim(trial).cancelled = True
            self._changed.notify_all()

    def pause(self, reason: str) -> Paused:
        """Send nothing more. Requests under way still settle, so their replies are kept."""
        with self._changed:
            self.paused = self.paused or reason
            self._changed.notify_all()
            return Paused(self.paused)

    @property
    def requests_under_way(self) -> int:
        return len(self._in_flight)

    def wait_for_replies(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight)

    def _attempt(self, endpoint: Endpoint, order: Order) -> Reply:
        provider = self._providers[endpoint]
        tariff = provider.tariff
        reserved = self._reserve(
            order.trial, order.call, endpoint.model, order.sha256, order.worst_usd
        )
        outcome = Settlement(attempt=reserved.attempt, usd=0.0, failure="interrupted")
        try:
            with self._on_disk():
                self.ledger.sync()
            outcome.usd = reserved.usd  # From here on the request may have left.
            reply = order.send(provider)
            if evidence := self._truncation.problem(order.trial, order.text, reply):
                raise ProviderError(f"{_TRUNCATES}: {evidence}", "pause", True, usage=reply.usage)
            region = reply.served.get("inference_geo")
            usd = reserved.usd if reply.usage is None else tariff.cost(reply.usage, region)
            reply = reply.model_copy(update={"cost_usd": usd})
            if reply.stop == "refusal":
                is_repeat = self.ledger.reply(order.trial, order.call, order.sha256) is not None
                self.refusals.add(endpoint.model, reply, is_repeat)
            outcome = Settlement(attempt=reserved.attempt, usd=usd, reply=reply)
            self.retrying = None
            return reply
        except ProviderError as error:
            outcome.usd = reserved.usd if error.maybe_billed else 0.0
            if error.usage:
                outcome.usd = tariff.cost(error.usage)
            outcome.failure = error.line(provider.key)
            outcome.overflow = error.remedy == "shorten" or None
            raise
        finally:
            if outcome.usd > reserved.usd:
                self.pause(
                    f"{endpoint.model} billed ${outcome.usd:.4f} for a request that allowed"
                    f" ${reserved.usd:.4f}: check that its server honours max_tokens"
                )
            self._settle(outcome)

    def _settle(self, outcome: Settlement) -> None:
        with self._changed, self._on_disk():
            reserved = self._in_flight.pop(outcome.attempt)
            if outcome.reply:
                self._allocation.claim(reserved.trial).add_reply(outcome.usd)
            self._changed.notify_all()
            self.ledger.write(outcome)

    def _reserve(self, trial: str, call: str, model: str, sha256: str, usd: float) -> Reservation:
        with self._changed:
            claim = self._allocation.claim(trial)
            claim.largest_reservation = max(claim.largest_reservation, min(usd, claim.limit_usd))
            while self.paused is None:
                under_way = sum(r.usd for r in self._in_flight.values() if r.trial == trial)
                if not claim.admits(usd, under_way, self.ledger.cost(trial)):
                    self._changed.wait()
                    continue
                if refusing := self.refusals.reason_to_pause(model):
                    # Refusals come faster than answers, so hear out the requests under way.
                    if all(each.model != model for each in self._in_flight.values()):
                        raise self.pause(refusing)
                    self._changed.wait()
                    continue
                set_aside = self._allocation.set_aside(trial)
                spent = self.ledger.total + self.reported_usd
                if usd == 0 or spent + set_aside + usd <= self.ceiling_usd:
                    with self._on_disk():
                        reserved = self.ledger.reserve(trial, call, model, sha256, usd)
                    self._in_flight[reserved.attempt] = reserved
                    return reserved
                if not (set_aside or self._in_flight):  # No money can come free.
                    raise self.pause(
                        f"cost_ceiling_usd is reached: ${spent:.4f} of"
                        f" ${self.ceiling_usd:g} is spent, and the next request could cost"
                        f" ${usd:.4f}, so raise it to go on"
                    )
                self._changed.wait()
            raise Paused(self.paused)

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        """A full disk is an outage, not the failure of the trial that met it."""
        try:
            yield
        except OSError as error:
            raise self.pause(f"the ledger cannot be written: {error}") from None
