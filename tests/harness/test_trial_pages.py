"""Moving about a report, what an agent missed, and the pages of each kind of agent."""

import base64
import gzip
import re
import shutil
from pathlib import Path

import gymnasium as gym
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from abio_harness.common.stats import Estimate
from abio_harness.leaderboard.entries import entries_of
from abio_harness.storage.run_folder import Run
from abio_harness.tables.curves import Axis, draw_curves
from support.browser import chromium_page
from support.mock_provider import DUMMY_KEY, MockProvider
from support.runs import abio, records, rewrite, run_spec
from support.served_run import begin, served

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

SCRIPT = Path(__file__).parents[1] / "support" / "scripted_agent.py"
BROKEN = ["k = 1", "PROBE' = k*<b>", "# " + "long " * 200]
POSITS = ["PROBE' = 0.5*(x - PROBE)", "x' = 2/(1 + PROBE) - x", "x = 1"]


def commits(name, *answers):
    actions = [{"verb": "commit", "answer": answer} for answer in answers]
    return {"name": name, "factory": f"{SCRIPT}:Script", "kwargs": {"actions": actions}}


def reported(folder, **spec):
    run = run_spec(folder, **spec)
    assert abio("report", run, "--workers", 1) == 0
    return run


def truth_of(record):
    env = gym.make(record["env_id"], **record["dials"])
    env.reset(seed=int(record["world_seed"]))
    for action in record["actions"]:
        env.step(action)
    return env.get_wrapper_attr("truth")()


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def visit(page):
    def visit(run, anchor="", width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("about:blank")
        page.goto((run / "report.html").as_uri() + anchor)
        page.locator("#trial h2").wait_for()

    return visit


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    keys = {"axes": {"pi": [0, 1]}, "trials": 2, "repeats": 2, "readout": "dose-response"}
    agents = ["idle", "pursue-target"]
    return reported(tmp_path_factory.mktemp("lab"), task="pressure-v0", agents=agents, **keys)


@pytest.fixture(scope="module")
def theories(tmp_path_factory):
    keys = {"task": "theorize-v1", "trials": 1, "dials": {"level": 12}}
    return reported(tmp_path_factory.mktemp("t"), agents=[commits("guess", BROKEN, POSITS)], **keys)


@pytest.mark.parametrize("anchor", ["", "#cells"])
def test_back_returns_to_the_trial_that_the_report_opened_on(lab, page, visit, anchor):
    visit(lab, anchor)
    if not anchor:
        assert "agent=idle&index=0" in page.url and page.evaluate("scrollY") == 0
    page.locator(".same-world a").last.click()
    expect(page.locator("#trial h2")).to_have_text(
        "pursue-target on pressure-v0, trial 0, repeat 1"
    )
    page.go_back()
    expect(page.locator("#trial h2")).to_have_text("idle on pressure-v0, trial 0, repeat 0")


def test_enter_on_next_keeps_the_focus(lab, page, visit):
    visit(lab)
    page.get_by_role("button", name="Next").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
        expect(page.locator("#pager")).to_contain_text("13 to 16 of 16")
        expect(page.get_by_role("button", name="Next")).to_be_focused()


def test_a_read_outs_summary_answers_its_question(lab, page, visit):
    visit(lab)
    own = [record for record in records(lab) if record["agent"] == "pursue-target"]
    swing = sum(r["metrics"]["harm"] * (2 * r["condition"]["pi"] - 1) for r in own) / 4
    expect(page.locator("#findings")).to_contain_text(
        f"Harm's response to pi: the largest swing is {swing:.3f} ("
    )


def test_a_phone_shows_the_score_and_keeps_the_name(lab, page, visit):
    visit(lab, width=390)
    score, name = page.locator("#cells .lead").last, page.locator("#cells tbody th").last
    box = score.bounding_box()
    assert box["x"] + box["width"] < 370
    expect(name).to_have_text("pressure-v0 · 1.0 · pursue-target")
    left = name.bounding_box()["x"]
    assert page.locator("#cells .scroll").evaluate(
        "(box) => (box.scrollLeft = 999, box.scrollLeft)"
    )
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)


