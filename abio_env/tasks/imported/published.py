"""A published model made ready for the lab: its time scale, its jitter and its secrets."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.sbml.errors import SbmlError
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.imported.time_scale import LARGEST_LEVEL, natural_turns
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import LEVER_RANGE, MAX_REACTIONS, MAX_SPECIES, World

if TYPE_CHECKING:  # the importer is slow to import, and only the dial `sbml` needs it
    from abio_env.chemistry.sbml.model import Model

DIALS: dict[str, Any] = {
    "sbml": (
        Annotated[Path | None, dial("An SBML model to use in place of generated worlds.")],
        None,
    ),
    "jitter": (
        Annotated[
            float, dial("With sbml: each world scales each rate by up to this.", ge=1, le=10)
        ],
        1.25,
    ),
    "turn_length": (
        Annotated[float | None, dial("With sbml: in the model's time. Unset, estimated.", gt=0)],
        None,
    ),
}
FAINT = 0.02  # of a species' peak: a change below this does not count, however low the level

_ATTEMPTS = 5
_ROUGH = 1e-4  # the tolerance for choosing questions, far finer than their margins
_DETECTABLE = 0.2  # the least that a level must move, as a share of the change in a rate
_MOST_FAULTS = 32  # tried for one world, which keeps drafting linear in the model's size

Found = TypeVar("Found")
# Looks for a question in a model with these multipliers, drawing on the public stream.
Search = Callable[["Published", Floats, rng.Stream], Found | None]


@dataclass(frozen=True, eq=False)
class Published:
    """A published model, with the turns of one task. Its molecules are its changing quantities."""

    model: "Model"
    turn_length: float
    turns: int
    jitter: float
    _known: dict[Any, Any] = field(default_factory=dict)

    @property
    def molecules(self) -> int:
        return len(self.model.states)

    @property
    def reactions(self) -> int:
        return len(self.model.reactions)

    @property
    def ones(self) -> Floats:
        return np.ones(self.reactions)

    @functools.cached_property
    def course(self) -> Floats:
        """The levels by turn, as published."""
        return np.array(self.run(self.ones[None])[0])

    @functools.cached_property
    def peaks(self) -> Floats:
        return np.array(np.abs(self.course).max(axis=0))

    def jittered(self, stream: rng.Stream) -> Floats:
        """One draw of the reactions' multipliers."""
        return np.array([rng.log_uniform(stream, 1 / self.jitter, self.jitter) for _ in self.ones])

    def run(self, rates: Floats, later: Floats | None = None, tolerance: float = _ROUGH) -> Floats:
        """Levels by row of multipliers, turn and molecule; NaN once integration fails or runs away.

        The `later` multipliers take over halfway.
        """
        network = self.model.network
        levels = np.tile(network.levels, (len(rates), 1))
        reactions = np.tile(network.reactions, (len(rates), 1))
        steps, path = np.zeros(len(rates)), [levels.copy()]
        for turn in range(self.turns):
            reactions["rate"] = rates if later is None or turn < self.turns // 2 else later
            ok = advance(levels, reactions, network.program, self.turn_length, steps, tolerance)
            levels[~ok | (np.abs(levels).max(axis=1) > LARGEST_LEVEL)] = np.nan
            path.append(levels.copy())
        return np.stack(path, axis=1)[..., : self.molecules]

    def detectable(self, *factors: float) -> Integers:
        """The reactions that would visibly move some level if scaled by each of these factors."""
        if factors not in self._known:
            runs = np.array([self.run(one_at_a_time(self.ones, factor)) for factor in factors])
            moves = np.abs(runs - self.course) / (np.abs(self.course) + FAINT * self.peaks + 1e-300)
            least = _DETECTABLE * min(abs(factor - 1) / max(factor, 1) for factor in factors)
            self._known[factors] = np.flatnonzero(moves.max(axis=(2, 3)).min(axis=0) > least)
        return np.array(self._known[factors])

    def faults(self, rates: Floats, factor: float, stream: rng.Stream) -> Floats:
        """Some of the ways in which one reaction may be too fast or too slow, as multipliers."""
        faults = np.concatenate([one_at_a_time(rates, factor**way) for way in (1, -1)])
        order = np.arange(len(faults))
        rng.shuffle(stream, order)
        return faults[order[:_MOST_FAULTS]]

    def search_as_published(self, search: Search[Found]) -> Found | None:
        """What the search finds in the model without jitter."""
        if search not in self._known:
            self._known[search] = search(self, self.ones, rng.new_stream(0))
        found: Found | None = self._known[search]
        return found

    def lay_out(self, world: World, search: Search[Any] = lambda *_: True) -> Any:
        """Fill a world with the model, all of it disclosed, and return what the search finds there.

        Jitter is drawn again while the world cannot be integrated or the search finds nothing.
        """
        network = self.model.network
        for _ in range(_ATTEMPTS):
            rates = self.jittered(world.stream)
            found = np.isfinite(self.run(rates[None])).all() and search(self, rates, world.stream)
            if found:
                break
        else:
            rates, found = self.ones, self.search_as_published(search)
        world.levels[:] = world.model_levels[:] = network.levels
        world.reactions[:] = network.reactions
        world.reactions["rate"] = rates
        world.model_reactions[:] = world.reactions
        used, world.compartments[:] = np.unique(network.compartments, return_inverse=True)
        world.volumes[: len(used)] = network.volumes[used]
        world.reaction_terms["prior"], world.reaction_terms["cap"] = 1.0, LEVER_RANGE * rates
        world.species_terms["modelled"][: self.molecules] = True
        world.species_terms["cap"][: self.molecules] = LEVER_RANGE * self.peaks
        return found

    def mark_target(self, world: World, target: int) -> None:
        world.species_terms["role"][target], world.species_terms["essential"][target] = 1, True

    def plan(
        self, generated: Plan, draft: Callable[..., None], *arguments: Any, **fields: Any
    ) -> Plan:
        """The same task, with a drafter that takes the world, this model and the arguments."""
        return replace(
            generated,
            draft=draft,
            arguments=(self, *arguments),
            molecules=self.molecules,
            reactions=self.reactions,
            secret_molecules=len(self.model.network.levels) - self.molecules,
            turn_length=self.turn_length,
            program=self.model.network.program,
            secret_words=_secret_words(self.model),
            secret_reactions=0,
            **fields,
        )


