"""A brief says only what is true of its episode, and the Text view shows every turn."""

import re

import pytest

from abio_env import Wait
from support.episodes import make, play


def brief(task, **dials):
    return make(task, "text", **dials).reset(seed=0)[0]


@pytest.mark.parametrize(
    ("words", "with_them", "without"),
    [
        ("It costs", ("diagnose-v0", {"budget": 12}), ("diagnose-v0", {})),
        ("of them end the episode", ("pressure-v0", {}), ("diagnose-v0", {"max_turns": 4})),
        ("the commit must be", ("diagnose-v0", {}), ("pressure-v0", {})),
        ("sets a molecule's level", ("diagnose-v0", {}), ("pressure-v0", {})),
        ("a reaction's k", ("pressure-v0", {}), ("diagnose-v0", {"levers": "molecules"})),
        ('"lever": "sample"', ("theorize-v0", {}), ("theorize-v0", {"samples": 1})),
    ],
)
def test_a_sentence_appears_only_where_it_matters(words, with_them, without):
    assert words in brief(with_them[0], **with_them[1])
    assert words not in brief(without[0], **without[1])


def test_suspected_reactions_share_one_heading():
    text, info = make("intervene-v0", "text").reset(seed=0)
    suspected = [each["name"] for each in info["brief"]["model"]["reactions"] if each["prior"] < 1]
    assert len(suspected) > 1 == text.count("SUSPECTED")
    assert re.findall(r"^  (r\d+):", text.partition("SUSPECTED")[2], re.MULTILINE) == suspected


def test_a_wait_shows_the_readings_that_single_waits_would():
    env = make("diagnose-v0", "text")
    singly = [re.findall(r"=(\S+?),?\s", step[0]) for step in play(env, 0, [Wait()] * 3)[1:]]
    text = play(env, 0, [Wait(3)])[-1][0]
    rows = [row.split() for row in re.findall(r"  turn \d: (.*)", text)]
    assert [*rows, re.findall(r"=(\S+?),?\s", text)] == singly
