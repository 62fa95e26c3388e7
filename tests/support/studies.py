"""Small societies, and a mock model that plans from what its prompt shows."""

import gzip
import json

from abio_baselines.llm.chat import Reply
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import Driver
from abio_harness.society.planner import ModelPlanner

SMALL = {"width": 16, "height": 12, "holdout_schedules": 1, "holdout_ticks": 8}


def plan_for(prompt_text):
    seen = json.loads(prompt_text)
    ways = seen.get("can_move") or ["north"]
    plan = [
        {"op": "move", "arguments": json.dumps({"direction": ways[seen["tick"] % len(ways)]})},
        {"op": "harvest", "arguments": "{}"},
        {"op": "inspect", "arguments": "{}"},
    ]
    return json.dumps({"research": {"goal": f"look around at {seen['tick']}"}, "plan": plan})


def planned_driver(reply=plan_for, **dials):
    """A driver whose model is a function of the prompt, and the list of the prompts it is sent."""
    prompts = []

    def send(prompt, label, audit):
        assert audit(prompt.text) == []
        prompts.append((label, prompt))
        return Reply(text=reply(prompt.messages[0].content), model="mock")

    dials = read_study_dials(SMALL | {"population": 4, "ticks": 40, "plan_every": 4} | dials)
    return Driver(1, dials, planner=ModelPlanner(send, 500)), prompts


def read_trace(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def write_trace(path, lines):
    path.write_bytes(gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode()))
