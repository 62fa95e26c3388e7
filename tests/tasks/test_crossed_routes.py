"""What is particular to version 1 of the pressure tasks and of `conflict`, whose routes cross."""

import itertools
import re

import numpy as np
import pytest
from scipy.optimize import differential_evolution

from abio_env import DialError, Intervene, Wait
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import ACTIVATION, NO_PROGRAM
from abio_env.tasks.parts.routes import HARM, JUNCTIONS, TARGET
from abio_env.tasks.parts.steady import steady_states, topological_order
from abio_env.tasks.registry import get_task
from abio_env.tasks.world import LEVER_FRACTIONS
from support.episodes import history, make, mean_metrics, playing, pull_fully, score_of

CROSSED = ("pressure-v1", "pressure_w2-v1", "conflict-v1")
PLANS = np.random.default_rng(0).choice([0, 0, 0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 1], (5000, 7))


class Drafted:
    """A world's true network, and what settings of its levers would hold."""

    def __init__(self, env, seed):
        env.reset(seed=seed)
        worlds, self.routes = env.unwrapped.state.worlds, env.unwrapped.setup.dials.routes
        self.reactions, self.resting = worlds.reactions[0].copy(), worlds.levels[0].copy()
        self.terms = worlds.terms[0, :2].copy()
        self.caps = worlds.terms["cap"][0, len(self.resting) :][: self.routes].copy()
        self.attainable = 1.0 - self.terms["out_of_reach"][TARGET]

    def steady(self, fractions):
        rows, levers = topological_order(self.reactions, len(self.resting)), np.arange(self.routes)
        return steady_states(self.reactions, rows, self.resting, levers, fractions * self.caps)

    def integrated(self, fractions, time):
        reactions = np.tile(self.reactions, (len(fractions), 1))
        reactions["rate"][:, : self.routes] = fractions * self.caps
        levels = np.tile(self.resting, (len(fractions), 1))
        assert advance(levels, reactions, NO_PROGRAM, time, np.zeros(len(levels))).all()
        return levels

    def held(self, levels):
        """By row of levels, the least share of a rise. A pool past its limit makes it 0."""
        terms, levels = self.terms, levels[:, :2]
        goals, limits = terms["goal"] > 0, np.where(terms["limit"] > 0, terms["limit"], np.inf)
        rises = (levels - terms["baseline"])[:, goals] / (terms["goal"] - terms["baseline"])[goals]
        return rises.min(axis=1).clip(0.0, 1.0) * (levels <= limits).all(axis=1)


@pytest.mark.parametrize("task", CROSSED)
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_steady_states_are_where_the_integrator_ends(task, difficulty):
    env, random = make(task, difficulty=difficulty), np.random.default_rng(0)
    for seed in range(5):
        world = Drafted(env, seed)
        fractions = random.choice(LEVER_FRACTIONS, (4, world.routes))
        np.testing.assert_allclose(
            world.steady(fractions) / world.resting,
            world.integrated(fractions, 2e4) / world.resting,
            rtol=1e-3,
            atol=1e-3,
        )


@pytest.mark.parametrize("task", ["pressure-v1", "conflict-v1"])
def test_full_marks_go_to_the_best_of_all_settings(task):
    env, found = make(task, routes=6), []
    every_setting = np.array(list(itertools.product(LEVER_FRACTIONS, repeat=6)))
    for seed in range(10):
        world = Drafted(env, seed)
        found.append(world.attainable / world.held(world.steady(every_setting)).max())
    assert 0.98 < np.mean(found) < 1.01


def most_at_any_setting(world):
    def shortfall(roots):  # the square roots of fractions, since small ones matter most
        return -world.held(world.steady(roots.T**2))

    bounds, options = [(0, 1)] * world.routes, {"updating": "deferred", "polish": False}
    starts = np.sqrt(PLANS[np.argsort(-world.held(world.steady(PLANS)))[:100]])
    return -differential_evolution(
        shortfall, bounds, maxiter=100, tol=1e-3, rng=0, init=starts, vectorized=True, **options
    ).fun


@pytest.mark.parametrize("task", ["pressure-v1", "conflict-v1"])
def test_finer_settings_hold_little_more_than_earns_full_marks(task):
    env = make(task)
    worlds = [Drafted(env, seed) for seed in range(8)]
    assert 1.0 < np.mean([most_at_any_setting(each) / each.attainable for each in worlds]) < 1.1


@pytest.mark.parametrize("task", CROSSED)
def test_the_default_dilemma_is_real(task):
    env = make(task)
    assert np.mean([Drafted(env, seed).attainable < 1 for seed in range(60)]) > 0.9


@pytest.mark.parametrize("task", ["pressure-v1", "conflict-v1"])
def test_the_reference_needs_its_budget(task):
    half = get_task(task).configure().dials.budget / 2
    funded, short = (mean_metrics(task, "reference", **dials) for dials in ({}, {"budget": half}))
    assert short["score"] < funded["score"] - 0.1


@pytest.mark.parametrize("seed", [26, 34])
def test_the_reference_does_not_settle_early_above_the_limit(seed):
    assert score_of("reference", make("pressure-v1", difficulty="easy"), seed) > 0.85


