"""The disclosed wiring as a signed directed graph of slots, with no rates. Its edges are arrows."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.laws import inhibits
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column

Links = dict[int, list[tuple[int, int]]]  # by slot: each neighbour, and the arrow's sign

_LONGEST_WALK = 4  # in molecules


class InfluenceGraph:
    """Arrows run from a molecule to the reactions that it enters or regulates, then to products."""

    def __init__(self, slots: Floats) -> None:
        self.slots = len(slots)
        self.forward: Links = defaultdict(list)
        self.backward: Links = defaultdict(list)
        self.reactants: dict[int, list[int]] = {}
        self.products: dict[int, list[int]] = {}
        self.suspected: list[int] = []
        for slot in slots[:, Column.PRIOR].nonzero()[0].tolist():
            row = slots[slot].tolist()
            ends = [int(end) - 1 for end in row[Column.REACTANT : Column.MODIFIER + 1]]
            self.reactants[slot] = [end for end in ends[:2] if end != NOTHING]
            self.products[slot] = [end for end in ends[2:4] if end != NOTHING]
            self.suspected += [slot] * (row[Column.PRIOR] < 1)
            for reactant in self.reactants[slot]:
                self._link(reactant, slot, 1)
            for product in self.products[slot]:
                self._link(slot, product, 1)
            if ends[-1] != NOTHING:
                self._link(ends[-1], slot, -1 if inhibits(int(row[Column.LAW])) else 1)

    def downstream(self, slot: int, avoiding: int = NOTHING) -> Iterator[tuple[int, int]]:
        """This slot and all that it drives, nearest first, each with the sign of its path."""
        return _walk(self.forward, slot, avoiding)

    def upstream(self, slot: int) -> Iterator[tuple[int, int]]:
        """The same for all that drives it."""
        return _walk(self.backward, slot, NOTHING)

    def sources(self, molecule: int) -> set[int]:
        """This molecule and all whose matter can reach it, which leaves out mere regulators."""
        links: Links = defaultdict(list)
        for slot, products in self.products.items():
            for product in products:
                links[product] += [(reactant, 1) for reactant in self.reactants[slot]]
        return {source for source, _ in _walk(links, molecule, NOTHING)}

    def suspects(self) -> list[int]:
        """The molecules that drive a suspected reaction."""
        drivers = (driver for slot in self.suspected for driver, _ in self.backward[slot])
        return list(dict.fromkeys(drivers))

    def influence(self, molecules: int, reach: float) -> Floats:
        """By slot and molecule, the sum of the signs of the short walks from one to the other.

        Each arrow passes on `reach` of a push, shared with the molecule's other ways in or out.
        """
        direct = np.eye(self.slots, molecules)
        certain = [slot for slot in self.reactants if slot not in self.suspected]
        for side, sign in ((self.reactants, -1.0), (self.products, 1.0)):
            sharing = Counter(end for slot in certain for end in side[slot])
            for slot in certain:
                direct[slot, side[slot]] += [sign / sharing[end] for end in side[slot]]
        onward = np.zeros((molecules, molecules))
        for molecule in range(molecules):
            for slot, sign in self.forward[molecule]:
                onward[molecule] += reach * sign * direct[slot]
        np.fill_diagonal(onward, 0.0)
        walks = sum(np.linalg.matrix_power(onward, steps) for steps in range(_LONGEST_WALK))
        return np.asarray(direct @ walks)

    def _link(self, source: int, target: int, sign: int) -> None:
        self.forward[source].append((target, sign))
        self.backward[target].append((source, sign))


def _walk(links: Links, start: int, avoiding: int) -> Iterator[tuple[int, int]]:
    queue, seen = deque([(start, 1)]), {start, avoiding}
    while queue:
        yield (here := queue.popleft())
        for neighbour, sign in links[here[0]]:
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append((neighbour, here[1] * sign))
