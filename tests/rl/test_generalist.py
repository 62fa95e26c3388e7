"""The generalist: its parts against plainer forms of them, and `abio train` on several tasks."""

import csv
import json
import runpy
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from abio_baselines import AgentContext
from abio_baselines.generalist import checkpoint, load_agent, training
from abio_baselines.generalist.answers import answer_logs, answer_loss, choose_answers
from abio_baselines.generalist.batch import GraphBatch
from abio_baselines.generalist.edges import SparseEdges
from abio_baselines.generalist.estimates.estimator import Estimator
from abio_baselines.generalist.muon import orthogonalised
from abio_baselines.generalist.network import ILLEGAL, GraphNetwork, NetworkSize
from abio_baselines.generalist.player import Player
from abio_baselines.learning import checkpoints
from abio_baselines.learning.learner import Update, weights_of
from abio_env.lab.graph.layout import LINK, WAIT, Feature, Global, linked_slots
from abio_env.lab.graph.mixed import MixedVectorEnv
from abio_harness.cli import main
from abio_harness.cli.train import _tasks_and_dials
from support.episodes import FLAT_TASKS, legal, make
from support.manual import ROOT
from support.runs import abio, records, run_spec

CPU, EASY = torch.device("cpu"), {"difficulty": "easy"}
TINY = NetworkSize(width=16, layers=2)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def explored(tasks, count, turns=2, **dials):
    """A batch after a few drawn experiments, with its observations and masks."""
    envs = training.mixed_batch(tasks, count, EASY | dials)
    observations, _ = envs.reset(seed=0, options={"course": np.arange(count) % len(tasks)})
    player = Player(GraphNetwork(TINY), count, seed=0)
    for _ in range(turns):
        player.act(observations, envs.action_masks())
        observations = envs.step(player.actions)[0]
    return envs, observations, envs.action_masks()


def graphs_of(observations, masks, rows):
    rows = np.array(rows)
    estimates = Estimator().update(observations, rows, np.zeros(len(masks), int))
    return GraphBatch(observations, masks, rows, CPU, estimates)


def test_links_are_a_matrix_product_with_its_gradient():
    links = SparseEdges(*np.array([[0, 0, 2, 2], [1, 3, 1, 1]]), (3, 4), CPU, [1.0, 2.0, 3.0, 4.0])
    matrix = torch.tensor([[0.0, 1, 0, 2], [0, 0, 0, 0], [0, 7, 0, 0]])
    values = torch.randn(3, 5, requires_grad=True)
    ours, plain = (
        links.to_sources(links.to_targets(values).sin()),
        matrix @ (matrix.T @ values).sin(),
    )
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), values) for x in (ours, plain)))


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_muon_keeps_singular_vectors_and_evens_their_values(shape):
    left, _, right = torch.linalg.svd(matrices := torch.randn(shape), full_matrices=False)
    middle = left.mT @ orthogonalised(matrices) @ right.mT
    values = middle.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(middle, values.diag_embed(), atol=1e-4, rtol=0)
    assert values.min() > 0.65 and values.max() < 1.25


def test_returns_run_from_one_step_estimates_to_the_final_score():
    values, rewards = np.array([[0.1], [0.2], [0.3], [0.4]]), np.array([[0], [1.0], [0], [0]])
    going = 1 - rewards
    for trace, expected in ((0.0, [0.2, 1, 0.4]), (0.5, [0.6, 1, 0.4]), (1.0, [1, 1, 0.4])):
        returns = training.lambda_returns(values, rewards, going, np.full((4, 1), trace))
        np.testing.assert_allclose(returns[:3, 0], expected)


def test_the_output_depends_on_neither_the_other_worlds_nor_the_padding():
    tasks, network = ["diagnose-v0", "reconstruct-v0", "pressure-v0"], GraphNetwork(TINY)
    _, *tight = explored(tasks, 3, turns=0)
    _, *padded = explored(tasks, 3, turns=0, max_slots=64)
    together = network(graphs_of(*tight, range(3)))
    for row in range(3):
        alone = network(graphs_of(*padded, [row]))
        torch.testing.assert_close(alone.values[0], together.values[row])
        moves = alone.moves[0], together.moves[row]
        torch.testing.assert_close(*(logs[logs > ILLEGAL / 2] for logs in moves))


