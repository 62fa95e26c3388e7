"""Whole text episodes of `theorize` in a CPU second, and with a tokenizer, their tokens.

python benchmarks/text_episodes.py [--tokenizer HuggingFaceTB/SmolLM2-135M-Instruct]

An episode doses and watches every sample, and commits a theory that is new in every episode.
"""

import argparse
import json
import random
import time

import gymnasium as gym

from abio_wrappers import LabTools

GROUP = 8


def lab(level, **dials):
    return LabTools(gym.make("abio_env:abio/Theorize-Text-v1", level=level, **dials))


def play(tools, seed, draw):
    """The brief, and then each action and its reply."""
    texts = [tools.reset(seed)]
    brief, actions = tools.info["brief"], []
    levers, samples = brief["levers"][:-1], brief["samples"]
    for number in range(samples["count"]):
        lever = levers[number % len(levers)]
        actions += [{"verb": "intervene", "lever": "sample", "value": 1}] * bool(number)
        actions.append({"verb": "intervene", "lever": lever["name"], "value": lever["cap"]})
        actions.append({"verb": "wait", "duration": samples["turns"] - 1})
    names = brief["probes"]
    theory = [
        f"{name}' = {draw.uniform(0.2, 2):.2f} - {draw.uniform(0.1, 1):.2f}*{name}*{other}"
        for name, other in zip(names, names[1:] + names[:1], strict=True)
    ]
    for action in map(json.dumps, [*actions, {"verb": "commit", "answer": theory}]):
        texts += [action, tools.run([action])]
    assert tools.info["terminal_reason"] == "committed"
    return texts


def rate(tools, seeds):
    draw = random.Random(0)
    play(tools, 0, draw)
    started = time.process_time()
    for seed in seeds:
        play(tools, seed, draw)
    return len(seeds) / (time.process_time() - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=400)
    parser.add_argument(
        "--tokenizer", help="a name on Hugging Face; needs `pip install tokenizers`"
    )
    options = parser.parse_args()
    count, tools = options.episodes, lab(1, reward="shaped")
    print(f"Level 1, each on a new world: {rate(tools, range(1, count + 1)):.0f} a CPU second")
    shared = [10**6 + index // GROUP for index in range(count)]
    print(f"In groups of {GROUP} on one world: {rate(tools, shared):.0f}")
    if options.tokenizer:
        from tokenizers import Tokenizer

        encode = Tokenizer.from_pretrained(options.tokenizer).encode
        for level in (1, 2, 3, 5, 8):
            for readings in ("full", "compact"):
                tools = lab(level, readings=readings)
                texts = [text for seed in range(3) for text in play(tools, seed, random.Random(0))]
                tokens = sum(len(encode(text).ids) for text in texts) / 3
                print(f"level {level}, {readings}: {tokens:,.0f} tokens")
