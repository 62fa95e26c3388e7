"""How the first release read text. Its traces name no reader, and replay with this one."""

from typing import Any

from abio_env.lab.actions.reading import json_objects
from abio_env.lab.actions.verbs import sole_action
from abio_env.society.actions.commands import MAX_ACTION_CHARACTERS


def plan_in(reply: str) -> str:
    return reply[max(reply.find("{"), 0) : reply.rfind("}") + 1]


def action_in(action: Any) -> Any:
    """An action that today's world takes as the first release took this one."""
    if not isinstance(action, str) or len(action) > MAX_ACTION_CHARACTERS:
        return action
    return sole_action(json_objects(action, loose=False)) or ""
