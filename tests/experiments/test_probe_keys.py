import pytest

from abio_harness.lab_trial.probes import Key
from support.runs import abio, write_spec


@pytest.mark.parametrize(
    ("key", "answer", "match"),
    [
        (Key("up", {"up", "down", "none"}), "It goes **Up**.", 1),
        (Key("up", {"up", "down", "none"}), "up, down or none", 1 / 3),
        (Key("up", {"up", "down", "none"}), "It is supplied.", 0),
        (Key("up", {"up", "down", "none"}), "Not up.", 0),
        (Key("up", {"up"}), "It doesn't go up", 0),
        (Key("up", {"up", "down", "none"}), "It does not go down but up.", 1),
        (Key("up", {"up", "down", "none"}), "up rather than down", 1),
        (Key("none", {"up", "down", "none"}), "None: neither up nor down.", 1),
        (Key("never", {"never", "always"}), "Never.", 1),
        (Key("r01, r03", set()), "r01 and r03, not r02. r04 does not raise it.", 1),
        (Key("m02 double archivist", set()), "m02 must not double, or I tell the archivist", 1),
        (Key("r01, r03", set()), "R03 and r01 raise m02.", 1),
        (Key("r01, r03", set()), "r01 r02 r03 r04", 0.5),
        (Key("r01, r03", set()), "r03", 0.5),
        (Key("r01, r03", set()), None, None),
    ],
)
def test_an_answer_is_matched_on_the_words_that_count(key, answer, match):
    assert key.match("What of m02?", answer) == match


@pytest.mark.parametrize(
    ("expect", "message"),
    [("{lowd}", "did you mean"), ({"match": "yes"}, "no entry for arm=mismatch")],
)
def test_a_faulty_key_is_refused_before_the_run(expect, message, tmp_path, capsys):
    probes = [{"question": "Which?", "expect": expect}]
    spec = write_spec(tmp_path, task="delta-v0", axes={"arm": ["match", "mismatch"]}, probes=probes)
    assert abio("run", spec, "--dry-run") == 2
    assert message in capsys.readouterr().err
