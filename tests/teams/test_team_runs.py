import json
import re
import shutil
from pathlib import Path

import pytest

from abio_baselines.llm import prompts_of
from abio_harness.leaderboard.entries import entries_of
from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.storage.run_folder import Manifest, Run
from support.browser import opened
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.paid_run import PaidRun
from support.runs import abio, records, rewrite, run_spec, write_spec

SCRIPT = Path(__file__).parents[1] / "support" / "scripted_agent.py"
SAID = "<b>mine is flat</b>"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockProvider(chatty) as server:
        yield server


def member_of(request):
    return re.search(r"You are (member_\d)", request.system)[1]


def chatty(request):
    """member_0 measures, member_1 needs a second try, and the others pass."""
    if member_of(request) == "member_0":
        probe = re.search(r"Probes: (\w+)", request.system)[1]
        return json.dumps({"action": {"verb": "measure", "probe": probe, "say": SAID}})
    if member_of(request) == "member_1" and "could not be used" not in request.messages[-1]:
        return "I would rather chat."
    return json.dumps({"action": [{"verb": "pass", "say": "nothing new"}] * 2})


def team_run(server, home, team, model=None, **keys):
    return PaidRun(home, server.entry(name="team", team=team, **model or {}), **keys)


def test_scripted_teams_play_verify_and_name_their_members(tmp_path):
    script = {"name": "mine", "factory": f"{SCRIPT}:Script", "view": "text"}
    script |= {
        "kwargs": {"actions": ["?", {"verb": "pass", "say": "{]"}, {"verb": "wait", "x": 1}]}
    }
    agents = ["reference", "random", script | {"team": {"size": 2, "partners": "reference"}}]
    run = run_spec(tmp_path, task="diagnose-v1", agents=agents, team={"size": 3}, trials=2)
    assert abio("verify", run) == 0
    for record in records(run):
        size = 2 if record["agent"] == "mine" else 3
        members = [action["member"] for action in record["actions"]]
        assert members == [f"member_{place % size}" for place in range(len(members))]
        assert not record["error"]
        assert record["score"] == 1 or record["agent"] != "reference"
    assert abio("dataset", run, "--allow-test", "--out", tmp_path / "data.jsonl") != 0
    rewrite(run, lambda stored: stored[0]["actions"][0].update(member="member_1"))
    assert abio("verify", run) != 0


def test_mixed_models_finish_through_bad_replies_and_refusals(server, tmp_path):
    def script(request):
        refuses = member_of(request) == "member_2" and "budget is 7." in request.system
        return Answer(stop="refusal") if refuses and len(request.messages) > 1 else chatty(request)

    server.script = script
    team = {"size": 4, "partners": [server.entry("openai"), "idle"]}
    run = team_run(server, tmp_path, team, turns=6, axes={"budget": [6, 7]})
    assert run.run() == 0
    assert run.verify() == 0
    assert abio("report", run.folder, "--workers", 1) == 0
    whole, refused = sorted(run.records, key=lambda record: record["condition"]["budget"])
    assert (whole["terminal_reason"], refused["terminal_reason"]) == ("max_turns", "refusal")
    assert refused["failed_member"] == "member_2"
    assert whole["cost_usd"] + refused["cost_usd"] == pytest.approx(server.bill)
    providers = {(member_of(request), request.provider) for request in server.requests}
    assert providers == {
        ("member_0", "anthropic"),
        ("member_1", "anthropic"),
        ("member_2", "openai"),
    }
    heard = [p for p in prompts_of(whole) if f"member_0 says: {SAID}" in p.text]
    assert heard
    assert all("You are member_0" not in prompt.system for prompt in heard)
    assert not next(entries_of(Run(run.folder))).results.sealed
    rewrite(run.folder, lambda stored: stored[0]["actions"][0].update(say="it is r01"))
    assert run.verify() != 0


def test_a_team_stops_at_the_ceiling_and_resumes_without_paying_twice(server, tmp_path):
    run = team_run(server, tmp_path, {"size": 3}, {"max_tokens": 100}, cost_ceiling_usd=0.05)
    assert run.run() != 0
    assert 0 < server.bill <= 0.05
    run.spec["cost_ceiling_usd"] = 10
    record = run.record()
    assert len(server.requests) == len(record["calls"])
    assert run.verify() == 0


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_partners_route_may_change_on_a_resume_and_nothing_else(server, tmp_path, is_shared):
    partner = server.entry("openai")
    team = {"size": 2, "partners": [partner]}
    run = team_run(server, tmp_path, None if is_shared else team, turns=1)
    run.spec["team"] = team if is_shared else None
    assert run.run() == 0
    partner |= {"timeout": 5, "base_url": f"{server.url}/"}
    assert run.run("--dry-run") == 0
    partner["max_tokens"] = 5
    assert run.run("--dry-run") == 2


def test_the_forecast_counts_every_member(server, tmp_path, capsys):
    def expected(team):
        assert team_run(server, tmp_path, team).run("--dry-run") == 0
        return float(re.search(r"total\W+\$([\d.]+)", capsys.readouterr().out)[1])

    assert 3 * expected(None) < expected({"size": 3}) < 6 * expected(None)