def test_the_output_follows_the_molecules_when_their_slots_change_places():
    _, seen, masks = explored(["reconstruct-v0"], 1, turns=3)
    count = int(seen["slots"][0, :, Feature.MOLECULE].sum())
    turned = np.arange(count)[::-1]
    order = np.r_[turned, count : seen["slots"].shape[1]]

    def relinked(links):
        return np.float32(LINK * (1 + np.append(order, -1)[linked_slots(links)]))

    other = seen | {
        "slots": seen["slots"][:, order],
        "wiring": relinked(seen["wiring"]),
        "levers": relinked(seen["levers"]),
        "responses": seen["responses"][:, :, turned],
        "couplings": seen["couplings"][:, turned][:, :, turned],
    }
    network = GraphNetwork(TINY)
    first, second = (network(graphs_of(each, masks, [0])) for each in (seen, other))
    ends = np.append(turned, count)
    # Expectation propagation visits the molecules in turn, so their order matters a little.
    torch.testing.assert_close(second.edges, first.edges[:, ends][:, :, ends], atol=5e-3, rtol=0)
    assert not torch.allclose(second.edges, first.edges, atol=5e-2, rtol=0)


def test_every_experiment_is_an_action_and_back():
    _, observations, masks = explored(["diagnose-v0", "pressure-v0"], 200, turns=0)
    player = Player(GraphNetwork(TINY), 200)
    decision = player.act(observations, masks)
    actions = np.append(WAIT, legal(masks, np.random.default_rng(0))[1:])
    experiments = player.experiments(actions, decision)
    made = experiments.made.numpy()
    np.testing.assert_equal(experiments.actions(decision.graphs)[made], actions[made])
    assert made[0] and 100 < made.sum() < 200


@pytest.mark.parametrize(
    "task", ["predict-v0", "commit_the_link-v0", "identify_pathway-v0", "reconstruct-v0"]
)
def test_the_answer_of_least_loss_is_spelled_for_a_full_score(task):
    envs, observations, masks = explored([task], 3, turns=0)
    graphs, keys = graphs_of(observations, masks, range(3)), torch.as_tensor(envs.answer_keys())
    output = GraphNetwork(TINY)(graphs)
    logits = {name: getattr(output, name).detach().requires_grad_() for name in ("picks", "edges")}
    optimizer = torch.optim.Adam(logits.values(), lr=1.0)
    for _ in range(10):
        optimizer.zero_grad()
        answer_loss(graphs, output._replace(**logits), keys).backward()
        optimizer.step()
    with torch.no_grad():
        _, sequences = zip(
            *choose_answers(graphs, output._replace(**logits), np.arange(3)), strict=True
        )
    for turn in range(max(map(len, sequences))):
        actions = [each[turn] if turn < len(each) else WAIT for each in sequences]
        *_, info = envs.step(actions)
        for row, pending in enumerate(sequences):
            assert turn != len(pending) - 1 or info["final_info"]["score"][row] == 1


@pytest.mark.parametrize("task", ["predict-v1", "commit_the_link-v0", "reconstruct-v1"])
@torch.no_grad()
def test_an_answer_is_drawn_as_often_as_its_probability_says(task):
    graphs = graphs_of(*explored([task], 1, turns=0)[1:], [0])
    output = GraphNetwork(TINY)(graphs)
    output = output._replace(picks=output.picks - 1, edges=output.edges - 1.5)
    drawn = choose_answers(graphs, output, np.zeros(2000, int), np.random.default_rng(0))
    for slots, count in Counter(tuple(slots) for slots, _ in drawn).most_common(2):
        chance = answer_logs(graphs, output, torch.tensor([slots], dtype=int)).exp().item()
        assert abs(count - 2000 * chance) < 4 * count**0.5


