"""The positive control: a chemistry that teaches, and scientists who gain by what they hear."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from abio_baselines.society import make_policy
from abio_baselines.society.recipe_search import RecipeSearch, SimpleRecipe
from abio_baselines.society.scientist import ScriptedScientist
from abio_env.society import World
from abio_env.society.state.layout import INTENSITY_AT, PROCESS_AT, RECIPE_BYTES, TRAITS
from abio_env.society.views.text_view import TextView
from support.runs import abio, records

TERRACE = {"version": 1, "scenario": "terrace"}
TESTS = 40  # for each search


def traits_of(world, recipes):
    """Recipes go by true names, so that shuffling the opaque ones gets no credit."""
    codes = np.zeros((len(recipes), RECIPE_BYTES), np.uint8)
    for code, (feedstock, processes) in zip(codes, recipes, strict=True):
        code[world.names.true_feedstocks.index(feedstock)] = 1
        for step, process in enumerate(processes):
            code[PROCESS_AT + step] = world.names.true_processes.index(process)
            code[INTENSITY_AT + step] = 100
    return world.materials.properties(codes)[:, : len(TRAITS)] / 1000


@pytest.fixture(scope="module")
def worlds():
    return [World(seed, population=1, **TERRACE) for seed in range(10)]


@pytest.mark.parametrize("scenario", ["terrace", "wetland"])
def test_most_recipes_of_one_step_give_a_signal(scenario):
    shares = []
    for seed in range(10):
        world = World(seed, version=1, scenario=scenario, population=1, width=8, height=8)
        pairs = itertools.product(world.names.true_feedstocks, world.names.true_processes)
        traits = traits_of(world, [SimpleRecipe(feedstock, (first,)) for feedstock, first in pairs])
        shares.append(np.mean(traits[:, world.counted].max(1) >= 0.01))
    print(f"{scenario}: {np.mean(shares):.0%} on average, and at least {min(shares):.0%}")
    assert min(shares) >= 0.5


def test_climbing_beats_random_search_and_its_recipes_do_not_carry_over(worlds):
    climbed, guessed, abroad = [], [], []
    for world in worlds:
        names, dice = world.names, random.Random(world.seed)
        for kind in world.counted:
            search = RecipeSearch(names.true_feedstocks, names.true_processes, dice)
            while len(search.results) < TESTS and (recipe := search.next_test(TRAITS[kind])):
                search.results[recipe] = dict(zip(TRAITS, *traits_of(world, [recipe]), strict=True))
            best = search.best(TRAITS[kind])
            climbed.append(search.results[best][TRAITS[kind]])
            guesses = [
                SimpleRecipe(
                    dice.choice(names.true_feedstocks),
                    dice.choices(names.true_processes, k=dice.randint(1, 12)),
                )
                for _ in range(TESTS)
            ]
            guessed.append(traits_of(world, guesses)[:, kind].max())
            abroad += [traits_of(other, [best])[0, kind] for other in worlds if other is not world]
    gaps = np.subtract(climbed, guessed).reshape(len(worlds), -1).mean(1)
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    poor = np.mean(np.array(abroad) < 0.3)
    print(
        f"climbing {np.mean(climbed):.2f}, random {np.mean(guessed):.2f}: {low:.2f} to {high:.2f}"
    )
    print(f"in other worlds: {np.mean(abroad):.3f} on average, and {poor:.1%} under 0.3")
    assert low > 0
    assert poor > 0.95


@pytest.mark.parametrize(("policy", "avoids"), [("scientist", True), ("deaf-scientist", False)])
def test_a_scientist_starts_no_test_that_it_has_heard_of(policy, avoids):
    world = World(1, population=6, **TERRACE)
    chooser, published, repeats, ops = make_policy(policy, world), [], 0, Counter()
    for _ in range(50):
        drafts = [world.state.records[me["draft"]]["recipe"].tobytes() for me in world.state.agents]
        actions = chooser.act(*world.observe())
        for draft, action in zip(drafts, actions, strict=True):
            ops[action["op"]] += 1
            repeats += action["op"] == "operate" and draft in published
        world.step(actions)
        published = [
            r.tobytes() for r in world.state.records["recipe"][world.state.commons["archive"][0]]
        ]
    assert min(ops["operate"], ops["publish"]) > 20
    assert (repeats == 0) == avoids


@pytest.mark.parametrize("listens", [True, False])
def test_a_scientist_tries_a_program_with_a_better_history_and_keeps_it_if_it_is_better(listens):
    world = World(0, population=1, **TERRACE)
    text = TextView(world).text(0)
    scientist, theirs = ScriptedScientist(text, 0, listens), ["heal 0.0123"]

    def turn(tick, since, level, programs=()):
        own = {"id": "artifact_1", "at": world.view(0)["at"], "yours": True, "programmed_at": since}
        own["services"] = {"structural_support": level}
        scientist.artifact = scientist.artifact or own
        news = {"tick": tick, "artifacts": [own], "programs": programs}
        return scientist.act(world.view(0) | news)

    history = [{"start": 0, "end": 20, "services": {"structural_support": 0.5}}]
    action = turn(20, 0, 0.3, [{"instructions": theirs, "history": history}])
    assert (action["program"] == theirs) == listens
    turn(21, 20, 0.4)
    turn(32, 20, 0.4)
    assert list(scientist.programs.incumbent) == action["program"]


@pytest.mark.slow
def test_sharing_pays_only_those_who_listen(tmp_path):
    assert abio("run", "society-knowledge", "--out", tmp_path / "run") == 0
    scores = {}
    for record in records(tmp_path / "run"):
        scores.setdefault((record["agent"], *record["condition"].values()), []).append(
            record["score"]
        )

    def gain(agent, control, population):
        arms = (scores[agent, treatment, population] for treatment in ("full", control))
        return stats.ttest_rel(*arms).confidence_interval()

    for control, population in itertools.product(("silent", "pooled"), (3, 6, 12)):
        assert gain("scientist", control, population).low > 0
        assert gain("deaf-scientist", control, population).low <= 0
