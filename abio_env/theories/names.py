"""Which of a theory's names mean a seen molecule, and which mean no molecule at all."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from abio_env.expressions.formulas import Formula, renamed
from abio_env.expressions.tokens import error_at
from abio_env.theories.notation import Reaction, Theory, define

_NOTHING = {"nothing", "none", "null", "empty"}  # in a reaction, unless a molecule has the name


def resolve_names(theory: Theory, seen: Collection[str]) -> Theory:
    """The theory with each seen molecule in its own capitals, and no words for an empty side."""
    proper = _respellings(theory, seen)
    blanks = {name for name in theory.names if name.lower() in _NOTHING}
    blanks -= {*seen, *proper, *theory.values}
    if not proper and not blanks:
        return theory

    def formula(old: Formula) -> Formula:
        return Formula(renamed(old.tree, proper), old.line)

    def table(old: Mapping[str, Formula]) -> dict[str, Formula]:
        new: dict[str, Formula] = {}
        for name, definition in old.items():
            define(new, proper.get(name, name), formula(definition))
        return new

    def side(old: Mapping[str, float]) -> dict[str, float]:
        new: dict[str, float] = {}
        for name, count in old.items():
            if name not in blanks:
                molecule = proper.get(name, name)
                new[molecule] = new.get(molecule, 0.0) + count
        return new

    return replace(
        theory,
        reactions=[Reaction(side(a), side(b), formula(flux)) for a, b, flux in theory.reactions],
        rates=table(theory.rates),
        values=table(theory.values),
        rules=table(theory.rules),
        boundary={proper.get(name, name) for name in theory.boundary},
        homes={proper.get(name, name): home for name, home in theory.homes.items()},
    )


def _respellings(theory: Theory, seen: Collection[str]) -> dict[str, str]:
    """`M01` means `m01`, unless the theory defines it and spells seen molecules as they are."""
    folded = {name.lower(): name for name in seen}
    variants = [name for name in theory.names if name not in seen and name.lower() in folded]
    if not variants:
        return {}
    exact = any(name in theory.names for name in seen)
    changed = {*theory.rates, *(name for a, b, _ in theory.reactions for name in (*a, *b))}
    proper = {}
    for name in variants:
        molecule, defined = folded[name.lower()], name in theory.values or name in theory.rules
        if defined and exact and name not in changed:
            continue
        if defined and sum(other.lower() == name.lower() for other in theory.names) > 1:
            cause = f"{name} may be {molecule} or another molecule: rename it, or write {molecule}"
            raise error_at(theory.names[name], cause)
        proper[name] = molecule
    return proper
