"""The outside SBML files, small models written for a test, and libRoadRunner as an oracle."""

import csv
from pathlib import Path

import libsbml
import numpy as np
import pytest
import roadrunner

SHARED = Path(__file__).parents[3] / "shared" / "sbml"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/sbml is absent")


def biomodels():
    """Each published model's path and a sensible end time."""
    if not SHARED.is_dir():
        return []
    with (SHARED / "biomodels" / "INDEX.tsv").open() as index:
        return [
            pytest.param(
                SHARED / "biomodels" / f"{row['id']}.xml", float(row["end_time"]), id=row["id"]
            )
            for row in csv.DictReader(index, delimiter="\t")
        ]


def road_run(text, times, symbols, tolerance=1e-10, floor=1e-14):
    runner = roadrunner.RoadRunner(text)
    runner.integrator.relative_tolerance = tolerance
    runner.integrator.absolute_tolerance = floor
    runner.integrator.maximum_num_steps = 10**6
    return np.array(runner.simulate(times=list(times), selections=list(symbols)))


def validation_errors(text):
    document = libsbml.readSBMLFromString(text)
    document.checkConsistency()
    found = [document.getError(index) for index in range(document.getNumErrors())]
    return [error.getMessage() for error in found if error.isError() or error.isFatal()]


def math(formula):
    parsed = libsbml.parseL3Formula(formula)
    assert parsed is not None, libsbml.getLastParseL3Error()
    return libsbml.writeMathMLToString(parsed).partition("?>")[2]


def document(level=(3, 2), root="", attributes="", **lists):
    """An SBML file from the contents of its lists, as `Species="<species .../>"`."""
    namespace = f"http://www.sbml.org/sbml/level{level[0]}/version{level[1]}"
    body = "".join(f"<listOf{name}>{items}</listOf{name}>\n" for name, items in lists.items())
    return (
        f'<sbml xmlns="{namespace}{"/core" * (level[0] == 3)}" level="{level[0]}" '
        f'version="{level[1]}" {root}>\n<model {attributes}>\n{body}</model>\n</sbml>\n'
    )


def species(name, start='initialConcentration="1"', amount=False, boundary=False, extra=""):
    return (
        f'<species id="{name}" compartment="cell" {start} constant="false" {extra} '
        f'hasOnlySubstanceUnits="{amount:d}" boundaryCondition="{boundary:d}"/>'
    )


def parameter(name, value=0):
    return f'<parameter id="{name}" value="{value}" constant="false"/>'


def function(name, formula):
    return f'<functionDefinition id="{name}">{math(formula)}</functionDefinition>'


def rule(kind, name, formula):
    return f'<{kind}Rule variable="{name}">{math(formula)}</{kind}Rule>'


def reaction(law, reference='stoichiometry="1"', local="", extra=""):
    """The step from A to B."""
    return f"""<reaction id="step" reversible="false" {extra}>
<listOfReactants><speciesReference species="A" stoichiometry="1" constant="true"/></listOfReactants>
<listOfProducts><speciesReference species="B" {reference} constant="false"/></listOfProducts>
<kineticLaw>{math(law)}{local}</kineticLaw></reaction>"""


def two_species(**changes):
    """A decays into B in a cell of size two."""
    return document(
        **{
            "Compartments": '<compartment id="cell" size="2" constant="false"/>',
            "Species": species("A") + species("B"),
            "Parameters": parameter("k", 0.5) + parameter("x", 1),
            "Reactions": reaction("cell * k * A"),
        }
        | changes
    )
