"""Checking a model's trial in the lab against the replies that the ledger says were bought."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from abio_baselines import AgentContext
from abio_baselines.llm import fit_tool, prompts_of
from abio_baselines.llm.agent import LLMAgent
from abio_baselines.llm.chat import ContextOverflowError, Prompt, Reply, RequestRejectedError
from abio_baselines.llm.verbs import read_reply, well_formed
from abio_env.lab.actions.reading import json_objects
from abio_env.lab.actions.verbs import as_released, sole_action, stops_a_list
from abio_harness.config.spec import AgentSpec, ModelSpec
from abio_harness.lab_trial import trial as lab
from abio_harness.lab_trial.old_records import OLD_VERSIONS, actions_as_played
from abio_harness.lab_trial.stored_fits import offers_fit
from abio_harness.lab_trial.team import TeamLab, model_of
from abio_harness.paid.ledger import Bill
from abio_harness.trials.failures import TrialError
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

Reader = Callable[[str], Sequence[dict[str, Any]]]


class _Player:
    """Gives the actions in a model's replies, as its agent would have played them."""

    def __init__(self, replies: list[Reply], read: Reader) -> None:
        self._unread = (reply.text for reply in replies if reply.stop == "end")
        self._read, self._planned = read, list[dict[str, Any]]()

    def next_action(self, info: dict[str, Any]) -> dict[str, Any] | None:
        if self._planned and stops_a_list(info):
            self._planned = []
        while not self._planned and (text := next(self._unread, None)) is not None:
            with suppress(ValueError):
                self._planned += self._read(text)
        return self._planned.pop(0) if self._planned else None


