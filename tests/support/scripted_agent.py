"""An agent that plays a given list of actions, for specs to name with `factory:`."""

import json


class Script:
    """`PROBE` in an action stands for the brief's first probe, and `LEVER` for its first lever."""

    def __init__(self, context, actions):
        self.actions = actions

    def act(self, observation, info):
        if brief := info.get("brief"):
            text = json.dumps(self.actions).replace("PROBE", brief["probes"][0])
            self.actions = json.loads(text.replace("LEVER", brief["levers"][0]["name"]))
        return self.actions.pop(0) if self.actions else {"verb": "wait"}
