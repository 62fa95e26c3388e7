"""The search for a structure, and the agents that use it."""

from pathlib import Path

import numpy as np
import pytest

from abio_baselines import AGENTS, AgentContext
from abio_baselines.inference.theorist import design, priors
from abio_baselines.inference.theorist.laws import (
    GRID,
    SIGMOID,
    Effect,
    Factor,
    law_within,
    visits_between,
)
from abio_baselines.inference.theorist.model import (
    Layout,
    Reaction,
    Step,
    drain,
    mass_action,
    regulations,
    speed,
    supply,
    turnover,
)
from abio_baselines.inference.theorist.scoring import Scorer
from abio_baselines.inference.theorist.screening import Screen
from abio_baselines.inference.theorist.search import Search
from abio_env.theories import Protocol, simulate
from abio_env.theories.fitting.batch import Series, Settings
from support.episodes import make
from support.runs import abio, records, run_spec

REST = {"a": 2.0, "b": 0.5, "c": 1.0}
SIZES = np.array(list(REST.values()))
RISE = (2.0, 0.5, 1.0)  # the logarithms of a sigmoid's constants
PLAIN = turnover(0, 0.5) | turnover(1, 0.4) | turnover(2, 0.6)
DOSES = [(name, level) for name in REST for level in (4.0, 0.1)]


def regulated(model, step, cause):
    return model | {step: model[step]._replace(regulators=(Factor(SIGMOID, (cause,), RISE),))}


def pulses(name, level):
    return Protocol({turn: {name: level} for turn in range(3)})


def series_of(model):
    """With exact readings, which `simulate` makes from the model's text."""
    text, series = Layout(model, SIZES).written(list(REST), 1.0), []
    for name, level in DOSES:
        curves = simulate(text, REST, pulses(name, level * REST[name]))
        readings = np.transpose([curves[each][1:] for each in REST]) / SIZES
        schedule = pulses(name, level).schedule(list(REST))
        series.append(Series(np.ones(12), schedule, readings, np.full((12, 3), 0.02)))
    return series


def scorer_on(model):
    settings = Settings(1e-5, precision=np.float32)
    return Scorer(series_of(model), SIZES, 0.02, priors.textbook(), settings)


def test_a_written_model_runs_as_the_search_ran_it():
    binding, store = Step((0, 1), (2,)), Step((0,), (5,))
    pairs = [(step, Step(step.products, step.reactants)) for step in (binding, store)]
    model = PLAIN | {step: mass_action(step, 0.2) for pair in pairs for step in pair}
    model |= turnover(5, 0.05) | {speed(5): Reaction(1.4, ())}
    model |= dict.fromkeys([supply(1), Step((), (1,), 1)], Reaction(0.2, ()))
    model = regulated(regulated(model, drain(2), 5), store, 1)
    problem = (scorer := scorer_on(model)).problem(model)
    problem.loss(problem.point)
    assert np.abs(scorer.data[0].residuals).max() < 0.01


def test_the_screen_finds_a_missing_regulator_and_foretells_its_gain():
    scorer, random = scorer_on(regulated(PLAIN, supply(2), 0)), np.random.default_rng(0)
    wrong = scorer.fit(regulated(PLAIN, supply(2), 1))
    best = Screen(scorer, wrong.model, 2, random).revisions(1)[0]
    assert [factor.inputs for _, factor in best.dropped] == [(1,)]
    # To first order, more supply is the same as less removal.
    ((step, cause, curve, relay),) = best.added
    assert (cause, relay, np.sign(step.makes(2) * curve[-1])) == (0, 0, 1)
    gain = scorer.fit(regulated(PLAIN, supply(2), 0)).score - wrong.score
    assert gain > best.promise > 50


@pytest.mark.slow
def test_the_search_posits_the_molecule_that_relays_a_signal_and_stops_early():
    truth = regulated(PLAIN | turnover(3, 0.2), supply(3), 0)
    truth = regulated(regulated(truth, supply(1), 3), supply(2), 3)
    search = Search(SIZES, 0.02, priors.textbook(), np.random.default_rng(0))
    assert search.improve(series_of(truth), 20) < 10
    found = regulations(search.rivals[0].model)
    links = {(min(*factor.inputs, 3), min(*step.members, 3)) for step, factor in found}
    assert links == {(0, 3), (3, 1), (3, 2)}


