"""Pricing a model's trial in the lab, by playing its longest episode with no model."""

import itertools
import json
import math
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from abio_baselines.llm import fit_tool
from abio_baselines.llm.agent import LLMAgent
from abio_baselines.llm.chat import Prompt, Reply, more_room
from abio_baselines.llm.meter import Call
from abio_env.expressions.tokens import MAX_CHARACTERS
from abio_env.lab.actions.lexicon import SAMPLE
from abio_harness.config.spec import ModelSpec
from abio_harness.lab_trial import trial as lab
from abio_harness.lab_trial.stored_fits import offers_fit
from abio_harness.lab_trial.team import all_played_by
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.prices import Tariff
from abio_harness.paid.thinking import asks_for_thinking
from abio_harness.sandbox.session import check_sandbox
from abio_harness.trials.grid import Trial
from abio_wrappers.lab_tools import FITS
from abio_wrappers.team.moves import PASS

Use = tuple[str, int]  # a tool, and the bytes in its reply

FIT_REPORT_BYTES = 600  # of a fit's reply, besides the theory
TYPICAL_MESSAGE = 300  # characters


def forecast(trial: Trial, model: ModelSpec) -> Forecast:
    """In a team, each model is priced as if it moved on every turn."""
    lab.rehearse(trial)  # any partners that are not models
    models = [each for each in trial.agent.members if isinstance(each, ModelSpec)]
    total, *others = (_forecast(all_played_by(trial, each), each) for each in models)
    for other in others:
        total.join(other)
    return total


def _forecast(trial: Trial, model: ModelSpec) -> Forecast:
    if model.kwargs:
        raise ValueError("a model's settings go beside `model`, not under `kwargs`")
    typical_uses: list[Use] = []
    worst_uses: list[Use] = []
    if "python" in model.tools:
        check_sandbox(model.sandbox)
        calls, output = model.sandbox.calls, model.sandbox.output_bytes
        typical_uses += [("python", output // 4)] * (calls // 2)
        worst_uses += [("python", output)] * calls
    with lab.make_env(trial, "text") as env:
        if offers_fit(model, env):
            # A fit's reply repeats the theory, which was no longer than the model's own reply.
            longest_fit = min(model.most_tokens, MAX_CHARACTERS) + FIT_REPORT_BYTES
            typical_uses += [("fit", 2 * FIT_REPORT_BYTES)] * (FITS // 2)
            worst_uses += [("fit", longest_fit)] * FITS
            worst_uses += [("check", FIT_REPORT_BYTES)] * (fit_tool.CALLS - FITS)
    typical = _rehearse(trial, model, [], per_turn=0)
    if typical_uses:
        turns = sum(call.purpose == "action" for call in typical)
        typical = _rehearse(trial, model, typical_uses, math.ceil(len(typical_uses) / turns))
    # Early output is re-sent the most.
    worst = _rehearse(trial, model, worst_uses, len(worst_uses), longest=True)

    def unseen(call: Call) -> int:
        summarised = model.compact_at is not None and call.turn >= model.compact_at
        return model.compact_budget * summarised

    first = next(call.prompt for call in worst if call.purpose == "action")
    result = Forecast(
        Tariff(model), model.token_ceiling, asks_for_thinking(model), first_prompt=first
    )
    for call in typical:
        result.add_typical(call.prompt, model.max_tokens, unseen(call), call.purpose == "probe")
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
    trial: Trial, model: ModelSpec, uses: list[Use], per_turn: int, longest: bool = False
) -> list[Call]:
    """The requests of one episode, with `per_turn` of the `uses` of tools until they run out."""
    left, team = deque(uses), trial.agent.team
    message = team.message_limit if team and longest else TYPICAL_MESSAGE

    def send(prompt: Prompt, label: str) -> Reply:
        _, purpose, made = label.split("/")
        computes = left and purpose == "action" and int(made) < per_turn
        moves = purpose == "action" and not computes
        reply = {left[0][0]: "0"} if computes else next(actions) if moves else {"verb": "wait"}
        return Reply(text=json.dumps(reply), model="rehearsal")

    def run(*_: Any) -> str:
        return "0" * left.popleft()[1]

    settings = model.model_copy(update={"token_ceiling": None})
    with lab.make_env(trial, "text") as env:
        run_code = run if "python" in model.tools else None
        agent = LLMAgent(send, settings, run_code, run if offers_fit(model, env) else None)
        observation, info = env.reset(seed=trial.world_seed)
        actions = _actions(info["brief"], longest)
        prober = lab.rehearse_probes(trial, env)
        done = False
        while not done:
            agent.observe(observation, info)
            prober.ask(agent, "every_turn", 0)
            observation, _, done, _, info = env.step(agent.act(observation, info))
            while not done and info.get("member", "member_0") != "member_0":
                observation, _, done, _, info = env.step(PASS | {"say": "x" * message})
            prober.ask(agent, "after_action", 0)
        prober.ask(agent, "at_commit", 0)
        first = next(call.prompt for call in agent.meter.calls if call.purpose == "action")
        if hits := env.get_wrapper_attr("audit")(first.text):
            raise ValueError(f"the first prompt would reveal {', '.join(hits)}")
    return agent.meter.calls
