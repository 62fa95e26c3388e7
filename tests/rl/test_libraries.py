"""Gymnasium's conversions, TorchRL and Minari take the envs. Each test runs the real library."""

import gymnasium as gym
import minari
import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import GymEnv, GymWrapper, check_env_specs

from abio_env import Commit, DialError, Intervene
from abio_env.lab.moves import ENDINGS, REASONS, Ending, Reason
from abio_wrappers import NumericInfo, VectorNumericInfo
from support.episodes import assert_same, legal, make

IDS = ("abio/Diagnose-Flat-v0", "abio/Diagnose-Graph-v0")
MIXED = "abio/Mixed-Graph-v0"
CATEGORICAL = {"categorical_action_encoding": True}


def batch(env_id, mode):
    tasks = {"tasks": ["diagnose-v0", "intervene-v0"]} if env_id == MIXED else {}
    return gym.make_vec(env_id, 3, autoreset_mode=mode, **tasks)


def any_legal(mask):
    return (torch.rand(mask.shape) * mask).argmax(-1)


masked_policy = TensorDictModule(any_legal, in_keys=["action_mask"], out_keys=["action"])


def assert_legal_and_scored(rollout):
    after = rollout["next"]
    ended = after["done"].squeeze(-1)
    assert ended.any() and after["accepted"].all()
    assert torch.equal(after["terminal_reason"] > 0, ended)
    assert torch.equal(after["score"].float(), after["reward"].squeeze(-1))


@pytest.mark.parametrize("env_id", [*IDS, MIXED])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_numpy_to_torch_converts_a_batch_and_its_info(env_id, mode):
    plain, tensors = batch(env_id, mode), gym.wrappers.vector.NumpyToTorch(batch(env_id, mode))
    plain.reset(seed=0), tensors.reset(seed=0)
    random, endings = np.random.default_rng(0), set()
    for _ in range(15):
        actions = legal(plain.action_masks(), random)
        *_, told = plain.step(actions)
        *_, converted = tensors.step(torch.as_tensor(actions))
        assert_same(converted["action_mask"].numpy(), told["action_mask"])
        told, converted = (info.get("final_info", info) for info in (told, converted))
        assert [ENDINGS[code] for code in converted["terminal_reason"]] == [
            *told["terminal_reason"]
        ]
        endings |= {*told["terminal_reason"]}
    assert len(endings) > 1


@pytest.mark.parametrize("env_id", ["abio/Diagnose-v0", *IDS])
def test_torchrl_makes_an_id_with_its_dials(env_id):
    env = GymEnv(env_id, max_turns=3, **CATEGORICAL)
    check_env_specs(env)
    assert len(env.rollout(10)) <= 3
    with pytest.raises(DialError, match="max_turns"):
        GymEnv(env_id, max_turn=3)


@pytest.mark.parametrize("env_id", IDS)
def test_torchrl_reads_one_envs_info(env_id):
    env = GymWrapper(NumericInfo(gym.make(env_id)), **CATEGORICAL).auto_register_info_dict()
    env.set_seed(0)
    assert_legal_and_scored(env.rollout(20, masked_policy, break_when_any_done=False))


@pytest.mark.parametrize("env_id", [*IDS, MIXED])
def test_torchrl_steps_a_bare_batch(env_id):
    env = GymWrapper(batch(env_id, "Disabled"), **CATEGORICAL)
    check_env_specs(env)
    assert env.rollout(20, break_when_any_done=False)["next", "done"].any(dim=1).all()


@pytest.mark.parametrize("env_id", [*IDS, MIXED])
@pytest.mark.parametrize("mode", ["Disabled", "SameStep"])
def test_torchrl_reads_a_batchs_info(env_id, mode):
    env = GymWrapper(VectorNumericInfo(batch(env_id, mode)), **CATEGORICAL)
    if mode == "Disabled":  # in the other mode it adds a reader of its own
        env = env.auto_register_info_dict()
    env.set_seed(0)
    assert_legal_and_scored(env.rollout(20, masked_policy, break_when_any_done=False))


@pytest.mark.filterwarnings("ignore:.*is set to None")
@pytest.mark.parametrize("env_id", IDS)
def test_minari_records_infos(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(NumericInfo(gym.make(env_id)), record_infos=True)
    random = np.random.default_rng(0)
    for seed in range(2):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            _, _, ended, _, info = env.step(legal(info["action_mask"], random))
    env.create_dataset("lab-v0")
    env.close()
    dataset = minari.load_dataset("lab-v0")
    for seed, episode in enumerate(dataset):
        masks = episode.infos["action_mask"]
        assert masks[np.arange(len(episode)), episode.actions].all()
        assert_same(masks[0], dataset.recover_environment().reset(seed=seed)[1]["action_mask"])
        assert_same(episode.infos["score"][1:], episode.rewards)
    assert len(dataset) == 2


def test_numeric_info_says_what_the_plain_one_does():
    plain, numeric = make(), NumericInfo(make())
    lever = plain.reset(seed=0)[1]["brief"]["levers"][0]
    first = numeric.reset(seed=0)[1]
    over = Intervene(lever["name"], 2 * lever["cap"])
    moves = [(over, Reason.NONE), (Intervene("x", 1), Reason.UNKNOWN_NAME), (Commit(None), 0)]
    for action, reason in moves:
        told, info = plain.step(action)[-1], numeric.step(action)[-1]
        assert {name: (v.dtype, v.shape) for name, v in info.items()} == {
            name: (v.dtype, v.shape) for name, v in first.items()
        }
        assert {name: info[name] for name in told["outcome"]} == told["outcome"] | {
            "reason": reason
        }
        assert not reason or told["outcome"]["reason"] == REASONS[reason]
    assert info["terminal_reason"] == Ending.COMMITTED


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_numeric_info_is_the_same_from_any_batch(mode):
    sync = gym.make_vec(IDS[0], 3, "sync", {"autoreset_mode": mode})
    ours, theirs = VectorNumericInfo(batch(IDS[0], mode)), VectorNumericInfo(sync)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    random = np.random.default_rng(0)
    for _ in range(20):
        actions = legal(ours.unwrapped.action_masks(), random)
        assert_same(ours.step(actions), theirs.step(actions))
