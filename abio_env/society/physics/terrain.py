"""Paints a scenario's map for one seed, and makes all of it reachable."""

import numpy as np
from scipy import ndimage

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.society.setting.names import Names
from abio_env.society.setting.scenario import Map, Shape
from abio_env.society.setting.seeds import Draw, generator
from abio_env.society.state.layout import CELL, NONE

_RAGGEDNESS = 0.12  # of a shape's radius


def draw_map(
    seed: int, land: Map, names: Names, width: int, height: int
) -> tuple[Records, Integers]:
    """The cells, row by row, and each one's index into the map's terrains."""
    rng = generator(seed, Draw.MAP)
    kinds = list(land.terrains)
    terrain = np.full((height, width), kinds.index(land.ground))
    for shape in land.paint:
        terrain[_shape_mask(shape, rng, width, height)] = kinds.index(shape.terrain)
    walkable = np.array([kind.walkable for kind in land.terrains.values()])

    cells = np.zeros((height, width), CELL)
    cells["y"], cells["x"] = np.indices((height, width))
    cells["feedstock"] = cells["first_agent"] = NONE
    for spot in land.workspaces:
        x, y = np.clip(np.array(spot) + 0.06 * (rng.random(2) - 0.5), 0, 0.999) * (width, height)
        cells["workspace"][max(int(y) - 1, 0) : int(y) + 2, max(int(x) - 1, 0) : int(x) + 2] = 1
    terrain[(cells["workspace"] == 1) & ~walkable[terrain]] = kinds.index(land.ground)
    terrain[_causeways(walkable[terrain])] = kinds.index(land.ground)
    cells["walkable"] = walkable[terrain]
    _place_feedstocks(cells.ravel(), terrain.ravel(), land, names, rng)
    return cells.ravel(), terrain.ravel()


def draw_homes(seed: int, cells: Records, first: int, count: int) -> Integers:
    """Where agents start. An agent's home does not depend on how many others there are."""
    ground = np.flatnonzero(cells["walkable"])
    draws = generator(seed, Draw.SPAWNS).random(first + count)[first:]
    return np.array(ground[(draws * len(ground)).astype(int)])


def _noise(rng: np.random.Generator, width: int, height: int, grain: tuple[float, float]) -> Floats:
    """Smooth noise in [0, 1], with blobs of about `grain` of the map across."""
    across, down = (min(int(1 / size), 512) + 2 for size in grain)
    points = np.meshgrid(
        np.linspace(0, down - 1, height), np.linspace(0, across - 1, width), indexing="ij"
    )
    noise: Floats = ndimage.map_coordinates(rng.random((down, across)), points, order=1)
    return noise


def _shape_mask(shape: Shape, rng: np.random.Generator, width: int, height: int) -> Flags:
    if shape.shape == "noise":
        noise = _noise(rng, width, height, shape.size)
        return noise < np.quantile(noise, shape.fill)
    centre = np.array(shape.at) + shape.jitter * (2 * rng.random(2) - 1)
    y, x = np.indices((height, width)) + 0.5
    across = np.abs(x / width - centre[0]) / (shape.size[0] / 2)
    down = np.abs(y / height - centre[1]) / (shape.size[1] / 2)
    radius: Floats = np.maximum(across, down)
    if shape.shape != "rectangle":
        wobble = 2 * _noise(rng, width, height, (0.1, 0.1)) - 1
        radius = np.hypot(across, down) + _RAGGEDNESS * wobble
    return (radius <= 1) & (radius >= (1 - shape.fill if shape.shape == "ring" else -1))


def _causeways(walkable: Flags) -> Flags:
    """The blocked cells to fill so that every island joins the largest, by the shortest way."""
    islands, _ = ndimage.label(walkable)
    mainland = 1 + np.bincount(islands.ravel())[1:].argmax()
    distance, (to_y, to_x) = ndimage.distance_transform_cdt(
        islands != mainland, "taxicab", return_indices=True
    )
    paths = np.zeros_like(walkable)
    for y, x in ndimage.minimum_position(distance, islands, np.arange(1, islands.max() + 1)):
        end_y, end_x = to_y[y, x], to_x[y, x]
        paths[y, min(x, end_x) : max(x, end_x) + 1] = True
        paths[min(y, end_y) : max(y, end_y) + 1, end_x] = True
    return paths & ~walkable


def _place_feedstocks(
    cells: Records, terrain: Integers, land: Map, names: Names, rng: np.random.Generator
) -> None:
    """Choose the feedstock that grows on each cell, if any does."""
    kinds = list(land.terrains)
    scores = rng.random((len(land.feedstocks), len(cells)))
    for score, feedstock in zip(scores, land.feedstocks.values(), strict=True):
        suits = np.isin(terrain, [kinds.index(name) for name in feedstock.grows_on])
        # Below 1 it grows. Unsuitable ground ranks behind all suitable ground.
        score[:] = np.where(suits, score / feedstock.cover, 1 + 1 / feedstock.cover + score)
    scores[:, cells["walkable"] == 0] = np.inf
    scores += 2e9 * cells["workspace"]
    slots = np.array([names.true_feedstocks.index(name) for name in land.feedstocks])
    cells["feedstock"] = np.where(scores.min(0) < 1, slots[scores.argmin(0)], NONE)
    # However small the map, each grows somewhere.
    for slot, score in zip(slots, scores, strict=True):
        cell = score.argmin()
        cells["feedstock"][cell] = slot
        scores[:, cell] = np.inf
