"""Episodes for offline reinforcement learning: a Minari dataset for each cell of a run."""

import itertools
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from abio_env.extras import require
from abio_harness.common.values import describe
from abio_harness.common.version import VERSION
from abio_harness.datasets.choices import choices, rejected_choice
from abio_harness.lab_trial.trial import SCORE_TOLERANCE, make_env
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record
from abio_wrappers import NumericInfo

Episodes = list[tuple[Trial, Record]]

FORMAT = 1
_LONGEST_NAME = 120  # characters; a dial's value may be a whole path


def has_discrete_actions(trial: Trial, record: Record) -> bool:
    return trial.agent.plays_in in ("flat", "graph")


def write_minari(episodes: Iterable[tuple[Trial, Record]], root: Path) -> None:
    """Add the datasets to a folder that Minari can read. Like Minari, this overwrites none."""
    require("h5py", "minari")
    datasets = _by_dataset(episodes)
    for name in datasets:
        if (root / name).exists():
            raise ValueError(f"{root / name} exists: remove it, or choose another --out")
    root = root.resolve()  # Minari joins a relative path to itself.
    root.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as partial:
        for name, cell in datasets.items():
            _write(name, cell, Path(partial, name, "data"))
        for name in datasets:
            Path(partial, name).rename(root / name)


def _by_dataset(episodes: Iterable[tuple[Trial, Record]]) -> dict[str, Episodes]:
    """Each cell's episodes, under an id such as `diagnose-v1-reference-difficulty-easy-v0`."""
    cells: dict[str, Episodes] = {}
    for trial, record in episodes:
        cells.setdefault(trial.cell_key, []).append((trial, record))
    datasets: dict[str, Episodes] = {}
    for cell in cells.values():
        trial = cell[0][0]
        words = re.findall(r"\w+", f"{trial.task} {trial.agent.name} {describe(trial.condition)}")
        names = (f"{'-'.join(words)[:_LONGEST_NAME]}-v{number}" for number in itertools.count())
        datasets[next(name for name in names if name not in datasets)] = cell
    return datasets


def _write(name: str, cell: Episodes, folder: Path) -> None:
    minari, trial = require("minari", "minari"), cell[0][0]
    folder.mkdir(parents=True)
    with make_env(trial, trial.agent.plays_in) as env:
        spaces = env.observation_space, env.action_space
        storage = minari.dataset.minari_storage.MinariStorage.new(folder, *spaces, env.spec)
        storage.update_metadata(
            {
                "dataset_id": name,
                "minari_version": minari.__version__,
                "algorithm_name": trial.agent.name,
                "abio": {"format": FORMAT, "package_version": VERSION},
            }
        )
        buffer, numeric = minari.data_collector.EpisodeBuffer, NumericInfo(env)
        storage.update_episodes(buffer(**_replay(numeric, *episode)) for episode in cell)


def _replay(env: NumericInfo, trial: Trial, record: Record) -> dict[str, Any]:
    """An episode's arrays. Observations and infos have one row more, for the reset."""
    first_observation, first_info = env.reset(seed=trial.world_seed)
    actions, steps = [], []
    for action, outcome in zip(record.actions, record.extra("outcomes"), strict=True):
        spell = choices if outcome["accepted"] else rejected_choice
        for choice in spell(env, trial.agent.plays_in, action):
            actions.append(choice)
            steps.append(env.step(choice))
            if steps[-1][-1]["accepted"] != outcome["accepted"]:
                raise ValueError(f"{trial}: its own view has no action for {action}")
    observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
    if not terminations[-1] or abs(rewards[-1] - record.score) > SCORE_TOLERANCE:
        raise ValueError(f"{trial}: its own view's actions do not earn its score")
    return {
        "seed": str(trial.world_seed),  # HDF5 holds no 128-bit integer, and Minari reads it back.
        "observations": _stacked([first_observation, *observations]),
        "actions": np.array(actions),
        "rewards": np.array(rewards),
        "terminations": np.array(terminations),
        "truncations": np.array(truncations),
        "infos": _stacked([first_info, *infos]),
    }


def _stacked(rows: list[Any]) -> Any:
    if isinstance(rows[0], dict):
        return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    return np.stack(rows)
