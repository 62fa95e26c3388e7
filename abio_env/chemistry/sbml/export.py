"""A network as SBML Level 3 Version 2. Species are s0, s1, ... and reactions r0, r1, ..."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from abio_env.chemistry.laws import LAWS, MASS_ACTION, RateLaw
from abio_env.chemistry.network import NOTHING, Network
from abio_env.expressions import program as op
from abio_env.expressions.listing import disassemble
from abio_env.expressions.mathml import TAGS

# A name, a number, or a MathML operator with its operands.
Formula = str | float | tuple["Formula", ...]


@dataclass
class _Reaction:
    name: str
    law: Formula
    changes: list[tuple[int, float]]  # species, and the amount made (or taken, if negative)
    reads: list[int]


@dataclass
class _Contents:
    parameters: dict[str, float] = field(default_factory=dict)
    rules: dict[str, Formula] = field(default_factory=dict)
    reactions: list[_Reaction] = field(default_factory=list)


def to_sbml(network: Network) -> str:
    """The world as a document that any SBML simulator runs to the same levels."""
    contents = _from_program(network) if len(network.program) else _from_rows(network)
    root = Element("sbml", xmlns="http://www.sbml.org/sbml/level3/version2/core")
    root.attrib |= {"level": "3", "version": "2"}
    model = SubElement(root, "model", id="world")
    listing = SubElement(model, "listOfCompartments")
    for index, volume in enumerate(network.volumes):
        attributes = {"id": f"c{index}", "spatialDimensions": "3", "size": _number(volume)}
        SubElement(listing, "compartment", attributes, constant="true")
    listing = SubElement(model, "listOfSpecies")
    flags = dict.fromkeys(("hasOnlySubstanceUnits", "boundaryCondition", "constant"), "false")
    for index, (level, home) in enumerate(zip(network.levels, network.compartments, strict=True)):
        attributes = {"id": f"s{index}", "compartment": f"c{home}"}
        SubElement(listing, "species", attributes | flags, initialConcentration=_number(level))
    listing = SubElement(model, "listOfParameters")
    for name, value in contents.parameters.items():
        SubElement(listing, "parameter", id=name, value=_number(value), constant="true")
    rules = SubElement(model, "listOfRules")
    for name, formula in contents.rules.items():
        SubElement(listing, "parameter", id=name, constant="false")
        _write_math(SubElement(rules, "assignmentRule", variable=name), formula)
    listing = SubElement(model, "listOfReactions")
    for reaction in contents.reactions:
        _write_reaction(listing, reaction)
    model[:] = [listing for listing in model if len(listing)]
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _from_rows(network: Network) -> _Contents:
    contents = _Contents()
    volumes = network.volumes[network.compartments]
    for index in np.flatnonzero(network.reactions["rate"]):
        row, name = network.reactions[index], f"r{index}"
        taken = [int(row[end]) for end in ("reactant", "co_reactant") if row[end] != NOTHING]
        made = [int(row[end]) for end in ("product", "co_product") if row[end] != NOTHING]
        if not taken + made:
            continue
        # SBML's rates are in amounts, and ours in concentrations of the first species.
        first = (taken + made)[0]
        contents.parameters[f"{name}_rate"] = row["rate"]
        factors: list[Formula] = [f"c{network.compartments[first]}", f"{name}_rate"]
        factors += [f"s{species}" for species in taken]
        reads = []
        if row["law"] != MASS_ACTION:
            reads.append(int(row["modifier"]))
            law = LAWS[row["law"]]
            factors.append(_modifier(law, f"s{reads[0]}", f"{name}_half", row["hill"]))
            if law.saturation:
                contents.parameters[f"{name}_half"] = row["half"]
        changes = [(species, -volumes[species] / volumes[first]) for species in taken]
        changes += [(species, row["gain"] * volumes[species] / volumes[first]) for species in made]
        contents.reactions.append(_Reaction(name, ("times", *factors), changes, reads))
    return contents


def _modifier(law: RateLaw, level: str, half: str, hill: int) -> Formula:
    x: Formula = level
    unit: Formula = half if law.saturation else 1.0
    if law.cooperative:
        x, unit = ("power", ("divide", level, unit), float(hill)), 1.0
    above = _weighted_sum((law.basal, unit), (law.induced, x))
    below = _weighted_sum((1.0, unit), (law.saturation, x))
    return above if below == 1.0 else ("divide", above, below)


def _weighted_sum(*pairs: tuple[float, Formula]) -> Formula:
    terms = [term if weight == 1 else ("times", weight, term) for weight, term in pairs if weight]
    return terms[0] if len(terms) == 1 else ("plus", *terms)


def _from_program(network: Network) -> _Contents:
    """Each instruction becomes an assignment rule, and each source of change a reaction."""
    contents, listing = _Contents(), disassemble(network.program)
    states = len(network.levels)
    registers: dict[int, Formula] = {state: f"s{state}" for state in range(states)}
    registers.update(listing.constants)
    for row, register in enumerate(listing.multipliers):
        contents.parameters[f"r{row}_rate"] = network.reactions["rate"][row]
        registers[register] = f"r{row}_rate"
    for register, (operation, x, y) in listing.instructions.items():
        contents.rules[f"x{register}"] = _instruction(operation, registers[x], registers[y])
        registers[register] = f"x{register}"
    changes = defaultdict(list)
    for state, source, weight in listing.terms:
        changes[source].append((state, weight * network.volumes[network.compartments[state]]))
    names = {source: f"r{row}" for row, source in enumerate(listing.fluxes)}
    for source, made in changes.items():
        reads = [source] if source < states else []
        name = names.get(source, f"change{source}")
        contents.reactions.append(_Reaction(name, registers[source], made, reads))
    return contents


def _instruction(operation: int, x: Formula, y: Formula) -> Formula:
    if operation == op.KEEP:
        return ("piecewise", ("piece", x, ("neq", y, 0.0)), ("otherwise", 0.0))
    if operation in (op.LESS, op.AT_MOST, op.EQUAL):
        return ("piecewise", ("piece", 1.0, (TAGS[operation], x, y)), ("otherwise", 0.0))
    return (TAGS[operation], x) if operation >= op.ABS else (TAGS[operation], x, y)


def _write_reaction(listing: Element, reaction: _Reaction) -> None:
    element = SubElement(listing, "reaction", id=reaction.name, reversible="false")
    for tag, sign in ("listOfReactants", -1), ("listOfProducts", 1):
        amounts: dict[int, float] = defaultdict(float)
        for species, amount in reaction.changes:
            if (amount < 0) == (sign < 0):
                amounts[species] += sign * amount
        side = SubElement(element, tag)
        for species, amount in amounts.items():
            # Fourteen digits round away the error that a ratio of volumes leaves.
            attributes = {"species": f"s{species}", "stoichiometry": f"{amount:.14g}"}
            SubElement(side, "speciesReference", attributes, constant="true")
    side = SubElement(element, "listOfModifiers")
    for species in set(reaction.reads) - {species for species, _ in reaction.changes}:
        SubElement(side, "modifierSpeciesReference", species=f"s{species}")
    element[:] = [side for side in element if len(side)]
    _write_math(SubElement(element, "kineticLaw"), reaction.law)


def _write_math(parent: Element, formula: Formula) -> None:
    _write_formula(SubElement(parent, "math", xmlns="http://www.w3.org/1998/Math/MathML"), formula)


def _write_formula(parent: Element, formula: Formula) -> None:
    if isinstance(formula, str):
        SubElement(parent, "ci").text = formula
    elif isinstance(formula, tuple):
        tag, operands = str(formula[0]), formula[1:]
        is_container = tag in ("piecewise", "piece", "otherwise")
        element = SubElement(parent, tag if is_container else "apply")
        if not is_container:
            SubElement(element, tag)
        for operand in operands:
            _write_formula(element, operand)
    elif formula == -math.inf:
        _write_formula(parent, ("minus", math.inf))
    elif math.isfinite(formula):
        SubElement(parent, "cn").text = _number(formula)
    else:
        SubElement(parent, "infinity" if formula > 0 else "notanumber")


def _number(value: float) -> str:
    return repr(float(value))
