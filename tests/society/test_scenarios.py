import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from abio_env.society import World, load_scenario, parallel_env
from abio_env.society.setting.scenario import BUNDLED


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(BUNDLED / "wetland", tmp_path / "mine")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("scenario", ["wetland", "caldera", "terrace", "nursery"])
@pytest.mark.parametrize("size", [{}, {"width": 8, "height": 8}, {"width": 40, "height": 9}])
def test_everything_is_reachable(scenario, size):
    for seed in range(8):
        world = World(seed, scenario=scenario, **size)
        cells = world.state.cells
        assert ndimage.label(cells["walkable"].reshape(world.height, world.width))[1] == 1
        assert cells["walkable"][(cells["feedstock"] >= 0) | (cells["workspace"] == 1)].all()
        assert set(cells["feedstock"]) - {-1} == set(range(len(world.names.feedstocks)))


def test_an_edit_is_never_served_stale_and_only_meaning_changes_the_hash(package):
    original = load_scenario(package).hash
    assert original == load_scenario("wetland").hash
    for path in package.iterdir():
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert load_scenario(package).hash == original
    (package / "prompt.md").write_text("Another brief.")
    assert load_scenario(package).hash != original
    assert World(0, scenario=package).manual().startswith("Another brief.")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("map.yaml", "ground: plain", "ground: sea", r"map.yaml, line \d+: ground: sea is not"),
        ("map.yaml", "[scree]", "[scre]", "map.yaml.*did you mean scree"),
        ("map.yaml", "width: 72", "widht: 72", "map.yaml, line 1.*did you mean width"),
        ("scenario.yaml", "remediation", "remedation", "scenario.yaml.*did you mean remediation"),
        ("scenario.yaml", "map.yaml", "../map.yaml", "scenario.yaml.*outside the scenario's"),
        ("scenario.yaml", "prompt.md", "gone.md", "scenario.yaml.*prompt.*not a file"),
        ("scenario.yaml", "prompt.md", "Be bold. " * 40, "scenario.yaml.*prompt.*not a file"),
        ("map.yaml", "kelp", "Kelp", "map.yaml.*write a name of up to 32 of a-z"),
        ("map.yaml", '{color: "#b9b089"}', "\n    color: #b9b089", "line 5.*colour in quotes"),
        (
            "scenario.yaml",
            "[wash,",
            "[wash, grind]\n  route_steps: 3  #",
            "route_steps cannot be more",
        ),
        ("scenario.yaml", "moisture: 0.05", "moisture: 0.5", "scenario.yaml.*diffusion.*0.25"),
    ],
)
def test_a_bad_scenario_is_told_the_file_and_the_cause(package, file, old, new, message):
    edit(package / file, old, new)
    with pytest.raises(ValueError, match=message):
        load_scenario(package)


def test_a_blank_description_is_no_description(package):
    manifest = package / "scenario.yaml"
    edit(manifest, f"description: {load_scenario(package).description}", "description:")
    assert load_scenario(package).description == ""
    assert load_scenario(package).hash == load_scenario("wetland").hash


def test_a_path_is_never_taken_for_a_bundled_name(package, monkeypatch):
    monkeypatch.chdir(package.parent)
    edit(package.rename("wetland") / "map.yaml", "width: 72", "width: 9")
    assert (World(0, scenario=Path("wetland")).width, World(0).width) == (9, 72)


def test_short_names_do_not_trip_the_audit(package):
    edit(package / "scenario.yaml", "wash, grind", "r, r0")
    edit(package / "map.yaml", "kelp", "m")
    seen, _ = parallel_env(view="text", scenario=package, population=1).reset(seed=0)
    assert '"process": "r00"' in seen["agent_0"]["observation"]


def test_a_link_cannot_leave_the_folder(package):
    (package / "prompt.md").rename(package.parent / "outside.md")
    (package / "prompt.md").symlink_to(package.parent / "outside.md")
    with pytest.raises(ValueError, match="outside the scenario's folder"):
        load_scenario(package)


def test_written_reactions_follow_the_closed_form(package):
    reaction = "{process: wash, reactant: kelp, product: adhesion, rate: 2}"
    edit(package / "scenario.yaml", "chemistry:", f"chemistry:\n  reactions: [{reaction}]")
    world = World(0, scenario=package)
    recipe = np.zeros((1, 32), np.uint8)
    recipe[0, world.names.true_feedstocks.index("kelp")] = 1
    recipe[0, [8, 20]] = world.names.true_processes.index("wash"), 50
    share = (1 - np.exp(-1)) * np.exp(-0.015)
    expected = [0, 0, 0, 1.25 * share / (0.25 + share), 0, 0, np.exp(-1), np.exp(-0.015)]
    assert world.materials.properties(recipe)[0] / 1000 == pytest.approx(expected, abs=6e-4)
