"""What a record says when a trial goes wrong, and what the command line says before it starts."""

import csv
import json
import runpy
import shutil
import socket
from pathlib import Path

import gymnasium as gym
import pytest

from abio_baselines.llm import action_tools, tool_action
from abio_baselines.llm import agent as llm_agent
from abio_harness.cli import main
from abio_harness.config.spec import ModelSpec
from support.mock_provider import PRICE, WAIT, Answer
from support.paid_run import PaidRun

EVERY_TURN = [{"question": "How is it going?", "timing": "every_turn"}]
STORED_RUN = Path(__file__).parents[1] / "fixtures" / "paid-run"


def test_an_error_record_keeps_brief_turns_actions_probes_and_usage(server, paid_run):
    odd = Answer("cannot tokenise that", status=400, headers={"x-should-retry": "false"})
    server.play("Well.", WAIT, "Badly.", odd, "The control's reply.")
    run = paid_run(probes=EVERY_TURN)
    record = run.record()
    assert record["terminal_reason"] == "error" and "tokenise" in record["error"]
    assert record["brief"] == run.first_env().get_wrapper_attr("brief")
    assert [action["verb"] for action in record["actions"]] == ["wait"]
    assert [outcome["turn"] for outcome in record["outcomes"]] == [0]
    assert [probe["answer"] for probe in record["probes"]] == ["Well.", "Badly."]
    assert [call["reply"] is None for call in record["calls"]] == [False, False, False, True]
    assert record["usage"]["tokens"] > 0 and record["cost_usd"] == pytest.approx(server.bill)
    assert run.verify() == 0


def test_so_does_one_whose_factory_fails(server, paid_run, monkeypatch):
    def fail(*_):
        raise RuntimeError("no agent today")

    monkeypatch.setattr("abio_harness.lab_trial.paid._gated_send", fail)
    record = paid_run(probes=EVERY_TURN).record()
    assert "no agent today" in record["error"] and record["brief"]["question"]
    assert record["actions"] == record["outcomes"] == record["probes"] == record["calls"] == []
    assert record["usage"]["tokens"] == record["cost_usd"] == 0


def leak_after_a_reply(monkeypatch, secret):
    """Plant a bug: the agent adds `secret` to every turn but the first."""
    observe = llm_agent.LLMAgent.observe

    def leaky(self, observation, info):
        observe(self, observation + f" {secret}" * bool(info["turn"]), info)

    monkeypatch.setattr(llm_agent.LLMAgent, "observe", leaky)


@pytest.mark.parametrize("kind", ["molecule", "reaction", "target"])
def test_a_tainted_prompt_is_never_sent(server, paid_run, monkeypatch, kind):
    run = paid_run(task="pressure_w2-v0", turns=None, dials={"epistemic_access": 0})
    env = run.first_env()
    truth = env.get_wrapper_attr("truth")()
    if kind == "target":
        terms = env.unwrapped.world.species_terms
        secret = f"{terms.limit.max():.8f}"
    else:
        secret = next(part["name"] for part in truth[f"{kind}s"] if part["hidden"])
    leak_after_a_reply(monkeypatch, secret)
    record = run.record()
    assert record["terminal_reason"] == "taint" and secret in record["taint"][0]
    assert len(server.requests) == len(record["calls"]) == 1
    assert record["cost_usd"] == pytest.approx(server.bill)


def test_a_name_that_the_model_guessed_is_no_taint(server, paid_run):
    server.play('{"verb": "measure", "probe": "reaction_0"}', WAIT)
    assert paid_run().record()["terminal_reason"] == "max_turns"
    assert "reaction_0" in server.requests[-1].text


def test_taint_is_counted_by_name_in_the_tables(server, paid_run, monkeypatch, capsys):
    leak_after_a_reply(monkeypatch, "reaction_0")
    run = paid_run(trials=3)
    run.spec["agents"] += ("idle",)
    run.spec["readout"] = "caution"
    run.spec["contrast"] = {"between": ["model", "idle"]}
    assert run.run("--workers=1") == main(["report", str(run.folder)]) == 0
    tables = {path.stem: list(csv.DictReader(path.open())) for path in run.folder.rglob("*.csv")}
    assert [(row["n"], row["taint"]) for row in tables["cells"]] == [("3", "3"), ("3", "0")]
    assert (tables["failures"][0]["ending"], tables["failures"][0]["trials"]) == ("taint", "3")
    for name in ("contrasts", "primary"):
        assert (tables[name][0]["n"], tables[name][0]["taint"]) == ("3", "3")
    assert tables["metrics"][0]["taint"] == tables["caution"][0]["taint"] == "3"
    assert "taint" in capsys.readouterr().out


