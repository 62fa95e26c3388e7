import re
import runpy
from pathlib import Path

import pytest

from abio_harness.config.sources import bundled_specs
from support.runs import abio, records, untimed, write_spec

EXAMPLES = Path(__file__).parents[2] / "examples"
CLEAN = """name: noise
task: [diagnose]
agents: [max-pull]
dials: {max_turns: 5}
axes: {observation_noise: [0.001]}
trials: 2
seed: 7
readout: [dose-response]
probes: [{question: Why}]
"""
AS_TYPED = """# Mon expérience
---
name: noise
task: Diagnose
agents: max-pull
dials:
    max_turns: "5"   # short
axes:
    observation_noise: 1e-3
unmatched:
trials: '2'
seed: "7"
readout: Dose_Response
probes: Why
"""


def test_a_spec_as_people_type_it_gives_the_clean_result(tmp_path):
    clean, typed = tmp_path / "clean.yaml", tmp_path / "mes essais é" / "spec 1.yml"
    typed.parent.mkdir()
    clean.write_text(CLEAN)
    typed.write_bytes(AS_TYPED.replace("\n", "\r\n").encode("utf-16"))
    runs = [spec.parent / "out é" for spec in (clean, typed)]
    for spec, run in zip((clean, typed), runs, strict=True):
        assert abio("run", spec, "--out", run, "--workers", 1) == 0
    assert untimed(runs[0]) == untimed(runs[1])
    assert (runs[0] / "manifest.json").read_text() == (runs[1] / "manifest.json").read_text()


def test_a_factory_is_found_beside_its_spec(tmp_path):
    (tmp_path / "beside_the_spec.py").write_text(
        "class Agent:\n"
        "    def __init__(self, context, turns): self.turns = turns\n"
        "    def act(self, observation, info): return {'verb': 'wait', 'duration': self.turns}\n"
    )
    entry = "{name: mine, factory: 'beside_the_spec:Agent', kwargs: {turns: 3}}"
    (tmp_path / "spec.yaml").write_text(CLEAN.replace("max-pull", entry))
    assert abio("run", tmp_path / "spec.yaml", "--out", tmp_path / "run", "--workers", 1) == 0
    assert records(tmp_path / "run")[0]["actions"][0] == {"verb": "wait", "duration": 3}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials", "trails", r"line 6: trails: unknown key \(did you mean trials\?\)"),
        ("trials: 2", "trials: 0", "line 6: trials: .*greater than or equal to 1"),
        ("trials: 2", "trials: 2.5", "line 6: trials: .*integer"),
        ("trials: 2", "trials: true", "line 6: trials: a number is needed"),
        ("trials: 2", "trials: 1e9", "trials: .*limit of 5,000,000 trials"),
        ("trials: 2", "trials: 2\ntrials: 3", "line 7: duplicate key trials"),
        ("seed: 7", "seed: -1", "line 7: seed: "),
        ("seed: 7", "format: 2", "line 7: format: "),
        ("[diagnose]", "diagnos", "line 2: task: .*diagnose"),
        ("[diagnose]", "[diagnose, Diagnose]", r"line 2: task\[1\]: diagnose-v1 is listed twice"),
        ("max-pull", "referense", r"line 3: agents\[0\]: .*did you mean reference"),
        ("max-pull", "idle, {name: idle, builtin: random}", "two agents are called idle"),
        ("max-pull", "{name: a, factory: 'absent_module:f'}", "No module named 'absent_module'"),
        ("max-pull", "{name: a, factory: 'agents\\absent.py:f'}", "no file .*agents/absent.py"),
        ("seed: 7", "contrast: idle", "line 7: contrast: this must hold `key: value` pairs"),
        ("max-pull", "idle, idle", "line 3: agents: idle is listed twice"),
        ("max-pull", "{name: a, factory: mine}", "module:function"),
        ("max-pull", "{name: a, factroy: 'a:b'}", "factroy: unknown key .did you mean factory"),
        ("max-pull", "{name: a, factory: 'math:sqrt', kwargs: {y: 1}}", "keyword argument 'y'"),
        ("max-pull", "{name: a, checkpoint: absent.zip}", "no checkpoint .*absent.zip"),
        ("max-pull", "{name: idle, view: text}", "typed or graph view only"),
        ("[max-pull]", "[]", "line 3: agents: "),
        ("max_turns", "max_turn", "line 4: dials.max_turn: .*max_turns"),
        ("max_turns: 5", "max_turns: many", "line 4: dials.max_turns: "),
        ("max_turns: 5", "observation_noise: 0.1", "line 5: axes.observation_noise: .*one place"),
        ("[0.001]", "[0.1, -1]", "line 5: axes.observation_noise: "),
        ("[0.001]", "[0.1, '0.10']", "line 5: axes.observation_noise: .*mean the same"),
        ("[0.001]", "[]", "line 5: axes.observation_noise: "),
        pytest.param("[0.001]", str(list(range(10_001))), "limit of 10,000 cells", id="wide"),
        ("seed: 7", "unmatched: budget", "line 7: unmatched: budget is no axis"),
        ("dose-response", "tea", "line 8: readout: no read-out is called tea"),
        ("seed: 7", "contrast: {between: [max-pull, idle]}", "line 7: .*no agent=idle"),
    ],
)
def test_a_bad_spec_gets_one_line_and_writes_nothing(tmp_path, capsys, old, new, message):
    spec = tmp_path / "bad.yaml"
    spec.write_text(CLEAN.replace(old, new))
    assert abio("run", spec, "--out", tmp_path / "run") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(f"bad.yaml.*({message})", line)
    assert list(tmp_path.iterdir()) == [spec]


