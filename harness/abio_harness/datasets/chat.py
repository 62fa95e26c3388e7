"""Episodes as conversations, one a line. Each is replayed in the Text view, whoever played it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from abio_harness.common.atomic import replacing
from abio_harness.lab_trial.old_records import actions_as_played
from abio_harness.lab_trial.trial import make_env
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record
from abio_wrappers import LabTools
from abio_wrappers.tool_calls import INSTRUCTIONS, VERBS, ToolCallError, check_call, tool_schemas

Episodes = Iterable[tuple[Trial, Record]]
Json = dict[str, Any]
Turns = list[tuple[Any, str]]  # each action, and the lab's reply


def write_chat(episodes: Episodes, path: Path) -> None:
    """The model writes each action as JSON, as a Text env takes it."""

    def row(opening: str, turns: Turns) -> Json:
        messages = [{"role": "user", "content": opening}]
        for action, reply in turns:
            text = action if isinstance(action, str) else json.dumps(action)
            messages += [{"role": "assistant", "content": text}, {"role": "user", "content": reply}]
        return {"messages": messages[:-1]}

    _write(episodes, path, row)


def write_tool_calls(episodes: Episodes, path: Path) -> None:
    """The model calls LabTools, in the form that Hugging Face's chat templates take."""
    tools = [{"type": "function", "function": schema._asdict()} for schema in tool_schemas()]

    def row(opening: str, turns: Turns) -> Json:
        messages: list[Json] = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": opening},
        ]
        for action, reply in turns:
            call = _as_call(action)
            calls = [{"type": "function", "function": call}]
            messages += [
                {"role": "assistant", "content": "", "tool_calls": calls},
                {"role": "tool", "name": call["name"], "content": reply},
            ]
        return {"messages": messages[:-1], "tools": tools}

    _write(episodes, path, row)


def _as_call(action: Any) -> Json:
    """The call that plays an action. One that fits no verb's own tool goes through `run`."""
    if isinstance(action, dict) and action.get("verb") in VERBS:
        arguments = {name: value for name, value in action.items() if name != "verb"}
        try:
            check_call(action["verb"], arguments)
        except ToolCallError:
            pass
        else:
            return {"name": action["verb"], "arguments": arguments}
    return {"name": "run", "arguments": {"actions": [action]}}


def _write(episodes: Episodes, path: Path, row: Callable[[str, Turns], Json]) -> None:
    with replacing(path) as file:
        for trial, record in episodes:
            with make_env(trial, "text") as env:
                tools = LabTools(env)
                opening = tools.reset(trial.world_seed)
                results = [tools.run([action]) for action in actions_as_played(record)]
            turns = list(zip(record.actions, results, strict=True))
            file.write(json.dumps(row(opening, turns)).encode() + b"\n")
