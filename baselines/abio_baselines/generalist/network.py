"""A graph network that chooses experiments, and holds an answer ready at every turn.

No weight depends on a world's size or on the order of its slots. There are embeddings for the
`molecules`, the `others` (reactions and an answer's options), and the `worlds` as global nodes.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from abio_baselines.generalist.batch import PAIR_FEATURES, PARTS, POOLS, GraphBatch
from abio_baselines.generalist.estimates.columns import ESTIMATES, FORECAST, LINKS, OVERALL
from abio_baselines.generalist.estimates.estimator import SETTINGS
from abio_env.lab.graph.layout import FEATURES, GLOBALS

ILLEGAL = -1e8
_TYPICAL_OTHERS = 16  # reactions in a world, which scales their sum


class NetworkSize(NamedTuple):
    """A pair of molecules has half the width of a slot, and a whole world has twice."""

    width: int = 40
    layers: int = 2
    estimates: bool = True  # whether it has the input stage


class Output(NamedTuple):
    """The policy, value and answer heads, for each world."""

    moves: Tensor  # log probabilities: wait, then measure each slot, then set each slot
    values: Tensor
    picks: Tensor  # logits, by slot, that it is in the answer
    edges: Tensor  # for `GraphBatch.edge_worlds`: logits by source and target. The last is nothing.
    states: Tensor  # by node


class Layer(nn.Module):
    """Message passing: molecules to reactions and pairs, back, and on to the global state."""

    def __init__(self, width: int, pair_features: int) -> None:
        super().__init__()
        narrow, wide = width // 2, 2 * width
        self.to_reactions = nn.Linear(width, PARTS * width, bias=False)
        self.to_pairs = nn.Linear(width, 2 * narrow, bias=False)
        self.context = nn.Linear(wide, 2 * width)
        self.pair = nn.Linear(pair_features, narrow)
        self.other_in = nn.Linear(width, width, bias=False)
        self.other_out = nn.Linear(width, width, bias=False)
        self.molecule_in = nn.Linear((1 + PARTS) * width + 2 * narrow, width, bias=False)
        self.molecule_out = nn.Linear(width, width, bias=False)
        self.world_in = nn.Linear(wide + (POOLS + 1) * width, wide)
        self.world_out = nn.Linear(wide, wide, bias=False)

    def forward(
        self, graphs: GraphBatch, molecules: Tensor, others: Tensor, worlds: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        count, width = molecules.shape
        for_molecules, for_others = self.context(worlds).chunk(2, dim=1)

        messages = graphs.wiring.to_targets(self.to_reactions(molecules).view(-1, width))
        messages += graphs.other_worlds.to_targets(for_others.contiguous())
        hidden = _add_linear(messages, others, self.other_in).relu_()
        others = _add_linear(others, hidden, self.other_out)

        pairs = graphs.sides.to_targets(self.to_pairs(molecules).view(2 * count, -1))
        pairs = (pairs + self.pair(graphs.pairs)).relu_()
        inputs = (
            molecules,
            graphs.wiring.to_sources(others).view(count, -1),
            graphs.sides.to_sources(pairs).view(count, -1),
        )
        messages = graphs.molecule_worlds.to_targets(for_molecules.contiguous())
        messages = _add_linear(messages, torch.cat(inputs, 1), self.molecule_in).relu_()
        molecules = _add_linear(molecules, messages, self.molecule_out)

        pooled = graphs.pools.to_targets(molecules).view(len(worlds), -1)
        summary = worlds, pooled, graphs.other_worlds.to_sources(others) / _TYPICAL_OTHERS
        worlds = _add_linear(worlds, self.world_in(torch.cat(summary, 1)).relu_(), self.world_out)
        return molecules, others, worlds


class GraphNetwork(nn.Module):
    def __init__(self, size: NetworkSize) -> None:
        super().__init__()
        self.size, width, wide = size, size.width, 2 * size.width
        features = FEATURES + size.estimates * ESTIMATES
        pair_features = PAIR_FEATURES + size.estimates * LINKS
        self.embed_molecule = nn.Linear(features, width)
        self.embed_other = nn.Linear(features, width)
        self.embed_world = nn.Linear(GLOBALS + size.estimates * OVERALL, wide)
        self.layers = nn.ModuleList(Layer(width, pair_features) for _ in range(size.layers))
        self.context = nn.Linear(wide, width)
        self.slot_state = nn.Linear(width, width, bias=False)
        self.slot_head = nn.Linear(width, 3, bias=False)  # measure it, set it, pick it
        self.world_head = _mlp(wide, wide, 2)  # wait, and the value
        self.setting_head = _mlp(width, wide, SETTINGS)
        self.nothing = nn.Linear(wide, width)
        self.edge_ends = nn.Linear(width, 2 * width)
        self.edge_evidence = nn.Linear(pair_features, width, bias=False)
        self.edge_head = nn.Linear(width, 1)
        nn.init.constant_(self.edge_head.bias, -2.0)  # since most pairs have no edge
        if size.estimates:
            self.lever_state = nn.Linear(width, 2 * width)
            self.forecast_in = nn.Linear(FORECAST, width, bias=False)

    @property
    def device(self) -> torch.device:
        return self.context.weight.device

    def forward(self, graphs: GraphBatch) -> Output:
        molecules, others = self.embed_molecule(graphs.molecules), self.embed_other(graphs.others)
        worlds = self.embed_world(graphs.globals)
        for layer in self.layers:
            molecules, others, worlds = layer(graphs, molecules, others, worlds)

        context = self.context(worlds)
        members = graphs.molecule_worlds, graphs.other_worlds
        context = torch.cat([each.to_targets(context) for each in members])
        states = _add_linear(context, torch.cat((molecules, others)), self.slot_state).relu_()
        measure, pull, picks = _gather(self.slot_head(states), graphs.nodes).unbind(2)
        wait, values = self.world_head(worlds).unbind(1)
        moves = torch.cat((wait[:, None], measure, pull), 1).where(graphs.legal_moves, ILLEGAL)
        picks = picks.where(graphs.pickable, ILLEGAL)
        edges = self._edge_logits(graphs, molecules, worlds)
        return Output(moves.log_softmax(1), values, picks, edges, states)

    def settings(
        self, graphs: GraphBatch, output: Output, moves: Tensor, forecasts: Tensor
    ) -> Tensor:
        """Log probabilities of each value for the lever that a move sets; zeros for any other."""
        worlds = (moves > graphs.slots).nonzero()[:, 0]
        states = _gather(output.states, graphs.nodes[worlds, moves[worlds] - 1 - graphs.slots])
        logits: Tensor = self.setting_head(states)
        if self.size.estimates:
            shifts, weights = self.lever_state(states)[:, None].chunk(2, dim=2)
            logits = logits + (
                (self.forecast_in(forecasts[worlds]) + shifts).relu_() * weights
            ).sum(2)
        return logits.new_zeros(len(moves), SETTINGS).index_copy(0, worlds, logits.log_softmax(1))

    def _edge_logits(self, graphs: GraphBatch, molecules: Tensor, worlds: Tensor) -> Tensor:
        """Link prediction, for an answer that is a path or a set of edges."""
        widest = graphs.all_pairs.shape[1]
        nodes = graphs.nodes[graphs.edge_worlds, :widest].clamp(max=len(molecules) - 1)
        nothing = self.nothing(worlds[graphs.edge_worlds])[:, None]
        ends = torch.cat((_gather(molecules, nodes), nothing), 1)
        sources, targets = self.edge_ends(ends).chunk(2, dim=2)
        evidence = self.edge_evidence(pad(graphs.all_pairs, (0, 0, 0, 1, 0, 1)))
        logits = self.edge_head((evidence + sources[:, :, None] + targets[:, None]).relu_())[..., 0]
        real = pad(graphs.pickable[graphs.edge_worlds, :widest], (0, 1), value=True)
        loops = torch.eye(widest + 1, dtype=torch.bool, device=real.device)
        edges: Tensor = logits.where(real[:, :, None] & real[:, None] & ~loops, ILLEGAL)
        return edges


def _add_linear(base: Tensor, values: Tensor, layer: nn.Linear) -> Tensor:
    """`base + layer(values)` in one operation, for a layer with no bias."""
    return torch.addmm(base, values, layer.weight.T)


def _gather(table: Tensor, places: Tensor) -> Tensor:
    return table.index_select(0, places.flatten()).view(*places.shape, table.shape[1])


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
