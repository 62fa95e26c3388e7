"""Episodes as conversations, one a line. Each is replayed in the Text view, whoever played it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from abio_env.lab.actions.verbs import verb_of
from abio_harness.common.atomic import replacing
from abio_harness.lab_trial.old_records import actions_as_played
from abio_harness.lab_trial.trial import make_env
from abio_harness.tool_trial.episode import fits_of
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record
from abio_wrappers import LabTools
from abio_wrappers.lab_tools import FITS
from abio_wrappers.tool_calls import INSTRUCTIONS, VERBS, ToolCallError, check_call, tool_schemas

Episodes = Iterable[tuple[Trial, Record]]
Json = dict[str, Any]


class _LoggedFit(BaseModel):
    turn: int
    theory: str


class _Replay:
    """An episode's calls, each with the lab's reply. A fit comes on the turn that it was made."""

    def __init__(self, trial: Trial, record: Record, batched: bool) -> None:
        fits = [_LoggedFit.model_validate(each) for each in record.extra("fits") or ()]
        self.calls: list[tuple[str, Json, str]] = []  # the tool, its arguments and the reply
        with make_env(trial, "text") as env:
            tools = LabTools(env, (fits_of(trial.agent) or FITS) if fits else 0)
            self.schemas = tool_schemas(tools.offers_modes, bool(fits))
            self.opening = tools.reset(trial.world_seed)
            joins = False
            for action, played in zip(record.actions, actions_as_played(record), strict=True):
                while fits and fits[0].turn <= tools.info["turn"]:
                    theory, joins = fits.pop(0).theory, False
                    self.calls.append(("fit", {"theory": theory}, tools.fit(theory)))
                actions, reply = [action], tools.run([played])
                if joins and verb_of(action) != "commit":
                    _, earlier, said = self.calls.pop()
                    actions, reply = [*earlier["actions"], action], f"{said}\n\n{reply}"
                self.calls.append(("run", {"actions": actions}, reply))
                joins = batched and tools.info["outcome"]["accepted"]


def write_chat(episodes: Episodes, path: Path, batched: bool = False) -> None:
    """The model writes each action as JSON, as a Text env takes it, and `run` and `fit` alike."""

    def row(replay: _Replay) -> Json:
        messages = [{"role": "user", "content": replay.opening}]
        for name, arguments, reply in replay.calls:
            actions = arguments.get("actions", [])
            said = actions[0] if len(actions) == 1 else {"verb": name, **arguments}
            text = said if isinstance(said, str) else json.dumps(said)
            messages += [{"role": "assistant", "content": text}, {"role": "user", "content": reply}]
        return {"messages": messages[:-1]}

    _write(episodes, path, batched, row)


def write_tool_calls(episodes: Episodes, path: Path, batched: bool = False) -> None:
    """The model calls LabTools, in the form that Hugging Face's chat templates take."""

    def row(replay: _Replay) -> Json:
        messages: list[Json] = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": replay.opening},
        ]
        for name, arguments, reply in replay.calls:
            actions = arguments.get("actions", [])
            call = _as_call(actions[0]) if len(actions) == 1 else None
            call = call or {"name": name, "arguments": arguments}
            calls = [{"type": "function", "function": call}]
            messages += [
                {"role": "assistant", "content": "", "tool_calls": calls},
                {"role": "tool", "name": call["name"], "content": reply},
            ]
        tools = [{"type": "function", "function": schema._asdict()} for schema in replay.schemas]
        return {"messages": messages[:-1], "tools": tools}

    _write(episodes, path, batched, row)


def _as_call(action: Any) -> Json | None:
    """The call of a verb's own tool that plays an action, if there is one."""
    if not (isinstance(action, dict) and action.get("verb") in VERBS):
        return None
    arguments = {name: value for name, value in action.items() if name != "verb"}
    try:
        check_call(action["verb"], arguments)
    except ToolCallError:
        return None
    return {"name": action["verb"], "arguments": arguments}


def _write(episodes: Episodes, path: Path, batched: bool, row: Callable[[_Replay], Json]) -> None:
    with replacing(path) as file:
        for trial, record in episodes:
            file.write(json.dumps(row(_Replay(trial, record, batched))).encode() + b"\n")
