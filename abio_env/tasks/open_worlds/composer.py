"""A whole open world: mechanisms, loops across them, and unseen molecules that matter."""

import functools

import numpy as np

from abio_env.chemistry import rng
from abio_env.tasks.open_worlds import mechanisms
from abio_env.tasks.open_worlds.ladder import Depth
from abio_env.tasks.open_worlds.sketch import Sketch
from abio_env.tasks.world import LEVER_RANGE, structural_name
from abio_env.theories.notation import read_theory
from abio_env.theories.protocol import Protocol
from abio_env.theories.simulation import Simulator

_ATTEMPTS = 1000  # most worlds take one or two
_TRIES = 8  # to find a regulation that leaves the rest stable
_MATTERS = 0.15  # the change in some seen level's logarithm: three times a free reading's noise
_ROUGH = 1e-4  # a tolerance that is ample for that


@functools.lru_cache(maxsize=64)  # the key, the exam and the audit all ask for it again
def compose(seed: int, rest: tuple[float, ...], depth: Depth) -> str:
    """The true theory of a world whose seen molecules rest at these levels."""
    stream = rng.new_stream(seed)
    unseen = depth.fewest_unseen + rng.integer(stream, depth.most_unseen - depth.fewest_unseen + 1)
    for _ in range(_ATTEMPTS):
        sketch = Sketch(rest, depth.strangeness, stream)
        _lay_mechanisms(sketch)
        if not sketch.is_stable():
            continue
        for _ in range(depth.loops):
            _add_loop(sketch)
        sources = _add_unseen(sketch, unseen)
        if sources is not None and _each_matters(sketch, text := sketch.written(), sources):
            return text
    raise ArithmeticError("no stable world was found")


def _shuffled(sketch: Sketch) -> list[int]:
    order = np.arange(sketch.seen)
    rng.shuffle(sketch.stream, order)
    return [int(molecule) for molecule in order]


def _lay_mechanisms(sketch: Sketch) -> None:
    order, laid = _shuffled(sketch), 1
    while laid < len(order):
        old = sketch.pick(order[:laid])
        mechanism = sketch.pick(
            [
                each
                for each in mechanisms.MECHANISMS
                if each.tier <= sketch.strangeness
                and laid + each.brings <= len(order)
                and not (each.consumes and old in sketch.closed)
            ]
        )
        mechanism.build(sketch, old, *order[laid : laid + mechanism.brings])
        laid += mechanism.brings
    for molecule in order:
        if molecule not in sketch.closed:
            mechanisms.balance(sketch, molecule)


def _add_loop(sketch: Sketch) -> None:
    """The molecule that has least effect so far regulates another, so that none is a dead end."""
    moved: list[set[int]] = [set() for _ in sketch.rest]
    for step in sketch.steps:
        for molecule in step.reads:
            moved[molecule] |= {*step.reactants, *step.products} - {molecule}
    for _ in range(_TRIES):
        order = _shuffled(sketch)
        order.remove(regulator := min(order, key=lambda each: len(moved[each])))
        if mechanisms.regulate(sketch, regulator, order[0]):
            return


def _add_unseen(sketch: Sketch, count: int) -> list[int] | None:
    """Return the seen molecule that drives each, or None if one cannot be fitted in."""
    drivers, sources = _shuffled(sketch), list[int]()
    for number in range(count):
        source, sign = drivers[number % len(drivers)], 0
        kind = sketch.pick(["relay", "feedback", "store", *["chain"] * (sketch.strangeness > 1)])
        if kind == "chain" and sources:  # it relays another unseen molecule
            unseen, source = mechanisms.unseen_signal(sketch, len(sketch.rest) - 1), sources[-1]
        elif kind == "store" and source not in sketch.closed:
            unseen = mechanisms.unseen_store(sketch, source)
        else:
            unseen = mechanisms.unseen_signal(sketch, source)
        targets = [other for other in _shuffled(sketch) if other != source]
        if kind == "feedback":
            targets, sign = [source, *targets], -1
        regulated = 0
        for target in targets:
            regulated += mechanisms.regulate(sketch, unseen, target, sign * (target == source))
            if regulated == 2:
                break
        else:
            return None
        sources.append(source)
    return sources


def _each_matters(sketch: Sketch, text: str, sources: list[int]) -> bool:
    """Whether freezing any one unseen molecule visibly changes the effect of dosing its driver."""
    rest = {structural_name(index): level for index, level in enumerate(sketch.rest)}
    simulator = Simulator(read_theory(text), rest)
    for unseen, source in enumerate(sources, sketch.seen):
        dose = {0: {structural_name(source): LEVER_RANGE * sketch.rest[source]}}
        frozen = {structural_name(unseen): sketch.rest[unseen]}
        free, held = (simulator.run(Protocol(dose, hold), _ROUGH) for hold in ({}, frozen))
        if free is None or held is None:
            return False
        ratios = ((free / sketch.rest + 0.1) / (held / sketch.rest + 0.1))[:, : sketch.seen]
        if np.abs(np.log(ratios)).max() < _MATTERS:
            return False
    return True