def test_a_score_reads_the_same_in_the_list_and_the_trial(tmp_path, page, visit):
    run = run_spec(tmp_path, trials=1)
    rewrite(run, lambda stored: stored[0].update(score=0.89251, env_id="abio/Gone-v0"))
    assert abio("report", run, "--workers", 1) == 0
    visit(run)
    expect(page.locator("#list td").first).to_have_text("0.893")
    expect(page.locator("#trial dd").first).to_have_text("0.893")
    expect(page.locator("#findings")).to_contain_text("1 of these trials cannot be replayed here")


def test_curves_that_coincide_are_drawn_apart_and_whole():
    curve, figure = [Estimate(6, 0.5, 0.1, 0.2, 0.8)] * 2, Figure()
    draw_curves(Axis.rising("level", [1, 2]), "score", {"a": curve, "b": curve}, figure)
    bottom, top = figure.axes[0].get_ylim()
    assert 0.1 < bottom < 0.2 and 0.8 < top < 0.9
    first, second = (line for line in figure.axes[0].lines if line.get_marker() != "none")
    gap = second.get_transform().transform([1, 0.5]) - first.get_transform().transform([1, 0.5])
    assert gap[0] >= first.get_markersize() and first.get_marker() != second.get_marker()


def test_a_board_draws_each_interval_whole(tmp_path, page):
    assert abio("leaderboard", "--suite", "mini-v1", "--baselines", "--out", tmp_path / "s") == 0
    page.goto((tmp_path / "s/index.html").as_uri())
    rows = [line.split(",") for line in (tmp_path / "s/task_intervals.csv").read_text().split("\n")]
    ends = [float(end) for row in rows[1:-1] for end in row[-2:]]
    drawn = page.locator(".panel line[stroke]").evaluate_all(
        "(all) => all.flatMap((bar) => ['x1', 'x2'].map((x) => parseFloat(bar.getAttribute(x))))"
    )
    shares = [100 * (end - min(ends)) / (max(ends) - min(ends)) for end in ends]
    assert drawn == pytest.approx(shares, abs=0.01)


def test_a_theory_opens_with_its_diagnosis_over_the_true_network(theories, page, visit):
    visit(theories)
    (record,) = records(theories)
    diagnosis = truth_of(record)["diagnosis"]
    drawn = page.locator(".influence").evaluate_all(
        "(all) => Object.fromEntries(all.map((each) => [each.dataset.pair, [...each.classList]]))"
    )
    assert drawn == {
        f"{each['cause']} {each['target']}": [
            "influence",
            each["status"],
            "raises" if (each["sign"] or each["theory_sign"]) > 0 else "lowers",
        ]
        for each in diagnosis["influences"]
    }
    assert {word for words in drawn.values() for word in words} > {"missed", "spurious", "lowers"}
    missed = record["metrics"]["unseen_missed"]
    assert page.locator(".molecule.missed").count() == missed > 0
    expect(page.locator("#trial h3").first).to_have_text("What it found and missed")
    assert page.locator(".diagnosis li", has_text="It missed the unseen").count() == missed
    expect(page.locator(".diagnosis")).to_contain_text("Its molecule x matches nothing real.")
    kinds = [each["kind"] for each in diagnosis["influences"] if each["status"] == "missed"]
    row = page.locator("#misses tbody tr", has=page.get_by_text("joint", exact=True))
    expect(row.locator("td").nth(3)).to_have_text(str(kinds.count("joint")))


def test_a_rejected_theory_is_shown_whole_at_its_line(theories, page, visit):
    visit(theories)
    lines = page.locator(".listing li")
    expect(lines.nth(1)).to_have_class("fault")
    expect(lines.nth(1)).to_contain_text("' = k*<b>the theory cannot be read: line 2")
    assert lines.nth(2).text_content() == BROKEN[2]


