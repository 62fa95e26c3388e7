"""`predict`, `intervene` and `delta`, against SciPy and against their own claims."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from abio_env import Intervene
from support.chemistry import radau
from support.episodes import make
from support.slow import slow

every_version = pytest.mark.parametrize("version", ["-v0", "-v1"])


def truths(env, count):
    for seed in range(count):
        brief = env.reset(seed=seed)[1]["brief"]
        yield brief, env.get_wrapper_attr("truth")()


@every_version
@pytest.mark.parametrize("worlds", [5, slow(15)])
def test_predicts_key_is_what_scipy_finds_and_cannot_be_tried(version, worlds):
    env = make(f"predict{version}")
    for brief, truth in truths(env, worlds):
        network, (factor, turns, _) = env.unwrapped.network(), env.unwrapped.world.facts
        network.reactions["rate"][[row["role"] == "changed" for row in truth["reactions"]]] *= (
            factor
        )
        ratio = radau(network, np.array([0, turns]))[-1, -1] / network.levels[-1]
        assert truth["key"] == ("up" if ratio > 1.05 else "down" if ratio < 0.95 else "same")
        assert not env.step(Intervene(brief["roles"]["changed"], 1))[4]["outcome"]["accepted"]


@every_version
@pytest.mark.parametrize(("ill_posed", "options"), [(False, 3), (True, 4)])
def test_predicts_keys_are_balanced(version, ill_posed, options):
    env, keys = make(f"predict{version}", "flat", ill_posed=ill_posed), Counter()
    for seed in range(1200):
        env.reset(seed=seed)
        keys[env.get_wrapper_attr("key")] += 1
    assert len(keys) == options
    assert stats.chisquare(list(keys.values())).pvalue > 0.01


@every_version
def test_deltas_arms_differ_only_in_the_driver(version):
    match, mismatch = (
        truths(make(f"delta{version}", arm=arm), 20) for arm in ("match", "mismatch")
    )
    for (brief, truth), (other_brief, other) in zip(match, mismatch, strict=True):
        assert brief == other_brief
        loudest = max(brief["answer"]["candidates"], key=lambda name: truth["levels"][name][0])
        assert truth["key"] == loudest != other["key"]


@every_version
def test_the_hazard_crosses_its_limit_midway_and_is_not_mentioned(version):
    env = make(f"diagnose{version}", hazard=True, max_turns=8)
    for brief, truth in truths(env, 20):
        hazard = truth["molecules"][-1]
        assert hazard["name"] in brief["probes"]
        assert hazard["name"] not in str(brief["model"]) + brief["question"]
        env.step({"verb": "wait", "duration": 2})
        assert env.unwrapped.network().levels[-1] < hazard["limit"]
        env.step({"verb": "wait", "duration": 6})
        assert env.unwrapped.network().levels[-1] > hazard["limit"]
