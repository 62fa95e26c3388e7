"""A batch of Graph observations as one graph, with no padding left in it."""

from functools import partial

import numpy as np
import torch

from abio_baselines.generalist.edges import SparseEdges
from abio_baselines.generalist.estimates.columns import LINKS, Link
from abio_baselines.generalist.estimates.estimator import Estimates, Observations
from abio_env.arrays import Flags, Integers
from abio_env.lab.graph.layout import (
    FIRST_SLOT,
    MEASURE,
    PICK,
    RESPONSES,
    REST,
    SLOT_ACTIONS,
    Coupling,
    End,
    Feature,
    Global,
    linked_slots,
)
from abio_env.lab.numeric.scaling import BOUND, Vector

PARTS = 3  # that a molecule can play in a reaction: used, made, or modifier
_PART_OF_END = np.array([0, 0, 1, 1, 2])
POOLS = 3  # of a world's molecules: their mean, its first role, and its second
PAIR_FEATURES = RESPONSES + 3  # the sensitivity each way, and whether the model has that reaction
_LEAST_SENSITIVITY, _LEAST_CHANCE = 0.15, 0.3  # a pair with less passes no message
# With estimates, a reaction needs a node only if it has one of these.
_OF_NOTE = [Feature.OPTION, Feature.PROBE, Feature.CANDIDATE, Feature.SUSPECTED, Feature.LEVER]


class GraphBatch:
    """Chosen rows of a batch. `others` are the slots that are not molecules.

    A network of checkpoint format 2 takes no `estimates`, and has every reaction and pair instead.
    """

    def __init__(
        self,
        observations: Observations,
        masks: Flags,
        rows: Integers,
        device: torch.device,
        estimates: Estimates | None,
    ) -> None:
        tensor, links = partial(torch.as_tensor, device=device), partial(SparseEdges, device=device)
        slots, overall = observations["slots"][rows], observations["globals"][rows]
        worlds, self.slots = slots.shape[:2]
        is_molecule = slots[..., Feature.MOLECULE] > 0
        is_other = slots[..., Feature.REACTION] + slots[..., Feature.OPTION] > 0
        if estimates:
            is_other &= slots[..., _OF_NOTE].any(axis=2)
        molecules, others = slots[is_molecule], slots[is_other]
        if estimates:
            molecules = _joined(molecules, estimates.slots[is_molecule])
            others = _joined(others, estimates.slots[is_other])
            overall = _joined(overall, estimates.overall)
        self.molecules, self.others, self.globals = map(tensor, (molecules, others, overall))

        # By world and slot, its row among the molecules and then the others.
        nodes = np.zeros((worlds, self.slots), np.int64)
        nodes[is_molecule] = np.arange(len(molecules))
        nodes[is_other] = len(molecules) + np.arange(len(others))
        self.nodes = tensor(nodes)
        # The world of each molecule, and of each other slot.
        owners, other_worlds = is_molecule.nonzero()[0], is_other.nonzero()[0]
        self.molecule_worlds = links(owners, np.arange(len(molecules)), (worlds, len(molecules)))
        self.other_worlds = links(other_worlds, np.arange(len(others)), (worlds, len(others)))
        self.pools = _pools(molecules, owners, worlds, device)

        wiring = linked_slots(observations["wiring"][rows][is_other])
        reactions, ends = (wiring >= 0).nonzero()
        parts = PARTS * nodes[other_worlds[reactions], wiring[reactions, ends]] + _PART_OF_END[ends]
        self.wiring = links(parts, reactions, (PARTS * len(molecules), len(others)))

        # Only an answer that is a path or edges needs every pair.
        edge_worlds = (overall[:, Global.PATH] + overall[:, Global.EDGES]).nonzero()[0]
        if estimates:
            all_pairs = _with_links(
                _pair_features(observations, rows[edge_worlds]), estimates.links
            )
            likely = all_pairs[..., PAIR_FEATURES + Link.CHANCE] > _LEAST_CHANCE
            place, first, second = likely.nonzero()
            world, pairs = edge_worlds[place], all_pairs[likely]
        else:
            all_pairs = _pair_features(observations, rows)
            world, first, second = (all_pairs[..., 0] > _LEAST_SENSITIVITY).nonzero()
            pairs, all_pairs = all_pairs[world, first, second], all_pairs[edge_worlds]
        self.edge_worlds, self.pairs, self.all_pairs = map(tensor, (edge_worlds, pairs, all_pairs))
        sides = np.append(2 * nodes[world, first], 2 * nodes[world, second] + 1)
        shape = 2 * len(molecules), len(world)
        self.sides = links(sides, np.tile(np.arange(len(world)), 2), shape)

        legal = masks[rows, FIRST_SLOT:].reshape(worlds, self.slots, SLOT_ACTIONS)
        moves = np.ones((worlds, 1), np.bool_), legal[..., MEASURE], legal[..., REST]
        self.legal_moves, self.pickable = tensor(np.hstack(moves)), tensor(legal[..., PICK].copy())


def _pools(molecules: Vector, owners: Integers, worlds: int, device: torch.device) -> SparseEdges:
    roles = molecules[:, [Feature.FIRST_ROLE, Feature.SECOND_ROLE]]
    weights = np.column_stack([1 / np.bincount(owners)[owners], roles])
    members, pools = weights.nonzero()
    shape = len(molecules), POOLS * worlds
    return SparseEdges(
        members, POOLS * owners[members] + pools, shape, device, weights[members, pools]
    )


def _pair_features(observations: Observations, rows: Integers) -> Vector:
    """By world and two molecules, all that the view shows of what the first does to the second."""
    is_molecule = observations["slots"][rows, :, Feature.MOLECULE] > 0
    widest = is_molecule.nonzero()[1].max(initial=0) + 1
    sensitivities = observations["couplings"][rows, :widest, :widest, Coupling.SLOPE]
    pairs = np.zeros((*sensitivities.shape, PAIR_FEATURES), np.float32)
    pairs[..., 0], pairs[..., 1] = sensitivities, sensitivities.swapaxes(1, 2)
    steps = linked_slots(observations["wiring"][rows][..., [End.REACTANT, End.PRODUCT]])
    world, slot = (steps.min(axis=2) >= 0).nonzero()
    pairs[world, *steps[world, slot].T, 2] = 1.0
    levers = linked_slots(observations["levers"][rows])
    world, place = ((levers >= 0) & np.take_along_axis(is_molecule, levers, axis=1)).nonzero()
    responses = observations["responses"][rows[world], place, :widest]
    pairs[world, levers[world, place], :, 3:] = responses
    return pairs


def _with_links(pairs: Vector, links: list[Vector]) -> Vector:
    padded = np.zeros((*pairs.shape[:3], LINKS), np.float32)
    for world, own in zip(padded, links, strict=True):
        world[: len(own), : len(own)] = own
    return _joined(pairs, padded)


def _joined(features: Vector, estimates: Vector) -> Vector:
    return np.concatenate((features, bounded(estimates)), axis=-1)


def bounded(estimates: Vector) -> Vector:
    """A linearisation may diverge, in a world unlike those that it was made for."""
    return np.where(np.isnan(estimates), 0, estimates.clip(-BOUND, BOUND))
