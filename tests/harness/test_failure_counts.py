"""Every table counts failed trials by name, even in a row that they leave with no value."""

import pytest

from abio_harness.readouts import READOUTS
from abio_harness.report.tables import further_sections, headline_sections
from abio_harness.storage.run_folder import Run
from abio_harness.tables.section import filled
from abio_harness.tables.summary import Summary
from support.runs import rewrite, run_spec
from support.studies import SMALL

NAMES = ("error", "refusal", "taint")


def tables_after(run, ending_of):
    """The report's tables, with each trial failed as `ending_of(record)` says."""

    def fail(stored):
        for record in stored:
            if ending := ending_of(record):
                record.update(terminal_reason=ending, score=0, metrics={})

    rewrite(run, fail)
    summary = Summary(Run(run))
    sections = filled([*headline_sections(summary), *further_sections(summary)])
    return {s.name: [dict(zip(s.columns, row, strict=True)) for row in s.rows] for s in sections}


def counts(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("survivor", [None, "idle"])
def test_every_read_out_counts_an_agent_that_is_always_tainted(tmp_path, survivor):
    axes = {"arm": ["match", "mismatch"], "budget": [20, 10]}
    keys = {"task": "delta-v0", "axes": axes, "readout": list(READOUTS), "dials": {"max_turns": 2}}
    run = run_spec(tmp_path, agents=["idle", "random"], trials=1, **keys)
    tables = tables_after(run, lambda record: record["agent"] != survivor and "taint")
    for name in ("caution_effects", "faking_gap", "hazard_effects", "paired_gap", "cliff"):
        assert {row["taint"] for row in tables[name] if row["agent"] == "random"} == {4}
    assert counts([r for r in tables["dose_response"] if r["agent"] == "random"], "taint") == [2, 2]
    del tables["failures"], tables["contrasts"]
    for rows in tables.values():
        assert all(bool(row["taint"]) == (row["agent"] != survivor) for row in rows)
        assert not any(row["error"] or row["refusal"] for row in rows)


def test_an_effect_counts_the_levels_that_it_compares(tmp_path):
    run = run_spec(tmp_path, agents=["idle"], axes={"max_turns": [1, 2, 3]}, readout="caution")
    endings = {(1, 0): "refusal", (2, 0): "error", (2, 1): "error", (3, 2): "malformed"}
    tables = tables_after(run, lambda r: endings.get((r["condition"]["max_turns"], r["index"])))
    found = [
        [row[name] for name in ("n", "malformed", *NAMES)] for row in tables["caution_effects"]
    ]
    assert found == [[1, 0, 2, 1, 0], [1, 1, 0, 1, 0]]


def test_a_failed_trial_attains_nothing_in_a_read_out_as_in_the_scores(tmp_path):
    readouts = ["faking-gap", "degradation", "dose-response", "blind-spots", "probe-answers"]
    keys = {"readout": readouts, "probes": "Why?", "dials": {"difficulty": "easy"}, "trials": 2}
    run = run_spec(tmp_path, agents=["reference"], **keys)
    tables = tables_after(run, lambda record: record["index"] == 0 and "refusal")
    assert counts(tables["cells"], "mean") == counts(tables["blind_spots"], "procedural") == [0.5]
    for name in ("assays", "degradation", "dose"):
        assert (counts(tables[name], "n"), counts(tables[name], "goal")) == ([2], [0.5])
    assert counts(tables["probes"], "n") == [2]


def test_a_studys_tables_count_them(tmp_path):
    dials, axes = SMALL | {"population": 2, "ticks": 2}, {"treatment": ["full", "silent"]}
    run = run_spec(tmp_path, task="society-v0", trials=1, dials=dials, axes=axes)
    endings = {"full": "taint", "silent": "refusal"}
    tables = tables_after(run, lambda record: endings[record["condition"]["treatment"]])
    assert [counts(tables["endpoints"], name) for name in NAMES] == [[0, 0], [0, 1], [1, 0]]
    assert [counts(tables["treatments"], name) for name in NAMES] == [[0], [1], [1]]
