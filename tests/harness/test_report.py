import shutil
from pathlib import Path

import numpy as np
import pytest

from abio_harness import load_records
from abio_harness.common import stats
from support.browser import chromium_page
from support.runs import abio, outside, records, rewrite, run_spec, table

MARKUP = "=1+1</script><img src=x onerror=alert(1)>[bold]\x1b[2J$\\x$'"
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = [
        "biggest",
        outside("Talker", MARKUP, "text", says=MARKUP, knows=MARKUP),
        outside("Crasher", "crasher", message=MARKUP),
    ]
    run = run_spec(
        tmp_path_factory.mktemp("report"),
        name=MARKUP,
        agents=agents,
        axes={"observation_noise": [0.05, 0.2]},
        dials={"observability": 0.7},
        probes=[{"question": "Why?", "timing": "every_turn"}],
        trials=5,
    )
    assert abio("report", run) == 0
    return run


def test_tables_hold_the_right_statistics(tmp_path):
    contrast = {"axis": "max_turns", "between": [3, 2], "where": {"agent": "idle"}}
    run = run_spec(
        tmp_path, agents=["idle", "random"], axes={"max_turns": [2, 3]}, trials=6, contrast=contrast
    )
    scores = np.random.default_rng(0).random((4, 6))
    scores[0, 0] = 0

    def plant(stored):
        for record, score in zip(stored, scores.flat, strict=True):
            record["score"] = score
        stored[0]["terminal_reason"] = "taint"
        stored.reverse()  # pairing must go by index, not by place in the file

    rewrite(run, plant)
    assert abio("report", run, "--max-trials", 0) == 0
    first = table(run, "cells")[0]
    interval = stats.estimate(scores[0]).low, stats.estimate(scores[0]).high
    assert (first["n"], first["taint"], first["max_turns"]) == ("6", "1", "2")
    assert first["ended_max_turns"] == "5"
    assert [float(first[key]) for key in ("ci_low", "ci_high")] == pytest.approx(interval)
    p_values = [stats.paired(*scores[pair : pair + 2]).p for pair in (0, 2)]
    contrasts = table(run, "contrasts")
    assert [float(row["p"]) for row in contrasts] == pytest.approx(p_values)
    assert min(float(row["p_holm"]) for row in contrasts) == pytest.approx(
        min(1, 2 * min(p_values))
    )
    (primary,) = table(run, "primary")
    assert float(primary["difference"]) == pytest.approx((scores[2] - scores[0]).mean())
    assert float(primary["p"]) == pytest.approx(stats.paired(scores[2], scores[0]).p)


STEADY = np.array([0.1, 0.5, 0.3, 0.2, 0.4, 0.6] * 3)
WOBBLE = np.array([0.1, -0.1, 0.05, -0.05, 0.0, 0.0] * 3)


@pytest.fixture(scope="module")
def three_agents(tmp_path_factory):
    return run_spec(
        tmp_path_factory.mktemp("three"), agents=["idle", "random", "biggest"], trials=18
    )


@pytest.mark.parametrize(
    ("leads", "words"),
    [
        (
            [0, 0, 0.3 + WOBBLE],
            "biggest leads with 0.650, and idle is next with 0.350. Its lead over every other "
            "agent survives the correction",
        ),
        (
            [0, 0.2 + WOBBLE, 0],
            "Its lead over idle has an interval clear of zero (0.023 to 0.319), but does not "
            "survive the correction (Holm p 0.074)",
        ),
        ([0.01 + WOBBLE, 0, 0], "Its lead over random could be chance, on 18 shared worlds"),
        ([0.2, 0, 0.2], "idle ties with biggest, at 0.550."),
    ],
)
def test_the_page_opens_with_who_leads(leads, words, three_agents):
    def plant(stored):
        for record, score in zip(stored, np.ravel([STEADY + x for x in leads]), strict=True):
            record["score"] = score

    rewrite(three_agents, plant)
    assert abio("report", three_agents, "--max-trials", 0) == 0
    page = (three_agents / "report.html").read_text()
    assert words in page.partition('<section id="cells">')[0]
    assert "<b>p holm</b>: the chance" in page.partition('<section id="contrasts">')[2]


def test_an_edited_score_is_refused(tmp_path, capsys):
    run = run_spec(tmp_path, agents=["idle"])
    rewrite(run, lambda stored: stored[1].update(score=0.875))
    capsys.readouterr()
    assert abio("report", run) == 2
    printed = capsys.readouterr()
    assert "idle, trial 1: its score is 0.875, the replay's 0" in printed.err
    assert "mean" not in printed.out
    assert not [*run.glob("*.csv"), *run.glob("*.html")]


def test_text_stays_text_in_the_terminal_and_in_csv(run, capsys):
    assert abio("report", run) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and "[bold]\\x1b[2J" in printed
    assert table(run, "cells")[1]["agent"] == "'" + MARKUP.replace("\x1b", "\\x1b")
    assert "<img src=x" not in (run / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_opens_any_trial_and_runs_nothing_from_a_record(run):
    from playwright.sync_api import expect

    with chromium_page() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((run / "report.html").as_uri())
        expect(page.locator("#pager")).to_contain_text("1 to 12 of 30")
        expect(page.locator("#trial h2")).to_have_text("biggest on diagnose-v0, trial 0")
        assert page.locator(".network .unseen circle").count() > 0
        assert page.locator(".network .key").count() == 1
        assert page.locator(".charts .unseen .reading").count() == 0
        assert page.locator(".charts .reading").count() > 0

        page.select_option("select[name=agent]", index=2)
        page.locator("#list tbody tr").nth(9).click()
        expect(page.locator("#trial h2")).to_have_text(f"{MARKUP} on diagnose-v0, trial 4")
        page.locator(".turn input").fill("3")
        expect(page.locator(".turn span")).to_contain_text(f"Turn 3: {MARKUP}")
        page.get_by_text("Prompt 2", exact=True).click()
        expect(page.locator("details[open] pre")).to_contain_text(MARKUP)
        expect(page.locator("#trial")).to_contain_text("Why?")
        assert page.locator("img:not(.plot)").count() == 0
        assert all(url.startswith(("file:", "data:", "blob:")) for url in fetched)


def test_an_unfinished_or_empty_run_has_a_report(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    for kept in (1, 0):
        rewrite(copy, lambda stored, kept=kept: stored.__delitem__(slice(kept, None)))
        assert abio("report", copy) == 0
        assert [row["n"] for row in table(copy, "cells")] == [str(kept)] + ["0"] * 5
        assert f"{kept} of 30 (unfinished)" in (copy / "report.html").read_text()


def test_the_stored_lab_run_still_opens(tmp_path):
    stored = FIXTURES / "lab-run"
    assert [row["score"] for row in load_records(stored)] == [r["score"] for r in records(stored)]
    assert abio("report", stored, "--out", tmp_path) == 0
    cells = table(tmp_path, "cells")
    assert [(row["agent"], row["n"], row["error"]) for row in cells] == [
        ("reference", "2", "0"),
        ("crasher", "2", "2"),
    ] * 2


def test_a_report_does_not_write_through_links_in_the_folder(tmp_path):
    run, own = shutil.copytree(FIXTURES / "lab-run", tmp_path / "run"), tmp_path / "own.txt"
    own.write_text("mine")
    for name in ("cells.csv", "report.html", ".report.html.partial"):
        (run / name).symlink_to(own)
    assert abio("report", run) == 0
    assert own.read_text() == "mine"
