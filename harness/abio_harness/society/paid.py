"""A society of language models, through the same gate and ledger as every paid trial."""

import math
from collections.abc import Callable

from abio_baselines.llm.chat import Prompt, Reply
from abio_baselines.llm.settings import Settings
from abio_harness.asking.spec import ModelSpec
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.gate import Gate
from abio_harness.paid.prices import Tariff, worst_usage
from abio_harness.society import study, trace
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import SHORTEST_MACROTURN, Driver
from abio_harness.society.planner import ModelPlanner, build_prompt
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

_TYPICAL_GROWTH = 1500  # tokens of memories and surroundings that the first prompt lacks


def equip_with_model(trial: Trial, model: ModelSpec, gate: Gate, driver: Driver) -> None:
    def send(prompt: Prompt, label: str, audit: Callable[[str], list[str]]) -> Reply:
        return gate.send(model.endpoint, prompt, trial=trial.key, call=label, audit=audit)

    driver.planner = ModelPlanner(send, model.max_tokens)


def play(trial: Trial, model: ModelSpec, gate: Gate, ticks: study.Ticks = trace.record) -> Record:
    record = study.play(trial, lambda driver: equip_with_model(trial, model, gate, driver), ticks)
    fields = {"cost_usd": gate.ledger.cost(trial.key), "audited": True, "model": model.model}
    return record.model_copy(update=fields)


def forecast(trial: Trial, model: ModelSpec) -> Forecast:
    for name, setting in Settings.model_fields.items():
        if name != "max_tokens" and getattr(model, name) != setting.default:
            raise ValueError(f"{name} is for the lab: a society's planning is set by its dials")
    if model.kwargs or trial.spec.probes:
        raise ValueError("a society's model takes neither kwargs nor probes")
    dials, tariff = read_study_dials(trial.local_dials), Tariff(model)
    first = build_prompt(next(study.drivers(trial))[1], 0, model.max_tokens)
    result = Forecast(tariff, first_prompt=first)
    result.add(first, attempts=1, reply_tokens=model.max_tokens, unseen_tokens=_TYPICAL_GROWTH)

    scheduled = dials.population * math.ceil(dials.ticks / dials.plan_every)
    early = dials.population * dials.ticks // SHORTEST_MACROTURN * dials.replan_on_events
    budget = math.inf if dials.call_budget is None else dials.call_budget
    largest = dials.context_limit + len(first.system.encode()) - len(first.system)  # in bytes
    result.expected_usd *= min(scheduled + early / 4, budget)
    result.worst_usd = tariff.most(worst_usage(largest, 1, model.max_tokens))
    result.worst_usd *= min(scheduled + early, budget)
    return result