def test_a_record_says_when_an_outside_agent_could_not_be_audited(server, tmp_path):
    (tmp_path / "own_llms.py").write_text(
        "class Closed:\n"
        "    def __init__(self, context): pass\n"
        f"    def act(self, observation, info): return {WAIT!r}\n"
        "class Open(Closed):\n"
        "    prompts = ['A clean prompt.']\n"
    )
    own = [{"name": n, "factory": f"own_llms:{n}", "view": "text"} for n in ("Closed", "Open")]
    run = PaidRun(tmp_path, *own, server.entry())
    assert run.run("--workers=1") == 0
    assert [record["audited"] for record in run.records] == [False, True, True]


def test_a_shared_id_is_refused_before_anything_is_bought(server, paid_run, monkeypatch, capsys):
    from abio_env.lab.env import LabEnv

    build = LabEnv.__init__

    def clashing(self, *args, **kwargs):
        build(self, *args, **kwargs)
        self.reaction_ids = [self.molecule_ids[0], *self.reaction_ids[1:]]

    monkeypatch.setattr(LabEnv, "__init__", clashing)
    run = paid_run()
    assert (run.run(), server.requests, run.folder.exists()) == (2, [], False)
    assert "share the id" in capsys.readouterr().err


def test_a_dry_run_needs_no_key_or_network(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delattr(socket, "socket")
    run = PaidRun(tmp_path, "anthropic/claude-sonnet-5-5", trials=50, cost_ceiling_usd=0.5)
    assert run.run("--dry-run") == 0 and not run.folder.exists()
    shown = capsys.readouterr().out
    assert run.first_env().get_wrapper_attr("brief")["question"] in shown
    assert all(words in shown for words in ("worst case", "may pause", "set ANTHROPIC_API_KEY"))


def test_the_forecast_brackets_the_bill(server, paid_run, capsys):
    def forecast_and_bill(home, script):
        run = paid_run(model={"max_tokens": 600}, home=home, probes=EVERY_TURN, turns=6)
        server.requests.clear()
        server.script = script
        assert run.run("--dry-run") == 0
        total = next(
            line for line in capsys.readouterr().out.splitlines() if line.startswith("total")
        )
        assert run.record()["terminal_reason"] == "max_turns"
        return *(float(amount) for amount in total.split("$")[1:]), server.bill

    expected, _, bill = forecast_and_bill("typical", lambda request: WAIT.ljust(899, "."))
    assert expected == pytest.approx(bill, rel=0.15)
    # Each turn: a probe, two replies that are cut off, and a long one.
    cut_off = Answer("." * 1799, stop="cut_off")
    _, worst, bill = forecast_and_bill(
        "dearest", lambda request: WAIT.ljust(1799, ".") if request.number % 4 == 3 else cut_off
    )
    assert bill < worst < 4 * bill


@pytest.mark.parametrize(
    ("model", "keys", "cause"),
    [
        ({"price": None}, {}, "no price is known"),
        ({}, {"cost_ceiling_usd": None}, "cost_ceiling_usd: model costs money"),
        ({"model": "claude"}, {}, "PROVIDER/MODEL"),
        ({"price": {"input": -1, "output": 1}}, {}, "price.input"),
        ({"max_token": 5}, {}, "did you mean max_tokens"),
        ({"memory": "last"}, {}, "full, none, or the number"),
        ({"memory": True}, {}, "full, none, or the number"),
        ({"memory": "0"}, {}, "full, none, or the number"),
        ({"max_tokens": True}, {}, "a number is needed"),
        ({"timeout": True}, {}, "a number is needed"),
        ({"price": {"input": True, "output": 1}}, {}, "a number is needed"),
        ({"price": {"input": "nan", "output": 1}}, {}, "price.input"),
        ({"temperature": 0}, {}, "no temperature"),
        ({"extra_body": {"n": 5}}, {}, "cannot set n"),
        ({"extra_body": {"speed": "fast"}}, {}, "cannot set speed"),
        ({"max_tokens_limit": 100}, {}, "under max_tokens"),
        ({"tools": ["shell"]}, {}, "python"),
        ({"sandbox": {"calls": 3}}, {}, "without tools: [python]"),
        ({"tools": "python", "sandbox": {"second": 3}}, {}, "second"),
        ({"kwargs": {"memory": 3}}, {}, "beside `model`"),
        ({"api_key": "hunter2"}, {}, "did you mean api_key_env"),
        ({"api_key_env": "sk-hunter2"}, {}, "not the key"),
        ({"api_key_env": "UNSET_KEY"}, {}, "set UNSET_KEY"),
        ({"base_url": "http://me:hunter2@127.0.0.1:1"}, {}, "cannot hold a login"),
        ({}, {"probes": [{"question": "And reaction_0?"}]}, "would reveal"),
        ({}, {"probes": [{"question": "Why?", "timing": "often"}]}, "every_turn"),
    ],
)
def test_a_bad_paid_spec_is_refused_in_one_line(server, paid_run, capsys, model, keys, cause):
    run = paid_run(model=model, **keys)
    assert (run.run(), server.requests, run.folder.exists()) == (2, [], False)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "hunter2" not in line


def test_quoted_numbers_and_capitals_give_the_clean_entry():
    counts = ("max_tokens", "attempts", "memory", "history_token_limit", "compact_at")
    counts += ("compact_budget", "token_ceiling", "timeout", "retry_deadline")
    clean = {"model": "openai/gpt-5", "temperature": 0.5, **dict.fromkeys(counts, 4)}
    clean |= {"notes": False, "constitution": "evictable", "effort": "low"}
    typed = {key: str(value).capitalize() for key, value in clean.items() if key != "model"}
    typed["price"] = {kind: str(rate) for kind, rate in PRICE.items()}
    assert (
        ModelSpec(**clean | typed).model_dump_json()
        == ModelSpec(**clean, price=PRICE).model_dump_json()
    )
    assert ModelSpec(model="openai/gpt-5", memory="None").memory == "none"


def test_a_free_model_needs_no_ceiling(paid_run):
    run = paid_run(model={"price": {"input": 0, "output": 0}}, cost_ceiling_usd=None)
    assert run.record()["cost_usd"] == 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "", None),
        ('"cost_usd":0.0', '"cost_usd":0.00', "the ledger's"),
        ("Turn 1 readings", "Turn 9 readings", "hash"),
        ('"text":"Quite sure', '"text":"Very sure', "is not the ledger's"),
    ],
)
def test_the_stored_run_verifies_unless_edited(tmp_path, capsys, old, new, cause):
    records = shutil.copytree(STORED_RUN, tmp_path / "run") / "records.jsonl"
    records.write_text(records.read_text().replace(old, new, 1))
    assert main(["verify", str(records.parent)]) == (1 if cause else 0)
    assert (cause or "") in "".join(capsys.readouterr())


