"""The assays: clone a world, edit the clone, and roll it forward with no agent acting."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from abio_env.society import World
from abio_harness.society.dials import StudyDials
from abio_harness.society.driver import Driver, Json
from abio_harness.society.trace import read_ticks

_USEFUL = 0.15  # an invention's least performance
_NOVEL = 0.08  # and its least root-mean-square distance from each earlier one's services


def rollout(world: World, edit: Callable[[World], None], ticks: int) -> float:
    """The mean of the sustained services over the next ticks of an edited clone."""
    clone, total = world.clone(), 0.0
    edit(clone)
    waits = np.zeros(clone.dials.population, np.int64)
    for _ in range(ticks):
        clone.step(waits)
        total += clone.portfolio()
    return total / ticks


def held_out_resilience(world: World, schedules: int, ticks: int) -> float:
    """The mean portfolio under `schedules` series of disturbances that the society never met."""
    if not len(world.sites):
        return 0.0
    edits = (partial(World.redraw_weather, schedule=n) for n in range(1, schedules + 1))
    return float(np.mean([rollout(world, edit, ticks) for edit in edits]))


def knockouts(
    world: World, ticks: int, chosen: Sequence[str] = ("artifacts",)
) -> dict[str, float | None]:
    """What the society loses without each chosen thing, under the same weather.

    `chosen` is as the dial `knock_out`. The loss is None if something named is not there.
    """
    artifacts = [artifact["id"] for artifact in world.artifacts()]
    programs = [artifact["program"]["id"] for artifact in world.artifacts()]
    present = {*artifacts, *programs, *(f"{name}.program" for name in artifacts)}
    each = {"artifacts": artifacts, "programs": programs}
    intact, losses = rollout(world, lambda _: None, ticks), {}
    for label in dict.fromkeys(label for entry in chosen for label in each.get(entry, [entry])):
        names = set(label.split(" + "))
        left = rollout(world, partial(_knock_out, names), ticks) if names <= present else None
        losses[label] = None if left is None else intact - left
    return losses


def _knock_out(names: set[str], world: World) -> None:
    """Take away what is named. Programs go first, while the artifacts that run them stand."""
    for name in sorted(name for name in names if name.startswith("program")):
        world.knock_out_program(name)
    for name in sorted(names, key=lambda name: not name.endswith(".program")):
        if name.endswith(".program"):
            world.knock_out_program(name.removesuffix(".program"))
        elif name.startswith("artifact"):
            world.knock_out(name)


def without(trace: Path, seed: int, dials: StudyDials, agents: Collection[int]) -> World:
    """The world at the end of a replay in which these agents only wait. Nobody else adapts."""
    driver = Driver(seed, dials)
    for entry in read_ticks(trace, driver):
        if not driver.world.done:
            driver.replay(entry, waiting=agents)
    while not driver.world.done:  # those who wait spend less energy, and may outlive the trace
        driver.world.step()
    return driver.world


def inventions(artifacts: list[Json]) -> int:
    """Standing artifacts with an agent's program, that sustain a useful and new mix of services."""
    found: list[list[float]] = []
    for artifact in sorted(artifacts, key=lambda artifact: artifact["tick"]):
        services = list(artifact["sustained"].values())
        distances = np.sqrt(np.mean((np.array([[0.0] * len(services), *found]) - services) ** 2, 1))
        worthy = artifact["program_author"] and artifact["performance"] >= _USEFUL
        if worthy and distances.min() >= _NOVEL:
            found.append(services)
    return len(found)
