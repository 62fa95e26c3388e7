"""The worlds of version 1: their laws, their wiring and their ladder."""

import functools
import json
import re
import time
from collections import Counter

import numpy as np
import pytest

from abio_env import DialError, Wait
from abio_env.chemistry import rng
from abio_env.lab.env import LabEnv
from abio_env.tasks.open_worlds import grammar
from abio_env.tasks.open_worlds.ladder import TOP_LEVEL, size_of
from abio_env.theories import Intervention, Protocol
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import Simulator
from support.episodes import make


def evaluate(law, constants, x, y=1.0):
    """By Python's own arithmetic, which shares nothing with the drafter's."""
    names = {"ln": np.log, "exp": np.exp, "sqrt": np.sqrt, "x": x, "y": y}
    return eval(law.formula.replace("^", "**"), names | constants)


@pytest.mark.parametrize("shape", grammar.LAWS)
def test_a_law_is_bounded_and_telling_and_of_its_shape(shape):
    stream, formulas, shapes = rng.new_stream(0), set(), Counter()
    anywhere, lab = np.append(0, np.geomspace(1e-3, 1e3, 200)), np.geomspace(1 / 8, 4, 60)
    for _ in range(30):
        law = grammar.invent(stream, 10, shape)
        use = next(grammar.uses(law, stream))
        at = functools.partial(evaluate, law, use.constants)
        assert at(1.0) == pytest.approx(use.at_rest, rel=1e-5)
        # The drafter looks on a grid, so a peak between its points may be a little higher.
        assert np.abs(np.log(at(anywhere, anywhere[:, None]) / at(1.0))).max() < np.log(10)
        assert np.ptp(np.log(at(lab, lab[:, None]))) > np.log(2.9)
        steps = np.diff(at(lab))
        turns = steps.min() < 0 < steps.max()
        shapes["joint" if at(1.0, 4.0) != at(1.0) else "non_monotone" if turns else "monotone"] += 1
        formulas.add(law.formula)
    assert shapes.most_common(1)[0][0] == shape.replace("rising", "monotone")
    assert len(formulas) > 25


@pytest.mark.parametrize("seeds", [1, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("level", range(1, 13))
def test_every_seed_drafts_a_world_at_rest(level, seeds):
    env, size = LabEnv("theorize-v1", level=level, split="test", with_brief=False), size_of(level)
    for seed in range(seeds):
        env.begin(seed)
        rest = env.network().levels
        assert size.fewest_unseen <= len(rest) - size.seen <= size.most_unseen
        env.step(Wait(2))
        np.testing.assert_allclose(env.network().levels, rest, rtol=1e-4)


def test_a_world_reuses_its_few_laws_with_other_constants():
    env = LabEnv("theorize-v1", level=5)
    for seed in range(4):
        env.reset(seed=seed)
        calls = Counter(re.findall(r"\*(law\d+)\(", env.key))
        assert len(calls) == 3
        assert min(calls.values()) >= 2
        basal = re.findall(r"\bb\d+ = (\S+)", env.key)
        assert len(set(basal)) == calls.total()


def test_the_ladder_rises_evenly_up_to_the_limits_on_a_theory():
    sizes = np.array([size_of(level) for level in range(1, TOP_LEVEL + 1)])
    assert (np.diff(sizes, axis=0) >= 0).all()
    assert (np.diff(sizes[1:], axis=0) <= 1).all()
    with pytest.raises(DialError, match="level"):
        LabEnv("theorize-v1", level=TOP_LEVEL + 1)


def behaviours(key, rest):
    """What holding one molecule for 40 turns, and then letting it go, brings out."""
    simulator, found = Simulator(read_theory(key), rest), set()

    def logs(protocol):
        return np.log(simulator.run(protocol)[:, : len(rest)] / list(rest.values()))

    for name, level in rest.items():
        release = [Intervention(40, name, mode="release")]
        held = logs(Protocol(hold={name: 4 * level}, turns=120, interventions=release))
        dosed = logs(Protocol({0: {name: 4 * level}}, turns=80))
        if np.abs(held[-10:]).min(axis=0).max() > 0.3 and np.abs(dosed[-1]).max() < 0.01:
            found.add("remembers")
        peaks = np.abs(held[:40]).max(axis=0)
        if ((peaks > 0.3) & (np.abs(held[25:40]).max(axis=0) < peaks / 2)).any():
            found.add("adapts")
        for course in held[5:40].T:
            extremes = course[1:-1][np.diff(course)[1:] * np.diff(course)[:-1] < 0]
            if np.count_nonzero(np.abs(np.diff(extremes)) > 0.1) >= 3:
                found.add("oscillates")
    return found


def test_some_worlds_remember_adapt_or_oscillate():
    env, counts = LabEnv("theorize-v1", level=5), Counter()
    for seed in range(20):
        molecules = env.reset(seed=seed)[1]["brief"]["model"]["molecules"]
        counts.update(behaviours(env.key, {each["name"]: each["level"] for each in molecules}))
    assert min(counts[each] for each in ("remembers", "adapts", "oscillates")) >= 2, counts


@pytest.mark.slow
def test_a_reset_at_level_3_takes_under_50_ms():
    env = make("theorize-v1", "text", level=3)
    env.reset(seed=0)
    start = time.process_time()
    for seed in range(1, 51):
        env.reset(seed=seed)
    assert (time.process_time() - start) / 50 < 0.05


@pytest.mark.slow
def test_an_episode_at_level_1_takes_under_2000_tokens():
    """It uses every sample and watches every turn."""
    tokenizers = pytest.importorskip("tokenizers", minversion="1.0")
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = tokenizers.Tokenizer.from_pretrained(name).compile()
    env = make("theorize-v1", "text", level=1)
    for seed in range(20):
        brief, info = env.reset(seed=seed)
        actions = [
            action
            for lever in info["brief"]["levers"][:3]
            for action in (
                {"verb": "intervene", "lever": "sample", "value": 1},
                {"verb": "intervene", "lever": lever["name"], "value": lever["cap"]},
                {"verb": "wait", "duration": 7},
            )
        ][1:]
        reactions = re.findall(r"(.*); k\d(.*?); k\d = (\d+\.\d\d)", env.get_wrapper_attr("key"))
        theory = "\n".join(f"{sides}; {rate}{flux}" for sides, flux, rate in reactions)
        texts = [json.dumps(each) for each in (*actions, {"verb": "commit", "answer": theory})]
        texts += [brief, *(env.step(text)[0] for text in texts)]
        assert env.unwrapped.metrics()["prediction"] > 0.5
        assert sum(len(tokenizer.encode(text).ids) for text in texts) < 2000
