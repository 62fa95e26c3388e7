"""Shortest paths over a map."""

from functools import cached_property

import numpy as np
from scipy.sparse import csgraph, csr_array

from abio_env.arrays import Floats, Integers, Records
from abio_env.society.state.layout import DIRECTIONS, EAST, SOUTH


class Paths:
    def __init__(self, cells: Records, width: int, height: int) -> None:
        self.cells, self.width, self.height = cells, width, height

    @cached_property
    def _graph(self) -> csr_array:
        cells, width, height = self.cells, self.width, self.height
        open_cells = np.flatnonzero(cells["walkable"])
        east = open_cells[cells["x"][open_cells] < width - 1]
        south = open_cells[cells["y"][open_cells] < height - 1]
        edges = np.hstack([[east, east + 1], [south, south + width]])
        edges = edges[:, cells["walkable"][edges[1]] == 1]
        return csr_array((np.ones(edges.shape[1]), tuple(edges)), shape=(len(cells),) * 2)

    def distances(self, goals: Integers) -> Floats:
        """How many moves each cell is from the nearest goal."""
        moves: Floats = csgraph.dijkstra(self._graph, False, goals, min_only=True)
        return moves

    def neighbours(self, cell: int) -> dict[str, int]:
        """The cell that lies in each direction, unless it is off the map."""
        y, x = divmod(int(cell), self.width)
        return {
            way: int(cell) + south * self.width + east
            for way, east, south in zip(DIRECTIONS, EAST, SOUTH, strict=True)
            if 0 <= x + east < self.width and 0 <= y + south < self.height
        }

    def legs(self, cell: int, distances: Floats) -> list[tuple[str, int]]:
        """A shortest path to a goal, as directions and how many moves to make in each."""
        legs: list[tuple[str, int]] = []
        while distances[cell]:
            around = self.neighbours(cell)
            ways = [way for way, there in around.items() if distances[there] < distances[cell]]
            way, moves = legs.pop() if legs and legs[-1][0] in ways else (ways[0], 0)
            legs.append((way, moves + 1))
            cell = around[way]
        return legs
