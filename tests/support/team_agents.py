"""A member of a team, for specs to name with `factory:`."""


class Spender:
    """Passes, at a price for each move, and notes each payment in `log`."""

    def __init__(self, context, log):
        self.cost_usd, self.usage, self.log = 0.0, {"tokens": 0}, log

    def act(self, observation, info):
        self.cost_usd += 0.25
        self.usage["tokens"] += 10
        with open(self.log, "a") as file:  # noqa: PTH123
            file.write("$")
        return {"verb": "pass"}

    def probe(self, question):
        return "no idea"


class Prompter:
    """Passes, keeps each observation as a prompt with `extra` added, and reports a cost."""

    def __init__(self, context, extra=""):
        self.prompts, self.cost_usd, self.extra = [], 0.25, extra

    def act(self, observation, info):
        self.prompts.append(observation + self.extra)
        return {"verb": "pass"}
