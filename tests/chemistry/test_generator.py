"""Random numbers against published vectors, and random networks against their own claims."""

import numpy as np
import pytest
from scipy import stats
from scipy.sparse.csgraph import connected_components

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style, random_network
from abio_env.chemistry.network import NOTHING
from support.chemistry import radau


def test_children_are_threefry():
    # Random123's known answer for a zero key and counter.
    assert rng.child(rng.key_from(0), 0, 0) == (0xC2B6E3A8C2C69865, 0x6F81ED42F350084D)


def test_streams_are_uniform_and_normal():
    stream = rng.new_stream(2**100)
    assert (
        stats.kstest([rng.uniform(stream, 0.0, 1.0) for _ in range(4000)], "uniform").pvalue > 0.01
    )
    assert stats.kstest([rng.normal_at(stream[0], i) for i in range(4000)], "norm").pvalue > 0.01


@pytest.mark.parametrize("style", [Style(), Style(compartments=3, regulation=0.6)])
def test_networks_start_at_rest(style):
    for seed in range(15):
        network = random_network(seed, 12, 18, style)
        assert (network.reactions["rate"] > 0).all()
        np.testing.assert_allclose(
            radau(network, np.array([0, 1.0]))[-1], network.levels, rtol=1e-7
        )


def test_networks_are_connected_and_varied():
    shapes, features = set(), set()
    for seed in range(200):
        rows = random_network(seed, 12, 16).reactions
        assert (rows["rate"] > 0).all()
        links = np.zeros((13, 13))  # the last stands for the outside
        links[rows["reactant"], rows["product"]] = 1
        _, parts = connected_components(links, connection="strong")
        assert len(set(parts[:12])) == 1
        shapes.add(links.tobytes())
        features |= {f"law {law}" for law in rows["law"]}
        features |= {"pair"} if (rows["co_reactant"] != NOTHING).any() else set()
        features.add("open" if (rows["reactant"] == NOTHING).any() else "closed")
    assert len(shapes) > 195
    assert features == {"law 0", "law 2", "law 3", "law 4", "pair", "open", "closed"}
