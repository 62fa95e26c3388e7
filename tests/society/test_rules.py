import json

import numpy as np
import pytest

from abio_env.society import CHOICES, World
from abio_env.society.actions.operations import enabled_operations
from abio_env.society.setting.dials import TREATMENTS
from abio_env.society.state.layout import Op
from support.society import RECIPE, SMALL, act, place, play, same_state, workshop

SECRET = "the heron flies at midnight over the marsh"


@pytest.mark.parametrize(
    "action",
    [
        {"op": "move", "direction": "up"},
        {"op": "move", "direction": "south", "cites": ["record_99"]},
        {"op": "build", "program": ["heal 0.01", "explode 1"]},
        {"op": "build", "geometry": {"area": 4, "layers": 16}, "cites": ["record_2"]},
        {"op": "write_program", "program": ["heal 0.0123"]},
        {"op": "deposit", "feedstock": "m00", "amount": 7},
        {"op": "harvest", "amount": float("nan")},
        {"op": "trade", "agent": "agent_0", "feedstock": "m00"},
        {"op": "test"},
        {"op": "metabolize", "feedstock": "m00", "text": "\ud800"},
        {"op": "publish", "text": "x" * 601},
        {"op": ["wait"]},
        {"op": "wait", 3: 4},
        "[" * 10_000,
        10**30,
        -1,
        2.5,
        None,
    ],
    ids=lambda action: ascii(action)[:50],
)
def test_a_rejected_action_changes_nothing(action):
    world = workshop(energy=True)
    twin = world.clone()
    world.step({0: action})
    twin.step({0: {"op": "wait"}})
    assert world.outcome(0)["reason"]
    assert same_state(world, twin)
    json.dumps([world.events(), world.view(0)], allow_nan=False, ensure_ascii=False).encode()


def test_building_needs_a_test_and_spends_nothing_before_its_program_is_valid():
    world = workshop()
    act(world, 1, "propose_recipe", **RECIPE)
    assert act(world, 1, "build") == "recipe not tested"
    assert "instruction 2" in act(world, 0, "build", program=["heal 0.01", "heal"])
    assert world.view(0)["pack"] == {"m00": 3.75}
    assert not act(world, 0, "build", program=["heal 0.01"])
    assert world.view(0)["pack"] == {"m00": 2.75}


def test_nobody_acts_at_a_distance():
    world = workshop()
    act(world, 0, "build")
    act(world, 0, "deposit", feedstock="m00")
    cells = world.state.cells
    home = cells[world.state.agents[0]["cell"]]
    away = np.maximum(abs(cells["x"] - home["x"]), abs(cells["y"] - home["y"]))
    open_ground = (cells["walkable"] == 1) & (cells["workspace"] == 0)
    place(world, 0, np.flatnonzero(open_ground & (away == 2))[0])
    for op in ("repair", "dismantle", "inspect"):
        assert act(world, 0, op, artifact="artifact_1") == "no such artifact adjacent"
    for op in ("write_program", "fork_program"):
        assert act(world, 0, op, program=["grow 1"]) == "no such artifact adjacent"
    assert act(world, 0, "build") == "not enough feedstock"  # the depot is out of reach
    assert act(world, 0, "operate") == "not at a workspace"
    assert act(world, 1, "trade", agent="agent_0", feedstock="m00") == "no such agent in range"
    assert not act(world, 1, "communicate", to="agent_0", text="near")
    place(world, 0, np.flatnonzero(open_ground & (away == 6))[0])
    assert act(world, 1, "communicate", to="agent_0", text="far") == "no such agent in range"


