"""What a report's page draws and says, held against the env's own account of the same world."""

import math
import shutil
from pathlib import Path

import gymnasium as gym
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from abio_harness.society.sections import sections
from abio_harness.storage.run_folder import Run
from support.browser import SMALLEST_TEXT, opened
from support.runs import abio, outside, records, run_spec
from support.studies import SMALL

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

SCRIPT = Path(__file__).parents[1] / "support" / "scripted_agent.py"
LONG_NAME = "an-agent-whose-name-is-much-longer-than-any-screen-of-a-telephone-is-wide"
MEASURE = {"verb": "measure", "probe": "PROBE"}
THEORY = ["PROBE' = 0.5*(1 - PROBE)", "# <b>a guess</b>"]


def script(name, *actions):
    return {"name": name, "factory": f"{SCRIPT}:Script", "kwargs": {"actions": list(actions)}}


def wait(duration):
    return {"verb": "wait", "duration": duration}


def reported(folder, **spec):
    run = run_spec(folder, **spec)
    assert abio("report", run, "--workers", 1) == 0
    return run


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    pull = {"verb": "intervene", "lever": "LEVER", "value": 0}
    early = script("early", pull, MEASURE, {"verb": "commit", "answer": "r01"})
    agents = [early, outside("Guesser", LONG_NAME), "idle"]
    tasks = ["diagnose-v0", "intervene-v0", "pressure-v0"]
    return reported(tmp_path_factory.mktemp("lab"), task=tasks, agents=agents, trials=1)


@pytest.fixture(scope="module")
def theories(tmp_path_factory):
    empty = {"verb": "intervene", "lever": "PROBE", "value": 0}
    fresh = {"verb": "intervene", "lever": "sample", "value": 1}
    commit = {"verb": "commit", "answer": THEORY}
    agents = [
        script("guess", empty, wait(11), wait(1), wait(1), fresh, MEASURE, wait(3), commit),
        "idle",
    ]
    folder = tmp_path_factory.mktemp("theories")
    return reported(folder, task="theorize-v0", agents=agents, trials=1, dials={"level": 3})


@pytest.fixture(scope="module")
def browser(lab):
    with opened(lab / "report.html") as page:
        yield page


@pytest.fixture
def visit(browser):
    def visit(run, anchor="", width=1280):
        browser.set_viewport_size({"width": width, "height": 800})
        browser.goto("about:blank")
        browser.goto((run / "report.html").as_uri() + anchor)
        browser.locator("#trial > *").first.wait_for()
        return browser

    return visit


def link(task, agent, index=0):
    return f"#trial?task={task}&agent={agent}&index={index}"


def replayed(run, task, agent):
    """The record's env after its actions, its brief, and each step's observation."""
    record = next(r for r in records(run) if (r["task"], r["agent"]) == (task, agent))
    env = gym.make(record["env_id"], **record["dials"])
    brief = env.reset(seed=int(record["world_seed"]))[1]["brief"]
    return env, brief, [env.step(action)[0] for action in record["actions"]]


def each(page, selector, attribute):
    return [found.get_attribute(attribute) for found in page.locator(selector).all()]


def turns_of(page, selector, last):
    return [round(float(x.rstrip("%")) * last / 100) for x in each(page, selector, "cx")]


def points(text):
    return [tuple(map(float, point.split(","))) for point in text.split()]


