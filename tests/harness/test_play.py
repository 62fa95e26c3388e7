import io
import json

import gymnasium as gym
import pytest

from abio_harness.cli.play import as_json
from support.runs import abio


def test_a_person_can_play_an_episode_and_a_slip_costs_no_turn(monkeypatch, capsys):
    env = gym.make("abio_env:abio/Diagnose-v1", max_turns=2)
    _, info = env.reset(seed=5)
    lines = ["mesure it", "", f"Measure {info['brief']['probes'][0]}"]
    lines.append(f"commit {env.get_wrapper_attr('truth')()['key']}")
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    assert abio("play", "Diagnose", "--seed", 5, "--dial", "max_turns=2") == 0
    assert "Score 1.000 (committed)" in capsys.readouterr().out


def test_a_bad_dial_gets_one_line(capsys):
    assert abio("play", "diagnose-v0", "--dial", "max_turn=2") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "max_turns" in line


@pytest.mark.parametrize(
    ("line", "kind", "fields"),
    [
        ("intervene r02 1e-3", "none", {"lever": "r02", "value": 0.001}),
        ("wait 3", "none", {"duration": 3}),
        ("commit", "none", {"answer": None}),
        ("commit null", "choice", {"answer": None}),
        ("commit [m01, m02]", "set", {"answer": ["m01", "m02"]}),
        ('commit ["m01 -> m02", "-> m01"]', "edges", {"answer": ["m01 -> m02", "-> m01"]}),
        ("commit m01", "set", {"answer": ["m01"]}),
        ("commit m01 -> m04, m02", "path", {"answer": ["m01", "m04", "m02"]}),
        ("commit m01 + m02 -> m03, m03 ->", "edges", {"answer": ["m01 + m02 -> m03", "m03 ->"]}),
    ],
)
def test_short_forms(line, kind, fields):
    assert json.loads(as_json(line, kind)) == {"verb": line.split()[0], **fields}
