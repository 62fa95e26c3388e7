"""A language model's trial in the lab."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from abio_baselines import AgentContext
from abio_baselines.llm.agent import LLMAgent
from abio_baselines.llm.chat import ContextOverflowError, Prompt, Reply
from abio_baselines.llm.meter import Send, record_fields
from abio_harness.config.spec import ModelSpec
from abio_harness.lab_trial import trial as lab
from abio_harness.lab_trial.ledger_check import mismatch as mismatch
from abio_harness.lab_trial.rehearsal import forecast as forecast
from abio_harness.lab_trial.self_reports import LedgerReports
from abio_harness.lab_trial.stored_fits import StoredFits, offers_fit
from abio_harness.lab_trial.team import model_of
from abio_harness.paid.computed import computed_in
from abio_harness.paid.gate import Gate
from abio_harness.sandbox.session import Session
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


class _PausingAgent(LLMAgent):
    """A context too short for one turn is a setting's fault, so it must not end a trial."""

    def __init__(self, gate: Gate, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._gate = gate

    def act(self, observation: str, info: dict[str, Any]) -> str:
        try:
            return super().act(observation, info)
        except ContextOverflowError as error:
            cause = f"one turn and its reply need a longer context, even with no history: {error}"
            raise self._gate.pause(cause) from None


def play(trial: Trial, model: ModelSpec, gate: Gate) -> Record:
    agents: list[LLMAgent] = []  # one, or those of a team
    fitters: list[StoredFits] = []

    def build(context: AgentContext, env: lab.Env) -> LLMAgent:
        own, own_words = model_of(trial, env), list[str]()
        session = sessions.enter_context(closing(Session(trial, own.sandbox, gate)))
        run_code = _excused(session.run, own_words) if "python" in own.tools else None
        run_theory = None
        if offers_fit(own, env):
            fitters.append(StoredFits(env, trial.key, gate))
            run_theory = _excused(fitters[-1].run, own_words)
        send = _gated_send(gate, trial, own, env, own_words)
        agents.append(_PausingAgent(gate, send, own, run_code, run_theory))
        return agents[-1]

    reports = LedgerReports(trial, gate)
    with ExitStack() as sessions:
        sessions.callback(reports.count)
        record = lab.play(trial, build, reports)
    agent = agents[0] if agents else None
    fields: dict[str, Any] = {
        "cost_usd": gate.ledger.cost(trial.key),
        "audited": True,
        "model": model.model,
        "tools": list(model.tools),
        "compaction": agent and agent.compaction,
        "constitution_left_at": agent and agent.constitution_left_at,
        "history_cut_at": [turn for each in agents for turn in each.history_cut_at],
    }
    if logs := [each.python.log for each in agents if each.python]:
        fields["python"] = [run for log in logs for run in log]
    if fitters:
        fields["fits"] = [fit for each in fitters for fit in each.tools.log]
        fields["checks"] = sum(each.tools.checks for each in fitters)
    calls = [call for each in agents for call in each.meter.calls]
    return record.model_copy(update=fields | record_fields(calls))


def _excused(run: Callable[..., str], own_words: list[str]) -> Callable[..., str]:
    """A tool whose output the taint audit takes, as far as it is computed, for the model's own."""

    def run_and_excuse(*arguments: Any) -> str:
        output = run(*arguments)
        own_words.append(" ".join(computed_in(output, "\n".join(own_words))))
        return output

    return run_and_excuse


def _gated_send(
    gate: Gate, trial: Trial, model: ModelSpec, env: lab.Env, own_words: list[str]
) -> Send:
    endpoint, audit = model.endpoint, env.get_wrapper_attr("audit")

    def send(prompt: Prompt, label: str) -> Reply:
        reply = gate.send(
            endpoint, prompt, trial=trial.key, call=label, audit=lambda text: audit(text, own_words)
        )
        if "probe" not in label:  # Those answers are never shown again, so they excuse nothing.
            own_words.append(reply.text)
        return reply

    return send
