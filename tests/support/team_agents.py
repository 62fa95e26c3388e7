"""A member of a team, for specs to name with `factory:`."""


class Prompter:
    """Passes, keeps each observation as a prompt with `extra` added, and reports a cost."""

    def __init__(self, context, extra=""):
        self.prompts, self.cost_usd, self.extra = [], 0.25, extra

    def act(self, observation, info):
        self.prompts.append(observation + self.extra)
        return {"verb": "pass"}