@pytest.mark.parametrize("draws_answers", [False, True])
def test_an_untrained_network_plays_every_task_by_the_rules(draws_answers):
    count = 2 * len(FLAT_TASKS)
    envs, observations, masks = explored(FLAT_TASKS, count, turns=0)
    player = Player(GraphNetwork(TINY), count, 0, draws_answers)
    endings = {}
    while len(endings) < count:
        answering = observations["globals"][:, Global.OUTCOME] == 0
        player.act(observations, masks)
        assert masks[range(count), player.actions].all()
        observations, _, ended, _, info = envs.step(player.actions)
        masks = envs.action_masks()
        for row in ended.nonzero()[0]:
            endings[row] = info["final_info"]["terminal_reason"][row]
            assert (endings[row] == "committed") == answering[row]


def test_a_suite_stands_for_its_tasks_on_the_training_split():
    tasks, dials = _tasks_and_dials(["Mini-v0"], {"max_turns": 5})
    assert set(tasks) == {"diagnose-v0", "intervene-v0", "predict-v0"}
    assert dials == {"difficulty": "medium", "max_turns": 5}


def test_a_mixed_run_repeats_logs_and_is_ranked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "ENVS", 8)
    monkeypatch.setattr(training, "ROLLOUT", 24)
    train = ["train", "delta-v0", "intervene-v0", "--steps", "200", "--test-worlds", "4"]
    train += ["--dial", "difficulty=easy"]
    folder = tmp_path / "checkpoints/generalist"
    assert main(train) == 0
    first = (folder / "generalist.zip").read_bytes()
    logs = EventAccumulator(str(folder / "tensorboard")).Reload()
    logged = {"loss/imitation", "loss/answer", "loss/policy", "policy/entropy", "policy/kl"}
    assert logged | {"score/delta-v0"} <= set(logs.Tags()["scalars"])
    assert main([*train, "--overwrite"]) == 0
    assert (folder / "generalist.zip").read_bytes() == first
    with (folder / "curve.csv").open() as file:
        assert next(csv.reader(file))[-2:] == ["delta-v0", "intervene-v0"]
    assert json.loads((folder / "result.json").read_text())["tests"]["delta-v0"]["worlds"] == 4

    assert main(["run", "mini-v0", "--agent", str(folder), "--out", "run", "--workers", "1"]) == 0
    for record in map(json.loads, (tmp_path / "run/records.jsonl").read_text().splitlines()):
        assert record["env_id"].endswith("-Graph-v0")
        assert record["terminal_reason"] in ("committed", "max_turns")
    assert main(["leaderboard", "run", "--out", "site"]) == 0


def test_reward_alone_trains_the_answers_with_no_teacher_and_no_key(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "ENVS", 8)
    monkeypatch.setattr(training, "ROLLOUT", 24)
    monkeypatch.setattr(training, "WEIGHT_DECAY", 0.0)
    for privilege in ("answer_keys", "true_rates", "sights"):
        monkeypatch.setattr(MixedVectorEnv, privilege, None)
    options = ["--dial", "difficulty=easy", "--steps", 400, "--test-worlds", 2, "--out", tmp_path]
    assert abio("train", "reconstruct", "--reward-only", "--dial=reward=dense", *options) == 0
    header, network = checkpoint.load(tmp_path / "generalist.zip")
    assert header.reward_only
    torch.manual_seed(0)
    assert not torch.equal(network.edge_head.weight, GraphNetwork(network.size).edge_head.weight)


def test_an_episode_costs_the_learner_no_more_than_the_least_return(monkeypatch):
    monkeypatch.setattr(training, "ENVS", 16)
    trainer = training.Trainer(["pressure-v1"], EASY, 0, CPU)
    trainer.begin()
    returns, playing = np.zeros(16), np.ones(16, bool)
    while playing.any():
        rewards, ended = trainer._step()
        returns += rewards * playing
        playing &= ~ended
    assert returns.min() == pytest.approx(training.LEAST_RETURN)


