"""A language model's trial in the lab."""

from typing import Any

from abio_baselines import AgentContext
from abio_baselines.llm.agent import LLMAgent
from abio_baselines.llm.chat import Prompt, Reply
from abio_baselines.llm.meter import Meter, Send
from abio_harness.asking.spec import ModelSpec
from abio_harness.lab import trial as lab
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.gate import Gate
from abio_harness.paid.prices import Tariff
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def play(trial: Trial, model: ModelSpec, gate: Gate) -> Record:
    agents: list[LLMAgent] = []

    def build(context: AgentContext, env: lab.Env) -> LLMAgent:
        agents.append(LLMAgent(_through(gate, trial, model, env), model))
        return agents[0]

    record = lab.play(trial, build)
    meter = agents[0].meter if agents else Meter(_wait, None)
    answered = [call.reply.model for call in meter.calls if call.reply]
    fields: dict[str, Any] = {
        "cost_usd": gate.ledger.cost(trial.key),
        "audited": True,
        "model": model.model,
        "answered_by": list(dict.fromkeys(answered)),
        "usage": meter.usage(),
        "compaction": agents[0].compaction if agents else None,
        "constitution_left_at": agents[0].constitution_left_at if agents else None,
    }
    return record.model_copy(update=fields | meter.log())


def _through(gate: Gate, trial: Trial, model: ModelSpec, env: lab.Env) -> Send:
    endpoint, audit = model.endpoint, env.get_wrapper_attr("audit")
    own_words: list[str] = []

    def send(prompt: Prompt, label: str) -> Reply:
        reply = gate.send(
            endpoint, prompt, trial=trial.key, call=label, audit=lambda text: audit(text, own_words)
        )
        if "probe" not in label:  # Those answers are never shown again, so they excuse nothing.
            own_words.append(reply.text)
        return reply

    return send


def _wait(prompt: Prompt, label: str) -> Reply:
    return Reply(text='{"verb": "wait"}', model="rehearsal")


def forecast(trial: Trial, model: ModelSpec) -> Forecast:
    """Play the longest episode, all Waits, and price the prompts that the agent makes for it."""
    if model.kwargs:
        raise ValueError("a model's settings go beside `model`, not under `kwargs`")
    agent = LLMAgent(_wait, model.model_copy(update={"token_ceiling": None}))
    with lab.make_env(trial, "text") as env:
        observation, info = env.reset(seed=trial.world_seed)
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
    result = Forecast(Tariff(model), model.token_ceiling, first_prompt=first)
    for call in agent.meter.calls:
        summarised = model.compact_at is not None and call.turn >= model.compact_at
        result.add(
            call.prompt,
            attempts=model.attempts if call.purpose == "action" else 1,
            reply_tokens=model.max_tokens,
            unseen_tokens=model.compact_budget * summarised,
        )
    return result
