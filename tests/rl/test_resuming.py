"""What `abio train` does for either learner: resuming, logging, and choosing a device."""

import csv
import json
import zipfile

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from abio_baselines.learning import checkpoints
from abio_baselines.learning.learner import Learner, Update, find_device
from abio_baselines.ppo.training import STEPS_PER_UPDATE, Trainer
from abio_harness.cli import main
from abio_harness.training import tasks_begun

EASY = {"difficulty": "easy"}


def stop_after(updates, monkeypatch):
    """As Ctrl-C would, in the middle of the next update."""
    run = Learner.run

    def stopped(self, steps, seconds):
        for _, update in zip(range(updates), run(self, steps, seconds), strict=False):
            yield update
        raise KeyboardInterrupt

    monkeypatch.setattr(Learner, "run", stopped)


def test_the_same_command_resumes_a_run_and_another_is_refused(tmp_path, monkeypatch, capsys):
    steps = ["--steps", str(2 * STEPS_PER_UPDATE), "--test-worlds", "2"]
    train = ["train", "delta-v0", *steps, "--dial", "difficulty=easy", "--out", str(tmp_path)]
    with monkeypatch.context() as patch:
        stop_after(1, patch)
        assert main(train) != 0
    stopped = (tmp_path / "delta.resume").read_bytes()
    assert main([*train, "--seed", "1"]) == 2
    assert "an unfinished run with other seed" in capsys.readouterr().err
    assert (tmp_path / "delta.resume").read_bytes() == stopped

    assert main(train) == 0
    assert f"Resuming after {STEPS_PER_UPDATE:,} steps" in capsys.readouterr().err
    assert not (tmp_path / "delta.resume").exists()
    expected = [STEPS_PER_UPDATE, 2 * STEPS_PER_UPDATE]
    with (tmp_path / "curve.csv").open() as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == expected
    assert json.loads((tmp_path / "result.json").read_text())["steps"] == expected[-1]
    logs = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    for name in ("loss/policy", "loss/value", "policy/entropy", "policy/kl", "score/all"):
        assert [event.step for event in logs.Scalars(name)] == expected
    assert logs.Scalars("policy/entropy")[0].value > 1


def rewrite_header(unfinished, old, new):
    """To make the file as 0.2.0 wrote it."""
    with zipfile.ZipFile(unfinished) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(unfinished, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part if name.endswith(".npy") else part.replace(old, new))


@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["delta"], "delta"),
        pytest.param(["delta", "conflict"], "generalist", marks=pytest.mark.slow),
    ],
)
def test_a_run_that_began_under_bare_names_goes_on_with_version_zero(
    tmp_path, monkeypatch, capsys, names, folder
):
    monkeypatch.chdir(tmp_path)
    options = ["--steps", "100000", "--dial", "difficulty=easy"]
    stop_after(1, monkeypatch)
    assert main(["train", *(f"{name}-v0" for name in names), *options]) != 0
    unfinished = tmp_path / "checkpoints" / folder / f"{folder}.resume"
    rewrite_header(unfinished, b"-v0", b"")
    main(["train", *names, *options])
    assert "Resuming after" in capsys.readouterr().err
    assert list(tmp_path.rglob("*.resume")) == [unfinished]
    assert tasks_begun(unfinished) == [f"{name}-v0" for name in names]


def test_a_run_that_began_with_a_reward_that_did_nothing_goes_on_without_it(
    tmp_path, monkeypatch, capsys
):
    train = ["train", "delta-v0", "--steps", "100000", "--out", str(tmp_path)]
    stop_after(1, monkeypatch)
    main(train)
    rewrite_header(tmp_path / "delta.resume", b'"dials":{}', b'"dials":{"reward":"dense"}')
    assert b"dense" in zipfile.ZipFile(tmp_path / "delta.resume").read("header.json")
    assert main([*train, "--dial", "reward=dense"]) == 2
    assert main([*train, "--view", "flat", "--reward-only"]) == 2
    main(train)
    said = capsys.readouterr().err
    assert "gives only score" in said and "has no teacher" in said and "Resuming after" in said


def test_a_resumed_learner_takes_the_step_that_the_first_would_have(tmp_path):
    def nudge(learner):
        learner.optimizer.zero_grad()
        sum(weights.sin().sum() for weights in learner.network.parameters()).backward()
        learner.optimizer.step()

    first, second = Trainer("delta-v0", EASY, seed=0), Trainer("delta-v0", EASY, seed=1)
    nudge(first)
    checkpoints.write(tmp_path / "state", first.header(), first.state())
    with checkpoints.contents(tmp_path / "state") as (_, state):
        second.resume(state, Update(1, 1.0, 1.0, 0, np.nan, 0.5))
    nudge(first), nudge(second)
    np.testing.assert_equal(second.state(), first.state())


def test_auto_is_a_gpu_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    assert find_device("auto").type == "cpu"
    with pytest.raises(ValueError, match="no device cuda here: choose auto or cpu"):
        find_device("cuda")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    assert [str(find_device(name)) for name in ("auto", "cuda:1")] == ["cuda", "cuda:1"]