def test_a_run_of_the_older_network_resumes_as_that_network(monkeypatch):
    monkeypatch.setattr(training, "ENVS", 4)
    monkeypatch.setattr(training, "ROLLOUT", 4)
    _, older = checkpoint.load(ROOT / "tests/fixtures/generalist-checkpoint.zip")
    trainer = training.Trainer(["delta-v0", "conflict-v0"], EASY, 0, CPU)
    trainer.resume(weights_of(older), Update(100, 1.0, 1.0, 0, np.nan, 0.5))
    assert len(list(trainer.run(101, np.inf))) == 1
    assert trainer.header().format == 2 and trainer.network.size == older.size


def test_the_built_in_agent_plays_any_task_with_a_graph_view(tmp_path):
    tasks = ["intervene-v1", "discover-v1", "phase1_pressure-v0"]
    run = run_spec(tmp_path, task=tasks, agents=["Generalist"], trials=3)
    scores = {task: [r["score"] for r in records(run) if r["task"] == task] for task in tasks}
    assert all("-Graph-" in r["env_id"] and not r["metrics"]["rejections"] for r in records(run))
    assert np.mean(scores["intervene-v1"] + scores["discover-v1"]) > 0.5
    assert abio("verify", run, "--workers", 1) == 0


@pytest.mark.parametrize(
    ("task", "dials"),
    [
        ("diagnose-v1", {"sbml": ROOT / "examples/relay.xml"}),
        ("diagnose-v1", {"hazard": True, "observability": 0.5, "observation_noise": 0}),
        ("reconstruct-v1", {"species": 50}),
        ("pressure-v1", {"epistemic_access": 0, "certainty": 0.5}),
    ],
)
def test_the_built_in_agent_plays_worlds_unlike_its_own(task, dials):
    env = make(task, "graph", **dials)
    agent = load_agent(AgentContext(task, "graph", env.observation_space, env.action_space, 0))
    observation, info = env.reset(seed=0)
    while "score" not in info:
        observation, *_, info = env.step(agent.act(observation, info))
        assert info["outcome"]["accepted"]


@pytest.mark.parametrize(
    ("task", "agent", "cause"),
    [("theorize", "generalist", "no graph view"), ("delta", "generalist@flat", "graph view only")],
)
def test_the_built_in_agent_refuses_what_it_cannot_play(task, agent, cause, tmp_path, capsys):
    assert abio("run", task, "--agent", agent, "--out", tmp_path / "run") == 2
    assert cause in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_the_built_in_agent_names_its_extra(tmp_path):
    code = "import sys, runpy; sys.modules['torch'] = None"
    code += "; runpy.run_module('abio_harness', {}, '__main__')"
    words = ["run", "delta", "--agent", "generalist", "--out", tmp_path / "run"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert done.returncode == 2 and "pip install '.[rl]'" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["delta-v0", "diagnose-v0", "--view", "flat"], "another shape for each task"),
        (["mini-v0", "delta-v0"], "one suite, or a list of tasks"),
        (["delta-v0", "theorize-v0"], "graph"),
        (["delta-v0", "diagnose-v0", "--device", "abacus"], "no device abacus"),
    ],
)
def test_train_refuses_bad_input_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main(["train", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_checkpoint_is_refused_with_its_cause(tmp_path):
    path, env = tmp_path / "generalist.zip", make(view="graph")
    header = checkpoint.Header(tasks=[], env_ids=[], dials={}, seed=0, steps=0)
    checkpoints.write(path, header, weights_of(GraphNetwork(TINY)))  # not the header's size
    for view, message in (("flat", "plays the graph view"), ("graph", "damaged")):
        context = AgentContext("diagnose-v0", view, env.observation_space, env.action_space, 0)
        with pytest.raises(ValueError, match=message):
            load_agent(context, path)


def one_file_ppo(*words):
    example = runpy.run_path(str(ROOT / "examples/cleanrl_ppo.py"))
    return example["train"](example["parse_settings"](words))


def test_the_one_file_ppo_reports_each_task():
    scores = one_file_ppo("--steps", "512", "--envs", "32")
    assert list(scores) == ["delta-v0", "diagnose-v0", "intervene-v0"]
    assert 0 < scores["delta-v0"] < 0.8


@pytest.mark.slow
def test_the_one_file_ppo_learns():
    assert min(one_file_ppo().values()) > 0.5
