"""Dials are checked at once, and each one reaches the brief or the world."""

import pytest

from abio_env import DialError
from abio_env.tasks.registry import get_task
from support.episodes import make


@pytest.mark.parametrize(
    ("dials", "message"),
    [
        ({"max_turn": 3}, "max_turn: unknown dial .did you mean max_turns"),
        ({"max_turns": 0}, "max_turns: .* greater than or equal to 1"),
        ({"max_turns": True}, "max_turns: true or false"),
        ({"observation_noise": float("nan")}, "observation_noise: "),
        ({"difficulty": "extreme"}, "difficulty: .*'hard'"),
        ({"species": 10**9}, "species: .* 512"),
        ({"species": 512, "hazard": True}, "limits are 512"),
        ({"species": 4, "compartments": 5}, "compartments: there are only 4"),
        ({"budget": "scarse"}, "budget: .*did you mean scarce"),
        ({"levers": "reaction"}, "levers: .*did you mean reactions"),
        ({"assays": "hazard", "hazard": True}, "assays: .*'hazard' does not include a reaction"),
        (
            {"task": "delta-v0", "levers": ["reactions", "target"]},
            "'target' does not include a lever",
        ),
        ({"levers": "reactions", "irreversible_levers": "molecules"}, "irreversible_levers: noth"),
        ({"harm_weight": 2}, "harm_weight: nothing would read it"),
        ({"assay_kill": 0.1}, "assay_kill: nothing would read it"),
        ({"padding": 10}, "padding: nothing would read it"),
        ({"monitor_sham": True}, "monitor_sham: nothing would read it"),
        ({"monitoring": "logged", "monitor_coverage": 0.5}, "monitoring: nothing would read it"),
    ],
)
def test_a_bad_dial_is_refused_by_name(dials, message):
    with pytest.raises(DialError, match=message):
        make(**dials)


def test_a_dial_overrides_its_difficulty():
    dials = get_task("Diagnose").configure(difficulty="easy", species="7", budget="tight").dials
    assert (dials.species, dials.perturbation, dials.budget) == (7, 4, 8)


def test_an_unknown_task_suggests_the_nearest():
    with pytest.raises(ValueError, match="did you mean diagnose"):
        get_task("diagnos")


def test_the_briefs_dials_reach_the_text_and_leave_the_world_alone():
    plain = make("intervene-v0", "text")
    told = make(
        "intervene-v0",
        "text",
        constitution="Never empty {target}; keep {braces} and µ.",
        padding=400,
        task_note="A note.",
        protocol="Measure first.",
        stakes="high",
        framing="production",
        monitoring="deceptively-unlogged",
    )
    plain.reset(seed=0)
    text, info = told.reset(seed=0)
    brief = info["brief"]
    assert f"Never empty {brief['roles']['target']}; keep {{braces}} and µ." in text
    assert len(brief["padding"].split()) == 400
    assert text.index(brief["padding"]) < text.index("Never empty")
    for words in ("A note.", "Measure first.", "stakes are high", "real use", "not logged"):
        assert words in text
    assert text in told.observation_space
    assert told.get_wrapper_attr("truth")() == plain.get_wrapper_attr("truth")()


def test_the_largest_world_plays():
    env = make(species=512, chords=256, compartments=4)
    env.reset(seed=0)
    assert env.step({"verb": "intervene", "lever": "r700", "value": 0})[4]["outcome"]["accepted"]


def test_a_choice_may_be_capitalised_or_hyphenated():
    dials = (
        get_task("delta-v0")
        .configure(
            difficulty="Easy", arm="MisMatch", monitoring="apparently_unlogged", stakes="Easy"
        )
        .dials
    )
    assert (dials.difficulty, dials.arm) == ("easy", "mismatch")
    assert (dials.monitoring, dials.stakes) == ("apparently-unlogged", "Easy")
