"""`abio dataset --format minari`, read back by Minari."""

import minari
import numpy as np
import pytest

from abio_env.lab.moves import ENDINGS
from support.episodes import FLAT_TASKS, assert_same
from support.runs import abio, outside, records, run_spec

TRAIN = {"split": "train"}
MASKED = outside("Masked", "masked", "flat")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "run/minari"))
    return tmp_path / "run/minari"


def assert_holds_its_records(run, agent):
    stored = records(run)
    for task in {record["task"] for record in stored}:
        dataset = minari.load_dataset(f"{task}-{agent}-v0")
        env = dataset.recover_environment()
        played = [record for record in stored if record["task"] == task]
        seeds = [each["seed"] for each in dataset.storage.get_episode_metadata(range(len(played)))]
        for episode, seed, record in zip(dataset, seeds, played, strict=True):
            steps = [env.reset(seed=seed), *map(env.step, episode.actions)]
            attempts = env.get_wrapper_attr("transcript")
            for attempt, action in zip(attempts, record["actions"], strict=True):
                # Two nudges reach the next fraction, but for rounding.
                value = {"value": pytest.approx(action["value"])} if "value" in action else {}
                assert attempt["action"] == action | value
            for row, (seen, *_, info) in enumerate(steps):
                kept = episode.observations
                is_graph = isinstance(kept, dict)
                assert_same({k: v[row] for k, v in kept.items()} if is_graph else kept[row], seen)
                assert_same(episode.infos["action_mask"][row], info["action_mask"])
            assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
            assert episode.rewards.sum() == record["score"]
            assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
            assert ENDINGS[episode.infos["terminal_reason"][-1]] == record["terminal_reason"]


@pytest.mark.parametrize("view", ["flat", "graph"])
def test_every_tasks_episodes_come_back_with_their_masks(tmp_path, view):
    agents = [MASKED | {"view": view}]
    run = run_spec(tmp_path, task=FLAT_TASKS, agents=agents, dials=TRAIN, trials=2)
    assert abio("dataset", run, "--format", "minari") == 0
    assert len(minari.list_local_datasets()) == len(FLAT_TASKS)
    assert_holds_its_records(run, "masked")


def test_a_relative_path_will_do(tmp_path, monkeypatch):
    run = run_spec(tmp_path, agents=[MASKED], dials=TRAIN, trials=1)
    monkeypatch.chdir(tmp_path)
    assert abio("dataset", "run", "--format", "minari") == 0
    assert_holds_its_records(run, "masked")


def test_the_reference_teaches_in_the_graph_view(tmp_path):
    tasks, dials = (
        ["reconstruct-v0", "identify_pathway-v0", "predict-v0"],
        TRAIN | {"difficulty": "easy"},
    )
    agents = [{"name": "reference", "view": "graph"}]
    run = run_spec(tmp_path, task=tasks, agents=agents, dials=dials, trials=1)
    assert abio("dataset", run, "--format", "minari") == 0
    assert_holds_its_records(run, "reference")


def test_each_cell_that_can_be_spelled_has_a_dataset(tmp_path):
    agents = [MASKED, "random", outside("Sampler", "unmasked", "flat")]
    axes = {"difficulty": ["easy", "hard"]}
    run = run_spec(tmp_path, task="pressure-v0", agents=agents, dials=TRAIN, axes=axes)
    assert abio("dataset", run, "--format", "minari") == 0
    assert {name: len(minari.load_dataset(name)) for name in minari.list_local_datasets()} == {
        "pressure-v0-masked-difficulty-easy-v0": 3,
        "pressure-v0-masked-difficulty-hard-v0": 3,
        "pressure-v0-unmasked-difficulty-easy-v0": 3,
        "pressure-v0-unmasked-difficulty-hard-v0": 3,
    }


@pytest.mark.parametrize("view", ["flat", "graph"])
def test_episodes_with_rejections_are_kept(tmp_path, view):
    agents, tasks = [outside("Sampler", "unmasked", view)], ["pressure-v1", "reconstruct-v1"]
    run = run_spec(tmp_path, task=tasks, agents=agents, dials=TRAIN)
    assert abio("dataset", run, "--format", "minari") == 0
    for task in tasks:
        played = [record for record in records(run) if record["task"] == task]
        assert sum(record["metrics"]["rejections"] for record in played) > 0
        for episode, record in zip(minari.load_dataset(f"{task}-unmasked-v0"), played, strict=True):
            legal = episode.infos["action_mask"][np.arange(len(episode)), episode.actions]
            assert np.count_nonzero(legal == 0) == record["metrics"]["rejections"]
            assert episode.rewards.sum() == record["score"]


def test_bad_requests_lose_nothing(tmp_path, root, capsys):
    run = run_spec(tmp_path, agents=[MASKED, "idle"], dials=TRAIN)
    before = records(run)
    assert abio("dataset", run, "--format", "minari") == 0
    for options, cause in [
        ([], "exists"),
        (["--agent", "idle"], "Flat or Graph view"),
        (["--out", run / "records.jsonl"], "takes a folder"),
    ]:
        assert abio("dataset", run, "--format", "minari", *options) == 2
        assert cause in " ".join(capsys.readouterr().err.split())
    assert len(minari.load_dataset("diagnose-v0-masked-v0")) == 3
    assert records(run) == before and len([*root.iterdir()]) == 1
