"""The society's state as arrays, and the constants of its rules.

Whatever decides an action is a whole number, so that replay is exact on any CPU: masses are in
thousandths of a unit, properties and readings in thousandths, energy in ten-thousandths.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats, Records

NONE = -1  # in place of an agent, a cell, a feedstock or a program
UNIT = 1000
FULL_ENERGY = 10_000

FEEDSTOCKS, PROCESSES, STEPS = 8, 10, 12  # the most in a world, and in a recipe
HARVEST, PACK, MEAL, SAMPLE = 300, 8000, 300, 250  # masses
AGENT_SIGHT, SIGHT, EARSHOT = 3, 4, 5  # in cells, diagonals counting one
LISTENERS = 8  # a broadcast reaches the nearest few, so that a crowd costs no more for each agent
NOTEBOOK, INBOX, SAMPLES, SKILLS, OUTCOMES, ARCHIVE = 32, 16, 4, 32, 8, 256  # capacities
RESPAWN_TICKS, INHERITED_SKILLS = 32, 4
UPKEEP, MEAL_ENERGY = 2, 1500  # energy spent in a tick, and gained from a meal
# Health that one repair restores, reserve spent for a unit of health, and the share of an
# artifact's mass that dismantling returns.
REPAIR, REPAIR_PRICE, SALVAGE = 0.04, 0.25, 0.55

FIELDS = ("moisture", "nutrients", "contamination", "sunlight", "temperature")
MOISTURE, NUTRIENTS, CONTAMINATION, STOCK, LOST = range(5)  # the species of a cell
TRAITS = ("stiffness", "toughness", "permeability", "adhesion", "healing", "responsiveness")
PROPERTIES = (*TRAITS, "degradation", "quality")
STIFFNESS, TOUGHNESS, PERMEABILITY, ADHESION, HEALING, RESPONSIVENESS = range(6)
DEGRADATION, QUALITY = range(6, 8)
# Each service leans most on the trait at the same index.
SERVICES = (
    "structural_support",
    "ecological_support",
    "water_capture",
    "remediation",
    "self_maintenance",
    "adaptive_regulation",
)
KINDS = len(SERVICES)  # of service, and so of trait
ACTUATORS = ("collect_water", "grow", "heal", "reduce_contamination", "emit_signal", "set_open")
GEOMETRY = (
    "layers",
    "area",
    "channel_density",
    "anisotropy",
    "branching",
    "connectivity",
    "curvature",
    "modularity",
)
PLAIN_GEOMETRY = (4000, 1000, 500, 500, 500, 500, 500, 500)
DIRECTIONS = ("north", "east", "south", "west")
EAST, SOUTH = (0, 1, 0, -1), (-1, 0, 1, 0)  # each direction's step along x and y


class Op(IntEnum):
    WAIT = 0
    MOVE = 1
    INSPECT = 2
    HARVEST = 3
    DEPOSIT = 4
    TRADE = 5
    PROPOSE_RECIPE = 6
    COMBINE_DESIGN = 7
    OPERATE = 8
    TEST = 9
    BUILD = 10
    REPAIR = 11
    DISMANTLE = 12
    WRITE_PROGRAM = 13
    FORK_PROGRAM = 14
    COMMUNICATE = 15
    TEACH = 16
    PUBLISH = 17
    DEPOSIT_INSIGHT = 18
    CLAIM_TASK = 19
    METABOLIZE = 20


class Why(IntEnum):
    """What became of an action. The name, in lower case, is the reason that its agent reads."""

    ACCEPTED = 0
    NO_ACTION_GIVEN = 1
    MALFORMED = 2
    UNKNOWN_OPERATION = 3
    NOT_ALIVE = 4
    NO_ATTEMPTS_LEFT = 5
    NOT_ENOUGH_ENERGY = 6
    WAY_IS_BLOCKED = 7
    NOTHING_TO_HARVEST = 8
    NO_ROOM_IN_PACK = 9
    NOT_AT_A_WORKSPACE = 10
    NOT_ENOUGH_FEEDSTOCK = 11
    NOT_EDIBLE = 12
    NO_SUCH_AGENT_IN_RANGE = 13
    NO_SUCH_ARTIFACT_ADJACENT = 14
    NO_SUCH_RECORD_KNOWN = 15
    INPUT_NOT_GROUNDED = 16
    NEEDS_PUBLICATIONS_BY_TWO_AUTHORS = 17
    NO_RECIPE = 18
    NO_UNTESTED_SAMPLE = 19
    TOO_MANY_UNTESTED_SAMPLES = 20
    RECIPE_NOT_TESTED = 21
    CELL_IS_TAKEN = 22
    NOTHING_TO_REPAIR = 23
    RESERVE_IS_EMPTY = 24
    NO_SUCH_PROGRAM_KNOWN = 25
    PROGRAM_IS_UNCHANGED = 26
    FORK_WOULD_CLOSE_A_CYCLE = 27
    NOTHING_TO_SHARE = 28
    RECIPE_CANNOT_CHANGE_SO = 29


class Kind(IntEnum):
    """Of a record."""

    RECIPE = 1
    SAMPLE = 2
    RESULT = 3
    INSPECTION = 4
    MESSAGE = 5
    PUBLICATION = 6
    NOTE = 7
    CLAIM = 8


def _integers(*scalars: str, **arrays: int) -> list[Any]:
    return [(name, np.int32) for name in scalars] + [
        (name, np.int32, (length,)) for name, length in arrays.items()
    ]


# A recipe is 32 bytes: each feedstock's parts, each step's process, each step's intensity in
# hundredths. The steps end at the first intensity of zero.
PROCESS_AT, INTENSITY_AT, RECIPE_BYTES = FEEDSTOCKS, FEEDSTOCKS + STEPS, FEEDSTOCKS + 2 * STEPS
_RECIPE = [("recipe", np.uint8, (RECIPE_BYTES,))]

# Everything that anyone knows. Others refer to a record by its slot; slot 0 stays empty.
RECORD = np.dtype(
    _integers(
        *("id", "kind", "author", "tick", "cell", "to", "reply_to", "fulfils", "cited"),
        "finder",  # who tested the recipe; NONE while its properties are unknown
        "grounds",  # the set of feedstocks that a publication vouches for
        *("program", "service", "artifact"),
        parents=2,
        properties=len(PROPERTIES),
        readings=len(FIELDS) + KINDS,
    )
    + _RECIPE
)

AGENT = np.dtype(
    _integers(
        *("index", "alive", "cell", "home", "energy", "returns_at", "built_at"),
        "site",  # the cell of the nearest artifact in sight
        "next_here",  # the next agent on the same cell
        "seen",  # the set of feedstocks seen or held
        *("draft", "inspection", "claim", "sample_count"),
        *("notebook_count", "inbox_count", "skill_count"),
        pack=FEEDSTOCKS,
        donated=FEEDSTOCKS,
        places=FEEDSTOCKS + 1,  # where each feedstock, then a workspace, was last seen
        near=LISTENERS,
        notebook=NOTEBOOK,
        inbox=INBOX,
        samples=SAMPLES,
        best=KINDS,  # the best tested record known for each trait
        built=KINDS,  # the traits of the last artifact that it built
        skills=SKILLS,
        verified=SKILLS,
    )
)

CELL = np.dtype(
    _integers("x", "y", "walkable", "workspace", "feedstock", "artifact", "first_agent", "note")
)

# A cell holds at most one artifact, so artifacts are indexed by cell.
ARTIFACT_DISCRETE = np.dtype(
    _integers(
        *("id", "builder", "finder", "programmer", "program", "tick", "source", "mass"),
        properties=len(PROPERTIES),
        geometry=len(GEOMETRY),
    )
    + _RECIPE
)
ARTIFACT_CONTINUOUS = np.dtype(
    [(name, np.float64) for name in ("health", "maturity", "opening", "body", "storage", "reserve")]
    + [(name, np.float64, (KINDS,)) for name in ("services", "sustained", "peak")]
)

PROGRAM = np.dtype(_integers("author", "parent", "tick", "depth", "fingerprint"))

# One agent's action for one tick, whichever view it came from, and what came of it.
COMMAND = np.dtype(
    _integers(
        *("op", "why", "direction", "feedstock", "amount", "agent", "service", "grounds"),
        *("site", "artifact"),  # the target's cell and id
        *("subject", "second"),  # record slots
        *("reply_to", "fulfils"),  # record ids
        *("program", "parent_program", "has_text"),
        "made",  # the slot of the record that the action made
        geometry=len(GEOMETRY),
    )
    + _RECIPE
)

# What belongs to the whole society: its clock, counters, switches, depot and archive.
COMMONS = np.dtype(
    _integers(
        *("tick", "width", "height", "attempts_left", "record_count", "artifact_count"),
        *("free_count", "archive_count", "processes"),
        *("energy", "skills", "maps", "social"),
        enabled=len(Op),
        cost=len(Op),
        edible=FEEDSTOCKS,
        depot=FEEDSTOCKS,
        archive=ARCHIVE,
        archive_best=KINDS,
    )
)

# Matter that entered or left the world, always as a positive total.
SOURCES = ("initial", "inflow", "weather_added", "adopted")
SINKS = ("outflow", "weather_removed", "sampled", "eaten", "scrapped")
LEDGER = np.dtype([(name, np.float64) for name in SOURCES + SINKS])


class State(NamedTuple):
    """What compiled code sees. `commons` and `ledger` have one row.

    `levels` are each cell's species. `artifacts` and `vitals` are the discrete and the continuous
    part of each cell's artifact. `free` is a stack of the unused slots in `records`.
    """

    commons: Records
    agents: Records
    cells: Records
    levels: Floats
    artifacts: Records
    vitals: Records
    records: Records
    free: Records
    programs: Records
    ledger: Records


def rings(radius: int) -> Any:
    """The offsets within a radius, nearest first."""
    span = range(-radius, radius + 1)
    offsets = [(x, y) for y in span for x in span]
    return np.array(sorted(offsets, key=lambda o: (max(map(abs, o)), o[0] ** 2 + o[1] ** 2)))


AROUND = rings(EARSHOT)  # the first (2r + 1) ** 2 rows lie within r
