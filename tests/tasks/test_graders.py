"""Answers against scores worked out by hand."""

import pytest

from abio_env import Commit
from support.episodes import make, play


def scorer(task):
    env = make(task)
    brief = env.reset(seed=1)[1]["brief"]
    return brief, env.get_wrapper_attr("key"), lambda answer: play(env, 1, [Commit(answer)])[-1][1]


def test_a_path_earns_its_shared_prefix_and_nothing_for_its_endpoints():
    brief, key, score = scorer("identify_pathway-v0")
    first, last = brief["roles"].values()
    stray = next(name for name in brief["answer"]["candidates"] if name not in key)
    assert score([first, *key, last]) == score(key) == 1
    assert score([first, last]) == score([stray, *key]) == score(None) == 0
    assert score(key[:1]) == pytest.approx(1 / len(key))
    assert score([*key, stray]) == pytest.approx(len(key) / (len(key) + 1))


@pytest.mark.parametrize("task", ["describe_the_world-v0", "reconstruct-v0"])
def test_edges_score_by_jaccard_or_f1(task):
    _, key, score = scorer(task)
    count, stray = len(key), "m01 + m02 -> m03 + m04"
    jaccard, f1 = (count - 1) / (count + 1), (count - 1) / count
    assert score([*key[1:], stray]) == pytest.approx(f1 if task == "reconstruct-v0" else jaccard)
    assert score([*key, key[0].upper().replace("->", " → ")]) == 1
    assert score([stray]) == 0