def mismatch(trial: Trial, record: Record, bill: Bill) -> str | None:
    """How the record differs from the ledger. It uses stored prompts, so any version's will do."""
    assert isinstance(trial.agent, ModelSpec)
    if record.extra("tools", []) != list(trial.agent.tools):
        return "its tools are not the spec's"
    tools = list({tool: None for each in trial.agent.members for tool in _tools_of(each, record)})
    try:
        return (
            _calls_mismatch(trial, record, bill)
            or _tools_mismatch(trial, record, bill, tools)
            or _actions_mismatch(trial, record, bill, tools)
            or _probes_mismatch(trial, record, bill)
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        return "its calls are damaged"


def _tools_of(agent: AgentSpec, record: Record) -> list[str]:
    given = agent.tools if isinstance(agent, ModelSpec) else ()
    fits = "fit" in given and record.extra("fits") is not None
    return [*(tool for tool in given if tool != "fit"), *fit_tool.NAMES * fits]


def _calls_mismatch(trial: Trial, record: Record, bill: Bill) -> str | None:
    calls = record.extra("calls", [])
    for call, prompt in zip(calls, prompts_of(dict(record)) if calls else [], strict=True):
        if prompt.sha256 != call["sha256"]:
            return f"the prompt of call {call['label']} does not match its hash"
        stored = call["reply"] and Reply.model_validate(call["reply"])
        bought = bill.reply(trial.key, call["label"], prompt.sha256)
        if stored != (bought and bought.for_record()):
            return f"the reply to call {call['label']} is not the ledger's"
    return None


def _replies(trial: Trial, record: Record, bill: Bill) -> dict[str, Reply]:
    """By label, in order. A record that was too long to keep its calls has the ledger's."""
    if record.extra("prompts_dropped"):
        return {request.call: reply for request, reply in bill.purchases(trial.key)}
    calls = (call for call in record.extra("calls", []) if call["reply"])
    return {call["label"]: Reply.model_validate(call["reply"]) for call in calls}


def _tools_mismatch(trial: Trial, record: Record, bill: Bill, tools: list[str]) -> str | None:
    labels = _replies(trial, record, bill)
    runs = [run for label in labels if (run := bill.computation(trial.key, label))]
    if used := next((run.event for run in runs if run.event not in tools), None):
        return f"it ran {used.capitalize()}, and the spec gives it no such tool"
    fits = [fit for run in runs for fit in run.fits or ()]
    checks = sum(run.event == "check" for run in runs)
    if (record.extra("fits", []), record.extra("checks", 0)) != (fits, checks):
        return "its fits are not the ledger's"
    kept = [(run.call, run.code, run.output) for run in runs if run.event == "python"]
    stored = [(run["call"], run["code"], run["output"]) for run in record.extra("python", [])]
    if stored != kept and not record.extra("prompts_dropped"):
        return "its code or output is not the ledger's"
    return None


def _actions_mismatch(trial: Trial, record: Record, bill: Bill, tools: list[str]) -> str | None:
    by_turn = [
        (label.split("/")[0], reply)
        for label, reply in _replies(trial, record, bill).items()
        if label.split("/")[1:2] == ["action"]
    ]
    if trial.agent.team:
        return _moves_mismatch(trial, record, by_turn)
    read = partial(_read, tools=tools, released=record.package_version in OLD_VERSIONS)
    if _follows(trial, record, [reply for _, reply in by_turn], read):
        return None
    first_release = record.extra("tools") is None
    last_of_each_turn = list(dict(by_turn).values())
    if first_release and _follows(trial, record, last_of_each_turn, _read_as_first_released):
        return None
    return "its actions do not follow from its model's replies"


def _moves_mismatch(trial: Trial, record: Record, replies: list[tuple[str, Reply]]) -> str | None:
    """Play the team again, with each model's moves and messages taken from its own replies."""
    with TeamLab(trial) as env:
        _, info = env.reset(seed=trial.world_seed)
        players = {
            name: _Player(
                [reply for label, reply in replies if label.split(":")[0] == name],
                partial(_read, tools=_tools_of(entry, record), team=True),
            )
            for name, entry in env.entries.items()
            if isinstance(entry, ModelSpec)
        }
        for move in record.actions:
            player = players.get(name := info["member"])
            action = player.next_action(info) if player else move
            *_, info = env.step(action)
            if player and (action is None or env.transcript[-1]["action"] != move):
                return f"the moves of {name} do not follow from its model's replies"
    return None


def _read(reply: str, **options: Any) -> Sequence[dict[str, Any]]:
    """A reply's actions. With `released`, it is parsed as it was before version 0.3."""
    return read_reply(reply, **options).actions


def _read_as_first_released(reply: str) -> Sequence[dict[str, Any]]:
    """Version 0.1.0 played the one action in strict JSON, even from among thoughts."""
    return [well_formed(sole_action(json_objects(reply, loose=False)), released=True)]


def _follows(trial: Trial, record: Record, replies: list[Reply], read: Reader) -> bool:
    """Whether the record holds the first actions that these replies lead to."""
    forms = list(zip(record.actions, actions_as_played(record), strict=True))
    player = _Player(replies, read)
    with lab.make_env(trial, "typed") as env:
        _, info = env.reset(seed=trial.world_seed)
        for stored, as_played in forms:
            if "terminal_reason" in info or (action := player.next_action(info)) is None:
                break
            *_, info = env.step(as_played if action == as_released(stored) else action)
        transcript = env.get_wrapper_attr("transcript")
    return len(transcript) == len(forms) and all(
        attempt["action"] in either for attempt, either in zip(transcript, forms, strict=True)
    )


def _probes_mismatch(trial: Trial, record: Record, bill: Bill) -> str | None:
    said = [
        reply.text.strip()
        for label, reply in _replies(trial, record, bill).items()
        if label.split("/")[1:2] == ["probe"] and reply.stop != "refusal"
    ]
    answers = [probe["answer"] for probe in record.extra("probes", []) if not probe["error"]]
    if trial.agent.team:  # Replies are kept by member, and a factory's answers have none.
        has_factory = any(member.factory for member in trial.agent.members)
        answers = sorted((Counter(answers) & Counter(said)).elements() if has_factory else answers)
        said.sort()
    return None if answers == said else "the answers to its probes are not its model's replies"


class _OutOfRepliesError(BaseException):
    """The ledger has no more replies. As a BaseException, it is not recorded as a failure."""


def asks_the_same(trial: Trial, model: ModelSpec, bill: Bill) -> bool:
    """Whether this version, given the ledger's replies, sends the prompts that bought them."""
    unmatched = {request.call for request, _ in bill.purchases(trial.key)}
    unmatched -= {call for call in unmatched if call.startswith("control/")}

    def send(prompt: Prompt, label: str) -> Reply:
        if reply := bill.reply(trial.key, label, prompt.sha256):
            unmatched.discard(label)
            return reply
        if cause := bill.overflow(trial.key, label, prompt.sha256):
            raise ContextOverflowError(cause)
        if label in unmatched or not unmatched:
            raise _OutOfRepliesError
        raise RequestRejectedError(label)  # as it must have been, since the trial went on

    def run(*arguments: Any) -> str:
        if stored := bill.computation(trial.key, arguments[-1]):  # Each tool's last is its label.
            return stored.output
        raise _OutOfRepliesError

    def build(_: AgentContext, env: lab.Env) -> LLMAgent:
        own = model_of(trial, env)
        run_code = run if "python" in own.tools else None
        return LLMAgent(send, own, run_code, run if offers_fit(own, env) else None)

    with suppress(_OutOfRepliesError, TrialError):
        lab.play(trial, build)
    return not unmatched