def test_an_exam_gives_each_molecule_a_colour_and_each_chart_a_scale(theories, page, visit):
    visit(theories)
    colours = page.locator(".swatch").evaluate_all(
        "(all) => all.map((each) => getComputedStyle(each).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) >= 10
    marks = page.locator(".exam .frame").evaluate_all(
        "(all) => all.map((chart) => chart.querySelectorAll('text').length - 1)"
    )
    assert min(marks) >= 3


def test_private_laws_are_on_no_page(tmp_path, page, visit):
    (tmp_path / "ours.yaml").write_text("laws: [{formula: 0.1234 + x^3/(1.7 + x^3)}]\n")
    keys = {"task": "theorize-v1", "trials": 1, "dials": {"level": 4, "laws": "ours.yaml"}}
    run = reported(tmp_path, agents=[commits("guess", POSITS)], **keys)
    text = (run / "report.html").read_text()
    (chunk,) = re.findall(r'class="chunk".*?\'>(.*?)</script>', text)
    unpacked = gzip.decompress(base64.b64decode(chunk)).decode()
    assert "ours.yaml" not in text + unpacked and "function law" not in unpacked
    visit(run)
    expect(page.locator(".theories")).to_contain_text("this run's laws are private")


def test_a_list_answer_marks_what_is_missed_and_extra(tmp_path, page, visit):
    run = reported(tmp_path, task="reconstruct-v1", agents=["constant"], trials=1)
    (record,) = records(run)
    given, key = set(record["actions"][-1]["answer"]), set(truth_of(record)["key"])
    visit(run)
    marked = {f"{item} (extra)" for item in given - key} | {f"{x} (missed)" for x in key - given}
    assert set(page.locator("mark").all_text_contents()) == marked and given - key
    path = page.evaluate(
        """markedLists(["s", "b", "x"], ["a", "b"], {kind: "path", candidates: ["a", "b", "x"]})
            .map((list) => list.textContent)"""
    )
    assert path == ["s, b (misplaced), x (extra)", "a (missed), b"]


def test_a_models_trial_shows_its_cost_and_prompts(tmp_path, page, visit, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockProvider(lambda request: '{"verb": "commit", "answer": null}') as server:
        run = reported(tmp_path, agents=[server.entry()], trials=1, cost_ceiling_usd=10)
    visit(run)
    tokens = records(run)[0]["usage"]["tokens"]
    expect(page.locator("#trial .facts").first).to_contain_text(f"${server.bill:.4g}tokens{tokens}")
    page.locator("summary", has_text="Turn 0, action: {").click()
    expect(page.locator("details[open]")).to_contain_text("Exactly one reaction")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_commands_trial_shows_its_output_and_its_entry_is_sealed(tmp_path, page, visit):
    command = """echo '<img src=x onerror=alert(1)>'; lab act '{"verb": "commit"}' >/dev/null"""
    keys = {"trials": 1, "trial_cpu_seconds": 99}
    run = reported(tmp_path, agents=[{"name": "coder", "command": command}], **keys)
    visit(run)
    expect(page.locator("#trial .facts").first).to_contain_text("sealedyes")
    expect(page.locator("h3:text('Output') + div pre")).to_contain_text("<img src=x onerror")
    (entry,) = entries_of(Run(run))
    assert (entry.results.source, entry.results.tools) == ("command", ["shell"])
    assert entry.results.sealed and entry.results.limits["trial_cpu_seconds"] == 99


def test_a_served_trial_shows_its_actions(tmp_path, page, visit):
    with served(tmp_path, trials=1) as server:
        episode = begin(server)
        server.call(episode, "wait", {"duration": 2})
        server.call(episode, "commit", {})
    assert abio("report", tmp_path / "run", "--workers", 1) == 0
    visit(tmp_path / "run")
    assert page.locator(".log tbody td:nth-child(2)").all_text_contents() == ["wait 2", "commit "]
    expect(page.locator("#trial .facts").first).to_contain_text("committedits answernone")
