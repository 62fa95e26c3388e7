"""A batch of Graph observations as one graph, with no padding left in it."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch

from abio_baselines.generalist.edges import SparseEdges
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
from abio_env.lab.numeric.scaling import Vector

Observations = Mapping[str, Vector]

PARTS = 3  # that a molecule can play in a reaction: used, made, or modifier
_PART_OF_END = np.array([0, 0, 1, 1, 2])
POOLS = 3  # of a world's molecules: their mean, its first role, and its second
PAIR_FEATURES = RESPONSES + 3  # the sensitivity each way, and whether the model has that reaction
_LEAST_SENSITIVITY = 0.15  # a pair with less passes no message


class GraphBatch:
    """Chosen rows of a batch. `others` are the slots that are not molecules."""

    def __init__(
        self, observations: Observations, masks: Flags, rows: Integers, device: torch.device
    ) -> None:
        tensor, links = partial(torch.as_tensor, device=device), partial(SparseEdges, device=device)
        slots, overall = observations["slots"][rows], observations["globals"][rows]
        worlds, self.slots = slots.shape[:2]
        is_molecule = slots[..., Feature.MOLECULE] > 0
        is_other = slots[..., Feature.REACTION] + slots[..., Feature.OPTION] > 0
        molecules, others = slots[is_molecule], slots[is_other]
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

        pairs = _pair_features(observations, rows, wiring, other_worlds)
        world, first, second = (pairs[..., 0] > _LEAST_SENSITIVITY).nonzero()
        self.pairs = tensor(pairs[world, first, second])
        sides = np.append(2 * nodes[world, first], 2 * nodes[world, second] + 1)
        shape = 2 * len(molecules), len(world)
        self.sides = links(sides, np.tile(np.arange(len(world)), 2), shape)

        # Only an answer that is a path or edges needs every pair.
        edge_worlds = (overall[:, Global.PATH] + overall[:, Global.EDGES]).nonzero()[0]
        widest = is_molecule[edge_worlds].nonzero()[1].max(initial=0) + 1
        self.edge_worlds = tensor(edge_worlds)
        self.all_pairs = tensor(pairs[edge_worlds, :widest, :widest])

        legal = masks[rows, FIRST_SLOT:].reshape(worlds, self.slots, SLOT_ACTIONS)
        moves = np.ones((worlds, 1), np.bool_), legal[..., MEASURE], legal[..., REST:].any(axis=2)
        self.legal_moves, self.legal_settings = tensor(np.hstack(moves)), tensor(legal[..., REST:])
        self.pickable = tensor(legal[..., PICK])


def _pools(molecules: Vector, owners: Integers, worlds: int, device: torch.device) -> SparseEdges:
    roles = molecules[:, [Feature.FIRST_ROLE, Feature.SECOND_ROLE]]
    weights = np.column_stack([1 / np.bincount(owners)[owners], roles])
    members, pools = weights.nonzero()
    shape = len(molecules), POOLS * worlds
    return SparseEdges(
        members, POOLS * owners[members] + pools, shape, device, weights[members, pools]
    )


def _pair_features(
    observations: Observations, rows: Integers, wiring: Integers, other_worlds: Integers
) -> Vector:
    """By world and two molecules, all that is known of what the first does to the second."""
    sensitivities = observations["couplings"][rows, ..., Coupling.SLOPE]
    pairs = np.zeros((*sensitivities.shape, PAIR_FEATURES), np.float32)
    pairs[..., 0], pairs[..., 1] = sensitivities, sensitivities.swapaxes(1, 2)
    steps = (wiring[:, End.REACTANT] >= 0) & (wiring[:, End.PRODUCT] >= 0)
    pairs[other_worlds[steps], wiring[steps, End.REACTANT], wiring[steps, End.PRODUCT], 2] = 1.0
    levers = linked_slots(observations["levers"][rows])
    world, place = (levers >= 0).nonzero()
    pulsed = observations["slots"][rows[world], levers[world, place], Feature.MOLECULE] > 0
    world, place = world[pulsed], place[pulsed]
    pairs[world, levers[world, place], :, 3:] = observations["responses"][rows[world], place]
    return pairs
