"""Generated theories, against Antimony's own parser and libRoadRunner."""

import random

import antimony
import numpy as np
import pytest

from abio_env.theories import Protocol, simulate
from support.sbml import road_run

REST = {"m01": 2.0, "m02": 1.0, "m03": 0.5}
# Names that a careless reader would take for something else.
POSITED = ["x", "empty", "none", "Null", "e1", "dx"]
CONSTANTS = ["k", "K", "M01", "M02", "d", "dt", "rate"]
# Each is positive and bounded, so that no theory explodes.
FACTORS = [
    "{x}/({k} + {x})",
    "1/(1 + ({x}/{k})^2)",
    "exp(-{x}^2/{k})",
    "2^-{x}^2",
    "1/2^{k}^0.5",
    "{k}/2/3*4",
    "(3 - 1 - -{k})/4",
    "min({x}, {k})",
    "log(2 + {k})/log10(30)",
    "log(2, 3 + {k})/root(3, 9 + {x})",
    "sqrt({k})/pow(1 + {x}, 1.5)",
    "piecewise(1, {k} > 1, .5e0)",
    "hill({x}, {k})",
    "share",
]


def model(draw):
    posited, constants = draw.sample(POSITED, 2), draw.sample(CONSTANTS, 3)
    molecules = [*REST, *posited]
    driven, fixed = draw.sample(molecules, 2)
    reacting = [each for each in molecules if each != driven]

    def factor():
        return draw.choice(FACTORS).format(x=draw.choice(molecules), k=draw.choice(constants))

    def side(names):
        return " + ".join(draw.choice(["", "2 ", "1.5 "]) + each for each in names)

    homes = {each: draw.choice(["cell", "nucleus"]) for each in molecules}
    kinds = {fixed: draw.choice(["const species ", "species $", "var species "])}
    lines = [f"compartment cell = {draw.uniform(1, 4):.2f}, nucleus = {draw.choice([1, 0.5])}"]
    lines += [f"{kinds.get(each, 'species ')}{each} in {homes[each]}" for each in molecules]
    body = [f"{each} = {draw.uniform(0.3, 2):.3g}" for each in (*posited, *constants)]
    body += [f"{each} = {level}" for each, level in REST.items()]
    body += [f"{driven}' = {factor()} - {driven}", "share := m01/(1 + m01 + m02)"]
    for row, (first, second) in enumerate(zip(reacting, reacting[1:] + reacting[:1], strict=True)):
        taken = [first, *draw.sample([second], draw.randrange(2))]
        made = draw.sample(reacting, draw.randrange(2))
        flux = "*".join([draw.choice(["0.2", "0.1*cell"]), *taken, factor()])
        label, arrow = draw.choice(["", f"J{row}: "]), draw.choice(["->", "=>"])
        body.append(f"{label}{side(taken)} {arrow} {side(made)}; {flux}")
    draw.shuffle(body)
    ends = ["\n", ";\n", "; ", " # a -> b; 1\n", " // k = 9\n", "; /* one\ntwo */\n"]
    return "".join(line + draw.choice(ends) for line in [*lines, *body]) + "\n", molecules


def theory(seed):
    draw = random.Random(seed)
    text, molecules = model(draw)
    blocks = [f"model *final()\n{text}end\n", f"model draft()\n{model(draw)[0]}end\n"]
    text = draw.choice([text, blocks[0], "".join(blocks), "".join(reversed(blocks))])
    return "function hill(x, k)\n x^2/(k^2 + x^2)\nend\n" + text, molecules


@pytest.mark.parametrize(
    "seeds", [range(25), pytest.param(range(25, 500), marks=pytest.mark.slow)], ids=str
)
def test_a_theory_means_what_it_means_to_antimony(seeds):
    for seed in seeds:
        text, molecules = theory(seed)
        antimony.clearPreviousLoads()
        assert antimony.loadAntimonyString(text) >= 0, antimony.getLastError()
        sbml = antimony.getSBMLString(antimony.getMainModuleName())

        curves = simulate(text, REST, Protocol(turns=3))
        molecules = [name for name in molecules if name in curves]  # a fixed one is a constant
        theirs = road_run(sbml, range(4), [f"[{name}]" for name in molecules])
        ours = np.transpose([curves[name] for name in molecules])
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6, err_msg=text)
