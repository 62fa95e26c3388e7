"""Between a theory's text and a program whose parameters are its constants."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.expressions.formulas import Evaluator, names_in
from abio_env.expressions.listing import Listing, disassemble
from abio_env.theories.equations import Equations
from abio_env.theories.fitting.program import Program, link
from abio_env.theories.names import resolve_names
from abio_env.theories.notation import read_theory

_ESCAPE = r"\\+[rn]"  # the notation takes line breaks that were escaped twice
_COMMENT = rf"(?:\#|//)(?:(?!{_ESCAPE})[^\n\r])*|/\*.*?(?:\*/|\Z)"
_DEFINITION = re.compile(
    rf"{_COMMENT}|\\+[rnt]|(?P<name>\w+)(?:(?:[ \t]+in[ \t]+\w+)?[ \t]*=(?![=>])\s*)?", re.S
)
# A formula goes on over the end of a line if an operator lies on either side of it.
_PIECE = re.compile(
    rf"(?P<gap>{_COMMENT}|[ \t`])|(?:\n\s*(?![^\n;]*[=>]))?[-+*/^](?![/*])\s*"
    rf"|(?P<stop>{_ESCAPE}|[;,\n\r])|.",
    re.S,
)


class Parametrised(NamedTuple):
    program: Program
    values: dict[str, float]  # by parameter: the constants, and then the posited molecules' starts
    posited: list[str]


def parametrise(text: str, rest: Mapping[str, float]) -> Parametrised:
    """A constant that is a formula of others, as in `b = 2*a`, goes on following them.

    The sizes of compartments are no parameters.
    """
    theory = resolve_names(read_theory(text), rest)
    changed = {*rest, *theory.rates}
    for reactants, products, _ in theory.reactions:
        changed |= {*reactants, *products} - theory.boundary
    evaluator = Evaluator(theory.functions, 100_000)
    constants = {
        name: evaluator.value(formula, lambda name, line: np.nan)
        for name, formula in theory.values.items()
        if name not in changed and name not in theory.compartments and not names_in(formula.tree)
    }
    equations = Equations(read_theory(text), rest, list(constants))
    states, posited = len(equations.molecules), equations.molecules[len(rest) :]
    values = constants | dict(zip(posited, equations.start[len(rest) :].tolist(), strict=True))

    listing = disassemble(equations.assemble([0.0] * len(values), equations.terms))
    program = link_listing(listing, states)
    numeric = {name: value for name, value in values.items() if isinstance(value, float)}
    return Parametrised(program, numeric, posited)


def link_listing(listing: Listing, states: int, dosed: Sequence[int] | Integers = ()) -> Program:
    """The kernel's program as ours. Its multipliers are the parameters.

    Those in `dosed` also become the last states, so that an experiment can set them.
    """
    terms, first = np.array(listing.terms).reshape(-1, 3), listing.multipliers.start
    code, count = (
        np.array([*listing.instructions.values()], int).reshape(-1, 3),
        states + len(dosed),
    )
    numbers = np.concatenate((terms[:, 2], list(listing.constants.values())))
    # The kernel's registers have padding after the states. Ours have the terms' weights.
    places = np.arange(listing.multipliers.stop + len(listing.constants) + len(code))
    places[first:] += count - first
    places[listing.multipliers.stop :] += len(terms)
    places[first + np.array(dosed, int)] = range(states, count)
    code[:, 1:], terms = places[code[:, 1:]], terms.astype(int)
    terms[:, 1] = places[terms[:, 1]]
    terms[:, 2] = count + len(listing.multipliers) + np.arange(len(terms))
    return link(count, len(listing.multipliers), numbers, code, terms)


def rewrite(text: str, values: Mapping[str, float]) -> str:
    """The text, with these numbers in the definitions of their names."""
    pieces, done = [], 0
    for match in _DEFINITION.finditer(text):
        if match["name"] in values and "=" in match[0] and match.start() >= done:
            pieces += [text[done : match.end()], f"{values[match['name']]:.8g}"]
            done = _formula_end(text, match.end())
    return "".join([*pieces, text[done:]])


def _formula_end(text: str, start: int) -> int:
    end, depth = start, 0
    for piece in _PIECE.finditer(text, start):
        if piece["stop"] and not depth:
            break
        depth += (piece[0] in ("(", "[")) - (piece[0] in (")", "]"))
        end = end if piece["gap"] else piece.end()
    return end
