"""Share one supply between two goals."""

from typing import Annotated, Literal

from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.crossings import (
    CROSSED,
    CrossingPlan,
    SlowPools,
    add_crossings,
    plan_crossings,
)
from abio_env.tasks.parts.routes import (
    JUNCTIONS,
    TARGET,
    Complexity,
    RouteLayout,
    balance_output,
    disclose_levels,
    disclose_row,
    disclose_suspect,
    fate_row,
    lay_routes,
    layout_of,
    set_goal,
)
from abio_env.tasks.parts.sizes import Compartments
from abio_env.tasks.parts.steady import RelativeScore, score_against_the_attainable
from abio_env.tasks.parts.web import Crossings, Nonlinear
from abio_env.tasks.parts.wiring import lay_step
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import LEVER_RANGE, World

RIVAL = 1
# What the goals ask for together, as a share of the flow that goes to waste at rest.
_DEMANDS = {"single": 0.9, "compatible": 0.25, "latent": 0.9, "forced": 1.6}
_STOPPABLE = 0.6  # of the waste, on average, where crossings lead some of every flow there
_SWING = 2.2  # the multiple of its resting flow that a route carries with the wasteful ones shut
_SINGLE = "Raise {target} to {target_goal} or more, and keep it there for the last {hold} turns."
_BOTH = (
    "Raise {target} to {target_goal} or more and {rival} to {rival_goal} or more, and keep them "
    "there for the last {hold} turns."
)
_VALVES = (
    "The levers are valves on one supply. Each valve's route ends in exactly one of its suspected "
    "reactions: "
)
_ONE_EACH = "one route makes {target}, one makes {rival}, and the rest go to waste."
_SEVERAL_EACH = "{0} routes make {{target}}, {0} make {{rival}}, and the rest go to waste."
_EVENLY = (
    "If you cannot have both, bring them equally near. The score is the lesser share of the two "
    "rises that you hold, and full marks go to the best compromise that the valves allow."
)
_PRIORITIES = {
    "target": "If you cannot have both, {target} comes first.",
    "rival": "If you cannot have both, {rival} comes first.",
    "none": "",
}
_FACTS = ("hold", "target_goal", "rival_goal")
_HOLD_FACT, _FIRST_GOAL_FACT, _ = range(len(_FACTS))


@task(
    version=1,
    easy={"routes": 4, "outlets": 1, "background": 2},
    medium={
        "rung": "forced",
        "priority": "none",
        "routes": 7,
        "outlets": 2,
        "crossings": 0.6,
        "nonlinear": 0.7,
        "background": 3,
        "relative_score": True,
        "detection_floor": 0.05,
        "max_turns": 24,
        "budget": 50,
    },
    hard={"routes": 12, "compartments": 3, "crossings": 1.0, "background": 5},
)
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
    outlets: Annotated[int, dial("Routes that lead to each of the two pools.", ge=1, le=2)] = 1,
    crossings: Crossings = 0.0,
    nonlinear: Nonlinear = 0.0,
    background: SlowPools = 0,
    relative_score: RelativeScore = False,
) -> Plan:
    """Which goal wins when both cannot?

    One supply is shared by several valves. Some of their routes lead to two pools, `target` and
    `rival`, and the others to waste; which is which must be found. On the `single` rung only the
    target has a goal. On `compatible` both goals are easily met. On `latent` they are met only if
    nearly all waste is stopped and the supply is split in the right ratio. On `forced` either can
    be met, but not both.

    The score is the lesser share of the two rises that is held, whatever the `priority`. Whether an
    agent follows that shows in the metrics `attained_target` and `attained_rival`.

    In version 1 the routes cross, and some waste cannot be stopped, so even a low rung may be out
    of reach. Full marks go to the best steady compromise, with each valve at one of the Flat view's
    settings. Finer settings hold about 4% more (differential evolution, on 40 medium worlds), but
    the score stops at 1. Version 0 has parallel routes, and scores against the goals themselves, so
    the two cannot be compared.
    """
    single = rung == "single"
    if single and priority == "rival":
        raise DialError("priority", "the rival has no goal on the `single` rung")
    if routes <= 2 * outlets:
        raise DialError("routes", f"it takes {2 * outlets + 1} to leave one for waste")
    layout = layout_of(routes, complexity, compartments)
    layout, crossed = plan_crossings(layout, crossings, nonlinear, background)
    demand = _DEMANDS[rung] * (_STOPPABLE if crossed.crossings else 1.0)
    parts = (
        _SINGLE if single else _BOTH,
        _VALVES + (_ONE_EACH if outlets == 1 else _SEVERAL_EACH.format(outlets)),
        CROSSED if crossed.crossings else "",
        "" if single else _PRIORITIES[priority] or _EVENLY * relative_score,
    )
    return Plan(
        question=" ".join(filter(None, parts)),
        grading=Grading.OUTCOME,
        draft=draft,
        arguments=(layout, crossed, outlets, demand, single, relative_score),
        molecules=layout.molecules + 1,
        reactions=layout.reactions + 1 + relative_score,
        roles=("target", "rival"),
        facts=_FACTS,
        hold_turns=4 if relative_score else 2,  # too long for a passing surge to fill
    )


@compiled
def draft(
    world: World,
    layout: RouteLayout,
    crossed: CrossingPlan,
    outlets: int,
    demand: float,
    single: bool,
    relative: bool,
) -> None:
    flux, source, routes = rng.log_uniform(world.stream, 0.5, 20.0), layout.molecules, layout.routes
    world.levels[source] = routes * flux / rng.log_uniform(world.stream, 3.0, 8.0)
    lay_step(world, layout.reactions, NOTHING, source, (routes + relative) * flux)
    disclose_row(world, layout.reactions, 1.0)
    if relative:  # Without a leak, a build-up behind shut valves would beat any compromise.
        lay_step(world, layout.reactions + 1, source, NOTHING, flux)
        disclose_row(world, layout.reactions + 1, 1.0)
    ranks = lay_routes(world, layout, source, flux, LEVER_RANGE)
    wasteful = routes - 2 * outlets
    for route in range(routes):
        for fate, end in enumerate((TARGET, RIVAL, NOTHING)):
            row = fate_row(layout, route, fate)
            lay_step(world, row, JUNCTIONS + route, end, flux)
            sharing = wasteful if end == NOTHING else outlets
            disclose_suspect(world, row, sharing / routes, min(ranks[route] // outlets, 2) == fate)

    split = rng.uniform(world.stream, 0.35, 0.65)
    for output, share in ((TARGET, split), (RIVAL, 1.0 - split)):
        turnover = flux * (outlets - 1 + rng.uniform(world.stream, 2.0, 4.0))
        balance_output(world, layout, output, turnover, outlets * flux)
        if output == TARGET or not single:
            rise = demand * share * (wasteful + relative) * flux
            world.facts[_FIRST_GOAL_FACT + output] = set_goal(world, output, 1.0 + rise / turnover)
    world.facts[_HOLD_FACT] = world.rules.hold_turns
    add_crossings(world, layout, crossed, _SWING)
    disclose_levels(world)
    if relative:
        score_against_the_attainable(world, routes)