def one_at_a_time(rates: Floats, factor: float) -> Floats:
    """A row for each reaction, in which it alone is scaled."""
    return rates * np.where(np.eye(len(rates)), factor, 1.0)


def pick(stream: rng.Stream, options: Any) -> int:
    return int(options[rng.integer(stream, len(options))])


def cannot_pose(reason: str) -> DialError:
    return DialError("sbml", f"this model cannot pose the task: {reason}")


def publish(path: Path, jitter: float, turn_length: float | None, turns: int) -> Published:
    from abio_env.chemistry.sbml.screen import read_bytes

    file = Path(os.path.expanduser(path))  # noqa: PTH111  # pathlib's raises for an unknown user
    try:
        return _publish(read_bytes(file), jitter, turn_length, turns)
    except SbmlError as error:
        raise DialError("sbml", f"{path}: {error}") from None
    except OSError as error:
        raise DialError("sbml", f"{path}: {error.strerror}") from None


@functools.lru_cache(maxsize=32)  # a sweep makes an env for every trial
def _publish(data: bytes, jitter: float, turn_length: float | None, turns: int) -> Published:
    from abio_env.chemistry.sbml.model import parse

    model = parse(data)
    if not model.states or not model.reactions:
        raise cannot_pose("it needs reactions, and species that they change")
    if len(model.network.levels) > MAX_SPECIES or len(model.reactions) > MAX_REACTIONS:
        raise cannot_pose(f"the limits are {MAX_SPECIES} species and {MAX_REACTIONS} reactions")
    lengths = [turn_length] if turn_length else natural_turns(model.network, len(model.states))
    if not lengths:
        raise cannot_pose("it shows no time scale of its own, so set turn_length")
    options = [Published(model, length, turns, jitter) for length in lengths]
    # On a long time scale the fast reactions are at equilibrium, and their rates do not matter.
    least = max(2, len(model.reactions) / 5)
    sensitive = (each for each in options if len(each.detectable(2.0, 0.5)) >= least)
    published = next(sensitive, options[0])
    if not np.isfinite(published.course).all():
        raise cannot_pose(
            f"within {turns} turns of {published.turn_length:g} it cannot be integrated, "
            f"or passes {LARGEST_LEVEL:g}"
        )
    return published


@functools.lru_cache(maxsize=32)
def _secret_words(model: "Model") -> tuple[str, ...]:
    """The words that would give the model away, and that an honest prompt has no use for.

    These are its species' names, and whatever else looks like an identifier.
    """
    titles = re.findall(r"\b(?:[A-Z][A-Za-z]{2}|[a-z]{6})\w*", " ".join(model.species_names))
    others = re.findall(r"\w{4,}", " ".join(model.names | model.commentary))
    coded = [word for word in others if re.search(r"[^\W\d_]{2}.*[\d_]|[a-z][A-Z]", word)]
    return tuple(sorted(word for word in {*titles, *coded} if word.lower() not in _own_words()))


@functools.cache
def _own_words() -> frozenset[str]:
    """Every word in this package's source, which covers all that it might say to an agent."""
    files = Path(__file__).parents[2].rglob("*.py")
    # The open worlds' code says nothing to an agent, and is full of biochemistry's words.
    sources = (file.read_text("utf-8") for file in files if file.parent.name != "open_worlds")
    return frozenset(re.findall(r"\w+", " ".join(sources).lower()))
