"""Version 0 of `theorize`, whose laws and circuits come from short lists."""

import functools
from typing import Annotated

from abio_env.tasks.answers.theory import TheoryAnswer
from abio_env.tasks.dials import dial
from abio_env.tasks.imported.theorize import pose
from abio_env.tasks.open_worlds.composer import compose
from abio_env.tasks.open_worlds.ladder import LADDER, Depth
from abio_env.tasks.open_worlds.sampling import (
    SAMPLE_TURNS,
    allowance,
    draw_rest,
    install,
    room_for,
)
from abio_env.tasks.plan import Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World


@task(
    easy={"level": 1},
    medium={"observation_noise": 0.05, "measure_noise": 0.01, "intervene_cost": 4},
    hard={"level": 6},
    imported=pose,
    views=("typed", "text"),
)
def theorize(
    level: Annotated[int, dial("The rung of the ladder.", ge=1, le=max(LADDER))] = 3,
    samples: Annotated[
        int | None, dial("Samples, counting the first. Unset, the level decides.", ge=1, le=100)
    ] = None,
) -> Plan:
    """What are this world's laws?

    No hypotheses are listed. The agent experiments on a few samples, and commits equations of its
    own, which may posit molecules that it cannot see. They are scored on secret experiments that
    go beyond its own. [Theorize](../theorize.md) describes the worlds, the notation and the exam.
    """
    depth = LADDER[level]
    samples = samples or depth.samples
    return Plan(
        question="Find this world's laws, and commit them as a theory that predicts experiments "
        "which you cannot run. The world is deterministic, and every sample starts at the same "
        "rest. There may be molecules that you cannot see.",
        grading=TheoryAnswer(functools.partial(truth_of, depth), SAMPLE_TURNS),
        draft=draft,
        arguments=(depth,),
        molecules=depth.seen,
        secret_molecules=depth.most_unseen,
        program=room_for(depth.seen + depth.most_unseen),
        drafts_program=True,
        samples=samples,
        sample_turns=SAMPLE_TURNS,
        defaults=allowance(samples, SAMPLE_TURNS + 1),
    )


def draft(world: World, depth: Depth) -> None:
    draw_rest(world, depth.seen)
    install(world, truth_of(depth, world))


def truth_of(depth: Depth, world: World) -> str:
    return compose(int(world.key[0]), tuple(world.model_levels[: depth.seen].tolist()), depth)
