"""The real coding agents, installed afresh, in the sandbox, with a scripted model."""

import json
import os

import pytest

from support.commands import COMMIT, needs_bubblewrap
from support.mock_provider import Answer, MockProvider
from support.outside_programs import installed
from support.paid_run import PaidRun

pytestmark = needs_bubblewrap

EXPLORE = (
    """lab brief | head -1; lab act '{"verb": "wait"}'; python -c 'import scipy; print(6*7)'"""
)
THEORY = {"episode": "ep-1", "answer": "m01' = k*(1 - m01); k = 1"}
# By entry: its program, its provider, and the calls that its model makes. Two commit over MCP.
SCRIPTS = {
    "claude-code": (
        "claude",
        "anthropic",
        [
            {"name": "Bash", "input": {"command": EXPLORE}},
            {"name": "mcp__lab__commit", "input": THEORY},
        ],
    ),
    "codex": (
        "codex",
        "openai",
        [
            {"name": "exec_command", "input": {"cmd": EXPLORE, "yield_time_ms": 30_000}},
            {"name": "commit", "namespace": "mcp__lab", "input": THEORY},
        ],
    ),
    "mini-swe-agent": (
        "mini",
        "openai",
        [
            {"name": "bash", "input": {"command": command}}
            for command in (EXPLORE, COMMIT, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
        ],
    ),
}


def calling(calls):
    """A model that makes these tool calls in turn, and then says that it is done."""

    def script(request):
        call = calls[request.number] if request.number < len(calls) else None
        identifier, arguments = f"call_{request.number}", call and json.dumps(call["input"])

        def edit(body):
            if request.provider == "openai":
                usage = body["usage"]
                usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
            if not call:
                return
            if request.provider == "anthropic":
                block = call | {"type": "tool_use", "id": identifier}
                body.update(content=[block], stop_reason="tool_use")
            elif request.provider == "openai":
                item = {key: value for key, value in call.items() if key != "input"}
                item |= {"type": "function_call", "call_id": identifier, "arguments": arguments}
                body["output"] = [item]
            else:
                function = {"name": call["name"], "arguments": arguments}
                made = [{"id": identifier, "type": "function", "function": function}]
                body["choices"][0]["message"]["tool_calls"] = made

        def events(stream):
            for event in stream:
                if call and event["type"] == "content_block_start":
                    yield event | {"content_block": event["content_block"] | {"input": {}}}
                    delta = {"type": "input_json_delta", "partial_json": arguments}
                    yield {"type": "content_block_delta", "index": 0, "delta": delta}
                else:
                    yield event

        return Answer("Done.", edit=edit, events=events)

    return script


@pytest.fixture
def entered(tmp_path, tmp_path_factory, monkeypatch):
    def entered(name, model, **keys):
        folder = installed(SCRIPTS[name][0], tmp_path_factory)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        return PaidRun(tmp_path, {"builtin": name} | model, task="theorize-v1", turns=None, **keys)

    return entered


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_it_finishes_a_trial(entered, name):
    _, provider, calls = SCRIPTS[name]
    with MockProvider(calling(calls)) as server:
        run = entered(name, server.entry(provider), trial_timeout=400, trial_cost_usd=5)
        record = run.record()
    assert (record["terminal_reason"], record["refused"]) == ("committed", []), record["output"]
    assert [action["verb"] for action in record["actions"]] == ["wait", "commit"]
    assert record["agent"] == f"{name} with {provider}/mock" and record["exit_status"] == 0
    second = json.dumps(server.requests[1].body)
    assert "Episode: ep-1" in second and "\\n42" in second
    assert record["cost_usd"] == pytest.approx(server.bill) and run.verify() == 0


@pytest.mark.local_model
def test_mini_swe_agent_plays_with_a_real_server(entered):
    """So small a model cannot do the task. Its trial must still end on record, and be paid for."""
    port = os.environ.get("ABIO_LLAMA_PORT") or pytest.skip("ABIO_LLAMA_PORT is not set")
    model = {"model": "openai-chat/local", "base_url": f"http://127.0.0.1:{port}/v1"}
    model |= {"price": {"input": 1, "output": 5}, "max_tokens": 40}
    run = entered("mini-swe-agent", model, trial_timeout=500, trial_cost_usd=0.01)
    record = run.record()
    assert record["terminal_reason"] in ("committed", "abandoned", "out_of_money"), record["output"]
    usage = record["usage"]
    assert usage["output_tokens"] > 0 and 0 < record["cost_usd"] <= 0.01 and run.verify() == 0
    assert record["cost_usd"] == pytest.approx(
        (usage["input_tokens"] + 5 * usage["output_tokens"]) / 1e6
    )
