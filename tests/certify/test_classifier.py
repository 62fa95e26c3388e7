"""The classifier must find leaks that were planted, and none where there is none."""

import gymnasium
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from abio_env import task
from abio_env.chemistry import rng
from abio_env.chemistry.network import connect
from abio_env.tasks import registry
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.world import disclose, offer_levers, option_slot, reaction_slot
from abio_harness.certify import ranker
from abio_harness.certify.checks import judge
from abio_harness.certify.classifier import Classifier
from abio_harness.certify.measurements import Evidence, gather, new_case

SIZE = 6
GRADINGS = {"set": Grading.SET, "path": Grading.PATH, "edges": Grading.EDGES}


def planted(leak: str = "none") -> Plan:
    """A ring whose key can be read off the first observation, in the way that `leak` names."""
    return Plan(
        question="Which, given {marked}?",
        grading=GRADINGS.get(leak, Grading.CHOICE),
        draft=draft,
        arguments=(leak,),
        molecules=SIZE,
        reactions=SIZE,
        roles=("marked",),
        options=("up", "down") if leak == "option" else (),
    )


def draft(world, leak):
    random = np.random.default_rng(rng.integer(world.stream, 2**50))
    levels, rates = np.exp(random.normal(size=(2, SIZE)))
    key = int(random.integers(SIZE))
    if leak == "balance":  # every flux is the same but the key's
        rates = 1 / levels
        rates[key] *= 1.5 ** random.choice([-1, 1])
    world.levels[:] = levels
    for index in range(SIZE):
        connect(world.reactions[index], index, (index + 1) % SIZE, rates[index])
    disclose(world, SIZE, SIZE)
    offer_levers(world, SIZE, SIZE)
    world.species_terms[0].role = 1
    by_level = np.argsort(-levels)

    if leak in ("set", "path"):
        world.species_terms.candidate = True
        world.key[:2] = by_level[:2]
    elif leak == "edges":
        world.key[0], world.key[2] = by_level[:2]
    elif leak == "option":  # no linear rule tells this
        world.key[0] = option_slot(world, int((levels[0] > 1) != (rates[0] > 1)))
    else:
        world.reaction_terms.candidate = True
        key = {"neighbour": by_level[0], "distance": 3}.get(leak, key)
        if leak == "cap":
            world.reaction_terms[key].cap *= 1.01
        world.key[0] = reaction_slot(world, key)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    task(planted)
    yield
    for view in registry.ID_SUFFIXES:
        del gymnasium.registry[registry.get_task("planted").env_id(view)]


@pytest.mark.parametrize("leak", ["cap", "neighbour", "distance", "balance", "option", *GRADINGS])
def test_a_planted_leak_is_learnt(leak):
    env = gymnasium.make("abio/Planted-v0", leak=leak)
    classifier = Classifier(planted(leak), env, range(600 if leak == "option" else 250))
    scores = [env.step(classifier.act(*env.reset(seed=seed)))[1] for seed in range(1000, 1050)]
    assert np.mean(scores) > 0.75


@pytest.mark.parametrize(("leak", "verdict"), [("balance", "FAIL"), ("none", "pass")])
def test_certify_fails_the_leaky_task_and_not_its_sound_twin(leak, verdict):
    case = new_case(Evidence, "planted", {"leak": leak}, worlds=25, seed=0)
    gather([case], workers=1)
    [checks] = judge([case])
    verdicts = {check.name: check.verdict for check in checks}
    assert verdicts["no-leak"] == verdict
    assert verdicts["plays"] == "FAIL"  # it has no reference


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    inputs, first, second = (random.normal(size=shape) for shape in [(5, 3, 4), (4, 6), 6])
    real = np.arange(3) < np.array([[3], [2], [3], [2], [3]])
    targets = np.eye(3)[[0, 1, 2, 0, 1]]

    def loss(flat):
        weights = [flat[:24].reshape(4, 6), flat[24:]]
        return ranker._loss_and_gradients(weights, inputs, real, targets)[0]

    _, gradients = ranker._loss_and_gradients([first, second], inputs, real, targets)
    expected = approx_fprime(np.append(first, second), loss)
    np.testing.assert_allclose(np.append(*gradients), expected, atol=1e-5)
