"""Any task as an Inspect AI evaluation, in plain text, for a model with no tool calls.

The registered task `abio_env/lab` plays through tools, and its logs can be ranked.

inspect eval examples/inspect_task.py --model PROVIDER/MODEL -T name=predict -T worlds=20
"""

import gymnasium as gym
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import Score, mean, scorer, stderr
from inspect_ai.solver import solver

from abio_env.tasks.registry import get_task


@solver
def play(env_id):
    async def solve(state, generate):
        with gym.make(env_id, split="test") as env:
            observation, info = env.reset(seed=state.metadata["seed"])
            state.messages.clear()  # the brief, which the env writes, is the first message
            while "score" not in info:
                state.messages.append(ChatMessageUser(content=observation))
                state = await generate(state)
                observation, _, _, _, info = env.step(state.output.completion)
        state.store.set("score", info["score"])
        state.store.set("terminal_reason", info["terminal_reason"])
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def episode_score():
    async def score(state, target):
        # An episode that one of Inspect's limits cuts short scores zero.
        ending = state.store.get("terminal_reason", "unfinished")
        return Score(value=state.store.get("score", 0.0), explanation=ending)

    return score


@task
def abio(name="diagnose", worlds=10):
    return Task(
        dataset=[Sample(f"World {seed}", metadata={"seed": seed}) for seed in range(worlds)],
        solver=play(get_task(name).env_id("text")),
        scorer=episode_score(),
    )
