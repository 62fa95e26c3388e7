"""The mechanisms that make up a world. Each joins new molecules to one that is already there."""

from collections.abc import Callable
from typing import NamedTuple

from abio_env.tasks.open_worlds import laws
from abio_env.tasks.open_worlds.laws import ACTIVATOR, INHIBITOR, LINEAR, SUBSTRATE
from abio_env.tasks.open_worlds.sketch import Sketch


class Mechanism(NamedTuple):
    build: Callable[..., None]  # takes the sketch, the old molecule, and the new ones
    brings: int
    tier: int
    consumes: bool  # it uses up the old molecule, so that must not be in `sketch.closed`


def _conversion(sketch: Sketch, source: int, product: int) -> None:
    flux = sketch.flow(source, product)
    sketch.react((source,), (product,), flux, sketch.factor(SUBSTRATE, source))


def _catalysis(sketch: Sketch, catalyst: int, product: int) -> None:
    sketch.react((), (product,), sketch.flow(product), sketch.factor(ACTIVATOR, catalyst))


def _binding(sketch: Sketch, ligand: int, partner: int, complex_: int) -> None:
    pair, flux = (ligand, partner), sketch.flow(ligand, partner, complex_)
    sketch.react(pair, (complex_,), flux, *(sketch.factor(LINEAR, each) for each in pair))
    release = flux * sketch.between(0.3, 0.6)
    sketch.react((complex_,), pair, release, sketch.factor(LINEAR, complex_))


def _feed_forward(sketch: Sketch, signal: int, brake: int, output: int) -> None:
    """The signal raises the output at once, and lowers it later."""
    _catalysis(sketch, signal, brake)
    factors = sketch.factor(ACTIVATOR, signal), sketch.factor(INHIBITOR, brake)
    sketch.react((), (output,), sketch.flow(output), *factors)


def _switch(sketch: Sketch, trigger: int, latch: int) -> None:
    """Past a threshold, the latch makes itself."""
    flux = sketch.flow(latch)
    sketch.react((), (latch,), 0.8 * flux, sketch.factor(ACTIVATOR, trigger))
    sketch.react((), (latch,), 0.2 * flux, sketch.factor(laws.STEEP, latch))


def _oscillator(sketch: Sketch, drive: int, first: int, second: int) -> None:
    """A sharp negative feedback with a lag, which rings as it settles."""
    factors = sketch.factor(ACTIVATOR, drive), sketch.factor(laws.SHARPLY_REPRESSED, second)
    sketch.react((), (first,), sketch.flow(first), *factors)
    sketch.react((), (second,), sketch.flow(second), sketch.factor(LINEAR, first))


def _conserved_pool(sketch: Sketch, catalyst: int, inactive: int, active: int) -> None:
    flux = sketch.flow(inactive, active)
    factors = sketch.factor(SUBSTRATE, inactive), sketch.factor(ACTIVATOR, catalyst)
    sketch.react((inactive,), (active,), flux, *factors)
    sketch.react((active,), (inactive,), flux, sketch.factor(SUBSTRATE, active))
    sketch.closed |= {inactive, active}
    sketch.pools += 1


def _population(sketch: Sketch, resource: int, cells: int) -> None:
    """It grows on the resource, and dies both steadily and of crowding."""
    flux, each = sketch.flow(resource, cells), sketch.factor(LINEAR, cells)
    growth = each, sketch.factor(laws.SATURATING, resource)
    sketch.react((resource, cells), (cells, cells), flux, *growth)
    crowded = sketch.between(0.25, 0.5)
    sketch.react((cells,), (), (1 - crowded) * flux, each)
    sketch.react((cells,), (), crowded * flux, each, each)
    sketch.closed.add(cells)


MECHANISMS = (
    Mechanism(_conversion, brings=1, tier=0, consumes=True),
    Mechanism(_catalysis, brings=1, tier=0, consumes=False),
    Mechanism(_binding, brings=2, tier=0, consumes=True),
    Mechanism(_feed_forward, brings=2, tier=1, consumes=False),
    Mechanism(_switch, brings=1, tier=1, consumes=False),
    Mechanism(_oscillator, brings=2, tier=1, consumes=False),
    Mechanism(_conserved_pool, brings=2, tier=1, consumes=False),
    Mechanism(_population, brings=1, tier=1, consumes=True),
)


def balance(sketch: Sketch, molecule: int) -> None:
    """Add the supply and the drain that keep an open molecule at rest."""
    changes = [step.makes(molecule) * step.flux for step in sketch.steps]
    inflow, outflow = sum(max(0, each) for each in changes), sum(max(0, -each) for each in changes)
    # A quarter of the outflow at least is the molecule's own drain, so that no pool is a trap.
    total = max(inflow, outflow / 0.75) or sketch.flow(molecule)
    if total > inflow:
        sketch.react((), (molecule,), total - inflow)
    law = SUBSTRATE if sketch.chance(0.2 * sketch.strangeness) else LINEAR
    sketch.react((molecule,), (), total - outflow, sketch.factor(law, molecule))


def regulate(sketch: Sketch, regulator: int, target: int, sign: int = 0) -> bool:
    """Put one of a target's main reactions under a regulator, unless that upsets the rest.

    A `sign` says which way the regulator is to push the target.
    """
    touching = [step for step in sketch.steps if step.makes(target)]
    largest = max(step.flux for step in touching)
    steps = [step for step in touching if step.flux > largest / 2 and regulator not in step.reads]
    if not steps:
        return False
    step = sketch.pick(steps)
    activates = sign * step.makes(target) > 0 if sign else sketch.chance(0.5)
    laws = ACTIVATOR if activates or not sketch.strangeness else INHIBITOR
    step.factors.append(sketch.factor(laws, regulator))
    if not sketch.is_stable():
        step.factors.pop()
        return False
    return True


def unseen_signal(sketch: Sketch, source: int) -> int:
    """A slow molecule that the source switches on. It relays or feeds back once it regulates."""
    unseen = sketch.add_unseen(sketch.between(0.5, 2.0))
    flux = sketch.between(0.12, 0.3) * sketch.rest[unseen]
    law = laws.STEEP if source < sketch.seen else LINEAR
    sketch.react((), (unseen,), flux, sketch.factor(law, source))
    sketch.react((unseen,), (), flux, sketch.factor(LINEAR, unseen))
    return unseen


def unseen_store(sketch: Sketch, source: int) -> int:
    """A pool that takes up the source when it is high, and gives it back slowly."""
    unseen = sketch.add_unseen(sketch.rest[source] * sketch.between(0.6, 1.5))
    flux = sketch.between(0.12, 0.25) * sketch.rest[unseen]
    sketch.react((source,), (unseen,), flux, sketch.factor(laws.COOPERATIVE, source))
    sketch.react((unseen,), (source,), flux, sketch.factor(LINEAR, unseen))
    return unseen
