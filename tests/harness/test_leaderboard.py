import csv
import json
import re
import shlex
import shutil

import numpy as np
import pytest

from abio_env.tasks.registry import get_task
from abio_harness.common.stats import estimate
from abio_harness.config.sources import agent_entry
from abio_harness.config.suites import bundled_suites, load_suite
from support.episodes import FLAT_TASKS
from support.mock_provider import DUMMY_KEY, MockProvider
from support.runs import OUTSIDE_AGENTS, abio, records, rewrite

CRASHER = f"crasher={OUTSIDE_AGENTS}:Crasher"


def run_suite(folder, *agents, seed="private"):
    options = [part for agent in agents for part in ("--agent", agent)]
    assert abio("run", "mini-v0", *options, "--seed", seed, "--out", folder, "--workers", 1) == 0
    return folder


def seed_of(run):
    return json.loads((run / "manifest.json").read_text())["spec"]["seed"]


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs on one seed, which is too large to be public."""
    folder = tmp_path_factory.mktemp("runs")
    first = run_suite(folder / "first", "<b>blind</b>=biggest", CRASHER, seed=2**100 + 12345)
    return first, run_suite(folder / "second", "reference", seed=seed_of(first))


def test_the_board_ranks_by_normalised_score_and_omits_the_seed(runs, tmp_path):
    assert abio("leaderboard", *runs, "--out", tmp_path) == 0
    anchors = load_suite("mini-v0").tasks
    stored = records(runs[0]) + records(runs[1])
    rows = table(tmp_path / "leaderboard.csv")
    assert [row["agent"] for row in rows] == ["reference", "<b>blind</b>", "crasher"]
    scores = {}
    for row in rows:
        scores[row["agent"]] = own = np.array(
            [
                (r["score"] - anchor.blind) / (anchor.reference - anchor.blind)
                for r in stored
                if r["agent"] == row["agent"] and (anchor := anchors[r["task"]])
            ]
        )
        assert float(row["mean"]) == pytest.approx(own.mean())
        assert float(row["iqm"]) == pytest.approx(np.sort(own.repeat(2))[15:45].mean())
    assert [(row["error"], row["cost_usd"]) for row in rows] == [("0", "0.0")] * 2 + [("30", "")]
    gaps = np.round(scores["reference"] - scores["<b>blind</b>"], 6)
    probability = float(table(tmp_path / "improvement.csv")[0]["probability"])
    assert probability == pytest.approx((gaps > 0).mean() + (gaps == 0).mean() / 2)
    published = "".join(path.read_text() for path in tmp_path.iterdir())
    assert not any(s in published for s in [seed_of(runs[0]), *(r["world_seed"] for r in stored)])
    assert "<b>blind" not in (tmp_path / "index.html").read_text()


def test_each_task_has_its_interval(runs, tmp_path):
    assert abio("leaderboard", *runs, "--out", tmp_path) == 0
    rows = {(row["task"], row["agent"]): row for row in table(tmp_path / "task_intervals.csv")}
    anchor = load_suite("mini-v0").tasks["intervene-v0"]
    own = [
        r for r in records(runs[0]) if (r["task"], r["agent"]) == ("intervene-v0", "<b>blind</b>")
    ]
    raw = estimate(np.array([r["score"] for r in own]))
    shown = [float(rows["intervene-v0", "<b>blind</b>"][end]) for end in ("ci_low", "ci_high")]
    assert len(rows) == 9
    assert shown == pytest.approx(
        (np.array([raw.low, raw.high]) - anchor.blind) / (anchor.reference - anchor.blind)
    )
    page = (tmp_path / "index.html").read_text()
    lowest = min(float(row["mean"]) for row in rows.values())
    assert f"Each scale runs from {lowest:.3g} to" in page and lowest < 0
    assert "It is paired, unlike rliable" in page


def test_a_rebuilt_board_links_to_its_tables_and_keeps_no_other(runs, tmp_path):
    (tmp_path / "mine.csv").touch()
    assert abio("leaderboard", *runs, "--out", tmp_path) == 0
    assert (tmp_path / "improvement.csv").exists()
    removals = ["--remove", "crasher", "--remove", "<b>blind</b>"]
    assert abio("leaderboard", *removals, "--out", tmp_path) == 0
    linked = set(re.findall(r'href="(\w+\.csv)"', (tmp_path / "index.html").read_text()))
    kept = "leaderboard", "costs", "tasks", "task_intervals", "anchors"
    assert linked == {f"{name}.csv" for name in kept}
    assert {path.name for path in tmp_path.glob("*.csv")} == linked | {"mine.csv"}


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (" board@example.org", '<a href="mailto:board@example.org">'),
        ("https://example.org/?a&b", '<a href="https://example.org/?a&amp;b">'),
        ("javascript:alert(1)", "(javascript:alert(1))"),
    ],
)
def test_the_board_names_its_keeper(runs, tmp_path, address, shown):
    options = ["--keeper", "<i>The lab</i>", "--address", address]
    assert abio("leaderboard", runs[1], "--out", tmp_path, *options) == 0
    page = (tmp_path / "index.html").read_text()
    assert shown in page and "to &lt;i&gt;The lab" in page and 'href="javascript' not in page
    assert "its keeper runs each entry" in page and "abio verify" not in page


def test_a_public_boards_commands_make_an_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert abio("leaderboard", run_suite("first", "idle", seed=0), "--out", "site") == 0
    page = (tmp_path / "site" / "index.html").read_text()
    mine = page.replace("my_agents:make", f"{OUTSIDE_AGENTS}:Guesser")
    for command in re.findall(r"abio (run .*:Guesser [^<]*|verify [^<]*)", mine):
        assert abio(*shlex.split(command), "--workers", 1) == 0
    assert abio("leaderboard", "first", "runs/NAME", "--out", "site") == 0
    assert {row["agent"] for row in table(tmp_path / "site/leaderboard.csv")} == {"idle", "NAME"}


def edit_manifest(run, **spec):
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["suite"] = spec.pop("suite", manifest["suite"])
    manifest["spec"] |= spec
    (run / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (
            lambda run: rewrite(run, lambda r: r[3].update(score=1.5)),
            "edited: diagnose-v0, reference",
        ),
        (
            lambda run: rewrite(run, lambda r: r[3].update(env_id="abio/Diagnose-v1")),
            "played on abio/Diagnose-v1, and mini-v0 has abio/Diagnose-v0",
        ),
        (lambda run: rewrite(run, list.pop), "incomplete: 29 of 30"),
        (lambda run: rewrite(run, lambda r: r.append(r[0])), "duplicated record"),
        (lambda run: edit_manifest(run, agents=["crasher"]), "duplicated: crasher"),
        (lambda run: edit_manifest(run, agents=["Crasher"]), "duplicated: Crasher"),
        (lambda run: edit_manifest(run, agents=["Random", "random"]), "duplicated: random"),
        (lambda run: edit_manifest(run, suite="core-v0"), "on another suite"),
        (lambda run: edit_manifest(run, suite=None), "not a run of a suite"),
        (lambda run: edit_manifest(run, seed="0"), "on another seed"),
        (lambda run: edit_manifest(run, trials=9), "it has 9 of the board's 10 worlds"),
        (lambda run: edit_manifest(run, dials={"difficulty": "easy"}), "manifest's dials"),
        (lambda run: (run / "manifest.json").unlink(), "not a run folder"),
    ],
)
def test_an_unsound_run_is_refused_by_name(runs, tmp_path, capsys, spoil, reason):
    run = shutil.copytree(runs[1], tmp_path / "submitted")
    spoil(run)
    assert abio("leaderboard", runs[0], run, "--out", tmp_path / "site") == 1
    message = capsys.readouterr().err
    assert f"Refused {run}: " in message and reason in message
    assert not (tmp_path / "site").exists()


def test_the_board_says_who_was_retried_served_or_converted(runs, tmp_path):
    def as_played_through(way):
        run = shutil.copytree(runs[1], tmp_path / way)
        edit_manifest(run, agents=[{"name": way, "played_through": way}])

        def relabel(stored):
            for record in stored:
                record.update(agent=way, env_id=record["env_id"].replace("-v", "-Text-v"))
            stored[0].update(terminal_reason="abandoned", score=0.0, metrics={})

        rewrite(run, relabel)
        return run

    def fail(stored):
        for record in stored[:2]:
            record.update(terminal_reason="error", score=0.0, metrics={}, error="lost")

    retried = shutil.copytree(runs[1], tmp_path / "retried")
    rewrite(retried, fail)
    options = ["--agent", "reference", "--seed", "private", "--workers", 1, "--retry-errors"]
    assert abio("report", retried, "--max-trials", 0) == 0 and (retried / "failures.csv").exists()
    assert abio("run", "mini-v0", "--out", retried, *options) == 0
    assert abio("report", retried, "--max-trials", 0) == 0
    assert not (retried / "failures.csv").exists()
    outsiders = map(as_played_through, ("mcp", "inspect"))
    assert abio("leaderboard", retried, *outsiders, "--out", tmp_path / "site") == 0
    rows = table(tmp_path / "site" / "leaderboard.csv")
    assert {row["agent"]: (row["kind"], row["retried"], row["abandoned"]) for row in rows} == {
        "reference": ("builtin", "2", "0"),
        "mcp": ("served", "0", "1"),
        "inspect": ("inspect", "0", "1"),
    }
    page = (tmp_path / "site" / "index.html").read_text()
    assert all(f"<b>{word}</b>" in page for word in ("retried", "served", "inspect"))


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_the_board_says_which_models_had_python(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockProvider(lambda request: '{"verb": "commit", "answer": null}') as server:
        coder = {"tools": ["python"]}
        agents = [server.entry("anthropic", name="plain"), server.entry("anthropic", name="coder")]
        spec = {"suite": "mini-v0", "agents": [agents[0], agents[1] | coder]}
        (tmp_path / "spec.yaml").write_text(json.dumps(spec | {"cost_ceiling_usd": 100}))
        assert abio("run", tmp_path / "spec.yaml", "--out", tmp_path / "run") == 0
    assert abio("leaderboard", tmp_path / "run", "--out", tmp_path / "site") == 0
    rows = table(tmp_path / "site" / "leaderboard.csv")
    assert {row["agent"]: row["tools"] for row in rows} == {"coder": "python", "plain": ""}
    assert "<b>python</b>" in (tmp_path / "site" / "index.html").read_text()


def test_a_private_seed_is_fresh_and_the_same_command_resumes(tmp_path):
    seed = seed_of(run_suite(tmp_path / "a", CRASHER))
    assert int(seed) >= 2**64
    assert seed_of(run_suite(tmp_path / "a", CRASHER)) == seed
    assert seed_of(run_suite(tmp_path / "b", CRASHER)) != seed


def test_a_suite_cannot_be_altered(tmp_path, capsys):
    command = ["run", "mini-v0", "--out", tmp_path / "run"]
    assert abio(*command, "--agent", "idle", "--dial", "expose_cost=true") == 2
    assert "dials.expose_cost: mini-v0 is frozen" in capsys.readouterr().err
    assert abio(*command) == 2
    assert "--agent" in capsys.readouterr().err
    (tmp_path / "spec.yaml").write_text("suite: Mini_v0\nagents: idle\n")
    assert abio("run", tmp_path / "spec.yaml", "--dry-run", "--out", tmp_path / "run") == 0


@pytest.mark.parametrize("name", bundled_suites())
def test_each_suite_still_describes_the_installed_tasks(name):
    suite = load_suite(name)
    assert all(task.reference > task.blind for task in suite.tasks.values())
    name, task = next(iter(suite.tasks.items()))
    task.levels[-1]["max_turns"] = 12345
    with pytest.raises(ValueError, match=f"froze {name}'s max_turns at 12345"):
        suite.check_installed()


def test_the_newest_suites_have_the_newest_tasks_with_a_floor_and_a_budget_that_binds():
    core, mini = (load_suite(name).tasks for name in ("core-v1", "mini-v1"))
    newest = [get_task(name) for name in FLAT_TASKS if get_task(name).is_newest]
    assert set(core) == {task.label for task in newest if not task.control}
    assert mini.items() <= core.items()
    for dials in (task.dials for task in core.values()):
        assert dials["detection_floor"] > 0
        # Too little for alternating between an Intervene and a Measure until the last turn.
        pairs = (dials["max_turns"] - 1) / 2
        assert dials["budget"] < pairs * (dials["intervene_cost"] + dials["measure_cost"])


def test_the_agent_option_takes_every_form(tmp_path):
    (tmp_path / "diagnose.zip").touch()
    assert agent_entry("watcher") == {"name": "watcher"}
    assert agent_entry("m=openai-chat/qwen3:8b") == {"name": "m", "model": "openai-chat/qwen3:8b"}
    assert agent_entry("m=a.b:make@text") == {"name": "m", "factory": "a.b:make", "view": "text"}
    assert agent_entry(f"ppo={tmp_path}") == {"name": "ppo", "checkpoint": str(tmp_path)}
    entry = {"model": "openai/new", "price": {"input": 1, "output": 2}}
    assert agent_entry("{model: openai/new, price: {input: 1, output: 2}}") == entry
    with pytest.raises(ValueError, match="no checkpoint"):
        agent_entry("./absent")
    with pytest.raises(ValueError, match=r"as in mine\.py:make"):
        agent_entry("mine.py")


def test_one_entrants_file_never_plays_for_anothers_of_the_same_name(tmp_path, capsys):
    options = []
    for entrant in ("alice", "bob"):
        (tmp_path / entrant).mkdir()
        file = shutil.copy(OUTSIDE_AGENTS, tmp_path / entrant / "submission.py")
        options += ["--agent", f"{entrant}={file}:Guesser"]
    assert abio("run", "mini-v0", *options, "--out", tmp_path / "run") == 2
    assert f"{tmp_path / 'alice' / 'submission.py'} has the same name" in capsys.readouterr().err