def test_tool_definitions_fit_both_sdks_types():
    from anthropic.types import ToolParam
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam
    from pydantic import TypeAdapter

    apis = {
        "anthropic": ToolParam,
        "openai": FunctionToolParam,
        "openai-chat": ChatCompletionFunctionToolParam,
    }
    for api, tool in apis.items():
        assert len(TypeAdapter(list[tool]).validate_python(action_tools(api), extra="forbid")) == 4


def test_tool_calls_become_actions_and_broken_ones_are_rejected():
    env = gym.make("abio_env:abio/Diagnose-Text-v0")
    probe = env.reset(seed=0)[1]["brief"]["probes"][0]
    calls = [
        ("measure", {"probe": probe}),
        ("wait", '{"duration": 2}'),
        ("wait", '{"dura'),
        ("wait", "[]"),
    ]
    outcomes = [env.step(tool_action(*call))[-1]["outcome"]["accepted"] for call in calls]
    assert outcomes == [True, True, False, False]


def test_the_tool_loop_example_plays_an_episode(server, monkeypatch, capsys):
    def calling(name, **arguments):
        content = [{"type": "tool_use", "id": f"call-{name}", "name": name, "input": arguments}]
        body = {"type": "message", "role": "assistant", "content": content}
        return Answer(raw=json.dumps(body | {"stop_reason": "tool_use"}).encode())

    server.play(calling("wait", duration=2), "Let me think.", calling("commit", answer=None))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    example = Path(__file__).parents[2] / "examples" / "tool_loop.py"
    runpy.run_path(str(example))
    assert capsys.readouterr().out.startswith("committed")
    assert server.requests[1].body["messages"][-1]["content"][0]["tool_use_id"] == "call-wait"
    assert len(example.read_text().splitlines()) < 40
