"""The dial `sbml`."""

import copy
import json
import re
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from abio_baselines import BLIND
from abio_env import DialError
from abio_env.chemistry.kernel import trajectory
from abio_env.chemistry.network import Network
from abio_env.chemistry.sbml.model import load, parse
from abio_env.expressions import equation_text
from abio_env.tasks.registry import get_task
from support.chemistry import error_by_peak
from support.episodes import WAIT, legal, make, play, score_of
from support.sbml import biomodels, needs_shared, reaction, rule, two_species

RELAY = Path(__file__).parents[2] / "examples" / "relay.xml"
every_task = pytest.mark.parametrize(
    "task", ["diagnose-v0", "predict-v0", "intervene-v0", "reconstruct-v0"]
)


def check_formulas(model, times):
    """Formulas, in reversed order, describe the same dynamics as the file."""
    network, count = model.network, len(model.states)
    molecules = [f"m{index}" for index in range(count)]
    reactions = [f"r{index}" for index in range(len(model.reactions))]
    network.reactions["rate"] = np.linspace(0.9, 1.1, len(reactions))
    written = equation_text.write(network.program, molecules, reactions)
    order = [*range(count)[::-1], *range(count, len(network.levels))]
    levels = network.levels[order]
    program = equation_text.read(written, molecules[::-1], reactions[::-1], levels[:count].tolist())
    again = Network(levels, network.reactions[::-1], network.compartments, network.volumes, program)
    assert error_by_peak(trajectory(again, times), trajectory(network, times)[:, order]) < 1e-4


@needs_shared
@pytest.mark.parametrize(("path", "end"), biomodels())
def test_the_formulas_of_published_models(path, end):
    check_formulas(load(path), np.linspace(0, end, 11))


def test_formulas_with_time_switches_and_rate_rules():
    text = two_species(
        Rules=rule("rate", "x", "step - (A - B) / (2 * x) + log10(x)^-2.5 * 0 + (-2)^ceil(time)/9"),
        Parameters='<parameter id="x" value="5" constant="false"/>',
        Reactions=reaction("piecewise(max(A, 0.3) / (B / x), time < 0.2, (A^2)^1.5 * exp(-time))"),
    )
    check_formulas(parse(text.encode()), np.linspace(0, 2, 5))


def test_without_jitter_the_disclosed_model_is_the_file():
    env = make("diagnose-v0", sbml=RELAY, jitter=1, observability=1)
    steps = play(env, 0, [WAIT] * 6)
    expected = np.array([step[0]["expected"] for step in steps])
    published = load(RELAY).simulate(env.unwrapped.turn_length * np.arange(7))
    assert np.sort(expected) == pytest.approx(np.sort(published), rel=1e-4)


def test_jitter_is_seeded_and_within_its_bounds():
    env = make("reconstruct-v0", sbml=RELAY, jitter=1.5)
    rates = []
    for seed in (1, 1, 2):
        env.reset(seed=seed)
        rates.append(env.unwrapped.network().reactions["rate"].tolist())
    assert rates[0] == rates[1] != rates[2]
    assert 1 / 1.5 <= np.min(rates) < np.max(rates) <= 1.5


def test_the_time_scale_follows_the_model(tmp_path):
    (tmp_path / "fast.xml").write_text(
        RELAY.read_text().replace("<ci> cytosol </ci>", "<ci>cytosol</ci><cn>1024</cn>")
    )
    slow, fast = (make(sbml=path).unwrapped.turn_length for path in (RELAY, tmp_path / "fast.xml"))
    assert slow / fast == pytest.approx(1024, rel=0.3)
    assert make(sbml=RELAY, turn_length=3).unwrapped.turn_length == 3


@every_task
def test_every_view_gives_the_same_score(task):
    flat, random = make(task, "flat", sbml=RELAY), np.random.default_rng(0)
    for seed in range(3):
        (_, info), done = flat.reset(seed=seed), False
        while not done:
            _, _, done, _, info = flat.step(legal(info["action_mask"], random))
        actions = [json.dumps(each["action"]) for each in flat.get_wrapper_attr("transcript")]
        for view in ("typed", "text"):
            assert play(make(task, view, sbml=RELAY), seed, actions)[-1][1] == info["score"]


