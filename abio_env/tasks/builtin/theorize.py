"""Invent a model of a world whose laws cannot be looked up."""

import functools
from pathlib import Path
from typing import Annotated, Literal

from abio_env.tasks.answers.mechanistic import MechanisticAnswer
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.imported.theorize import pose
from abio_env.tasks.open_worlds.grammar import Law
from abio_env.tasks.open_worlds.ladder import TOP_LEVEL, Size, size_of
from abio_env.tasks.open_worlds.private_laws import read_laws
from abio_env.tasks.open_worlds.sampling import allowance, draw_rest, install, room_for
from abio_env.tasks.open_worlds.wiring import Blueprint, wire
from abio_env.tasks.plan import Offer, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World
from abio_env.theories.protocol import ModeName
from abio_env.yaml_file import YamlError

# A hold or a feed costs a dose and a half: it does the work of several, and ties up the sample.
_MODES: dict[ModeName, Offer] = {
    "hold": Offer(price=1.5),
    "feed": Offer(price=1.5, cap=0.5),
    "release": Offer(price=0.25),
}


@task(
    version=1,
    easy={"level": 1},
    medium={"observation_noise": 0.05, "measure_noise": 0.01, "intervene_cost": 4},
    hard={"level": 8},
    imported=pose,
    views=("typed", "text"),
)
def theorize(
    level: Annotated[int, dial("The rung of the ladder.", ge=1, le=TOP_LEVEL)] = 3,
    samples: Annotated[
        int | None, dial("Samples, counting the first. Unset, the level decides.", ge=1, le=100)
    ] = None,
    laws: Annotated[Path | None, dial("A YAML file of private rate laws to add.")] = None,
    readings: Annotated[
        Literal["full", "compact"], dial("Compact text has percentages of rest, and shorter fits.")
    ] = "full",
) -> Plan:
    """What are this world's laws, and what is in it that cannot be seen?

    Each world invents its own rate laws. The agent experiments on a few samples, and commits
    equations, which may posit molecules. They are scored on secret experiments that go beyond its
    own, and on whether the posited molecules are the real ones. [Theorize](../theorize.md)
    describes the worlds, the notation and the exam.
    """
    size = size_of(level)
    samples = samples or size.samples
    try:
        private = read_laws(laws) if laws else ()
    except YamlError as error:
        raise DialError("laws", str(error)) from None
    blueprint = functools.partial(blueprint_of, size, private)
    return Plan(
        question="Find this world's laws, and commit them as a theory. The world is "
        "deterministic, and every sample starts at rest. There may be unseen molecules, and "
        "unfamiliar rate laws, shared by several reactions.",
        grading=MechanisticAnswer(
            lambda world: blueprint(world).theory,
            size.sample_turns,
            lambda world: blueprint(world).kinds,
        ),
        draft=draft,
        arguments=(size, private),
        molecules=size.seen,
        secret_molecules=size.most_unseen,
        program=room_for(size.seen + size.most_unseen),
        drafts_program=True,
        samples=samples,
        sample_turns=size.sample_turns,
        instant_fetch=True,
        modes=_MODES,
        one_mode_at_a_time=True,
        compact=True,
        percent_readings=readings == "compact",
        defaults=allowance(samples, size.sample_turns),
    )


def draft(world: World, size: Size, private: tuple[Law, ...]) -> None:
    draw_rest(world, size.seen)
    install(world, blueprint_of(size, private, world).theory)


def blueprint_of(size: Size, private: tuple[Law, ...], world: World) -> Blueprint:
    return wire(int(world.key[0]), tuple(world.model_levels[: size.seen].tolist()), size, private)