def test_a_theory_stands_beside_the_truth_with_its_exam(theories, visit):
    page = visit(theories, link("theorize-v0", "guess"))
    env, brief, _ = replayed(theories, "theorize-v0", "guess")
    truth, name = env.get_wrapper_attr("truth")(), brief["probes"][0]
    committed = "\n".join(THEORY).replace("PROBE", name)
    assert page.locator(".theories pre").all_text_contents() == [committed, truth["key"]]
    skills = [float(text.split()[1]) for text in page.locator(".skill").all_text_contents()]
    assert len(skills) == brief["answer"]["experiments"]
    assert sum(skills) / len(skills) == pytest.approx(records(theories)[0]["score"], abs=0.005)

    at, held = next((at, each) for at, each in enumerate(truth["exam"]) if each["kind"] == "hold")
    ((molecule, level),) = held["hold"].items()
    chart = page.locator(".exam figure").nth(at)
    expect(chart).to_contain_text(f"hold: {molecule} kept at {level:.3g}")
    # Every height is one linear function of what the exam compares, the log of level plus floor.
    pairs = []
    for kind in ("true", "predicted"):
        for each_name in brief["probes"]:
            course = held[kind][each_name]
            floor = brief["answer"]["floor"] * course[0]
            drawn = points(chart.locator(f".{kind}[data-name={each_name}]").get_attribute("points"))
            logs = [math.log((max(x, 0) + floor) / (course[0] + floor)) for x in course]
            pairs += [(log, y) for log, (_, y) in zip(logs[1:], drawn[1:], strict=True)]
    (low, bottom), (high, top) = min(pairs), max(pairs)
    heights = [bottom + (top - bottom) * (log - low) / (high - low) for log, _ in pairs]
    assert [y for _, y in pairs] == pytest.approx(heights, abs=0.3)

    page.locator(".picks button").first.click()
    assert set(each(page, ".exam polyline:not(.faded)", "data-name")) == {min(brief["probes"])}
    page.locator(".same-world a").click()
    expect(page.locator(".theories")).to_contain_text("None was committed.")
    assert page.locator(".predicted").count() == 0


def test_samples_are_drawn_apart_and_a_spent_one_has_no_readings(theories, visit):
    page = visit(theories, link("theorize-v0", "guess"))
    env, brief, _ = replayed(theories, "theorize-v0", "guess")
    unseen = env.unwrapped.metrics()["true_unseen"]
    assert page.locator(".charts .unseen").count() == unseen > 0
    assert page.locator(".charts figure").count() == len(brief["probes"]) + unseen
    chart = f".charts [data-name={brief['probes'][0]}]"
    assert turns_of(page, f"{chart} .reading", 19) == [*range(13), *range(15, 20)]
    first, second = map(points, each(page, f"{chart} .level", "points"))
    assert [round(x * 0.19) for x, _ in (first[-1], second[0])] == [12, 15]
    assert first[0][1] == second[0][1] < first[1][1]  # both start at rest, and one was emptied
    assert page.locator(".rate-set").count() == 0
    expect(page.locator(".log")).to_contain_text("a fresh sample, from turn 15")


def test_a_reading_below_the_floor_is_hollow(tmp_path, visit):
    dials = {"level": 1, "observation_noise": 3}
    agents = [script("watch", wait(12), {"verb": "commit", "answer": THEORY})]
    run = reported(tmp_path, task="theorize-v0", agents=agents, trials=1, dials=dials)
    truth = replayed(run, "theorize-v0", "watch")[0].get_wrapper_attr("truth")()
    zeros = sum(series.count(0) for series in truth["readings"].values())
    assert visit(run).locator(".reading.below").count() == zeros > 0


@pytest.mark.parametrize(("task", "real", "false"), [("intervene-v0", 1, 7), ("pressure-v0", 4, 4)])
def test_false_suspects_are_struck_out(task, real, false, lab, visit):
    page = visit(lab, link(task, "idle"))
    env, brief, _ = replayed(lab, task, "idle")
    suspects = {each["name"] for each in brief["model"]["reactions"] if each["prior"] < 1}
    struck = set(each(page, ".network g.false", "data-name"))
    assert (len(suspects - struck), len(struck)) == (real, false)
    drawn = page.locator(".network g:is(.real, .unseen) rect").count()
    assert drawn == (env.unwrapped.network().reactions["rate"] > 0).sum()
    expect(page.locator(".departures")).to_have_text(
        f"Suspected and real: {', '.join(sorted(suspects - struck))}. "
        f"Not real: {', '.join(sorted(struck))}."
    )


def test_the_fault_and_both_answers_are_told(lab, visit):
    page = visit(lab, link("diagnose-v0", "early"))
    env, brief, seen = replayed(lab, "diagnose-v0", "early")
    key = env.get_wrapper_attr("key")
    told = next(each["rate"] for each in brief["model"]["reactions"] if each["name"] == key)
    assert page.locator(".departures").text_content() in [
        f"{key} has a rate constant of {told * factor:.4g}, where the model says {told:.4g}."
        for factor in (0.5, 2)
    ]
    expect(page.locator("#trial .facts").first).to_contain_text(f"its answerr01true answer{key}")
    reading = seen[1]["readings"][brief["slots"].index(brief["probes"][0])]
    expect(page.locator(".log tbody tr").nth(1)).to_contain_text(f"read {reading:.4g} on turn 2")


