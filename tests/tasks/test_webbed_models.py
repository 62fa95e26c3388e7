"""Version 1 of `delta`, `diagnose`, `intervene` and `predict`, against SciPy and their claims."""

from collections import defaultdict

import numpy as np
import pytest

from abio_baselines.typed_agent import TypedAgent
from abio_env.chemistry.network import NOTHING
from abio_env.tasks.dials import DialError
from support.chemistry import fluxes_of, radau
from support.episodes import make, score_of
from support.slow import slow

NAMES = ("delta", "diagnose", "intervene", "predict")
every_task = pytest.mark.parametrize("task", [f"{name}-v1" for name in NAMES])
ENDS = ["reactant", "co_reactant", "product", "co_product"]


def worlds(task, count, **dials):
    env = make(task, **dials)
    for seed in range(count):
        env.reset(seed=seed)
        yield env.unwrapped


def model_of(lab):
    network = lab.network()
    network.reactions[:] = lab.world.model_reactions
    return network


def settled(network):
    return radau(network, np.array([0, 10]), 1e-5)[-1]


def actions_of(agent, env, seed):
    score_of(agent, env, seed)
    return [attempt["action"] for attempt in env.get_wrapper_attr("transcript")]


@every_task
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_a_world_without_a_fault_is_at_rest(task, difficulty):
    for lab in worlds(task, 3, difficulty=difficulty):
        network = model_of(lab) if task == "diagnose-v1" else lab.network()
        np.testing.assert_allclose(settled(network), network.levels, rtol=1e-4)


def test_signals_other_than_the_driver_move_deltas_target_too():
    misleading = 0
    for lab in worlds("delta-v1", 8):
        signals = np.flatnonzero(lab.world.species_terms["candidate"])
        for signal in signals[signals < lab.world.key[0]]:
            network = lab.network()
            network.reactions["rate"][network.reactions["product"] == signal] *= 4
            misleading += abs(settled(network)[-1] / network.levels[-1] - 1) > 0.1
    assert misleading > 0


def test_one_lever_can_carry_intervenes_target_to_its_goal():
    for lab in worlds("intervene-v1", 10):
        rows, terms = lab.network().reactions, lab.world.species_terms[-1]
        (real,) = rows[(lab.world.reaction_terms["prior"] < 1) & (rows["rate"] > 0)]
        ends = []
        for factor in (0, 4):
            network = lab.network()
            network.reactions["rate"][rows["product"] == real["modifier"]] *= factor
            ends.append(settled(network)[-1])
        assert min(ends) < terms["goal"] < max(ends)


def test_no_lever_touches_the_molecules_of_predicts_reaction():
    for lab in worlds("predict-v1", 20):
        world, rows = lab.world, lab.network().reactions
        (changed,) = rows[world.reaction_terms["role"] > 0]
        for species in set(changed[ENDS].tolist()) - {NOTHING}:
            touching = [species in ends for ends in rows[ENDS].tolist()]
            assert not world.species_terms["cap"][species]
            assert not world.reaction_terms["cap"][touching].any()


def test_twins_join_the_same_molecules_with_the_same_flux():
    for lab in worlds("diagnose-v1", 20):
        model, fluxes = model_of(lab), defaultdict(list)
        rows = model.reactions
        for ends, flux in zip(rows[ENDS].tolist(), fluxes_of(rows, model.levels), strict=True):
            fluxes[ends].append(flux)
        first, second = np.transpose([pair for pair in fluxes.values() if len(pair) == 2])
        assert len(first) == lab.setup.dials.twins
        np.testing.assert_allclose(first, second)


@pytest.mark.parametrize(("dial", "value"), [("twins", 20), ("chords", 5)])
def test_more_than_the_web_has_room_for_is_refused(dial, value):
    with pytest.raises(DialError, match=dial):
        make("diagnose-v1", **{dial: value})


@every_task
def test_the_reference_wins_within_its_budget_at_quarter_octaves_of_each_cap(task):
    env, scores = make(task), []
    for seed in range(10):
        scores.append(score_of("reference", env, seed))
        attempts = env.get_wrapper_attr("transcript")
        caps = {lever["name"]: lever["cap"] for lever in env.reset(seed=seed)[1]["brief"]["levers"]}
        for action in (attempt["action"] for attempt in attempts if attempt["action"].get("value")):
            steps = 4 * np.log2(action["value"] / caps[action["lever"]])
            assert steps == pytest.approx(round(steps), abs=1e-6)
    assert np.mean(scores) >= 0.8


@pytest.mark.parametrize("task", ["delta-v1", slow("intervene-v1"), slow("predict-v1")])
def test_the_reference_does_worse_without_the_webs_levers(task, monkeypatch):
    env, levers = make(task, split="test"), TypedAgent.levers
    board = env.unwrapped.setup.plan.arguments[0]

    def beyond_the_web(agent):
        truth = env.get_wrapper_attr("truth")()
        web = truth["molecules"][: board.background.species]
        web += truth["reactions"][: board.background.reactions]
        return np.setdiff1d(levers(agent), [agent.names.index(row["name"]) for row in web])

    whole = [score_of("reference", env, seed) for seed in range(20)]
    monkeypatch.setattr(TypedAgent, "levers", beyond_the_web)
    narrowed = [score_of("reference", env, seed) for seed in range(20)]
    assert np.mean(narrowed) < np.mean(whole) - 0.1


@every_task
def test_the_budget_runs_out_before_the_turns_do(task):
    env = make(task)
    for seed in range(3):
        paid = [each for each in actions_of("tinkerer", env, seed) if each["verb"] != "wait"]
        costs = env.reset(seed=seed)[1]["brief"]["costs"]
        spent = sum(costs.get(each["verb"], 0) for each in paid)
        assert spent > env.unwrapped.setup.dials.budget - costs["intervene"]
        assert len(paid) < env.unwrapped.setup.dials.max_turns


def test_a_tinkerer_keeps_the_price_of_steering():
    env = make("intervene-v1", budget=9)
    for seed in range(5):
        verbs = [action["verb"] for action in actions_of("tinkerer", env, seed)]
        assert verbs.count("measure") <= 4
        assert "intervene" not in verbs[:10]
        assert "intervene" in verbs[10:]


@pytest.mark.parametrize("task", [f"{name}-v0" for name in NAMES])
def test_the_reference_of_version_0_ignores_prices(task):
    free, priced = make(task), make(task, budget=60, intervene_cost=1, measure_cost=4)
    for seed in range(3):
        assert actions_of("reference", free, seed) == actions_of("reference", priced, seed)
