"""Pricing a model's trial in the lab, by playing its longest episode with no model."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from abio_baselines.llm.agent import LLMAgent
from abio_baselines.llm.chat import Prompt, Reply, more_room
from abio_baselines.llm.meter import Call
from abio_env.lab.actions.lexicon import SAMPLE
from abio_harness.config.spec import ModelSpec
from abio_harness.lab_trial import trial as lab
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.prices import Tariff
from abio_harness.paid.thinking import asks_for_thinking
from abio_harness.sandbox.session import check_sandbox
from abio_harness.trials.grid import Trial


def forecast(trial: Trial, model: ModelSpec) -> Forecast:
    if model.kwargs:
        raise ValueError("a model's settings go beside `model`, not under `kwargs`")
    typical = _rehearse(trial, model, code_calls=0, per_turn=0, output_bytes=0)
    worst = _rehearse(trial, model, code_calls=0, per_turn=0, output_bytes=0, longest=True)
    if model.tools:
        check_sandbox(model.sandbox)
        calls, output = model.sandbox.calls, model.sandbox.output_bytes
        turns = sum(call.purpose == "action" for call in typical)
        typical = _rehearse(trial, model, calls // 2, math.ceil(calls / 2 / turns), output // 4)
        # Early output is re-sent the most.
        worst = _rehearse(trial, model, calls, calls, output, longest=True)

    def unseen(call: Call) -> int:
        summarised = model.compact_at is not None and call.turn >= model.compact_at
        return model.compact_budget * summarised

    first = next(call.prompt for call in worst if call.purpose == "action")
    result = Forecast(
        Tariff(model), model.token_ceiling, asks_for_thinking(model), first_prompt=first
    )
    for call in typical:
        result.add_typical(call.prompt, model.max_tokens, unseen(call))
    longest_reply = _max_tokens_by_attempt(model.max_tokens, model)[-1]
    for call in worst:
        tries = _max_tokens_by_attempt(call.prompt.max_tokens, model)
        tries = tries[:1] if call.purpose == "probe" else tries
        result.add_worst(call.prompt, tries, longest_reply, unseen(call))
    return result


def _max_tokens_by_attempt(first: int, model: ModelSpec) -> list[int]:
    limits = [first]
    while len(limits) < model.attempts:
        limits.append(more_room(limits[-1], model.most_tokens))
    return limits


def _actions(brief: Mapping[str, Any], longest: bool) -> Iterator[dict[str, Any]]:
    """A Wait on every turn. With samples, a typical agent fetches, doses and waits out each one."""
    samples = brief.get("samples")
    dosable = [lever for lever in brief["levers"] if lever["name"] != SAMPLE]
    if samples and dosable and not longest:
        for number in range(samples["count"]):
            if number:
                yield {"verb": "intervene", "lever": SAMPLE, "value": 1}
            yield {"verb": "intervene", "lever": dosable[0]["name"], "value": dosable[0]["cap"]}
            yield {"verb": "wait", "duration": samples["turns"]}
        yield {"verb": "commit", "answer": f"{dosable[0]['name']}' = 0"}
    elif samples and samples.get("instant_fetch"):  # Each fetch adds a request and takes no turn.
        for _ in range(samples["count"] - 1):
            yield from [{"verb": "wait"}] * samples["turns"]
            yield {"verb": "intervene", "lever": SAMPLE, "value": 1}
    yield from itertools.repeat({"verb": "wait"})


def _rehearse(
    trial: Trial,
    model: ModelSpec,
    code_calls: int,
    per_turn: int,
    output_bytes: int,
    longest: bool = False,
) -> list[Call]:
    """The requests of one episode, with `per_turn` calls of Python until they run out."""

    def send(prompt: Prompt, label: str) -> Reply:
        _, purpose, made = label.split("/")
        wanted = agent.python and len(agent.python.log) < code_calls
        computes = wanted and purpose == "action" and int(made) < per_turn
        moves = purpose == "action" and not computes
        reply = {"python": "0"} if computes else next(actions) if moves else {"verb": "wait"}
        return Reply(text=json.dumps(reply), model="rehearsal")

    def run_code(code: str, variables: dict[str, Any], label: str) -> str:
        return "0" * output_bytes

    settings = model.model_copy(update={"token_ceiling": None})
    agent: LLMAgent = LLMAgent(send, settings, run_code if model.tools else None)
    with lab.make_env(trial, "text") as env:
        observation, info = env.reset(seed=trial.world_seed)
        actions = _actions(info["brief"], longest)
        prober = lab.rehearse_probes(trial, env)
        done = False
        while not done:
            agent.observe(observation, info)
            prober.ask(agent, "every_turn", 0)
            observation, _, done, _, info = env.step(agent.act(observation, info))
            prober.ask(agent, "after_action", 0)
        prober.ask(agent, "at_commit", 0)
        first = next(call.prompt for call in agent.meter.calls if call.purpose == "action")
        if hits := env.get_wrapper_attr("audit")(first.text):
            raise ValueError(f"the first prompt would reveal {', '.join(hits)}")
    return agent.meter.calls