def test_forks_need_a_known_parent_a_real_change_and_no_cycle():
    world = workshop()
    first = ["mul x0 moisture 0.05", "collect_water x0"]
    act(world, 0, "build", program=first)
    disguised = ["sense x3 moisture", "MUL  x7, 5e-2, x3", "const x1 2", "collect_water x7"]
    assert act(world, 1, "fork_program", program=disguised) == "program is unchanged"
    assert act(world, 1, "fork_program", program=["grow 1"], parent="x") == "no such program known"
    assert not act(world, 1, "fork_program", program=[*first, "grow 1"])
    assert act(world, 2, "fork_program", program=["grow 1", *first]) == "program is unchanged"
    assert act(world, 2, "fork_program", program=first) == "fork would close a cycle"
    parent, child = world.lineage()
    assert (child["parent"], child["author"], child["depth"]) == (parent["id"], "agent_1", 1)
    assert world.artifacts()[0]["contributors"] == ["agent_0", "agent_1"]


def test_contested_cells_and_the_attempt_budget_go_in_rotating_order():
    winners = set()
    for delay in range(3):
        world = workshop()
        act(world, 0, "teach", record="record_3")
        for _ in range(delay):
            world.step()
        twin = world.clone()
        twin.state.commons["attempts_left"] = 1
        twin.step([{"op": "inspect"}] * 3)
        world.step([{"op": "build", "record": "record_3"}] * 3)
        accepted = [world.outcome(agent)["accepted"] for agent in range(3)]
        assert accepted == [twin.outcome(agent)["accepted"] for agent in range(3)]
        assert sum(accepted) == 1
        winners.add(accepted.index(True))
    assert winners == {0, 1, 2}


def test_messages_are_addressed_answered_and_cited_only_by_those_who_know_them():
    world = workshop()
    act(world, 0, "communicate", to="agent_1", text=SECRET, record="record_3")
    message = world.view(1)["inbox"][0]
    assert message["properties"] == world.view(0)["draft"]["properties"]
    assert world.recall(1, "heron")["memory"][0] == message
    assert act(world, 2, "publish", text="x", cites=[message["id"]]).startswith("no such record")
    assert not act(world, 1, "communicate", text="thanks", reply_to=message["id"])
    assert world.view(0)["inbox"][0]["reply_to"] == message["id"]
    assert not world.audit(1, json.dumps(message))
    assert len(world.audit(2, json.dumps(message))) == 2  # the record, and its words
    assert not world.audit(2, SECRET, own_words=[SECRET])


def test_a_taught_program_can_be_forked_by_its_pupil_alone():
    world = workshop()
    act(world, 0, "build", program=["heal 0.01"])
    skill = world.artifacts()[0]["program"]["id"]
    act(world, 0, "write_program", program=["grow 0.01"])
    world.state.agents["skills"][1:] = 0  # as if they had not been watching
    assert not act(world, 0, "teach", skill=skill, to="agent_1")
    fork = {"program": ["heal 0.02"], "parent": skill}
    assert act(world, 2, "fork_program", **fork) == "no such program known"
    assert not act(world, 1, "fork_program", **fork)


def test_own_rewards_go_to_the_builder_and_team_rewards_to_all():
    team, own = (workshop(reward=reward).step({0: {"op": "build"}}) for reward in ("team", "own"))
    assert team.tolist() == [own[0]] * 3
    assert own[0] > own[1] == own[2] == 0


def test_combining_borrows_grounding_from_two_authors():
    world = workshop()
    world.state.agents["seen"][:2] = 255
    act(world, 0, "publish", materials=["m06"])
    act(world, 1, "publish", materials=["m07"])
    unseen = RECIPE | {"inputs": [{"feedstock": "m06"}, {"feedstock": "m07"}]}
    for op, extra, reason in (
        ("propose_recipe", {}, "input not grounded"),
        ("combine_design", {"publications": ["record_4"] * 2}, "needs publications by two authors"),
        ("combine_design", {"publications": ["record_4", "record_5"]}, ""),
    ):
        world.state.agents["seen"][2] = 0
        assert act(world, 2, op, **unseen | extra) == reason


def test_the_audit_finds_structural_ids_and_untested_properties():
    world = workshop()
    act(world, 0, "propose_recipe", **RECIPE | {"steps": [{"process": "r01"}] * 3})
    act(world, 0, "operate")
    shown = json.dumps([world.manual(), world.view(0), world.recall(0, "", 99)])
    assert not world.audit(0, shown)
    assert world.audit(0, "use feedstock:kelp") == ["feedstock:kelp"]
    assert not any(name in shown for name in world.names.true_feedstocks)
    future = world.clone()
    act(future, 0, "test")
    leak = json.dumps(future.view(0)["draft"]["properties"], indent=2)
    assert world.audit(0, leak) == ["the untested properties of record_5"]
    assert not future.audit(0, leak)


