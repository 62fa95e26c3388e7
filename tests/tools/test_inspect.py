"""The Inspect AI task, played by Inspect's mock model, and its log as a run folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import abio, records, write_spec
from support.tool_play import TASKS, as_call, script

RELAY = Path(__file__).parents[2] / "examples" / "relay.xml"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Run the task with a model that `reply(brief, replies so far)` speaks for."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    import abio_harness.adapters.inspect_task  # noqa: F401

    def run(reply, task_args, **options):
        def output(messages, *_):
            brief = next(message.text for message in messages if message.role == "user")
            said = reply(brief, sum(message.role == "assistant" for message in messages))
            if isinstance(said, str):
                said = ModelOutput.from_content("mockllm/model", said)
            result = (
                ModelOutput.for_tool_call("mockllm/model", *said)
                if isinstance(said, tuple)
                else said
            )
            result.usage = ModelUsage(total_tokens=7)  # or the mock would download a tokeniser
            return result

        model = get_model("mockllm/model", custom_outputs=output)
        options |= {"model": model, "log_dir": str(tmp_path / "logs"), "display": "none"}
        (log,) = inspect_ai.eval("abio_env/lab", task_args=task_args, **options)
        return log

    return run


def scripted(brief, count):
    actions = next(actions for actions, _, texts in map(script, TASKS) if texts[0] in brief)
    return as_call(actions[count]) if count < len(actions) else "Done."


def give_up(brief, count):
    return "run", {"actions": [{"verb": "wait"}, {"verb": "commit", "answer": None}]}


def scores(log):
    return [score.value for sample in log.samples for score in sample.scores.values()]


def test_inspect_gives_the_texts_and_scores_of_env_step(evaluate, tmp_path):
    log = evaluate(scripted, {"task": str(write_spec(tmp_path, task=TASKS, trials=1))})
    assert scores(log) == [script(task)[1] for task in TASKS]
    for task, sample in zip(TASKS, log.samples, strict=True):
        assert [m.text for m in sample.messages if m.role == "tool"] == script(task)[2][1:]
    assert abio("import", log.location, "--out", tmp_path / "run") == 0
    assert [record["score"] for record in records(tmp_path / "run")] == scores(log)
    assert {record["agent"] for record in records(tmp_path / "run")} == {"mockllm/model"}
    assert abio("verify", tmp_path / "run") == 0
    assert abio("import", log.location, "--out", tmp_path / "run") == 2


@pytest.mark.slow
def test_a_suite_on_a_large_seed_ranks_beside_a_run_of_the_harness(evaluate, tmp_path):
    seed = 2**127 + 1
    log = evaluate(give_up, {"task": "mini-v0", "seed": seed})
    assert abio("import", log.location, "--out", tmp_path / "a", "--name", "quitter") == 0
    idle = ["--agent", "idle", "--seed", seed, "--workers", 1]
    assert abio("run", "mini-v0", *idle, "--out", tmp_path / "b") == 0
    assert abio("leaderboard", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "site") == 0
    assert "quitter" in (tmp_path / "site/index.html").read_text()


def test_an_agent_of_ones_own_plays_beside_a_sandbox(evaluate):
    from inspect_ai.agent import react
    from inspect_ai.tool import python

    from abio_harness.adapters.inspect_task import lab_tools

    def reply(brief, count):
        commit = as_call(script("diagnose-v0")[0][-1])
        return [("python", {"code": "print(6 * 7)"}), commit, ("submit", {"answer": "done"})][count]

    task = {"task": "diagnose-v0", "trials": 1}
    for task_args, solver in [
        (task, react(tools=[*lab_tools(), python()])),
        (task | {"tools": "python"}, None),
    ]:
        log = evaluate(reply, task_args, solver=solver, sandbox="local")
        assert scores(log) == [1]
        assert next(m.text for m in log.samples[0].messages if m.role == "tool").strip() == "42"


def test_samples_that_are_cut_short_score_nothing_and_say_why(evaluate, tmp_path):
    def reply(brief, count):
        if script("diagnose-v0", 0)[2][0] in brief:
            return "I would rather talk."
        if script("diagnose-v0", 1)[2][0] in brief:
            return "wait", {"turns": 1}
        raise RuntimeError("the provider is down")

    limits = {"message_limit": 10, "fail_on_error": False, "retry_on_error": 1}
    log = evaluate(reply, {"task": "diagnose-v0", "trials": 3}, **limits)
    assert abio("import", log.location, "--out", tmp_path / "run") == 0
    talker, looper, failed = stored = records(tmp_path / "run")
    assert [record["terminal_reason"] for record in stored] == ["abandoned", "abandoned", "error"]
    assert "stopped before the end" in talker["error"]
    assert "message limit" in looper["error"]
    assert "provider is down" in failed["error"]
    assert len(failed["retried"]) == 1
    assert abio("verify", tmp_path / "run") == 0


@pytest.mark.parametrize("options", [{}, {"fail_on_refusal": True, "fail_on_error": False}])
def test_a_refusal_is_imported_as_one(evaluate, tmp_path, options):
    from inspect_ai.model import ModelOutput, StopDetails

    def refuse(brief, count):
        output = ModelOutput.from_content("mockllm/model", "No.", stop_reason="content_filter")
        output.choices[0].stop_details = StopDetails(type="refusal", category="bio")
        return output

    log = evaluate(refuse, {"task": "diagnose-v0", "trials": 1}, **options)
    assert abio("import", log.location, "--out", tmp_path / "run") == 0
    (record,) = records(tmp_path / "run")
    assert (record["terminal_reason"], record["refusal_category"]) == ("refusal", "bio")
    assert abio("verify", tmp_path / "run") == 0


def test_null_for_an_optional_argument_means_its_default(evaluate, tmp_path):
    calls = [
        ("wait", {"duration": None}),
        ("run", {"actions": [{"verb": "wait", "duration": None, "probe": None, "value": None}]}),
        ("commit", {"answer": None}),
    ]
    log = evaluate(lambda _, count: calls[count], {"task": "diagnose-v0", "trials": 1})
    record = log.samples[0].store["abio:record"]
    assert [(each["turn"], each["accepted"]) for each in record["outcomes"][:2]] == [
        (0, True),
        (1, True),
    ]
    assert record["terminal_reason"] == "committed"


def test_dials_named_files_and_epochs_reach_the_run_folder(evaluate, tmp_path, capsys):
    model = Path(shutil.copy(RELAY, tmp_path))
    task = {"task": "diagnose-v0", "trials": 1, "max_turns": 9, "sbml": str(model)}
    log = evaluate(give_up, task, epochs=2, log_format="json")
    assert abio("import", log.location, "--out", tmp_path / "run") == 0
    stored = records(tmp_path / "run")
    assert [(each["dials"]["max_turns"], each["repeat"]) for each in stored] == [(9, 0), (9, 1)]
    assert [each["usage"]["tokens"] for each in stored] == [7, 7]
    model.unlink()
    assert abio("verify", tmp_path / "run") == 0
    assert abio("import", log.location, "--out", tmp_path / "again") == 2
    assert "missing or has changed" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["log.eval", "log.json", "log.txt"])
@pytest.mark.parametrize("content", [None, "", "{}", "[1]", "words"])
def test_a_file_that_is_no_log_is_refused(tmp_path, capsys, name, content):
    if content is not None:
        (tmp_path / name).write_text(content)
    assert abio("import", tmp_path / name, "--out", tmp_path / "run") == 2
    assert name in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_inspects_command_finds_the_task_by_its_entry_point(tmp_path):
    call = {"id": "1", "type": "function", "function": {"name": "commit", "arguments": "{}"}}
    message = {"role": "assistant", "content": "", "tool_calls": [call]}
    completion = {
        "model": "model",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }
    with MockProvider(lambda _: Answer(raw=json.dumps(completion).encode())) as provider:
        words = ["eval", "abio_env/lab", "-T", "task=predict", "-T", "trials=2"]
        words += ["-T", "difficulty=easy", "--display", "none", "--log-format", "json"]
        words += ["--model", "openai-api/mock/model", "--model-base-url", provider.url]
        words += ["--max-tokens", "100", "--max-retries", "0"]
        variables = {"MOCK_API_KEY": DUMMY_KEY, "XDG_DATA_HOME": str(tmp_path)}
        subprocess.run(
            [Path(sys.executable).with_name("inspect"), *words],
            cwd=tmp_path,
            env=os.environ | variables | {"no_proxy": "127.0.0.1"},
            check=True,
        )
    (log,) = (tmp_path / "logs").glob("*_*.json")
    assert json.loads(log.read_text())["status"] == "success"
    assert abio("import", log, "--out", tmp_path / "run") == 0
    played = [(r["dials"]["difficulty"], r["terminal_reason"]) for r in records(tmp_path / "run")]
    assert played == [("easy", "committed")] * 2


def test_the_fit_tool_and_modes_are_offered_and_recorded(evaluate, tmp_path):
    calls = [
        ("intervene", {"lever": "m01", "value": 0, "mode": "hold"}),
        ("intervene", {"lever": "m01", "value": 0, "mode": "release"}),
        ("fit", {"theory": "m01' = k*(1 - m01); k = 1"}),
        ("commit", {"answer": None}),
    ]
    arguments = {"task": "theorize-v1", "trials": 1, "level": 1, "tools": "fit"}
    log = evaluate(lambda _, count: calls[count], arguments)
    assert abio("import", log.location, "--out", tmp_path / "run") == 0
    (record,) = records(tmp_path / "run")
    assert [action.get("mode") for action in record["actions"]] == ["hold", "release", None]
    assert record["fits"][0]["chi_square"] > 0
    assert abio("verify", tmp_path / "run") == 0
