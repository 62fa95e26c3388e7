"""The network's answer: its loss against a key, and the actions that enter it.

An edge here has at most one reactant and one product. A path is a cycle of edges through one
extra node, which stands for nothing.
"""

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from abio_baselines.generalist.batch import GraphBatch
from abio_baselines.generalist.network import ILLEGAL, Output
from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.graph.layout import COMMIT, NEXT_EDGE, PICK, PICK_PRODUCT, Global, slot_action
from abio_env.lab.numeric.scaling import Vector
from abio_env.tasks.answers.picks import EDGE, EDGES_PER_MOLECULE

_PRODUCT = 2  # its place in a key's edge
_ITEM_WEIGHT = 0.3  # of each member, step or edge, beside a single choice


def answer_loss(graphs: GraphBatch, output: Output, keys: Tensor) -> Tensor:
    """Minus the log likelihood of the worlds' keys, summed."""
    keys = pad(keys, (0, EDGE - keys.shape[1] % EDGE), value=NOTHING)
    choosing, listing = (graphs.globals[:, kind] > 0 for kind in (Global.CHOICE, Global.SET))
    choices = output.picks[choosing].log_softmax(1).gather(1, keys[choosing, :1])
    members = _binary_loss(output.picks[listing], keys[listing])

    width, keys = output.edges.shape[1], keys[graphs.edge_worlds]
    is_path = graphs.globals[graphs.edge_worlds, Global.PATH] > 0
    onward = output.edges[is_path].log_softmax(2).flatten(1)
    steps = _cells(pad(keys[is_path], (1, -1), value=NOTHING), keys[is_path], width)
    paths = onward.gather(1, steps.clamp(min=0)).where(steps != NOTHING, 0.0)
    cells = _cells(keys[~is_path, ::EDGE], keys[~is_path, _PRODUCT::EDGE], width)
    edges = _binary_loss(output.edges[~is_path].flatten(1), cells)
    return _ITEM_WEIGHT * (members + edges - paths.sum()) - choices.sum()


def _cells(sources: Tensor, targets: Tensor, width: int) -> Tensor:
    """Each edge's place in a flattened table, whose last row and column stand for nothing."""
    cells = sources % width * width + targets % width
    return cells.where((sources != NOTHING) | (targets != NOTHING), NOTHING)


def _binary_loss(logits: Tensor, right: Tensor) -> Tensor:
    wanted = torch.zeros_like(pad(logits, (1, 0))).scatter_(1, right + 1, 1.0)[:, 1:]
    possible = (logits > ILLEGAL).float()
    return binary_cross_entropy_with_logits(logits, wanted, possible, reduction="sum")


def answer_actions(graphs: GraphBatch, output: Output, worlds: Integers) -> list[list[int]]:
    """For each of these worlds, the actions that give its answer and end the episode."""
    kinds, picks = graphs.globals.cpu().numpy(), output.picks.cpu().numpy()
    tables = dict(zip(graphs.edge_worlds.tolist(), output.edges.cpu().numpy(), strict=True))
    sequences = []
    for world in worlds.tolist():
        if kinds[world, Global.CHOICE]:
            actions = [_pick(int(picks[world].argmax()))]
        elif kinds[world, Global.SET]:
            actions = [*map(_pick, _likeliest(picks[world])), COMMIT]
        elif kinds[world, Global.PATH]:
            actions = [*map(_pick, _walk(tables[world])), COMMIT]
        else:
            actions = _edge_actions(tables[world])
        sequences.append(actions)
    return sequences


def _pick(slot: int) -> int:
    return slot_action(slot, PICK)


def _likeliest(logits: Vector) -> list[int]:
    """As many items as make the expected F1 greatest."""
    order = np.argsort(-logits, kind="stable")[: np.count_nonzero(logits > ILLEGAL)]
    hits = expit(logits[order]).cumsum()
    scores = hits / (np.arange(1, len(hits) + 1) + hits[-1:])
    return list(order[: scores.argmax() + 1 if len(order) else 0].tolist())


def _walk(table: Vector) -> list[int]:
    table, nothing = table.copy(), len(table) - 1
    path = [nothing]
    while (step := int(table[path[-1]].argmax())) != nothing and table[path[-1], step] > ILLEGAL:
        table[:, step] = ILLEGAL
        path.append(step)
    return path[1:]


def _edge_actions(table: Vector) -> list[int]:
    nothing, actions = len(table) - 1, []
    molecules = np.count_nonzero(table[nothing] > ILLEGAL)
    for cell in _likeliest(table.ravel())[: EDGES_PER_MOLECULE * molecules]:
        ends = zip(divmod(cell, len(table)), (PICK, PICK_PRODUCT), strict=True)
        actions += [*(slot_action(slot, side) for slot, side in ends if slot != nothing), NEXT_EDGE]
    return [*actions[:-1], COMMIT]
