"""The generalist's input stage, against the typed view, the true world and exact inference."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal

from abio_baselines.generalist.estimates.columns import Estimate, Link
from abio_baselines.generalist.estimates.estimator import Estimator
from abio_baselines.generalist.estimates.regression import shifted_inverse, spike_and_slab
from abio_baselines.generalist.estimates.turns import Row
from abio_baselines.generalist.training import mixed_batch, teacher
from abio_baselines.graph_teacher import GraphTeacher
from abio_env.lab.graph.layout import End, Feature, linked_slots
from abio_env.lab.view import Column


def taught(task, count, turns, **dials):
    """A batch after the teacher's experiments, with its observations, estimator and estimates."""
    envs, estimator = mixed_batch([task], count, dials), Estimator()
    (observations, _), rows = envs.reset(seed=0), np.arange(count)
    tutor, actions = GraphTeacher(envs, 0, teacher), np.zeros(count, int)
    for turn in range(turns + 1):
        estimates = estimator.update(observations, rows, actions)
        if turn < turns:
            advice = tutor.advise()
            is_answer = [type(choice).__name__ == "Commit" for choice in tutor.choices]
            actions = np.where(is_answer, 0, advice)
            observations, _, ended, *_ = envs.step(actions)
            assert not ended.any()
    return envs, observations, estimator, estimates


def test_the_inverse_is_numpys():
    matrix = np.random.default_rng(0).normal(size=(6, 6))
    np.testing.assert_allclose(
        shifted_inverse(matrix, -0.5, 4.0), np.linalg.inv(4 * np.eye(6) - matrix / 2)
    )


def test_expectation_propagation_is_near_the_sum_over_every_subset():
    random, errors = np.random.default_rng(0), []
    subsets = np.array(list(itertools.product((0, 1), repeat=5)))
    for _ in range(10):
        design = random.normal(0, 2, (5, 5))
        readings = design @ (random.random(5) < 0.3) + random.normal(size=5)
        logs = [
            multivariate_normal.logpdf(
                readings, design @ on, np.eye(5) + 0.1 * design * on @ design.T
            )
            + on.sum() * np.log(0.3 / 0.7)
            for on in subsets
        ]
        priors = np.tile([0.3, 1.0, 0.1], (5, 1))
        posterior, _ = spike_and_slab(design.T @ design, design.T @ readings, priors)
        errors.append(np.abs(expit(posterior[:, 0]) - softmax(logs) @ subsets))
    assert np.mean(errors) < 0.03


@pytest.mark.parametrize("task", ["delta-v1", "conflict-v1", "identify_pathway-v1"])
def test_the_readings_are_those_of_the_typed_view(task):
    envs, _, estimator, _ = taught(task, 1, turns=6)
    view = envs.sights()[0].view
    read = view.readings.nonzero()[0]
    ours = estimator._episodes[0]._turn[Row.READ, read] * view.slots[read, Column.NOMINAL]
    np.testing.assert_allclose(ours, view.readings[read], rtol=1e-3)


def test_the_likeliest_suspect_is_mostly_the_real_one():
    envs, observations, _, estimates = taught("delta-v1", 16, turns=7, budget="unlimited")
    suspects = estimates.slots[..., Estimate.CHANCE].argmax(axis=1)
    signals = linked_slots(observations["wiring"][range(16), suspects, End.MODIFIER])
    assert np.mean(signals == envs.answer_keys()[:, 0]) >= 0.75  # one in eight by chance


def test_the_forecast_is_where_the_true_level_settles():
    dials = {"observation_noise": 0, "measure_noise": 0, "budget": "unlimited"}
    _, observations, estimator, _ = taught("intervene-v1", 8, turns=14, **dials)
    gaps = observations["slots"][..., Feature.GOAL_GAP].sum(axis=1)
    forecasts = [1 - episode._fit.progress[0] for episode in estimator._episodes.values()]
    assert np.median(np.abs(gaps - forecasts)) < 0.05


def test_the_likely_steps_are_mostly_the_keys():
    envs, _, _, estimates = taught("describe_the_world-v1", 8, turns=13)
    found = np.array(estimates.links)[..., Link.CHANCE] * ~np.eye(8, dtype=bool) > 0.5
    real = np.zeros((8, 9, 9), bool)
    for world, key in zip(real, envs.answer_keys(), strict=True):
        world[key[:-4:4], key[2:-4:4]] = True
    hits = np.count_nonzero(found & real[:, :8, :8])
    assert hits > 0.6 * max(found.sum(), real[:, :8, :8].sum())  # a sixth by chance
