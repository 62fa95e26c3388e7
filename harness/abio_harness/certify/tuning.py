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

_ROUNDS = 8
_FIRST_WORLDS = 3  # that every entrant of a round plays
_LAST_WORLDS = 48  # that its finalists play
_WILD_ROUNDS = 2  # which vary the scripts written by hand; later ones vary the best so far
_KEPT = 3  # finalists that go on to the next round


class Entrant(NamedTuple):
    recipe: type[Recipe]
    settings: tuple[tuple[str, Any], ...]

    def build(self, context: AgentContext) -> Recipe:
        return self.recipe(context, **dict(self.settings))


def _entrant(recipe: type[Recipe], changes: Mapping[str, Any]) -> Entrant:
    usual = {name: values[0] for name, values in recipe.KNOBS.items()}
    return Entrant(recipe, tuple((usual | dict(changes)).items()))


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

    def tune(self, episodes: int) -> Entrant:
        """The best entrant that about so many episodes can find."""
        best = starts = [_entrant(each, start) for each in self.recipes for start in each.STARTS]
        rungs = math.log2(_LAST_WORLDS / _FIRST_WORLDS)
        # Each rung after the first plays half of the entrants on as many worlds again.
        size = episodes / (_FIRST_WORLDS * (1 + rungs / 2))
        rounds = max(1, min(_ROUNDS, int(size // 16)))
        for number in range(rounds):
            is_wild = number < min(_WILD_ROUNDS, rounds // 2)
            newcomers = self._variants(starts, 12) if is_wild else self._variants(best, 4)
            field = [*best, *itertools.islice(newcomers, int(size / rounds))]
            best = self._race(list(dict.fromkeys(field)), min(_LAST_WORLDS, episodes // 10))
        return best[0]

    def title(self, entrant: Entrant) -> str:
        return entrant.build(self._context).title

    def _variants(self, parents: Sequence[Entrant], most_changes: int) -> Iterator[Entrant]:
        while True:
            recipe, settings = self._random.choice(parents)
            changed = dict(settings)
            turnable = [name for name, values in recipe.KNOBS.items() if len(values) > 1]
            for name in self._random.choices(turnable, k=self._random.randint(1, most_changes)):
                changed[name] = self._random.choice(recipe.KNOBS[name])
            yield _entrant(recipe, changed)

    def _race(self, field: list[Entrant], most_worlds: int) -> list[Entrant]:
        """The best few, and the best that follows another recipe, which may yet overtake them.

        All play the same worlds, and an earlier entrant wins a tie.
        """
        totals, played, beaten = dict.fromkeys(field, 0.0), 0, list[Entrant]()
        while not played or played < most_worlds:
            seeds = list(itertools.islice(self._seeds, played or _FIRST_WORLDS))
            for entrant in field:
                agent = entrant.build(self._context)
                totals[entrant] += sum(self._score(agent, seed) for seed in seeds)
            played += len(seeds)
            field = sorted(field, key=totals.__getitem__, reverse=True)
            cut = max(_KEPT, len(field) // 2)
            field, beaten = field[:cut], field[cut:] + beaten
        outsiders = [each for each in field + beaten if each.recipe is not field[0].recipe]
        return field[:_KEPT] + outsiders[:1]

    def _score(self, agent: Recipe, seed: int) -> float:
        (observation, info), done = self._env.reset(seed=seed), False
        while not done:
            observation, _, done, _, info = self._env.step(agent.act(observation, info))
        return float(info["score"])
