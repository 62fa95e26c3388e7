"""A graph network that chooses experiments, and holds an answer ready at every turn.

No weight depends on a world's size or on the order of its slots.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from abio_baselines.generalist.packing import PAIR_FEATURES, PARTS, POOLS, Pack
from abio_env.lab.graph.layout import FEATURES, GLOBALS, REST, SLOT_ACTIONS

SETTINGS = SLOT_ACTIONS - REST
ILLEGAL = -1e8
_TYPICAL_OTHERS = 16  # reactions in a world, which scales their sum


class Size(NamedTuple):
    """A pair of molecules has half the width of a slot, and a whole world has twice."""

    width: int = 48
    layers: int = 4


class Verdict(NamedTuple):
    """All that the network says of each world."""

    moves: Tensor  # log probabilities: wait, then measure each slot, then set each slot
    values: Tensor
    picks: Tensor  # logits, by slot, that it is in the answer
    edges: Tensor  # for `Pack.linking`: logits from one molecule to another. The last is nothing.
    states: Tensor  # by node


class Layer(nn.Module):
    """Molecules speak to their reactions, those and the pairs reply, and the world takes stock."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow, wide = width // 2, 2 * width
        self.to_reactions = nn.Linear(width, PARTS * width, bias=False)
        self.to_pairs = nn.Linear(width, 2 * narrow, bias=False)
        self.context = nn.Linear(wide, 2 * width)
        self.pair = nn.Linear(PAIR_FEATURES, narrow)
        self.other_in = nn.Linear(width, width, bias=False)
        self.other_out = nn.Linear(width, width, bias=False)
        self.molecule_in = nn.Linear((1 + PARTS) * width + 2 * narrow, width, bias=False)
        self.molecule_out = nn.Linear(width, width, bias=False)
        self.world_in = nn.Linear(wide + (POOLS + 1) * width, wide)
        self.world_out = nn.Linear(wide, wide, bias=False)

    def forward(
        self, pack: Pack, molecules: Tensor, others: Tensor, worlds: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        count, width = molecules.shape
        for_molecules, for_others = self.context(worlds).chunk(2, dim=1)

        heard = pack.wiring.forth(self.to_reactions(molecules).view(-1, width))
        heard += pack.other_homes.forth(for_others.contiguous())
        replies = _add_product(heard, others, self.other_in).relu_()
        others = _add_product(others, replies, self.other_out)

        pairs = pack.sides.forth(self.to_pairs(molecules).view(2 * count, -1))
        pairs = (pairs + self.pair(pack.pairs)).relu_()
        inputs = (
            molecules,
            pack.wiring.back(others).view(count, -1),
            pack.sides.back(pairs).view(count, -1),
        )
        heard = pack.homes.forth(for_molecules.contiguous())
        heard = _add_product(heard, torch.cat(inputs, 1), self.molecule_in).relu_()
        molecules = _add_product(molecules, heard, self.molecule_out)

        pooled = pack.pools.forth(molecules).view(len(worlds), -1)
        summary = worlds, pooled, pack.other_homes.back(others) / _TYPICAL_OTHERS
        worlds = _add_product(worlds, self.world_in(torch.cat(summary, 1)).relu_(), self.world_out)
        return molecules, others, worlds


class GraphNetwork(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size, width, wide = size, size.width, 2 * size.width
        self.embed_molecule = nn.Linear(FEATURES, width)
        self.embed_other = nn.Linear(FEATURES, width)
        self.embed_world = nn.Linear(GLOBALS, wide)
        self.layers = nn.ModuleList(Layer(width) for _ in range(size.layers))
        self.context = nn.Linear(wide, width)
        self.slot_state = nn.Linear(width, width, bias=False)
        self.slot_head = nn.Linear(width, 3, bias=False)  # measure it, set it, pick it
        self.world_head = _perceptron(wide, wide, 2)  # wait, and the value
        self.setting_head = _perceptron(width, wide, SETTINGS)
        self.nothing = nn.Linear(wide, width)
        self.edge_ends = nn.Linear(width, 2 * width)
        self.edge_evidence = nn.Linear(PAIR_FEATURES, width, bias=False)
        self.edge_head = nn.Linear(width, 1)

    @property
    def device(self) -> torch.device:
        return self.context.weight.device

    def forward(self, pack: Pack) -> Verdict:
        molecules, others = self.embed_molecule(pack.molecules), self.embed_other(pack.others)
        worlds = self.embed_world(pack.globals)
        for layer in self.layers:
            molecules, others, worlds = layer(pack, molecules, others, worlds)

        context = self.context(worlds)
        context = torch.cat((pack.homes.forth(context), pack.other_homes.forth(context)))
        states = _add_product(context, torch.cat((molecules, others)), self.slot_state).relu_()
        measure, pull, picks = _rows(self.slot_head(states), pack.nodes).unbind(2)
        wait, values = self.world_head(worlds).unbind(1)
        moves = torch.cat((wait[:, None], measure, pull), 1).where(pack.legal_moves, ILLEGAL)
        picks = picks.where(pack.pickable, ILLEGAL)
        edges = self._edges(pack, molecules, worlds)
        return Verdict(moves.log_softmax(1), values, picks, edges, states)

    def settings(self, pack: Pack, verdict: Verdict, slots: Tensor) -> Tensor:
        """Log probabilities of each value for one lever in each world."""
        worlds = torch.arange(len(slots), device=slots.device)
        logits: Tensor = self.setting_head(_rows(verdict.states, pack.nodes[worlds, slots]))
        return logits.where(pack.legal_settings[worlds, slots], ILLEGAL).log_softmax(1)

    def _edges(self, pack: Pack, molecules: Tensor, worlds: Tensor) -> Tensor:
        widest = pack.all_pairs.shape[1]
        nodes = pack.nodes[pack.linking, :widest].clamp(max=len(molecules) - 1)
        ends = torch.cat((_rows(molecules, nodes), self.nothing(worlds[pack.linking])[:, None]), 1)
        sources, targets = self.edge_ends(ends).chunk(2, dim=2)
        evidence = self.edge_evidence(pad(pack.all_pairs, (0, 0, 0, 1, 0, 1)))
        logits = self.edge_head((evidence + sources[:, :, None] + targets[:, None]).relu_())[..., 0]
        real = pad(pack.pickable[pack.linking, :widest], (0, 1), value=True)
        loops = torch.eye(widest + 1, dtype=torch.bool, device=real.device)
        edges: Tensor = logits.where(real[:, :, None] & real[:, None] & ~loops, ILLEGAL)
        return edges


def _add_product(base: Tensor, values: Tensor, layer: nn.Linear) -> Tensor:
    return torch.addmm(base, values, layer.weight.T)


def _rows(table: Tensor, places: Tensor) -> Tensor:
    return table.index_select(0, places.flatten()).view(*places.shape, table.shape[1])


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
