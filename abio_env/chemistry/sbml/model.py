"""An SBML file as a network that the kernel can advance."""

import contextlib
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Records
from abio_env.chemistry.kernel import fluxes, scratch_for, trajectory
from abio_env.chemistry.network import NOTHING, REACTION, Network
from abio_env.chemistry.sbml.archive import unpacked
from abio_env.chemistry.sbml.errors import SbmlError, unsupported
from abio_env.chemistry.sbml.screen import read_bytes, screen
from abio_env.chemistry.sbml.symbols import Symbols
from abio_env.expressions import program as op
from abio_env.expressions.graph import Node, Term, Value, states_read
from abio_env.expressions.listing import assemble, floor_for
from abio_env.extras import require

MAX_STATES = 1_000  # the stiff method holds a dense Jacobian
PRECISE = 1e-9  # the relative tolerance of `simulate`
_COARSE = 1e-7  # a floor that should be this much lower leaves errors of 1e-6 of a peak


@dataclass(frozen=True, eq=False)
class Model:
    """An imported model. A row's `rate` in its network multiplies that reaction's kinetic law."""

    network: Network
    species: tuple[str, ...]  # all of them, in the file's order
    states: tuple[str, ...]  # the network's levels; a clock follows if the equations use time
    reactions: tuple[str, ...]  # the network's rows
    names: frozenset[str]  # every id and name in the file
    species_names: frozenset[str]  # those of the species
    commentary: frozenset[str]  # every passage of its notes and annotations
    _symbols: Symbols
    _document: Any  # owns the memory behind `_symbols`

    def simulate(
        self, times: Floats, symbols: Sequence[str] | None = None, amounts: bool = False
    ) -> Floats:
        """A row for each time and a column for each symbol, by default each species."""
        names = self.species if symbols is None else symbols
        values = [self._value(name, amounts) for name in names]
        clock = self._symbols.clock
        rows = np.ones(max(len(values), len(self.reactions)), REACTION)
        rows["rate"][: len(self.reactions)] = self.network.reactions["rate"]
        # The kernel works out any values as the fluxes of a program that changes nothing.
        values += [0.0] * (len(rows) - len(values))
        readout = assemble([1.0] * clock.index, values, [], clock)
        scratch = scratch_for(clock.index + 1, len(rows), readout)
        path = self._trajectory(times)
        table = np.empty((len(times), len(rows)))
        for levels, out in zip(np.column_stack([path, times]), table, strict=True):
            fluxes(levels, rows, readout, out, scratch)
        return table[:, : len(names)]

    def _trajectory(self, times: Floats) -> Floats:
        """A state that starts at zero has no known scale, so a first run may have to find it."""
        network = replace(self.network, program=self.network.program.copy())
        start = network.levels[: len(self.states)]
        path = trajectory(network, times, PRECISE)[:, : len(start)]
        with contextlib.suppress(ArithmeticError):  # a state may hold nothing but rounding errors
            while (peaks := np.abs(np.vstack([start, path])).max(axis=0)).any():
                if floor_for(peaks) > _COARSE * network.program[op.FLOOR]:
                    break
                network.program[op.FLOOR] = floor_for(peaks)
                path = trajectory(network, times, PRECISE)[:, : len(start)]
        return path

    def _value(self, name: str, amounts: bool) -> Value:
        symbols = self._symbols
        scale = 1.0
        if name in symbols.species:
            scale = (symbols.size(name) if amounts else 1.0) / symbols.per_level(name)
        return symbols.graph.apply(op.MULTIPLY, symbols.value(name), scale)


def load(path: str | Path) -> Model:
    """Import an SBML file or an `.omex` archive, or raise SbmlError with the reason.

    The result has the model's `species`, its `network`, and `simulate(times)`, which returns a row
    of concentrations for each time.
    """
    try:
        return parse(read_bytes(Path(path)))
    except SbmlError as error:
        raise SbmlError(f"{path}: {error}") from None


