"""A published model made ready for the lab: its time scale, its jitter and its secrets."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

import abio_env
from abio_env.arrays import Floats, Integers
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.sbml.errors import SbmlError
from abio_env.chemistry.sbml.model import Model, parse
from abio_env.chemistry.sbml.screen import read_bytes
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.imported.time_scale import natural_turns
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import LEVER_RANGE, MAX_REACTIONS, MAX_SPECIES, World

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

_ATTEMPTS = 20
_TELLING = 0.15  # of a change's own size, in logarithms


@dataclass(frozen=True, eq=False)
class Published:
    """A model on a task's clock. Its molecules are its changing quantities."""

    model: Model
    turn_length: float
    turns: int
    jitter: float
    _telling: dict[float, Integers] = field(default_factory=dict)

    @property
    def molecules(self) -> int:
        return len(self.model.states)

    @property
    def reactions(self) -> int:
        return len(self.model.reactions)

    @functools.cached_property
    def course(self) -> Floats:
        """The levels by turn, as published."""
        course: Floats = self.run(np.ones((1, self.reactions)))[0]
        return course

    @functools.cached_property
    def peaks(self) -> Floats:
        peaks: Floats = np.abs(self.course).max(axis=0)
        return peaks

    def run(self, rates: Floats) -> Floats:
        """Levels by row of multipliers, turn and molecule; NaN once integration fails."""
        network = self.model.network
        levels = np.tile(network.levels, (len(rates), 1))
        reactions = np.tile(network.reactions, (len(rates), 1))
        reactions["rate"] = rates
        steps, path = np.zeros(len(rates)), [levels.copy()]
        for _ in range(self.turns):
            levels[~advance(levels, reactions, network.program, self.turn_length, steps)] = np.nan
            path.append(levels.copy())
        return np.stack(path, axis=1)[..., : self.molecules]

    def scaled(self, rates: Floats, factor: float) -> Floats:
        """The runs in which one reaction after another is scaled by the factor."""
        return self.run(rates * np.where(np.eye(self.reactions), factor, 1.0))

    def departure(self, changed: Floats, usual: Floats) -> Floats:
        """The difference between levels, as a share of the usual one."""
        share: Floats = (changed - usual) / (np.abs(usual) + FAINT * self.peaks + 1e-300)
        return share

    def telling(self, factor: float) -> Integers:
        """The reactions that would move some level if scaled by the factor, up or down."""
        if factor not in self._telling:
            runs = np.array([self.scaled(np.ones(self.reactions), factor**way) for way in (1, -1)])
            sizes = np.abs(self.departure(runs, self.course)).max(axis=(2, 3)).min(axis=0)
            self._telling[factor] = np.flatnonzero(sizes > _TELLING * min(np.log(factor), 1))
        return self._telling[factor]

    def lay_out(self, world: World) -> Floats:
        """Fill a world with the model under jitter, all of it disclosed. Return the multipliers."""
        network, spread = self.model.network, self.jitter
        for _ in range(_ATTEMPTS):
            rates = np.array(
                [rng.log_uniform(world.stream, 1 / spread, spread) for _ in network.reactions]
            )
            if np.isfinite(self.run(rates[None])).all():
                break
        else:
            rates = np.ones(self.reactions)
        world.levels[:] = world.model_levels[:] = network.levels
        world.reactions[:] = network.reactions
        world.reactions["rate"] = rates
        world.model_reactions[:] = world.reactions
        used, world.compartments[:] = np.unique(network.compartments, return_inverse=True)
        world.volumes[: len(used)] = network.volumes[used]
        world.reaction_terms["prior"] = 1.0
        world.species_terms["modelled"][: self.molecules] = True
        return rates

    def offer_levers(self, world: World) -> None:
        world.species_terms["cap"][: self.molecules] = LEVER_RANGE * self.peaks
        world.reaction_terms["cap"] = LEVER_RANGE * world.model_reactions["rate"]

    def plan(self, generated: Plan, draft: Callable[..., None], *arguments: Any) -> Plan:
        """The same question, with a drafter that takes the world, this model and the arguments."""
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
        )


def cannot_pose(reason: str) -> DialError:
    return DialError("sbml", f"this model cannot pose the task: {reason}")


def publish(path: Path, jitter: float, turn_length: float | None, turns: int) -> Published:
    try:
        return _publish(read_bytes(path.expanduser()), jitter, turn_length, turns)
    except SbmlError as error:
        raise DialError("sbml", f"{path}: {error}") from None
    except OSError as error:
        raise DialError("sbml", f"{path}: {error.strerror}") from None


@functools.lru_cache(maxsize=32)  # a sweep makes an env for every trial
def _publish(data: bytes, jitter: float, turn_length: float | None, turns: int) -> Published:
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
    lively = (each for each in options if len(each.telling(2.0)) >= max(2, each.reactions / 5))
    published = next(lively, options[0])
    if not np.isfinite(published.course).all():
        raise cannot_pose(f"it cannot be integrated for {turns} turns of {published.turn_length:g}")
    return published


@functools.lru_cache(maxsize=32)
def _secret_words(model: Model) -> tuple[str, ...]:
    """The words that would give the model away, and that an honest prompt has no use for.

    These are its species' names, and whatever else looks like an identifier.
    """
    titles = re.findall(r"\b(?:[A-Z][A-Za-z]{2}|[a-z]{6})\w*", " ".join(model.species_names))
    others = re.findall(r"\w{4,}", " ".join(model.names | model.commentary))
    coded = [word for word in others if re.search(r"[^\W\d_]{2}.*[\d_]|[a-z][A-Z]", word)]
    return tuple(sorted(word for word in {*titles, *coded} if word.lower() not in _own_words()))


@functools.cache
def _own_words() -> frozenset[str]:
    """Every word that this package might put before an agent is somewhere in its source."""
    sources = (file.read_text("utf-8") for file in Path(abio_env.__file__).parent.rglob("*.py"))
    return frozenset(re.findall(r"\w+", " ".join(sources).lower()))