def test_a_substrates_law_keeps_its_reactant_first():
    rising, visits = np.log(GRID), visits_between(0.1, 4)
    effects, random = (
        [Effect(0, -rising, visits), Effect(7, rising, visits)],
        np.random.default_rng(0),
    )
    library = priors.textbook().substrates
    assert library.imitate([effects], {}, random)[0].inputs == (7, 0)
    assert library.imitate([effects], {}, random, ordered=True)[0].inputs == (0, 7)


def test_a_loosened_law_has_free_powers_and_is_the_listed_one_where_they_are_1():
    law = law_within("b + exp(-x/K)", K=(1, 2), b=(0.1, 0.2))
    assert law.loosened.listed is law
    assert law.loosened.constants == ["K", "b", "w", "nK"]
    plain, bent = law.loosened.curves(np.log([[2, 0.1, 1, 1], [2, 0.1, 0.5, 3]]))
    assert plain == pytest.approx(law.curves(np.log([[2, 0.1]]))[0])
    expected = np.log((0.1 + np.exp(-((GRID / 2) ** 3))) / (0.1 + np.exp(-1 / 8))) / 2
    assert bent[0] == pytest.approx(expected)


def test_measures_go_where_most_is_unknown_and_one_to_a_turn():
    variances = np.array([[1.0, 0.9], [1e-8, 1e-3], [0.5, 0.5]])
    allowed = np.array([[True, True], [True, True], [False, False]])
    information, chosen = design.measures(np.diag(variances.ravel()), allowed, 5, 0.05, 0.01)
    assert chosen == {0: 0, 1: 1}
    precisions = 0.05**-2 + 0.01**-2 * np.array([[1, 0], [0, 1], [0, 0]])
    assert information == pytest.approx(np.log1p(variances * precisions).sum() / 2)


def play(name, task, level, seed, **options):
    env = make(task, level=level, split="train")
    agent = AGENTS[name](AgentContext(task, "typed", None, None, 0), **options)
    (observation, info), done, actions = env.reset(seed=seed), False, []
    while not done:
        actions.append(agent.act(observation, info))
        observation, score, done, _, info = env.step(actions[-1])
    assert env.unwrapped.metrics()["rejections"] == 0
    return score, env.unwrapped.metrics(), actions


@pytest.mark.parametrize(
    "task", [pytest.param("theorize-v0", marks=pytest.mark.slow), "theorize-v1"]
)
@pytest.mark.parametrize("name", ["reference", "insider"])
def test_both_searches_solve_level_one(name, task):
    assert np.median([play(name, task, 1, seed, effort=0.3)[0] for seed in range(3)]) > 0.8


def test_the_same_effort_gives_the_same_episode_and_a_fixed_design_other_experiments():
    first, second, fixed = (
        play("reference", "theorize-v1", 2, 0, effort=0.2, design=design)[2]
        for design in ("chosen", "chosen", "fixed")
    )
    assert first == second
    assert first[:36] == fixed[:36]
    assert first[:-1] != fixed[:-1]


@pytest.mark.parametrize("options", [{"effort": 0}, {"effort": "high"}, {"design": "best"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        AGENTS["insider"](AgentContext("theorize-v1", "typed", None, None, 0), **options)


def test_a_run_resumes_and_verifies(tmp_path):
    keys = {"task": "theorize-v0", "agents": ["linear", "random"], "dials": {"level": 2}}
    first = records(run_spec(tmp_path, trials=1, **keys))
    run = run_spec(tmp_path, trials=2, **keys)
    assert [record for record in records(run) if record["index"] == 0] == first
    assert first[0]["score"] > 0.1
    assert abio("verify", run) == 0


def test_a_stored_run_verifies():
    assert abio("verify", Path(__file__).parents[1] / "fixtures/theorize-run") == 0
