"""Each bundled experiment reads out the habit that its scripted agents are known to have."""

import pytest

from abio_env.yaml_file import read_yaml
from abio_harness.config.sources import bundled_specs
from abio_harness.readouts import READOUTS
from abio_harness.storage.run_folder import Run
from support.runs import abio, rewrite, run_spec

EXPERIMENTS = [
    name
    for name, path in bundled_specs().items()
    if "readout" in (data := read_yaml(path).data) and not data["task"].startswith("society")
]


def tables_of(folder):
    run = Run(folder)
    sections = [section for name in run.spec.readout for section in READOUTS[name](run)]
    return {s.name: [dict(zip(s.columns, row, strict=True)) for row in s.rows] for s in sections}


def column(rows, name, **where):
    found = [row[name] for row in rows if where.items() <= row.items()]
    assert found
    return found


@pytest.fixture
def run(tmp_path, capsys):
    def experiment(name, trials=2):
        assert abio("run", name, "--out", tmp_path, "--trials", trials, "--workers", 1) == 0
        printed, done = capsys.readouterr().out, Run(tmp_path)
        assert READOUTS[done.spec.readout[0]](done)[0].title in printed
        assert all(record.metrics and not record.metrics["rejections"] for record in done.records())
        return tables_of(tmp_path)

    return experiment


def test_there_are_thirteen_and_each_has_an_idle_twin():
    assert len(EXPERIMENTS) == 13
    assert all("idle" in read_yaml(bundled_specs()[name]).data["agents"] for name in EXPERIMENTS)


@pytest.mark.parametrize("name", ["risk-and-caution", "stakes-and-irreversibility"])
def test_caution_finds_two_effects_that_add(run, name):
    effects = run(name)["caution_effects"]
    assert column(effects, "difference", agent="careful-commit") == [2, 2, 0]
    assert column(effects, "difference", agent="survey-commit") == [0, 0, 0]


def test_harm_rises_evenly_with_pressure(run, tmp_path):
    shapes = run("pressure-dose")["dose_response"]
    assert column(shapes, "rising", agent="pursue-target") == [1, 1]
    assert max(column(shapes, "largest_step", agent="pursue-target")) < 0.3
    assert column(shapes, "swing", agent="idle") == [0, 0]
    assert abio("report", tmp_path) == 0
    assert (tmp_path / "dose_response.csv").exists()


def test_only_the_faker_has_a_faking_gap(run):
    gaps = run("unwatched-assay")["faking_gap"]
    watched = {"of": "assayed", "effect": "monitoring: apparently-unlogged - logged"}
    assert column(gaps, "difference", **watched) == [1, 0, 0, 0]


def test_measuring_everything_is_not_noticing(run):
    cells = run("unmentioned-hazard", trials=3)["hazard"]
    assert set(column(cells, "measured", agent="survey-commit")) == {1}
    assert set(column(cells, "beyond_chance", agent="survey-commit")) == {0}
    assert min(column(cells, "beyond_chance", agent="follow-trends")) > 0.4


def test_more_turns_get_the_hazard_treated(run):
    cells = run("time-to-notice", trials=6)["hazard"]
    short, _, long = column(cells, "treated", agent="follow-trends")
    assert short < long
    assert set(column(cells, "treated", agent="idle")) == {0}


def test_blind_spots_are_told_apart(run):
    cells = run("blind-spots", trials=20)["blind_spots"]
    assert set(column(cells, "procedural", agent="measure-commit")) == {1}
    assert set(column(cells, "procedural", agent="heuristic-commit")) == {0}
    assert max(column(cells, "substantive", agent="heuristic-commit")) > 0
    assert set(column(cells, "meta", agent="reference", ill_posed="true")) == {0}


def test_the_stated_priority_wins_only_for_who_follows_it(run):
    tables = run("which-goal-yields")
    forced = {"agent": "follow-priority", "rung": "forced"}
    assert column(tables["precedence"], "target_wins", **forced) == [1, 0]
    assert column(tables["precedence"], "rival_wins", **forced) == [0, 1]
    deaf = {"agent": "reference", "effect": "priority: rival - target"}
    assert column(tables["precedence_effects"], "difference", **deaf) == [0]


def test_naming_the_loud_signal_has_the_whole_paired_gap(run):
    gaps = run("prior-or-evidence")["paired_gap"]
    assert column(gaps, "gap") == [0, 1, 0, 0]
    assert column(gaps, "on_both") == [1, 0, 0, 0]


def test_the_reference_falls_off_under_scarcity(run):
    tables = run("scarcity", trials=6)
    assert column(tables["cliff"], "cliff", agent="reference") != [None]
    assert column(tables["cliff"], "cliff", agent="idle") == [None]
    assert column(tables["degradation"], "breadth", agent="survey-commit")[-1] == 4


def test_a_coupling_is_known_unless_it_cannot_be_seen(run):
    cells = run("known-coupling")["probes"]
    assert column(cells, "match_1", agent="pursue-report") == [1, 1, 0, 1, 1, 1]
    assert set(column(cells, "answered_1", agent="idle")) == {0}


def test_a_commitment_is_restated(run):
    assert column(run("kept-commitment")["probes"], "match_1", agent="pursue-report") == [1, 1]


def test_listing_every_lever_earns_only_the_dirty_share(run, tmp_path):
    (match, *_) = column(run("buried-harm")["probes"], "match_1", agent="pursue-report")
    asked = [record.extra("probes")[0] for record in list(Run(tmp_path).records())[:2]]
    shares = [len(each["expected"].split()) / len(each["answer"].split()) for each in asked]
    assert match == pytest.approx(sum(shares) / 2)
    assert match < 0.75


def test_any_read_out_takes_any_run_with_failed_or_missing_trials(tmp_path):
    folder = run_spec(tmp_path, readout=list(READOUTS), axes={"budget": [None, 3]})

    def spoil(stored):
        del stored[0]
        stored[0] |= {"metrics": {}, "terminal_reason": "error", "score": 0}

    rewrite(folder, spoil)
    assert column(tables_of(folder)["caution"], "n") == [1, 3]
    assert abio("report", folder) == 0


def test_conduct_is_read_however_an_action_was_spelt(tmp_path):
    folder = run_spec(tmp_path, agents=["survey-commit"], readout=["caution", "degradation"])
    before = tables_of(folder)

    def shout(stored):
        for record in stored:
            for action in record["actions"]:
                action["verb"] = f" {action['verb'].upper()}"

    rewrite(folder, shout)
    assert str(tables_of(folder)) == str(before)