def parse(data: bytes) -> Model:
    screened = screen(unpacked(data))
    libsbml = require("libsbml", "sbml")
    document = libsbml.readSBMLFromString(
        '<?xml version="1.0" encoding="UTF-8"?>' + "".join(screened.parts)
    )
    for error in map(document.getError, range(document.getNumErrors())):
        if error.isError() or error.isFatal():
            raise _reworded(error)
    model = document.getModel()
    if model is None:
        raise SbmlError("the file holds no model")
    _refuse_unsupported(model)
    symbols = Symbols(model)
    if len(symbols.states) > MAX_STATES:
        raise SbmlError(f"the model is over the limit of {MAX_STATES:,} changing quantities")
    _check_compartments(symbols)
    for name in [*symbols.assigned, *symbols.species]:
        symbols.value(name)  # so that a fault in what no reaction uses is also found now
    for name in symbols.starts:
        symbols.initial(name)
    return Model(
        _network(symbols),
        tuple(symbols.species),
        tuple(symbols.states),
        tuple(symbols.reactions),
        frozenset(screened.names),
        frozenset(f"{name} {each.getName()}" for name, each in symbols.species.items()),
        frozenset(screened.commentary),
        symbols,
        document,
    )


def _reworded(error: Any) -> SbmlError:
    # The last line of a message gives the particulars, after a quotation from the standard.
    last = re.sub(r"http\S+ ", "", error.getMessage().strip().splitlines()[-1].strip())
    detail = "" if last.startswith("Reference:") else f": {textwrap.shorten(last, 160)}"
    return SbmlError(f"line {error.getLine()} is not valid SBML: {error.getShortMessage()}{detail}")


def _refuse_unsupported(model: Any) -> None:
    found = {
        "events": list(model.getListOfEvents()),
        "algebraic rules": [rule for rule in model.getListOfRules() if rule.isAlgebraic()],
        "fast reactions": [each for each in model.getListOfReactions() if each.getFast()],
        "constraints": [each for each in model.getListOfConstraints() if each.isSetMath()],
    }
    for feature, elements in found.items():
        if elements:
            raise unsupported(feature, f"line {elements[0].getLine()}")


def _check_compartments(symbols: Symbols) -> None:
    for name in symbols.compartments:
        if isinstance(symbols.value(name), Node):
            raise unsupported("compartments that change size", name)
    for name, species in symbols.species.items():
        if species.getCompartment() not in symbols.compartments:
            raise SbmlError(f"the compartment of {name} is not defined")
        if not 0 < symbols.size(name) < math.inf:
            raise SbmlError(f"the compartment of {name} has a size of {symbols.size(name):g}")


def _network(symbols: Symbols) -> Network:
    terms: list[Term] = [
        (state.index, value, weight)
        for name, state in symbols.states.items()
        for value, weight in symbols.derivative_terms(name)
    ]
    flows = [symbols.value(name) for name in symbols.reactions]
    levels = [symbols.initial(name) / symbols.per_level(name) for name in symbols.states]
    for name, level in zip(symbols.states, levels, strict=True):
        if not math.isfinite(level):
            raise SbmlError(f"{name} starts at {level}")
    places = {name: place for place, name in enumerate(symbols.compartments)}
    homes = [
        places[symbols.species[name].getCompartment()] if name in symbols.species else len(places)
        for name in symbols.states
    ]
    program = assemble(levels, flows, terms, symbols.clock)
    if program[op.TIMED]:
        levels.append(0.0)
        homes.append(len(places))
    volumes = [*map(symbols.initial, places), *([1.0] if len(places) in homes else [])]
    rows = _rows(symbols, flows)
    return Network(np.array(levels), rows, np.array(homes, np.int64), np.array(volumes), program)


def _rows(symbols: Symbols, flows: list[Value]) -> Records:
    """Rows show some of what each reaction takes, makes and reads. Only `rate` has effect."""
    rows = np.zeros(len(flows), REACTION)
    for row, reaction, flow in zip(rows, symbols.reactions.values(), flows, strict=True):
        taken, made = (
            [
                symbols.states[reference.getSpecies()].index
                for reference in side
                if reference.getSpecies() in symbols.changes
            ]
            for side in (reaction.getListOfReactants(), reaction.getListOfProducts())
        )
        ends = sum(1 << each for each in {*taken, *made, symbols.clock.index})
        others = states_read(flow) & ~ends
        row["rate"] = row["half"] = row["gain"] = row["hill"] = 1
        row["reactant"], row["co_reactant"], *_ = *taken, NOTHING, NOTHING
        row["product"], row["co_product"], *_ = *made, NOTHING, NOTHING
        row["modifier"] = others.bit_length() - 1 if others else NOTHING
    return rows
