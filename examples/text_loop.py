"""Play one episode in text. Put your model in `reply`."""

import json

import gymnasium as gym


def reply(history, brief):
    """Stands in for a model: it measures once, and then guesses."""
    if len(history) == 1:
        action = {"verb": "measure", "probe": brief["probes"][0]}
    else:
        action = {"verb": "commit", "answer": brief["answer"]["candidates"][0]}
    return f"Prose around the action is fine.\n```json\n{json.dumps(action)}\n```"


env = gym.make("abio_env:abio/Diagnose-Text-v1", difficulty="easy")
text, info = env.reset(seed=0)
brief, history, done = info["brief"], [text], False
while not done:
    history.append(reply(history, brief))
    text, reward, done, _, info = env.step(history[-1])
    history.append(text)
print(*history, f"score: {info['score']}", sep="\n\n")