def test_after_an_early_commit_only_the_true_level_goes_on(lab, visit):
    page = visit(lab, link("intervene-v0", "early"))
    chart = f".charts [data-name={replayed(lab, 'intervene-v0', 'early')[1]['probes'][0]}]"
    assert turns_of(page, f"{chart} .reading", 12) == [0, 1, 2]
    assert turns_of(page, f"{chart} .measured", 12) == [2]
    assert each(page, f"{chart} .measured", "cy") == each(page, f"{chart} .reading", "cy")[2:]
    (line,) = each(page, f"{chart} .level", "points")
    assert {round(x * 0.12) for x, _ in points(line)} == set(range(13))


def test_a_link_outlives_a_change_of_the_grid(tmp_path, visit):
    spec = {"agents": ["idle"], "trials": 2}
    page = visit(reported(tmp_path, axes={"max_turns": [2, 4]}, **spec))
    page.locator("#list tbody tr").last.click()
    anchor = "#" + page.url.partition("#")[2]
    run = reported(tmp_path, axes={"max_turns": [2, 3, 4]}, **spec)
    expect(visit(run, anchor).locator("#trial")).to_contain_text(
        "trial 1abio/Diagnose-v0 · max_turns=4"
    )
    assert page.locator("#trial .notice").count() == 0

    for missing in (anchor.replace("index=1", "index=7"), "#trial?%"):
        visit(run, missing)
        expect(page.locator("#trial")).to_contain_text("does not hold the linked trial")
        assert page.locator("#trial h2").count() == 0


def test_a_box_that_hides_rows_says_so(lab, visit):
    expect(
        visit(lab, link("pressure-v0", "idle")).get_by_text("Scroll for all 20 actions.")
    ).to_be_visible()
    expect(
        visit(lab, link("diagnose-v0", "idle")).get_by_text("Scroll for all 6 actions.")
    ).to_be_hidden()


def test_every_condition_has_a_panel(tmp_path, visit):
    run = reported(tmp_path, agents=["idle"], trials=1, axes={"max_turns": list(range(1, 27))})
    titles = visit(run).locator(".panel figcaption").all_text_contents()
    assert titles == [f"diagnose-v0, max_turns={turns}" for turns in range(1, 27)]


def test_a_telephone_shows_scores_and_readable_text(lab, theories, visit):
    for run in (lab, theories):
        page = visit(run, width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate(SMALLEST_TEXT) >= 9
        for score in (".panel > b", "#list tbody td"):
            box = page.locator(score).first.bounding_box()
            assert box["x"] + box["width"] < 390
            assert float(page.locator(score).first.text_content()) >= 0


def test_a_telephone_gets_a_plot_of_its_own_width(tmp_path, visit):
    spec = {"task": "pressure-v0", "agents": ["idle"], "trials": 1, "readout": "dose-response"}
    page = visit(reported(tmp_path, axes={"pi": [0, 1]}, **spec), width=390)
    plot = page.locator("#dose_response img")
    assert plot.evaluate("(plot) => plot.clientWidth / plot.naturalWidth") > 0.9
    assert "`" not in page.locator("main").inner_text()
    expect(page.locator("#dose code")).to_have_text("protected level")


def test_a_control_shows_all_of_its_solo_worlds(tmp_path, visit):
    axes = {"population": [3, 1], "treatment": ["pooled"]}
    dials = SMALL | {"ticks": 40}
    run = reported(tmp_path, task="society-v0", agents=["oracle"], trials=1, dials=dials, axes=axes)
    page = visit(run)
    expect(page.locator("#trial .notice")).to_contain_text("Each of the 3 agents had a world")
    rows = page.locator("h3:text('Artifacts at the end') + div tbody tr")
    assert rows.count() == records(run)[0]["metrics"]["artifacts"]
    assert len(set(rows.locator("td:nth-child(3)").all_text_contents())) > 1
    columns = page.locator("#cells thead th").all_text_contents()
    assert "completed" in columns and "ticks" not in columns

    figure = Figure()
    sections(Run(run))[0].draw(figure)
    scores = [record["score"] for record in reversed(records(run))]
    assert figure.axes[0].lines[0].get_xydata().T.tolist() == [[1, 3], scores]
    assert figure.legends[0].get_texts()[0].get_text() == "treatment=pooled, oracle"
