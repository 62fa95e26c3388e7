"""Pulse and follow: whatever jumps just after a molecule is pulsed is taken to be made from it."""

from typing import ClassVar

import numpy as np
from scipy.sparse.csgraph import dijkstra

from abio_baselines.recipes.recipe import Knobs, Recipe, Starts, Steps
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column
from abio_env.tasks.answers.picks import EDGES_PER_MOLECULE


class Follow(Recipe):
    title = "pulse and follow"
    KNOBS: ClassVar[Knobs] = {
        "dose": (1.0, 0.5, -1.0),
        "rest": (0, 1, 2),  # turns between pulses
        "carry": (0.7, 0.0, 0.4, 0.55, 0.85, 1.0),  # how much of a shift remains a turn later
        "relay": (0.5, 0.0, 0.25, 0.75, 1.0),  # how much is passed on, along jumps already seen
        "echo": (0.5, 0.0, 0.25, 1.0, 2.0),  # how much of a jump two steps on is discounted
        "threshold": (0.08, 0.02, 0.035, 0.05, 0.065, 0.1, 0.13, 0.17, 0.22),  # of the pulse
        "share": (0.0, 0.2, 0.35, 0.5, 0.7),  # of the pulse's largest jump, which a step needs too
        "trend": (0.0, 0.2, 0.35, 0.5, 0.7),  # how much of the last turn's change goes on
        "cancels": (0.0, 0.7, 1.0, 1.4, 2.0),  # of a dip, off the jump that is nearest in size
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"carry": 1.0, "share": 0.5},
        {"rest": 1, "cancels": 1.4, "trend": 0.5, "echo": 2.0},
        {"rest": 1, "cancels": 1.0, "trend": 0.35, "carry": 0.85, "relay": 0.0, "share": 0.2},
    )

    def priorities(self) -> Floats:
        """By molecule, how much it is worth pulsing."""
        raise NotImplementedError

    def script(self) -> Steps[None]:
        count, knobs = self.molecules, self.knobs
        self.pulses, self._jumps = np.zeros(count), np.zeros((count, count))
        self.levels, (before, change) = self.usual[:count], np.zeros((2, count))
        safe = self.view.slots[:count, Column.IRREVERSIBLE] == 0
        while len(levers := [lever for lever in self.levers() if lever < count and safe[lever]]):
            lever = int(max(levers, key=(self.priorities() * 1e-3**self.pulses).__getitem__))
            size = self.dosed(lever, knobs.dose) - self.levels[lever]
            # A disclosed model has its share of the last pulses, and `shifts` leaves that out.
            before[lever] = 0.0
            yield from self.dose(lever, knobs.dose)
            after = self.shifts(from_model=True) * self.levels
            jumps = after - knobs.carry * before - knobs.relay * before @ self.steps()
            jumps = self._cancel((jumps - knobs.trend * change) / (size or 1.0), lever)
            self.pulses[lever] += 1
            self._jumps[lever] += (jumps - self._jumps[lever]) / self.pulses[lever]
            before = after
            for step in self.wait(knobs.rest):
                yield step
                earlier, before = before, self.shifts(from_model=True) * self.levels
                change = before - earlier

    def _cancel(self, jumps: Floats, pulsed: int) -> Floats:
        """A jump that matches a dip came from there: the pulse only regulated that step."""
        others = np.delete(jumps, pulsed)
        for dip in np.sort(others[others < -self.knobs.threshold / 2]):
            match = np.abs(np.log(np.maximum(others, 1e-9) / -dip)).argmin()
            others[match] += self.knobs.cancels * dip
        return np.insert(others, pulsed, jumps[pulsed])

    def jumps(self) -> Floats:
        """By pulsed molecule and other molecule, the share of the pulse that came in one step."""
        jumps = np.maximum(self._jumps, 0.0)
        np.fill_diagonal(jumps, 0.0)
        jumps = np.maximum(jumps - self.knobs.echo * jumps @ jumps, 0.0)
        return np.asarray(jumps)

    def steps(self) -> Floats:
        """The jumps that count."""
        jumps = self.jumps()
        least = np.maximum(self.knobs.threshold, self.knobs.share * jumps.max(axis=1))
        return np.asarray(jumps * (jumps > least[:, None]))


