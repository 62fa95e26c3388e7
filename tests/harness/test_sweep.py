import gzip
import json
from collections import defaultdict

import gymnasium as gym
import pytest

from abio_harness import load_records
from abio_harness.trials.grid import derive_seed
from support.runs import abio, outside, records, run_spec, untimed, whole_lines, write_spec

NOISE = {"observation_noise": [0.05, 0.2]}


def test_one_and_two_workers_give_the_same_records_in_every_view(tmp_path):
    samplers = [outside("Sampler", view, view) for view in ("typed", "flat", "text")]
    spec = {"agents": ["reference", "random", *samplers], "axes": NOISE, "trials": 2}
    alone = run_spec(tmp_path, "alone", 1, **spec)
    assert untimed(alone) == untimed(run_spec(tmp_path, "pooled", 2, **spec))
    assert [
        (r["condition"]["observation_noise"], r["agent"], r["index"]) for r in records(alone)
    ] == [
        (noise, agent, index)
        for noise in (0.05, 0.2)
        for agent in ("reference", "random", "typed", "flat", "text")
        for index in range(2)
    ]
    assert not any(record["error"] for record in records(alone))
    assert abio("verify", alone) == 0


@pytest.mark.parametrize(("unmatched", "worlds"), [([], 1), (["observation_noise"], 2)])
def test_arms_share_worlds_unless_their_axis_is_unmatched(tmp_path, unmatched, worlds):
    run = run_spec(tmp_path, agents=["idle", "random"], axes=NOISE, unmatched=unmatched)
    seeds = defaultdict(set)
    for record in records(run):
        seeds[record["index"]].add(record["world_seed"])
    assert [len(shared) for shared in seeds.values()] == [worlds] * 3
    assert len(set.union(*seeds.values())) == 3 * worlds


def test_seeds_are_pinned():
    # The first half of: printf '["world", 0, "diagnose", 0, {}]' | sha256sum
    assert derive_seed("world", 0, "diagnose", 0, {}) == 0xA0AE788CA0956AD49AA315CED3F58EA7


def test_an_agents_seed_says_nothing_of_the_runs(tmp_path):
    seen = []
    for seed in (0, 1):
        log = tmp_path / f"{seed}.log"
        run_spec(tmp_path, f"run{seed}", seed=seed, agents=[outside("Guesser", log=str(log))])
        seen.append([line.split()[0] for line in log.read_text().splitlines()])
    assert seen[0] == seen[1]
    assert len(set(seen[0])) == 3


def test_a_record_alone_rebuilds_its_episode(tmp_path):
    for record in records(run_spec(tmp_path, agents=["reference"], dials={"max_turns": 25})):
        assert record["dials"] == {"split": "test", "max_turns": 25}
        env = gym.make(record["env_id"], **record["dials"])
        env.reset(seed=int(record["world_seed"]))
        assert sum(env.step(action)[1] for action in record["actions"]) == record["score"]


def test_failures_are_records_and_stay_in_n(tmp_path, capsys):
    agents = [outside("Crasher", "crasher"), outside("unbuildable", "broken"), "idle"]
    crashed, broken, idle = records(run_spec(tmp_path, agents=agents, trials=1))
    assert (crashed["terminal_reason"], crashed["score"]) == ("error", 0)
    assert crashed["error"] == "RuntimeError: boom"
    assert [action["verb"] for action in crashed["actions"]] == ["measure"]
    assert 'File "outside_agents.py"' in crashed["traceback"]
    assert crashed["outcomes"][0]["accepted"]
    assert broken["brief"]["question"] and "no weights" in broken["error"]
    assert (crashed["cost_usd"], idle["cost_usd"], idle["error"]) == (None, 0, None)
    assert "RuntimeError: boom" in capsys.readouterr().out
    assert abio("verify", tmp_path / "run") == 0


def test_on_error_raise_stops_with_the_traceback(tmp_path, capsys):
    spec = write_spec(tmp_path, agents=["idle", outside("Crasher")], on_error="raise")
    assert abio("run", spec, "--out", tmp_path / "run", "--workers", 1) == 1
    assert "RuntimeError: boom" in capsys.readouterr().err
    assert [record["agent"] for record in records(tmp_path / "run")] == ["idle"]


def test_prompts_are_kept_and_audited(tmp_path):
    agents = [
        outside("Talker", "honest", "text", says="nonsense"),
        outside("Talker", "peeker", "text", knows="species_0"),
        outside("Guesser", "silent"),
    ]
    honest, peeker, silent = records(run_spec(tmp_path, agents=agents, trials=1))
    assert (honest["terminal_reason"], honest["cost_usd"]) == ("max_turns", 0.25)
    assert honest["audited"] and len(honest["prompts"]) == len(honest["actions"])
    assert (peeker["terminal_reason"], peeker["score"]) == ("taint", 0)
    assert "species_0" in json.dumps(peeker["taint"])
    assert not silent["audited"]


def test_load_records_gives_flat_columns(tmp_path):
    run = run_spec(tmp_path, axes=NOISE, trials=1)
    for row, record in zip(load_records(run), records(run), strict=True):
        assert row == record | record["condition"] | record["metrics"]


def test_any_action_is_stored_as_strict_json_and_replays(tmp_path):
    agents = [outside("Wild", view, view) for view in ("typed", "flat", "text")]
    dials = {"max_turns": 12, "illegal_action_limit": 20}
    run = run_spec(tmp_path, agents=agents, dials=dials, trials=1)
    for line in whole_lines(run):
        record = json.loads(line, parse_constant=pytest.fail)
        assert (record["error"], record["cost_usd"]) == (None, None)
        assert len(record["actions"]) >= 11
    assert abio("verify", run) == abio("report", run) == 0


def test_a_record_past_the_limit_is_kept_whole_and_leaves_the_run_readable(tmp_path, monkeypatch):
    for module in ("trials.records", "storage.store"):
        monkeypatch.setattr(f"abio_harness.{module}.MAX_LINE_BYTES", 5000)
    agents = [
        outside("Talker", "long prompts", "text", says="no", knows="word " * 300),
        outside("Talker", "long replies", "text", says="word " * 300),
    ]
    run = run_spec(tmp_path, agents=agents, trials=1)
    prompts, replies = records(run)
    assert prompts["prompts_dropped"] and prompts["error"] is None and prompts["actions"]
    assert "over the limit" in replies["error"]
    whole = [json.loads(gzip.decompress(path.read_bytes())) for path in run.glob("oversized/*")]
    assert len(whole) == 2 and all(len(each["prompts"]) == len(each["actions"]) for each in whole)
    assert abio("verify", run) == 0
