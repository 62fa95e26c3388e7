"""Play one trial as a `command` agent, through the sandbox's `lab`. Put your agent in `play`."""

import json
import subprocess


def lab(*words):
    return subprocess.run(["lab", *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def play(brief):
    """Stands in for an agent: it waits, and gives no answer."""
    actions = [{"verb": "wait", "duration": 1}, {"verb": "commit", "answer": None}]
    return lab("act", json.dumps(actions))


print(play(lab("brief")))