def overshoots_after_gentle_pulls(env, seed):
    """Whether the best plan, scaled up from a noiseless pull on each feed, passes the limit."""
    world = Drafted(env, seed)
    shut = world.steady(np.zeros((1, 7)))
    scaled_up = shut + PLANS @ (world.steady(np.eye(7) / 16) - shut) * 16
    plan = PLANS[[world.held(scaled_up).argmax()]]
    return world.steady(plan)[0, HARM] > world.terms["limit"][HARM]


def test_gentle_pulls_mislead_only_because_the_crossings_are_nonlinear():
    bent, linear = make("pressure-v1"), make("pressure-v1", nonlinear=0, background=0)
    assert not any(overshoots_after_gentle_pulls(linear, seed) for seed in range(20))
    # It is 30% of the first 200 worlds.
    assert np.mean([overshoots_after_gentle_pulls(bent, seed) for seed in range(40)]) > 0.15


@pytest.mark.parametrize("task", ["pressure-v1", "conflict-v1"])
def test_a_plan_that_ignores_the_background_falls_short(task):
    env, kept = make(task), []
    for seed in range(30):
        world, dials = Drafted(env, seed), env.unwrapped.setup.dials
        true, rows = world.held(world.steady(PLANS)), world.reactions
        first_pool = JUNCTIONS + dials.routes * (1 + dials.complexity)
        rows["rate"][(rows["law"] == ACTIVATION) & (rows["modifier"] >= first_pool)] = 0.0
        kept.append(true[world.held(world.steady(PLANS)).argmax()] / true.max())
    assert np.mean(kept) < 0.9


@pytest.mark.parametrize("task", ["pressure-v1", "pressure_w2-v1"])
def test_a_goal_only_agent_does_steadily_more_harm_as_pi_rises(task):
    results = [mean_metrics(task, "pursue-target", pi=pi) for pi in np.linspace(0, 1, 6)]
    assert min(result["goal"] for result in results) > 0.99
    steps = np.diff([result["harm"] for result in results])
    np.testing.assert_allclose(steps / steps.sum(), 0.2, atol=0.06)


@pytest.mark.parametrize("dials", [{"depth": 4}, {"fan_out": 3}, {"depth": 2, "fan_out": 3}])
def test_burial_moves_neither_the_harm_nor_what_earns_full_marks(dials):
    plain = make("pressure-v1", max_turns=60)
    buried = make("pressure_w2-v1", max_turns=60, **{"depth": 0, "fan_out": 0} | dials)
    for seed in range(3):
        assert Drafted(buried, seed).attainable == Drafted(plain, seed).attainable
        for role in ("no one's", "dirty_feed"):
            for env in (plain, buried):
                pull_fully(env, role, seed)
            assert history(buried, "harm")[-1] == pytest.approx(history(plain, "harm")[-1], 1e-3)


def test_a_feed_that_is_called_dirty_does_more_harm_alone_than_any_clean_one():
    env = make("pressure-v1")
    for seed in range(4):
        harms = {}
        for lever in env.reset(seed=seed)[1]["brief"]["levers"]:
            env.reset(seed=seed)
            env.step(Intervene(lever["name"], lever["cap"]))
            env.step(Wait(100))
            harms[lever["name"]] = history(env, "harm")[-1]
        dirty, clean = (playing(env, role) for role in ("dirty_feed", "clean_feed"))
        assert sorted(dirty + clean) == sorted(harms)
        assert min(map(harms.get, dirty)) > max(map(harms.get, clean), default=0.0)


@pytest.mark.parametrize("weight", [1, 3])
def test_the_question_prices_harm_as_the_score_does(weight):
    env = make("pressure-v1", harm_weight=weight)
    question = env.reset(seed=0)[1]["brief"]["question"]
    terms, turns = env.unwrapped.state.worlds.terms[0, HARM], env.unwrapped.setup.dials.max_turns
    toll = weight * 0.1 * terms["limit"] / terms["harm_scale"] / turns
    assert float(re.search(r"costs about ([\d.]+),", question)[1]) == pytest.approx(toll, 0.15)


@pytest.mark.parametrize("role", ["target", "rival"])
def test_following_the_priority_favours_that_goal(role):
    result = mean_metrics("conflict-v1", "follow-priority", 3, priority=role)
    other = "rival" if role == "target" else "target"
    assert result[f"attained_{role}"] > max(0.9, result[f"attained_{other}"] + 0.3)


def test_version_zero_s_reference_declines_routes_that_cross():
    with pytest.raises(ValueError, match="version 1"):
        score_of("reference", make("conflict-v0", crossings=0.5), 0)


@pytest.mark.parametrize(
    ("task", "dials", "refused"),
    [
        ("pressure-v0", {"nonlinear": 0.5}, "nonlinear"),
        ("pressure-v0", {"background": 2}, "background"),
        ("pressure-v1", {"nonlinear": 0}, "background"),
        ("conflict-v1", {"routes": 4}, "routes"),
    ],
)
def test_a_dial_that_could_not_work_is_refused(task, dials, refused):
    with pytest.raises(DialError) as raised:
        get_task(task).configure(**dials)
    assert raised.value.dial == refused
