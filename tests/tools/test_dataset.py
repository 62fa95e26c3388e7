import json
from pathlib import Path

import pytest

from abio_wrappers import LabTools
from abio_wrappers.tool_calls import call_tool
from support.runs import abio, records, rewrite, run_spec
from support.tool_play import TASKS, text_env

FIXTURES = Path(__file__).parents[1] / "fixtures"
TRAIN = {"split": "train"}


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    return run_spec(folder, task=TASKS, agents=["random", "idle"], dials=TRAIN, trials=2)


def test_a_chat_is_what_the_text_env_says_to_its_replies(run):
    assert abio("dataset", run, "--format", "chat") == 0
    for row, record in zip(rows(run / "chat.jsonl"), records(run), strict=True):
        env = text_env(record["task"], **TRAIN)
        text, info = env.reset(seed=int(record["world_seed"]))
        for shown, reply in zip(row["messages"][::2], row["messages"][1::2], strict=True):
            assert (shown, reply["role"]) == ({"role": "user", "content": text}, "assistant")
            text, _, _, _, info = env.step(reply["content"])
        assert info["score"] == record["score"]
        assert record["world_seed"] not in json.dumps(row)


def test_tool_calls_earn_their_records_scores(run):
    assert abio("dataset", run, "--format", "tools") == 0
    for row, record in zip(rows(run / "tools.jsonl"), records(run), strict=True):
        tools = LabTools(text_env(record["task"], **TRAIN))
        text = tools.reset(int(record["world_seed"]))
        for shown, reply in zip(row["messages"][1::2], row["messages"][2::2], strict=True):
            assert shown["content"] == text
            text = call_tool(tools, **reply["tool_calls"][0]["function"])
        assert (tools.ended, tools.score) == (True, record["score"])


def test_the_least_score_and_the_agent_select_episodes(tmp_path):
    run = run_spec(tmp_path, agents=["reference", "idle"], dials=TRAIN)
    good = sum(record["score"] == 1 for record in records(run))
    assert 0 < good < 6
    for options, count in [(["--min-score", 1], good), (["--agent", "idle"], 3)]:
        assert abio("dataset", run, *options, "--out", tmp_path / "new/data.jsonl") == 0
        assert len(rows(tmp_path / "new/data.jsonl")) == count
    assert abio("dataset", run, "--agent", "idle", "--min-score", 1) == 2
    assert not (run / "chat.jsonl").exists()


@pytest.mark.parametrize(
    ("keys", "flag"),
    [
        ({}, "--allow-test"),
        ({"axes": {"split": ["train", "test"]}}, "--allow-test"),
        ({"dials": TRAIN, "seed": 2**100}, "--allow-private"),
    ],
)
def test_held_out_worlds_are_refused_unless_told(tmp_path, capsys, keys, flag):
    run = run_spec(tmp_path, **keys)
    (other,) = {"--allow-test", "--allow-private"} - {flag}
    assert abio("dataset", run, other) == 2
    assert flag in capsys.readouterr().err
    assert not (run / "chat.jsonl").exists()
    assert abio("dataset", run, flag) == 0


def test_an_edited_run_is_refused(tmp_path, capsys):
    run = run_spec(tmp_path, agents=["idle"], dials=TRAIN)
    rewrite(run, lambda stored: stored[0].update(score=1.0))
    assert abio("dataset", run) == 2
    assert "does not verify" in capsys.readouterr().err


def test_failed_trials_are_left_out(tmp_path):
    out = tmp_path / "data.jsonl"
    assert abio("dataset", FIXTURES / "served-run", "--allow-test", "--out", out) == 0
    assert len(rows(out)) == 1


def test_bad_requests_lose_nothing(run, tmp_path):
    before = records(run)
    for options in (["--out", run / "records.jsonl"], ["--out", tmp_path], ["--format", "csv"]):
        assert abio("dataset", run, *options) == 2
    assert abio("dataset", FIXTURES / "society-run", "--out", tmp_path / "data.jsonl") == 2
    assert records(run) == before
