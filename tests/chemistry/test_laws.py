"""Every law in the table means the same in a brief, a flux, the solver and an export."""

import numpy as np
import pytest
import roadrunner

from abio_env.chemistry import laws
from abio_env.chemistry.kernel import trajectory
from abio_env.chemistry.network import mass_action_flux
from abio_env.chemistry.sbml.export import to_sbml
from support.chemistry import network_of

LEVEL, HALF, HILL = 0.9, 0.4, 3


def as_written(law, level):
    return eval(law.text.format(m=level, half=HALF, hill=HILL).replace("^", "**"))


@pytest.mark.parametrize("law", laws.LAWS, ids=laws.LAW_NAMES)
def test_a_law_is_what_its_text_says(law):
    index, expected = laws.LAWS.index(law), pytest.approx(as_written(law, LEVEL))
    supply = {"product": 0, "modifier": 1, "law": index, "half": HALF, "hill": HILL}
    network = network_of([0.0, LEVEL], supply)
    assert mass_action_flux(network.reactions[0], network.levels) == expected
    assert trajectory(network, np.ones(1))[0, 0] == expected
    assert roadrunner.RoadRunner(to_sbml(network)).getReactionRates()[0] == expected
    assert laws.inhibits(index) == (as_written(law, 2.0) < as_written(law, 1.0))
    assert getattr(laws, law.name.upper()) == index


def test_a_law_that_is_not_in_the_table_is_refused():
    network = network_of([0.0, LEVEL], {"product": 0, "modifier": 1, "law": len(laws.LAWS)})
    with pytest.raises(ValueError, match="rate law"):
        trajectory(network, np.ones(1))