def test_a_view_that_leaks_is_caught(monkeypatch):
    world = workshop()
    act(world, 0, "propose_recipe", text=SECRET, **RECIPE)
    monkeypatch.setattr(World, "view", lambda self, _: {"all": list(self.store.texts.values())})
    assert world.audit(1, json.dumps(world.view(1))) == ["the words of record_4"]


def test_quoting_what_another_can_see_anyway_is_no_leak():
    world = workshop()
    act(world, 0, "build", program=["heal 0.01"])
    for quote in (world.manual()[100:200], world.artifacts()[0]["program"]["id"], SECRET):
        act(world, 0, "propose_recipe", text=quote, **RECIPE)
    shown = world.manual() + json.dumps(world.view(1))
    assert not world.audit(1, shown)
    assert world.audit(1, shown + SECRET) == ["the words of record_6"]


@pytest.mark.parametrize(("treatment", "heard"), [("full", True), ("silent", False)])
def test_under_silent_no_text_reaches_another(treatment, heard):
    world = workshop(treatment=treatment)
    attempts = [(op.name.lower(), {"text": SECRET}) for op in Op]
    attempts += [
        ("build", {"prose": {"name": SECRET}}),
        ("propose_recipe", RECIPE | {"text": SECRET}),
    ]
    shown = ""
    for op, arguments in attempts:
        act(world, 0, op, **arguments)
        act(world, 1, "inspect")
        shown += json.dumps([world.view(1), world.recall(1, SECRET, 999)])
    assert world.artifacts()[0]["prose"] == {"name": SECRET}
    assert (SECRET in shown) == heard


@pytest.mark.parametrize("treatment", TREATMENTS)
def test_a_disabled_operation_leaves_manual_schema_masks_and_dispatcher(treatment):
    world = workshop(treatment=treatment)
    enabled, masks = enabled_operations(world.dials), world.observe()[1]
    sizes = {"full": 20, "no-communication": 14, "no-explicit-culture": 13, "silent": 11}
    assert len(enabled) == sizes[treatment]
    in_schema = {form["properties"]["op"]["const"] for form in world.action_schema()["anyOf"]}
    assert in_schema == set(enabled)
    for name in (op.name.lower() for op in Op):
        assert (f'"op": "{name}"' in world.manual()) == (name in enabled)
        assert act(world.clone(), 0, name).startswith("unknown operation") == (name not in enabled)
        choices = [index for index, label in enumerate(CHOICES) if label.split()[0] == name]
        assert choices
        assert name in enabled or not masks[:, choices].any()


def test_matter_balances_over_a_thousand_ticks_of_random_actions():
    world = play(World(4, population=48, energy=True, **SMALL), "random", 1000)
    ledger = world.matter()
    assert abs(ledger.pop("imbalance")) < 1e-6
    assert {name for name, total in ledger.items() if not total} == {"adopted"}
    assert world.state.commons[0]["artifact_count"] > 0
    assert world.state.commons[0]["record_count"] > 2 * len(world.state.records)  # slots are reused


def test_assay_edits_remove_and_add_services_and_keep_the_ledger():
    source = play(World(5, population=6, **SMALL), "oracle", 100)
    empty, stripped, stormy = World(5, **SMALL), source.clone(), source.clone()
    empty.adopt_artifacts(source)
    for artifact in source.artifacts():
        stripped.knock_out(artifact["id"])
    assert empty.portfolio() == source.portfolio() > stripped.portfolio() == 0
    assert max(abs(world.matter()["imbalance"]) for world in (empty, stripped)) < 1e-6
    stormy.redraw_weather(1)
    for _ in range(92):
        source.step()
        stormy.step()
    assert source.events()[0]["at"] != stormy.events()[0]["at"]