@every_task
def test_no_name_or_note_reaches_the_agent_and_the_audit_would_know(task):
    env = make(task, "text", sbml=str(RELAY))
    shown = str(play(env, 0, [json.dumps(WAIT)] * 2))
    assert not re.search("(?i)ligand|kinase|effector|brake|cytosol|relay|made-up", shown)
    for name in ("KinaseP", "Ligand", "effector_off", "kinase_relay"):
        assert env.get_wrapper_attr("audit")(f"Look at {name}.") == [f"secret name {name}"]


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_the_env_is_a_proper_one():
    env = make("intervene-v0", "flat", sbml=str(RELAY), difficulty="easy")
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    np.testing.assert_equal(copy.deepcopy(env).step(0), env.step(0))
    envs = gym.make_vec(get_task("predict-v0").env_id("flat"), 2, sbml=RELAY)
    np.testing.assert_equal(
        envs.reset(seed=4)[0][0], make("predict-v0", "flat", sbml=RELAY).reset(seed=4)[0]
    )


@pytest.mark.parametrize("task", ["diagnose-v0", "predict-v0", "intervene-v0"])
def test_the_reference_beats_the_blind_agents(task):
    env = make(task, sbml=RELAY, num_worlds=1000)
    scores = {
        agent: np.mean([score_of(agent, env, seed) for seed in range(15)])
        for agent in ("reference", *BLIND)
    }
    assert scores.pop("reference") > max(scores.values()) + 0.3


def test_the_goal_only_agent_steers_by_the_published_equations():
    env = make("intervene-v0", sbml=RELAY, num_worlds=1000)
    assert np.mean([score_of("pursue-target", env, seed) for seed in range(8)]) > 0.3


def test_predict_has_balanced_keys_that_a_simulation_confirms():
    env, keys = make("predict-v0", sbml=RELAY), Counter()
    for seed in range(60):
        factor, turns, *_ = env.reset(seed=seed)[0]["facts"]
        lab = env.unwrapped
        network, times = lab.network(), np.array([turns * lab.turn_length])
        target, changed = (
            lab.world.species_terms.role.argmax(),
            lab.world.reaction_terms.role.argmax(),
        )
        before = trajectory(network, times)[0, target]
        network.reactions["rate"][changed] *= factor
        ratio = trajectory(network, times)[0, target] / before
        key = env.get_wrapper_attr("key")
        assert key == ("up" if ratio > 1.05 else "down" if ratio < 0.95 else "same")
        keys[key] += 1
    assert min(keys[key] for key in ("up", "down", "same")) >= 12


def test_reconstruct_discloses_nothing_of_what_is_missing():
    env = make("reconstruct-v0", sbml=RELAY, missing=0.5)
    for seed in range(5):
        brief = env.reset(seed=seed)[1]["brief"]
        key = env.get_wrapper_attr("key")
        assert len(key) == len(brief["model"]["formulas"]["fluxes"]) == 4
        assert set(re.findall(r"r\d+", str(brief))) == {"r01", "r02", "r03", "r04"}
        assert env.step({"verb": "commit", "answer": key})[1] == 1


def test_an_assay_does_not_turn_back_the_clock(tmp_path):
    (tmp_path / "timed.xml").write_text(
        RELAY.read_text().replace(
            "<cn> 0.02 </cn>",
            '<cn>1e-4</cn><csymbol definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>',
            1,
        )
    )
    env = make(sbml=tmp_path / "timed.xml", turn_length=10, assays="reactions")
    play(env, 0, [WAIT, {"verb": "measure", "probe": "r01"}])
    assert env.unwrapped.network().levels[-1] == pytest.approx(20)
    assert np.mean([score_of("reference", env, seed) for seed in range(5)]) > 0.5


@every_task
def test_a_model_that_cannot_pose_the_task_says_why(task, tmp_path):
    (tmp_path / "inflow.xml").write_text(two_species(Reactions=reaction("0.001")))
    with pytest.raises(DialError, match="cannot pose the task: it shows no time scale"):
        make(task, sbml=tmp_path / "inflow.xml")
    with pytest.raises(DialError, match=r"cannot pose the task: (fewer than two|no )"):
        make(task, sbml=tmp_path / "inflow.xml", turn_length=1)


@pytest.mark.parametrize(
    ("dials", "message"),
    [
        ({"sbml": "absent.xml"}, "sbml: absent.xml: No such file"),
        ({"sbml": "~no-such-user/a.xml"}, "a.xml: No such file"),
        ({"sbml": __file__}, "is not SBML"),
        ({"sbml": RELAY, "species": 9}, "species: nothing would read it"),
        ({"jitter": 2}, "jitter: nothing would read it"),
    ],
)
def test_bad_dials(dials, message):
    with pytest.raises(DialError, match=message):
        make(**dials)
