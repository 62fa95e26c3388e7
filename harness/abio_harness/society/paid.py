"""A society of language models, through the same gate and ledger as every paid trial."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from abio_baselines.llm.chat import Prompt, Reply
from abio_baselines.llm.settings import Settings
from abio_harness.config.spec import ModelSpec
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Bill
from abio_harness.paid.prices import Tariff, worst_usage
from abio_harness.society import study, trace
from abio_harness.society.driver import LEAST_PLAN_GAP, Driver, Json, ReplayError
from abio_harness.society.ledger_check import CallTotals, reply_to
from abio_harness.society.planner import ModelPlanner, build_prompt
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

_TYPICAL_GROWTH = 1500  # tokens of memories and surroundings that the first prompt lacks


def attach_model(trial: Trial, model: ModelSpec, gate: Gate, driver: Driver) -> None:
    def send(prompt: Prompt, label: str, audit: Callable[[str], list[str]]) -> Reply:
        return gate.send(model.endpoint, prompt, trial=trial.key, call=label, audit=audit)

    driver.planner = ModelPlanner(send, model.max_tokens, model.system)


def play(trial: Trial, model: ModelSpec, gate: Gate, ticks: study.Ticks = trace.record) -> Record:
    tally = CallTotals()

    def tallied(path: Path, driver: Driver) -> Iterator[Json]:
        for entry in ticks(path, driver):
            tally.add(entry.get("decisions", ()))
            yield entry

    record = study.play(trial, partial(attach_model, trial, model, gate), tallied)
    fields = {"cost_usd": gate.ledger.cost(trial.key), "audited": True, "model": model.model}
    return record.model_copy(update=fields | tally.fields())


def mismatch(trial: Trial, record: Record, bill: Bill) -> str | None:
    """How the replies in a trial's traces differ from the ledger's, or its record from them."""
    tally, answered = CallTotals(), {request.call for request, _ in bill.purchases(trial.key)}
    try:
        for decision in _decisions(trial):
            call, reply = decision["call"], reply_to(decision)
            erased = reply is None and call["label"] in answered
            if erased or reply != bill.reply(trial.key, call["label"], call["sha256"]):
                return f"the reply to call {call['label']!s:.40} is not the ledger's"
            tally.add([decision])
    except ReplayError as error:
        return str(error)
    except (LookupError, TypeError, ValueError):
        return "its calls are damaged"
    for name, value in tally.fields().items():
        if record.extra(name, value) != value:  # the first release's records lack these
            return f"its field {name} is not that of its replies"
    return None


def _decisions(trial: Trial) -> Iterator[Json]:
    """Every decision in a trial's traces, which may be short or missing if it failed."""
    for path, driver in study.drivers(trial):
        with suppress(trace.TornTraceError):
            for entry in trace.read_ticks(path, driver) if path.exists() else ():
                yield from entry.get("decisions", ())


def forecast(trial: Trial, model: ModelSpec) -> Forecast:
    for name, setting in Settings.model_fields.items():
        if name not in ("max_tokens", "system") and getattr(model, name) != setting.default:
            raise ValueError(f"{name} is for the lab: a society's planning is set by its dials")
    if model.kwargs or trial.spec.probes:
        raise ValueError("a society's model takes neither kwargs nor probes")
    dials, tariff = study.dials_of(trial), Tariff(model)
    driver = next(study.drivers(trial))[1]
    first = build_prompt(driver, 0, model.max_tokens, model.system)
    if hits := driver.world.audit(0, first.text):
        raise ValueError(f"the first prompt would reveal {', '.join(hits)}")
    result = Forecast(tariff, first_prompt=first)
    result.add(first, attempts=1, reply_tokens=model.max_tokens, unseen_tokens=_TYPICAL_GROWTH)

    scheduled = dials.population * math.ceil(dials.ticks / dials.plan_every)
    early = dials.population * dials.ticks // LEAST_PLAN_GAP * dials.replan_on_events
    budget = math.inf if dials.call_budget is None else dials.call_budget
    largest = dials.context_limit + len(first.system.encode()) - len(first.system)  # in bytes
    result.expected_usd *= min(scheduled + early / 4, budget)
    result.worst_usd = tariff.most(worst_usage(largest, 1, model.max_tokens))
    result.worst_usd *= min(scheduled + early, budget)
    return result
