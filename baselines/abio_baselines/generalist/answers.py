"""The network's answer: its probability, and the actions that enter it.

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
    """Minus the mean log likelihood of the worlds' keys."""
    weights = torch.where(graphs.globals[:, Global.CHOICE] > 0, 1.0, _ITEM_WEIGHT)
    return -(weights * answer_logs(graphs, output, keys)).mean()


def answer_logs(graphs: GraphBatch, output: Output, answers: Tensor) -> Tensor:
    """By world, the log probability of an answer, which is laid out as a key is."""
    answers = pad(answers, (0, EDGE - answers.shape[1] % EDGE), value=NOTHING)
    logs = torch.zeros_like(output.values)
    choosing, listing = (graphs.globals[:, kind] > 0 for kind in (Global.CHOICE, Global.SET))
    chosen = answers[choosing, :1].clamp(min=0)
    logs[choosing] = output.picks[choosing].log_softmax(1).gather(1, chosen)[:, 0]
    logs[listing] = _binary_logs(output.picks[listing], answers[listing])

    width, answers = output.edges.shape[1], answers[graphs.edge_worlds]
    is_path = graphs.globals[graphs.edge_worlds, Global.PATH] > 0
    onward = output.edges[is_path].log_softmax(2).flatten(1)
    steps = _cells(pad(answers[is_path], (1, -1), value=NOTHING), answers[is_path], width)
    paths = onward.gather(1, steps.clamp(min=0)).where(steps != NOTHING, 0.0)
    logs[graphs.edge_worlds[is_path]] = paths.sum(1)
    cells = _cells(answers[~is_path, ::EDGE], answers[~is_path, _PRODUCT::EDGE], width)
    logs[graphs.edge_worlds[~is_path]] = _binary_logs(output.edges[~is_path].flatten(1), cells)
    return logs


def _cells(sources: Tensor, targets: Tensor, width: int) -> Tensor:
    """Each edge's place in a flattened table, whose last row and column stand for nothing."""
    cells = sources % width * width + targets % width
    return cells.where((sources != NOTHING) | (targets != NOTHING), NOTHING)


def _binary_logs(logits: Tensor, items: Tensor) -> Tensor:
    wanted = torch.zeros_like(pad(logits, (1, 0))).scatter_(1, items + 1, 1.0)[:, 1:]
    possible = (logits > ILLEGAL).float()
    return -binary_cross_entropy_with_logits(logits, wanted, possible, reduction="none").sum(1)


def choose_answers(
    graphs: GraphBatch, output: Output, worlds: Integers, random: np.random.Generator | None = None
) -> list[tuple[list[int], list[int]]]:
    """For each of these worlds: its answer, and the actions that give it and end the episode.

    With `random` the answer is drawn, and without it is the best.
    """
    kinds, picks = graphs.globals.cpu().numpy(), output.picks.cpu().numpy()
    tables = dict(zip(graphs.edge_worlds.tolist(), output.edges.cpu().numpy(), strict=True))
    answers = []
    for world in worlds.tolist():
        logits = tables.get(world, picks[world])
        if kinds[world, Global.EDGES]:
            answers.append(_edges(logits, _items(logits.ravel(), random)))
            continue
        if kinds[world, Global.SET]:
            slots = _items(logits, random)
        else:
            logits = logits + (random.gumbel(size=logits.shape) if random else 0.0)
            slots = _greedy_path(logits) if kinds[world, Global.PATH] else [int(logits.argmax())]
        actions = [slot_action(slot, PICK) for slot in slots]
        answers.append((slots, actions if kinds[world, Global.CHOICE] else [*actions, COMMIT]))
    return answers


def _items(logits: Vector, random: np.random.Generator | None) -> list[int]:
    """Independent draws, or else as many of the likeliest as make the expected F1 greatest."""
    order = np.argsort(-logits, kind="stable")[: np.count_nonzero(logits > ILLEGAL)]
    if random:
        return list(order[random.logistic(size=len(order)) < logits[order]].tolist())
    hits = expit(logits[order]).cumsum()
    scores = hits / (np.arange(1, len(hits) + 1) + hits[-1:])
    return list(order[: scores.argmax() + 1 if len(order) else 0].tolist())


def _greedy_path(table: Vector) -> list[int]:
    """The likeliest step each time, with no molecule twice. This overwrites the table."""
    nothing = len(table) - 1
    path, onward = [], table[nothing]
    while (step := int(onward.argmax())) != nothing and onward[step] > ILLEGAL / 2:
        table[:, step] = ILLEGAL
        path.append(step)
        onward = table[step]
    return path


def _edges(table: Vector, cells: list[int]) -> tuple[list[int], list[int]]:
    nothing, slots, actions = len(table) - 1, [], []
    molecules = np.count_nonzero(table[nothing] > ILLEGAL)
    for cell in cells[: EDGES_PER_MOLECULE * molecules]:
        for slot, side in zip(divmod(cell, len(table)), (PICK, PICK_PRODUCT), strict=True):
            slots += [NOTHING if slot == nothing else slot, NOTHING]
            actions += [] if slot == nothing else [slot_action(slot, side)]
        actions.append(NEXT_EDGE)
    return slots, [*actions[:-1], COMMIT]
