"""Finding the best recipe and its knobs on training worlds."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from abio_baselines import AgentContext
from abio_baselines.recipes import RECIPES, Recipe
from abio_env.lab.env import LabEnv
from abio_harness.trials.grid import derive_seed
from abio_wrappers import ClampLevers, OpaqueNames

_SHARES = (0.2, 0.65, 0.15)  # of the episodes: for the starts, for their variants, for the final
_ROUND = 600  # episodes in a round of variants
_FIRST_WORLDS = 4  # that every variant plays
_RUNGS = 4  # of a race. Each after the first plays half of the field on as many worlds again.
_EFFORT = 1 + (_RUNGS - 1) / 2  # a race's episodes, over those of its first rung
_KEPT = 2  # finalists that go on to the next round


class Candidate(NamedTuple):
    recipe: type[Recipe]
    settings: tuple[tuple[str, Any], ...]

    def build(self, context: AgentContext) -> Recipe:
        return self.recipe(context, **dict(self.settings))


def _candidate(recipe: type[Recipe], changes: Mapping[str, Any]) -> Candidate:
    usual = {name: values[0] for name, values in recipe.KNOBS.items()}
    return Candidate(recipe, tuple((usual | dict(changes)).items()))


class Tuner:
    """Rounds of successive halving (Karnin, Koren and Somekh, 2013), each on fresh worlds."""

    def __init__(self, task: str, dials: Mapping[str, Any], seed: int) -> None:
        # With no taint audit, which has nothing to read and would slow every step.
        self._env = OpaqueNames(ClampLevers(LabEnv(task, **{**dials, "split": "train"})))
        spaces = self._env.observation_space, self._env.action_space
        self._context = AgentContext(task, "typed", *spaces, 0)
        self._random = random.Random(seed)
        self._seeds = (derive_seed("tuning", seed, index) for index in itertools.count())
        brief = self._env.reset(seed=next(self._seeds))[1]["brief"]
        self.recipes = [recipe for recipe in RECIPES if recipe.suits(brief)]

    def tune(self, episodes: int) -> Candidate:
        """The best candidate that about so many episodes can find."""
        for_starts, for_variants, for_final = (share * episodes for share in _SHARES)
        starts = [_candidate(each, start) for each in self.recipes for start in each.STARTS]
        best = self._race(starts, for_starts)
        winners, rounds = best[:1], math.ceil(for_variants / _ROUND)
        for number in range(rounds):
            # The first round ranges widely, and the others stay near the best so far.
            variants = self._variants(best, 3) if number else self._variants(best + starts, 8)
            count = int(for_variants / rounds / _EFFORT / _FIRST_WORLDS)
            field = [*best, *itertools.islice(variants, count)]
            best = self._race(field, for_variants / rounds, incumbents=best[:_KEPT])
            winners.append(best[0])
        return self._race(winners + best, for_final)[0]

    def title(self, candidate: Candidate) -> str:
        return candidate.build(self._context).title

    def _variants(self, parents: Sequence[Candidate], most_changes: int) -> Iterator[Candidate]:
        while True:
            recipe, settings = self._random.choice(parents)
            changed = dict(settings)
            turnable = [name for name, values in recipe.KNOBS.items() if len(values) > 1]
            for name in self._random.choices(turnable, k=self._random.randint(1, most_changes)):
                changed[name] = self._random.choice(recipe.KNOBS[name])
            yield _candidate(recipe, changed)

    def _race(
        self, field: list[Candidate], episodes: float, incumbents: Sequence[Candidate] = ()
    ) -> list[Candidate]:
        """The best few, and the best that follows another recipe, which may yet overtake them.

        All play the same worlds, and an earlier candidate wins a tie. `incumbents` play every rung,
        so that a few unlucky worlds cannot undo what earlier rounds found.
        """
        totals, beaten = dict.fromkeys(field, 0.0), list[Candidate]()
        field, first_worlds = list(totals), math.ceil(episodes / _EFFORT / len(totals))
        for rung in range(_RUNGS):
            seeds = list(itertools.islice(self._seeds, first_worlds * 2 ** max(rung - 1, 0)))
            for candidate in field:
                agent = candidate.build(self._context)
                totals[candidate] += sum(self._score(agent, seed) for seed in seeds)
            ranked = sorted(field, key=totals.__getitem__, reverse=True)
            leaders = {*ranked[: max(_KEPT, len(ranked) // 2)], *incumbents}
            field = [each for each in ranked if each in leaders]
            beaten = [each for each in ranked if each not in leaders] + beaten
        outsiders = [each for each in field + beaten if each.recipe is not field[0].recipe]
        return field[:_KEPT] + outsiders[:1]

    def _score(self, agent: Recipe, seed: int) -> float:
        (observation, info), done = self._env.reset(seed=seed), False
        while not done:
            observation, _, done, _, info = self._env.step(agent.act(observation, info))
        return float(info["score"])
