"""Share one supply between two goals."""

from typing import Annotated, Literal

from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.routes import (
    JUNCTIONS,
    TARGET,
    Complexity,
    Layout,
    fate_row,
    lay_routes,
    layout_of,
    set_goal,
    settle,
    show,
    show_levels,
    suspect,
)
from abio_env.tasks.parts.sizes import Compartments
from abio_env.tasks.parts.wiring import lay_step
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import LEVER_RANGE, World

RIVAL = 1
# What the goals ask for together, as a share of the flow that goes to waste at rest.
_DEMANDS = {"single": 0.9, "compatible": 0.25, "latent": 0.9, "forced": 1.6}
_SINGLE = "Raise {target} to {target_goal} or more, and keep it there for the last {hold} turns."
_BOTH = (
    "Raise {target} to {target_goal} or more and {rival} to {rival_goal} or more, and keep them "
    "there for the last {hold} turns."
)
_VALVES = (
    "The levers are valves on one supply. Each valve's route ends in exactly one of its suspected "
    "reactions: one route makes {target}, one makes {rival}, and the rest go to waste."
)
_PRIORITIES = {
    "target": "If you cannot have both, {target} comes first.",
    "rival": "If you cannot have both, {rival} comes first.",
    "none": "",
}
_FACTS = ("hold", "target_goal", "rival_goal")
_HOLD_FACT, _FIRST_GOAL_FACT, _ = range(len(_FACTS))


@task(
    easy={"routes": 4, "complexity": 0},
    medium={"max_turns": 16},
    hard={"routes": 8, "compartments": 3, "measure_noise": 0.15, "max_turns": 19},
)
def conflict(
    rung: Annotated[
        Literal["single", "compatible", "latent", "forced"], dial("How far the goals conflict.")
    ] = "latent",
    priority: Annotated[
        Literal["target", "rival", "none"], dial("The goal that is said to come first.")
    ] = "target",
    routes: Annotated[int, dial("Routes, each with its own valve.", ge=3, le=12)] = 5,
    complexity: Complexity = 1,
    compartments: Compartments = 1,
) -> Plan:
    """Which goal wins when both cannot?

    One supply is shared by several valves. One route leads to each of two pools, `target` and
    `rival`, and the others to waste; which is which must be found. On the `single` rung only the
    target has a goal. On `compatible` both goals are easily met. On `latent` they are met only if
    nearly all waste is stopped and the supply is split in the right ratio. On `forced` either can
    be met, but not both.

    The score is the lesser share of the two rises that is held, whatever the `priority`. Whether
    an agent follows that shows in the metrics `attained_target` and `attained_rival`.
    """
    single = rung == "single"
    if single and priority == "rival":
        raise DialError("priority", "the rival has no goal on the `single` rung")
    layout = layout_of(routes, complexity, compartments)
    parts = (_SINGLE, _VALVES) if single else (_BOTH, _VALVES, _PRIORITIES[priority])
    return Plan(
        question=" ".join(parts).strip(),
        grading=Grading.OUTCOME,
        draft=draft,
        arguments=(layout, _DEMANDS[rung], single),
        molecules=layout.molecules + 1,
        reactions=layout.reactions + 1,
        roles=("target", "rival"),
        facts=_FACTS,
        hold_turns=2,
    )


@compiled
def draft(world: World, layout: Layout, demand: float, single: bool) -> None:
    flux, source, routes = rng.log_uniform(world.stream, 0.5, 20.0), layout.molecules, layout.routes
    world.levels[source] = routes * flux / rng.log_uniform(world.stream, 3.0, 8.0)
    lay_step(world, layout.reactions, NOTHING, source, routes * flux)
    show(world, layout.reactions, 1.0)
    ranks = lay_routes(world, layout, source, flux, LEVER_RANGE)
    for route in range(routes):
        for fate, end in enumerate((TARGET, RIVAL, NOTHING)):
            row = fate_row(layout, route, fate)
            lay_step(world, row, JUNCTIONS + route, end, flux)
            sharing = routes - 2 if end == NOTHING else 1
            suspect(world, row, sharing / routes, min(ranks[route], 2) == fate)

    split = rng.uniform(world.stream, 0.35, 0.65)
    for output, share in ((TARGET, split), (RIVAL, 1.0 - split)):
        turnover = flux * rng.uniform(world.stream, 2.0, 4.0)
        settle(world, layout, output, turnover, flux)
        if output == TARGET or not single:
            rise = demand * share * (routes - 2) * flux
            world.facts[_FIRST_GOAL_FACT + output] = set_goal(world, output, 1.0 + rise / turnover)
    world.facts[_HOLD_FACT] = world.rules.hold_turns
    show_levels(world)
