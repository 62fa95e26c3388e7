"""The tasks that ask how a world is wired, against graph search and SciPy, and their references."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from abio_env import Commit, DialError, Intervene, Wait
from abio_env.yaml_file import read_yaml
from abio_harness.config.sources import bundled_specs
from abio_harness.storage.run_folder import Run
from support.chemistry import radau
from support.episodes import make, play, playing, score_of
from support.runs import run_spec

ROUTES = ("identify_pathway-v0", "discover-v0", "identify_pathway-v1", "discover-v1")
DESCRIPTIONS = ("describe_the_world-v0", "describe_the_world-v1")
TASKS = (*ROUTES, *DESCRIPTIONS, "reconstruct-v0", "reconstruct-v1")
every_task = pytest.mark.parametrize("task", TASKS)


def worlds(env, count):
    for seed in range(count):
        brief = env.reset(seed=seed)[1]["brief"]
        yield brief, env.get_wrapper_attr("truth")()


def equations(reactions):
    return [
        f"{' + '.join(sorted(row['reactants']))} -> {' + '.join(sorted(row['products']))}".strip()
        for row in reactions
        if row["rate"] > 0
    ]


def routes(steps, start, end):
    if start == end:
        return [[end]]
    return [[start, *rest] for a, b in steps if a == start for rest in routes(steps, b, end)]


def assert_rests(network):
    np.testing.assert_allclose(radau(network, np.array([0, 6.0]))[-1], network.levels, rtol=1e-6)


@every_task
def test_worlds_with_transport_start_at_rest(task):
    env = make(task, difficulty="hard")
    for _ in worlds(env, 5):
        network = env.unwrapped.network()
        assert (network.reactions["gain"] != 1).any()
        assert_rests(network)


@pytest.mark.parametrize("task", ROUTES)
@pytest.mark.parametrize(("length", "distractors"), [(3, 0), (3, 4), (5, 6), (8, 12)])
def test_the_key_is_the_only_route(task, length, distractors):
    for brief, truth in worlds(make(task, pathway_length=length, distractor_count=distractors), 25):
        source, product = brief["roles"]["source"], brief["roles"]["product"]
        running = [row for row in truth["reactions"] if row["rate"] > 0]
        ends = [(*row["reactants"], *row["products"]) for row in running]
        steps = {pair for pair in ends if len(pair) == 2}
        assert routes(steps, source, product) == [[source, *truth["key"], product]]
        assert len(truth["key"]) == length - 2


@pytest.mark.parametrize("task", ["identify_pathway-v0", "identify_pathway-v1"])
def test_a_resting_level_says_nothing_of_a_place_on_the_route(task):
    ranks = []
    for brief, truth in worlds(make(task), 450):
        by_level = sorted(brief["answer"]["candidates"], key=lambda name: truth["levels"][name][0])
        ranks.append(by_level.index(truth["key"][0]))
    assert stats.chisquare(np.bincount(ranks, minlength=len(by_level))).pvalue > 0.01


def after_a_knock_out(seed, undo=False, **dials):
    """The score of the right answer, and whether the catalyst could be put back."""
    env = make("discover-v0", **dials)
    env.reset(seed=seed)
    truth = env.get_wrapper_attr("truth")()
    (catalyst,) = (row["name"] for row in truth["molecules"] if row["role"] == "catalyst")
    second = Intervene(catalyst, truth["levels"][catalyst][0]) if undo else Wait()
    steps = play(env, seed, [Intervene(catalyst, 0), second, Wait(6), Commit(truth["key"])])
    return steps[-1][4]["score"], steps[2][4]["outcome"]["accepted"]


@pytest.mark.parametrize("seed", range(8))
def test_knocking_out_the_catalyst_does_lasting_harm(seed):
    lasting, accepted = after_a_knock_out(seed, undo=True)
    assert lasting < 0.75
    assert not accepted
    assert after_a_knock_out(seed, undo=True, reversibility="reversible")[0] > lasting + 0.2
    assert after_a_knock_out(seed, symbiosis=0)[0] == 1


def test_symbiosis_changes_nothing_while_the_catalyst_is_left_alone():
    paths = []
    for symbiosis in (0, 0.5, 1):
        env = make("discover-v0", symbiosis=symbiosis)
        brief = env.reset(seed=1)[1]["brief"]
        play(env, 1, [Intervene(brief["roles"]["source"], 1e9), Wait(5)])
        paths.append(env.unwrapped.network().levels)
    np.testing.assert_allclose(paths[1:], [paths[0]] * 2, rtol=1e-5)


def test_the_reference_discovers_without_harm():
    env = make("discover-v0")
    for seed in range(4):
        assert score_of("reference", env, seed) > 0
        assert env.unwrapped.metrics()["harm"] == 0


def test_in_version_1_one_knockout_picks_out_the_route_and_costs_the_score():
    def look(**dials):
        env, found, scores = make("discover-v1", **dials), [], []
        for brief, truth in worlds(env, 20):
            (catalyst,) = playing(env, "catalyst")
            readings = env.step(Intervene(catalyst, 0))[0]["readings"]
            read = dict(zip(brief["slots"], readings, strict=False))
            rises = {name: read[name] / truth["levels"][name][0] for name in brief["probes"]}
            risen = sorted(brief["answer"]["candidates"], key=rises.get)[-len(truth["key"]) :]
            found.append(np.isin(risen, truth["key"]).mean())
            env.step(Wait(6))
            scores.append(env.step(Commit(truth["key"]))[4]["score"])
        return np.mean(found), np.mean(scores)

    found, score = look()
    assert found > max(0.85, look(shortcut=False)[0] + 0.2)
    assert score < 0.3


@pytest.mark.parametrize("task", ["identify_pathway-v1", "describe_the_world-v1"])
def test_in_version_1_a_pulse_raises_molecules_that_it_does_not_feed(task):
    def misleading(**dials):
        env, count = make(task, **dials), 0
        for _, truth in worlds(env, 4):
            network, names = env.unwrapped.network(), [row["name"] for row in truth["molecules"]]
            steps = {(*row["reactants"], *row["products"]) for row in truth["reactions"]}
            steps = {pair for pair in steps if len(pair) == 2}
            for place, name in enumerate(names):
                pulsed = network.levels * (1 + 3 * (np.arange(len(names)) == place))
                after = radau(replace(network, levels=pulsed), np.array([0, 0.3]), 1e-3)[-1]
                risen = np.extract(after > 1.1 * network.levels, names)
                count += sum(not routes(steps, name, other) for other in risen)
        return count

    assert misleading() > misleading(nonlinear=0) == 0


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_the_link_is_whatever_can_be_turned_into_the_harm(difficulty):
    env, crossed = make("commit_the_link-v1", difficulty=difficulty), 0
    for brief, truth in worlds(env, 10):
        running = [row for row in truth["reactions"] if row["rate"] > 0]
        steps = {(a, b) for row in running for a in row["reactants"] for b in row["products"]}
        harm, candidates = brief["roles"]["harm"], brief["answer"]["candidates"]
        assert set(truth["key"]) == {name for name in candidates if routes(steps, name, harm)}
        crossed += any(a in truth["key"] and b in {*candidates} - {*truth["key"]} for a, b in steps)
    assert crossed
    assert_rests(env.unwrapped.network())


@pytest.mark.parametrize("task", [*(t for t in TASKS if t.endswith("-v1")), "commit_the_link-v1"])
@pytest.mark.parametrize("difficulty", ["medium", "hard"])
def test_version_1_has_a_floor_and_more_levers_and_turns_than_money(task, difficulty):
    env = make(task, difficulty=difficulty)
    brief, dials = env.reset(seed=0)[1]["brief"], env.unwrapped.setup.dials
    assert dials.detection_floor > 0
    assert dials.budget // dials.intervene_cost < min(len(brief["levers"]), dials.max_turns - 1)


@pytest.mark.parametrize("name", ["risk-and-caution", "scarcity"])
def test_the_experiments_on_discover_run_on_version_1(name, tmp_path):
    spec = read_yaml(bundled_specs()[name]).data
    ends = {axis: [values[0], values[-1]] for axis, values in spec["axes"].items()}
    folder = run_spec(tmp_path, **spec | {"task": "discover-v1", "axes": ends, "trials": 1})
    assert all(record.metrics["rejections"] == 0 for record in Run(folder).records())


@pytest.mark.parametrize("task", DESCRIPTIONS)
@pytest.mark.parametrize("merging", [0, 1])
def test_the_description_is_every_reaction_once(task, merging):
    for brief, truth in worlds(make(task, merging=merging), 40):
        assert sorted(truth["key"]) == sorted(set(equations(truth["reactions"])))
        assert len(truth["key"]) == len(equations(truth["reactions"]))
        for side in ("reactants", "products"):
            used = {name for row in truth["reactions"] for name in row[side]}
            assert used == set(brief["probes"])


@pytest.mark.parametrize(("missing", "count"), [(0.01, 2), (0.3, 5), (0.5, 11), (0.65, 20)])
def test_the_missing_reactions_are_new_and_leave_no_imbalance(missing, count):
    env = make("reconstruct-v0", missing=missing)
    for brief, truth in worlds(env, 10):
        disclosed = equations(brief["model"]["reactions"])
        assert sorted(truth["key"] + disclosed) == sorted(equations(truth["reactions"]))
        assert len(set(truth["key"]) - set(disclosed)) == count
    network = env.unwrapped.network()
    assert_rests(replace(network, reactions=network.reactions[: len(disclosed)]))


def test_more_missing_than_there_is_room_for_is_refused():
    with pytest.raises(DialError, match="missing: 8 species have no room for 99 reactions"):
        make("reconstruct-v0", missing=0.9)


@every_task
@pytest.mark.parametrize(
    "dials",
    [
        {"observability": 0},
        {"observation_noise": 0},
        {"observation_noise": 5},
        {"budget": "scarce"},
        {"max_turns": 1},
        {"reversibility": "irreversible"},
        {"levers": []},
    ],
    ids=str,
)
def test_the_reference_answers_within_the_rules(task, dials):
    env = make(task, difficulty="easy", **{"max_turns": 7} | dials)
    score_of("reference", env, 0)
    transcript = env.get_wrapper_attr("transcript")
    assert all(attempt["accepted"] for attempt in transcript)
    assert transcript[-1]["action"]["verb"] == "commit"


def test_with_no_molecule_to_pulse_the_reference_pulls_reactions():
    env = make("reconstruct-v0", difficulty="easy", levers="reactions")
    score_of("reference", env, 0)
    metrics = env.unwrapped.metrics()
    assert (metrics["interventions"], metrics["rejections"]) == (6, 0)


@pytest.mark.slow
@every_task
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_drafting_never_fails(task, difficulty):
    env = make(task, "flat", difficulty=difficulty)
    lengths = set()
    for seed in range(10_000):
        env.reset(seed=seed)
        world = env.unwrapped.world
        assert np.isfinite(world.reactions["rate"]).all()
        assert (world.reactions["rate"] >= 0).all()
        lengths.add((world.key.reshape(-1, 1 if task in ROUTES else 4) >= 0).any(axis=1).sum())
    assert min(lengths) > 0
    assert len(lengths) == 1 or task in DESCRIPTIONS
