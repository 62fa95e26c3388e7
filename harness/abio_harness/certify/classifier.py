"""An agent that answers from its first observation alone, having studied many with their keys.

It knows no science, so whatever it scores above chance has leaked from the drafter.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from abio_env import Commit
from abio_env.arrays import Floats
from abio_env.tasks.plan import Grading, Plan
from abio_harness.certify.features import describe_slots
from abio_harness.certify.ranker import Array, Ranker
from abio_harness.lab_trial.trial import Env

_MAX_NUMBERS = 40_000_000  # in the training set, so that large worlds fit in memory


class Classifier:
    """Picks the likeliest candidate, the likeliest few, or the likeliest at each step of a path."""

    def __init__(self, plan: Plan, env: Env, seeds: Iterable[int]) -> None:
        self.plan = plan
        names, features, keys, numbers = [], [], [], 0
        for seed in seeds:
            observation, info = env.reset(seed=seed)
            candidates, rows = self._candidates(observation, info["brief"])
            key = env.get_wrapper_attr("key") or []
            names.append(np.array(candidates))
            features.append(rows)
            keys.append([key] if isinstance(key, str) else key)
            if (numbers := numbers + rows.size) > _MAX_NUMBERS:
                break
        self.size = max(1, round(float(np.median([len(key) for key in keys]))))
        steps = [slice(step, step + 1) for step in range(self.size)]
        self.rankers = [
            Ranker(features, [np.isin(n, key[part]) for n, key in zip(names, keys, strict=True)])
            for part in (steps if plan.grading == Grading.PATH else [slice(None)])
        ]

    def act(self, observation: Mapping[str, Floats], info: Mapping[str, Any]) -> Commit:
        candidates, rows = self._candidates(observation, info["brief"])
        picks: list[str] = []
        for ranker in self.rankers:
            ranked = [candidates[index] for index in np.argsort(-ranker.scores(rows))]
            picks += [name for name in ranked if name not in picks][
                : self.size // len(self.rankers)
            ]
        return Commit(picks[0] if self.plan.grading == Grading.CHOICE else picks)

    def _candidates(
        self, observation: Mapping[str, Floats], brief: Mapping[str, Any]
    ) -> tuple[list[str], Array]:
        rows = describe_slots(observation, self.plan).astype(np.float32)
        slots = {name: slot for slot, name in enumerate(brief["slots"])}
        if self.plan.answer.name != "edges":
            candidates = brief["answer"]["candidates"]
            return candidates, rows[[slots[name] for name in candidates]]
        return _edges(rows, slots, brief, self.plan.molecules)


def _edges(
    rows: Array, slots: Mapping[str, int], brief: Mapping[str, Any], molecules: int
) -> tuple[list[str], Array]:
    """Every step from one molecule or none to another, and each reaction that the model offers."""
    rows = np.pad(rows, ((0, 1), (0, 0)))
    nothing = len(rows) - 1
    ends = {name: slots[name] for name in brief["slots"][:molecules] if name} | {"": nothing}
    parts = {
        f"{source} -> {product}".strip(): [ends[source], ends[product], nothing]
        for source in ends
        for product in ends
        if source != product
    }
    for reaction in brief.get("model", {}).get("reactions", []):
        sides = reaction["reactants"], reaction["products"]
        equation = " -> ".join(" + ".join(side) for side in sides).strip()
        firsts = [slots[side[0]] if side else nothing for side in sides]
        parts[equation] = [*firsts, slots[reaction["name"]]]
    return list(parts), rows[list(parts.values())].reshape(len(parts), -1)
