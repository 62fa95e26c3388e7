"""What an agent has done to its samples and read from them, as experiments to fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abio_env.arrays import Floats
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.actions.verbs import Action, to_json
from abio_env.lab.text.precision import Precision
from abio_env.theories import Fit, fit
from abio_env.theories.protocol import Intervention, Protocol

Series = dict[str, Floats]  # by molecule, a number for each turn from 0
_LEAST_NOISE = 1e-3  # for a lab with none: text rounds its readings, and a fit needs some


@dataclass
class _Sample:
    start: int  # the episode's turn on which it was fresh
    interventions: list[Intervention] = field(default_factory=list)
    readings: list[list[float]] = field(default_factory=list)  # by turn from 1, and molecule
    noise: list[list[float]] = field(default_factory=list)


class Notebook:
    """Made from the brief of a task with samples, and then given each step with `enter`.

    A reading of 0 was below `floor` times its molecule's rest. With `as_text`, readings are rounded
    as the Text view shows them.
    """

    def __init__(self, brief: Mapping[str, Any], as_text: bool = False) -> None:
        if "samples" not in brief:
            raise ValueError("only a task with samples, such as theorize, has experiments to fit")
        self._brief, self._precision = brief, Precision.of_text(brief) if as_text else Precision()
        self.rest = {each["name"]: each["level"] for each in brief["model"]["molecules"]}
        self.floor: float = brief.get("detection_floor") or brief["answer"]["floor"]
        self._slots = [brief["slots"].index(name) for name in self.rest]
        self._noise = {kind: max(noise, _LEAST_NOISE) for kind, noise in brief["noise"].items()}
        self._samples = [_Sample(0)]

    def enter(
        self, action: Action | Mapping[str, Any], readings: Floats, info: Mapping[str, Any]
    ) -> None:
        """Add an action, and the `readings` and the `info` that its step returned."""
        action = to_json(action) if isinstance(action, Action) else action
        done = action if info["outcome"]["accepted"] else {}
        if done.get("lever") == SAMPLE:
            self._samples.append(_Sample(info["turn"]))
        sample, noise = self._samples[-1], self._noise
        turn = len(sample.readings)
        if done.get("lever") in self.rest:
            value, mode = info["outcome"]["applied"], done.get("mode", "set")
            sample.interventions.append(Intervention(turn, done["lever"], value, mode))
        watched = min(info["turn"] - sample.start, self._brief["samples"]["turns"])
        errors = [noise["measure" if name == done.get("probe") else "free"] for name in self.rest]
        read, write = self._precision.read, self._precision.write
        seen = list(zip(self._slots, self.rest.values(), strict=True))
        for row in [*info["passed_readings"], readings][: watched - turn]:
            sample.readings.append([read(write(row[slot], rest), rest) for slot, rest in seen])
            sample.noise.append(errors)

    @property
    def experiments(self) -> list[tuple[Protocol, Series]]:
        """Each sample that has been watched. Turn 0 is the known rest, so it has no reading."""
        length = self._brief["clock"]["turn_length"]
        return [
            (
                Protocol({}, {}, {}, len(each.readings), length, tuple(each.interventions)),
                self._series([np.nan] * len(self.rest), each.readings),
            )
            for each in self._samples
            if each.readings
        ]

    @property
    def noise(self) -> list[Series]:
        """The relative error of each reading in `experiments`."""
        free = [self._noise["free"]] * len(self.rest)
        return [self._series(free, each.noise) for each in self._samples if each.readings]

    def fit(self, theory: str) -> Fit:
        return fit(theory, self.rest, self.experiments, self.noise, floor=self.floor, at_rest=True)

    def _series(self, first: list[float], rows: Iterable[list[float]]) -> Series:
        return dict(zip(self.rest, np.array([first, *rows]).T, strict=True))
