"""A sweep through all three providers against a real llama.cpp server."""

import os
import shutil

import pytest

from abio_harness.cli import main
from support.browser import opened
from support.mock_provider import PROVIDERS
from support.paid_run import PaidRun


@pytest.mark.local_model
def test_a_real_server_completes_a_sweep_that_verifies_and_reports(tmp_path):
    port = os.environ.get("ABIO_LLAMA_PORT") or pytest.skip("ABIO_LLAMA_PORT is not set")
    settings = {"base_url": f"http://127.0.0.1:{port}/v1", "price": {"input": 1, "output": 5}}
    settings |= {
        "max_tokens": 40,
        "attempts": 2,
        "notes": False,
        "compact_at": 1,
        "compact_budget": 16,
    }
    agents = [{"model": f"{provider}/local", **settings} for provider in PROVIDERS]
    probes = [{"question": "What did you just do?", "timing": "after_action"}]
    run = PaidRun(
        tmp_path, *agents, turns=2, dials={"difficulty": "easy"}, probes=probes, cost_ceiling_usd=1
    )
    assert run.run("--workers=1") == run.verify() == 0
    assert len(run.records) == 3
    for record in run.records:
        usage = record["usage"]
        assert record["terminal_reason"] not in ("error", "taint", "refusal")
        assert all(call["reply"]["usage"] for call in record["calls"])
        tokens_cost = (usage["input_tokens"] + 5 * usage["output_tokens"]) / 1e6
        assert record["cost_usd"] == pytest.approx(tokens_cost)
        if record["agent"] == "openai-chat/local":  # the protocol on which it enforces a schema
            assert record["actions"]
    assert main(["report", str(run.folder)]) == 0
    assert shutil.which("chromium"), "the report is opened in Chromium"
    with opened(run.folder / "report.html") as page:
        for row, record in zip(page.locator("#list tbody tr").all(), run.records, strict=True):
            row.click()
            page.get_by_role("heading", name=f"{record['agent']} on diagnose").wait_for()
            page.locator("summary", has_text="Turn 0, action").first.click()
            reply = page.locator("details[open] pre").last
            assert reply.text_content() == record["calls"][0]["reply"]["text"]