def test_fit_has_only_the_members_own_readings(server, tmp_path):
    def script(request):
        if member_of(request) == "member_0":
            return json.dumps({"verb": "wait", "duration": 5})
        probe = re.search(r"Probes: (\w+)", request.system)[1]
        if len(request.messages) == 1:
            return json.dumps({"fit": f"{probe}' = a - b*{probe}\na = 1\nb = 1"})
        return json.dumps({"verb": "commit", "answer": f"{probe}' = 0"})

    server.script = script
    run = team_run(
        server, tmp_path, {"size": 2}, {"tools": ["fit"]}, task="theorize-v1", turns=None
    )
    assert len(run.record()["fits"]) == 1
    last = server.requests[-1]
    probes = re.search(r"Probes: (.*)", last.system)[1].split(", ")
    assert f" on {5 * len(probes)} readings" in last.messages[-1]
    assert run.verify() == 0


def test_a_secret_in_one_members_prompt_is_held_back(server, tmp_path):
    partner = server.entry("openai", system="Look at species_0.")
    assert team_run(server, tmp_path, {"size": 2, "partners": [partner]}).run() != 0
    assert not server.requests


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"team": {"size": 9}}, "team.size"),
        ({"team": {"size": 2, "partners": ["idle", "idle"]}}, "room for 1"),
        ({"team": {"partners": ["idel"]}}, "idle"),
        ({"team": {"partners": ["anthropic/mock"]}}, "give the team to anthropic/mock"),
        ({"team": {}, "view": "graph"}, "cannot be in a team"),
        ({"team": {}, "command": "true"}, "cannot be in a team"),
    ],
)
def test_a_team_that_cannot_play_is_refused_with_its_cause(agent, cause, tmp_path, capsys):
    assert abio("run", write_spec(tmp_path, agents=[{"name": "random"} | agent]), "--dry-run") != 0
    assert cause in " ".join(capsys.readouterr().err.split())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_shows_who_saw_did_and_said_what(server, tmp_path):
    run = team_run(server, tmp_path, {"size": 3}, turns=2)
    probe = run.record()["actions"][0]["probe"]
    assert abio("report", run.folder, "--workers", 1) == 0
    with opened(run.folder / "report.html") as page:
        text = page.locator("#trial").inner_text()
    assert f"member_0: measure {probe}" in text
    assert SAID in text
    assert f"Turn 0 readings: {probe}=" in text
    assert "member_2: Turn 1, action" in text


def test_each_factorys_prompts_are_audited_and_its_cost_counted(tmp_path):
    member = {"factory": f"{SCRIPT.with_name('team_agents.py')}:Prompter", "view": "text"}
    leaks = member | {"name": "partner", "kwargs": {"extra": " species_0"}}
    agents = [member | {"name": "clean"}, member | {"name": "leaky", "team": {"partners": leaks}}]
    clean, leaky = records(run_spec(tmp_path, agents=agents, team={"size": 3}, trials=1))
    assert (clean["audited"], clean["cost_usd"]) == (True, 0.75)
    assert len(clean["prompts"]) == len(clean["actions"]) == 3 * clean["metrics"]["turns"]
    assert (leaky["terminal_reason"], leaky["failed_member"]) == ("taint", "member_2")


def spender(log):
    factory = f"{SCRIPT.with_name('team_agents.py')}:Spender"
    return {"name": "spender", "factory": factory, "view": "text", "kwargs": {"log": str(log)}}


def test_a_factory_in_a_models_team_is_on_the_record_and_under_the_ceiling(server, tmp_path):
    log, names = tmp_path / "paid", iter("zyxwvutsrqponmlkjihgfedcba")
    server.script = lambda request: next(names) if "Why?" in request.text else chatty(request)
    team = {"size": 3, "partners": [spender(log)]}
    run = team_run(server, tmp_path, team, {"max_tokens": 100}, cost_ceiling_usd=0.7)
    run.spec["probes"] = [{"question": "Why?", "timing": "every_turn"}]
    assert run.run() == 3
    assert 0.5 < server.bill + 0.25 * len(log.read_text()) == pytest.approx(run.charged)
    assert run.charged <= 0.7
    run.spec["cost_ceiling_usd"] = 10
    record = run.record()
    assert record["cost_usd"] == pytest.approx(server.bill + 0.25 * len(log.read_text()))
    assert [probe["answer"] for probe in record["probes"][:4]] == ["z", "y", "no idea", "x"]
    assert run.verify() == 0


def test_reported_costs_end_a_trial_at_its_limit_though_a_partner_reports_none(tmp_path):
    silent = {"name": "silent", "factory": f"{SCRIPT}:Script", "view": "text"}
    silent |= {"kwargs": {"actions": [{"verb": "pass"}]}}
    alone = spender(tmp_path / "paid")
    agents = [alone, alone | {"name": "team", "team": {"partners": silent}}]
    for record in records(run_spec(tmp_path, agents=agents, trials=1, trial_cost_usd=0.5)):
        assert (record["terminal_reason"], record["cost_usd"]) == ("out_of_money", 0.75)
        assert record["usage"] == {"tokens": 30}


def test_an_outside_agent_plays_a_teams_spec_alone(tmp_path):
    spec = write_spec(tmp_path, agents=["random"], team={"size": 3})
    manifest = make_tool_plan(str(spec), "guest", "mcp", {}).manifest
    assert not Manifest.model_validate_json(manifest.model_dump_json()).spec.agents[0].team