class FollowToPath(Follow):
    """Pulses its way from the source along the clearest jumps, and names the clearest route."""

    KIND = "path"
    KNOBS: ClassVar[Knobs] = {
        **Follow.KNOBS,
        "untried": (0.5, 0.1, 0.25, 1.0),  # thresholds: the jump granted to an unpulsed molecule
        "ahead": (0.5, 0.0, 1.0),  # the weight of the way that is left, in choosing a pulse
        "sharpness": (2, 1, 4),  # of the threshold
        "gambit": (0, 1, 2, 3, 5),  # turns for which an irreversible knockout is watched; 0: none
        "trust": (4.0, 2.0, 8.0, 16.0),  # in the molecules that then pile up
    }
    STARTS: ClassVar[Starts] = (*Follow.STARTS, {**Follow.STARTS[2], "gambit": 1})

    def script(self) -> Steps[None]:
        self._buildup = np.zeros(self.molecules)
        for lever in self.having(Column.IRREVERSIBLE)[: min(self.knobs.gambit, 1)].tolist():
            # It comes last, so that its harm is brief.
            for step in super().script():
                price = step.verb == Verb.INTERVENE
                if not self.can_spare(self.knobs.gambit + 1, 1 + price):
                    break
                yield step
            yield from self.wait(self.turns_left - self.knobs.gambit - 1)
            before = self.shifts()
            yield from self.dose(lever, -1.0)
            yield from self.wait(self.knobs.gambit - 1)
            self._buildup = self.shifts() - self.knobs.carry**self.knobs.gambit * before
            return
        yield from super().script()

    def priorities(self) -> Floats:
        costs, (source, product) = self._step_costs(), self._ends()
        left = dijkstra(costs.T, indices=product)
        priorities = np.exp(-dijkstra(costs, indices=source) - self.knobs.ahead * left)
        return np.where(np.arange(self.molecules) == product, 0.0, priorities)

    def answer(self) -> list[str]:
        source, product = self._ends()
        following = dijkstra(self._step_costs().T, indices=product, return_predecessors=True)[1]
        route = [source]
        while route[-1] != product:
            route.append(following[route[-1]])
        return [self.names[molecule] for molecule in route if self.names[molecule]]

    def _ends(self) -> list[int]:
        ends = self.having(Column.ROLE)[
            np.argsort(self.view.slots[self.having(Column.ROLE), Column.ROLE])
        ]
        return [*ends.tolist(), 0, self.molecules - 1][:2]

    def _step_costs(self) -> Floats:
        threshold = self.knobs.threshold
        granted = threshold * np.where(self.pulses, 0.01, self.knobs.untried / self.molecules**0.5)
        odds = (threshold / (self.jumps() + granted[:, None])) ** self.knobs.sharpness
        return np.asarray(
            1e-3 + np.log1p(odds * np.exp(-self.knobs.trust * np.tanh(self._buildup)))
        )


class FollowToEdges(Follow):
    """Pulses each molecule. What has a way in but none out is drained, and the reverse supplied."""

    KIND = "edges"
    KNOBS: ClassVar[Knobs] = {
        **Follow.KNOBS,
        "order": (1, -1, 0),  # 1: pulse next what is calmest; -1: what has just jumped
        "supplies": (True, False),
        "drains": (True, False),
        "leak": (9.0, 0.05, 0.1, 0.15, 0.2, 0.3),  # the share of a pulse lost, that shows a drain
    }

    def priorities(self) -> Floats:
        return np.asarray(np.exp(-self.knobs.order * np.minimum(np.abs(self.shifts()), 3.0)))

    def answer(self) -> list[str]:
        steps, names = self.steps(), self.names
        for slot, reactants in self.graph.reactants.items():
            if slot not in self.graph.suspected and len(reactants) == 1:
                steps[reactants[0], self.graph.products[slot]] = 0.0
        made, used = steps.any(axis=0), steps.any(axis=1)
        no_model = not self.graph.reactants  # then every molecule has a way in and one out
        lost = no_model - self._jumps.sum(axis=1) > self.knobs.leak
        drained = (~used & (made | no_model) | lost) & (self.pulses > 0) & self.knobs.drains
        supplied = ~made & (used | no_model) & self.knobs.supplies
        edges = [(names[source], names[target]) for source, target in np.argwhere(steps)]
        edges += [(names[each], "") for each in drained.nonzero()[0]]
        edges += [("", names[each]) for each in supplied.nonzero()[0] if names[each]]
        return [" -> ".join(ends).strip() for ends in edges[: EDGES_PER_MOLECULE * self.molecules]]
