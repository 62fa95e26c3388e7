"""The SB3 adapter, the slot policy, its checkpoints and `abio train`."""

import io
import json
import math
import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv

from abio_baselines import AgentContext
from abio_baselines.ppo import SlotPolicy, checkpoint, load_agent
from abio_baselines.ppo.policy import SlotNetwork
from abio_baselines.ppo.training import Trainer, evaluate
from abio_env.lab.flat.layout import FEATURES, GLOBALS, SLOT_ACTIONS
from abio_harness.cli import main
from abio_wrappers.sb3 import LabVecEnv
from support.episodes import assert_same, legal, make

EASY = {"difficulty": "easy"}


def context_of(env):
    task = env.unwrapped.setup.task
    return AgentContext(task, "flat", env.observation_space, env.action_space, 0)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "diagnose.zip"
    header = checkpoint.Header(task="diagnose-v0", dials={}, seed=0, steps=0)
    checkpoint.save(path, header, SlotNetwork(0))
    return path


def rewrite(path, name, data):
    with zipfile.ZipFile(path) as archive:
        files = {each: archive.read(each) for each in archive.namelist()} | {name: data}
    with zipfile.ZipFile(path, "w") as archive:
        for each, contents in files.items():
            archive.writestr(each, contents)


def test_the_adapter_matches_dummy_vec_env():
    ours, theirs = LabVecEnv("diagnose-v0", 5), DummyVecEnv([lambda: make(view="flat")] * 5)
    ours.seed(7), theirs.seed(7)
    assert_same(ours.reset(), theirs.reset())
    random, lengths, endings = np.random.default_rng(0), np.zeros(5, int), 0
    for _ in range(30):
        masks = get_action_masks(ours)
        assert_same(masks, get_action_masks(theirs))
        actions = legal(masks, random)
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert_same(arrays, expected)
        lengths += 1
        for index in arrays[2].nonzero()[0]:
            episode = infos[index].pop("episode")
            assert (episode["r"], episode["l"]) == (arrays[1][index], lengths[index])
            assert_same(infos[index], {key: their_infos[index][key] for key in infos[index]})
            assert "terminal_observation" in infos[index]
            lengths[index], endings = 0, endings + 1
    assert endings > 15


def test_the_policy_is_indifferent_to_slot_order():
    network, vectors = SlotNetwork(3), torch.randn(2, 6 * FEATURES + GLOBALS)
    order = torch.tensor([3, 0, 5, 1, 2, 4])

    def reordered(values, width):
        slots = values[:, : 6 * width].unflatten(1, (6, width))[:, order]
        return torch.cat((slots.flatten(1), values[:, 6 * width :]), 1)

    logits, values = network(vectors)
    expected = reordered(logits, SLOT_ACTIONS), values
    torch.testing.assert_close(network(reordered(vectors, FEATURES)), expected)


def test_the_policy_agrees_with_sb3s_own_distribution():
    env = LabVecEnv("diagnose-v0", 4, **EASY)
    policy = MaskablePPO(SlotPolicy, env, seed=0).policy.requires_grad_(False)
    vectors, masks = torch.as_tensor(env.reset())[[0] * 5000], env.action_masks()[[0] * 5000]
    actions, _, logs = policy(vectors, action_masks=masks)
    theirs = policy.get_distribution(vectors, masks)
    _, logs_again, entropy = policy.evaluate_actions(vectors, actions, torch.as_tensor(masks))
    torch.testing.assert_close((logs, logs_again), (theirs.log_prob(actions),) * 2)
    torch.testing.assert_close(entropy, theirs.entropy())
    assert masks[0, actions].all()
    shares = np.bincount(actions, minlength=masks.shape[1]) / len(actions)
    np.testing.assert_allclose(shares, theirs.distribution.probs[0], atol=0.015)


def test_ppo_learns_easy_diagnose():
    trainer = Trainer("diagnose-v0", EASY, seed=0)
    curve = list(trainer.run(160_000, math.inf))
    chance = 1 / 7
    assert curve[0].score < chance
    assert evaluate(trainer.network, "diagnose-v0", EASY, 300).mean() > 3 * chance


def test_a_trained_checkpoint_repeats_and_plays_in_a_sweep(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    train = [
        "train",
        "delta-v0",
        "--steps",
        "9000",
        "--test-worlds",
        "9",
        "--dial",
        "difficulty=easy",
    ]
    folder = tmp_path / "checkpoints" / "delta"
    assert main(train) == 0
    first = (folder / "delta.zip").read_bytes()
    assert main(train) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main([*train, "--overwrite"]) == 0
    assert (folder / "delta.zip").read_bytes() == first
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len((folder / "curve.csv").read_text().splitlines()) == 3
    assert json.loads((folder / "result.json").read_text())["test"]["worlds"] == 9

    spec = "{task: delta-v0, trials: 3, agents: [{name: ppo, checkpoint: checkpoints/delta}]}"
    (tmp_path / "spec.yaml").write_text(spec)
    assert main(["run", "spec.yaml", "--out", "run", "--workers", "1"]) == 0
    records = [json.loads(line) for line in (tmp_path / "run/records.jsonl").open()]
    assert {record["terminal_reason"] for record in records} <= {"committed", "max_turns"}
    assert main(["verify", "run"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diagnos"], "diagnose"),
        (["diagnose-v0", "--dial", "split=test"], "never uses the test split"),
        (["diagnose-v0", "--minutes", "nan"], "above zero"),
    ],
)
def test_train_refuses_bad_input(arguments, message, capsys):
    assert main(["train", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_checkpoint_is_refused_with_its_cause(saved):
    context = context_of(make(view="flat"))
    with pytest.raises(ValueError, match="trained on diagnose"):
        load_agent(context_of(make("predict-v0", "flat")), saved)
    with pytest.raises(ValueError, match="flat view"):
        load_agent(context_of(make()), saved)
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    rewrite(saved, "embed.bias.npy", pickled.getvalue())
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_agent(context, saved)
    rewrite(saved, "header.json", '{"format": 2}')
    with pytest.raises(ValueError, match="has format 2"):
        load_agent(context, saved)
    saved.write_bytes(saved.read_bytes()[:500])
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_agent(context, saved)