def test_a_dry_run_sizes_the_contrast_and_writes_nothing(tmp_path, capsys):
    spec = tmp_path / "spec.yaml"
    contrast = "contrast: {between: [idle, random], effect_size: 0.5}\n"
    spec.write_text(CLEAN.replace("max-pull", "idle, random") + contrast)
    assert abio("run", spec, "--out", tmp_path / "run", "--dry-run") == 0
    assert re.search("needs 46 trials.*too few", capsys.readouterr().out)
    assert list(tmp_path.iterdir()) == [spec]


def test_options_replace_an_axis_and_the_agents_of_a_contrast(tmp_path, capsys):
    spec = write_spec(
        tmp_path,
        agents=["idle", "random"],
        axes={"max_turns": [2, 3]},
        contrast={"between": ["idle", "random"]},
    )
    command = ["run", spec, "--dry-run", "--out", tmp_path / "run", "--agent", "idle"]
    assert abio(*command, "--dial", "max_turns=4") == 0
    assert "max_turns: 4\n  agent: idle\nEvery check" in capsys.readouterr().out
    assert abio(*command, "--agent", "random") == 0
    assert "idle versus random" in capsys.readouterr().out
    assert abio(*command, "--dial", "max_turns=many") == 2
    assert "spec.yaml: axes.max_turns" in capsys.readouterr().err


def test_bundled_specs_are_listed_and_found_by_name(tmp_path, capsys):
    assert abio("list") == abio("list", "Diagnose") == 0
    listed = capsys.readouterr().out
    assert all(name in listed for name in [*bundled_specs(), "watcher", "observation_noise"])
    assert abio("run", "Demo", "--out", tmp_path, "--trials", 1, "--workers", 1) == 0
    assert {record["task"] for record in records(tmp_path)} == {
        "diagnose-v1",
        "predict-v1",
        "intervene-v1",
    }
    assert abio("run", "dmeo") == 2
    assert "did you mean demo" in capsys.readouterr().err


def test_the_list_leads_with_the_newest_tasks_and_suites(capsys):
    assert abio("list") == 0
    tasks, rest = capsys.readouterr().out.split("Older ones")
    assert "delta-v1" in tasks
    assert "delta " not in tasks
    newest, older = rest.split("Older suites")
    assert all(name in newest and name not in older for name in ("mini-v1", "frontier-v1"))
    assert "mini-v0" in older
    assert abio("list", "delta-v0") == 0
    assert "For new work, use delta-v1" in capsys.readouterr().out


def test_the_example_spec_runs_its_custom_agent(tmp_path):
    spec = EXAMPLES / "demo.yaml"
    assert abio("run", spec, "--out", tmp_path, "--trials", 1, "--workers", 1) == 0
    endings = [r["terminal_reason"] for r in records(tmp_path) if r["agent"] == "mine"]
    assert endings == ["committed"] * 2


def test_the_custom_agent_also_runs_as_a_script(capsys):
    runpy.run_path(str(EXAMPLES / "custom_agent.py"), run_name="__main__")
    assert re.search(r"Commit\(.*\)\nscore: [01]", capsys.readouterr().out)


def test_the_sbml_example_plays_every_task_without_a_failure(tmp_path):
    assert (
        abio("run", EXAMPLES / "sbml.yaml", "--out", tmp_path, "--trials", 1, "--workers", 1) == 0
    )
    assert [record["error"] for record in records(tmp_path)] == [None] * 24
