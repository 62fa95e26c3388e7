"""A user's experiments, checked, and as arrays."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from abio_env.arrays import Floats
from abio_env.theories.fitting.batch import Series
from abio_env.theories.protocol import Protocol, Schedule

Readings: TypeAlias = Mapping[str, ArrayLike]
Experiment: TypeAlias = tuple[Protocol, Readings] | tuple[Protocol, Readings, ArrayLike]
Experiments: TypeAlias = Sequence[Experiment]
Noise: TypeAlias = float | Readings | Sequence[Readings]

MAX_READINGS = 200_000  # experiments x times that are read or acted on x molecules


def read_series(
    experiments: Experiments, noise: Noise, given: Sequence[str], posited: Sequence[str]
) -> list[Series]:
    """For the given molecules, and the posited ones too if any is read. Raises ValueError."""
    noises = noise if isinstance(noise, Sequence) else [noise] * len(experiments)
    if len(noises) != len(experiments):
        raise ValueError(f"noise has {len(noises)} entries, for {len(experiments)} experiments")
    series, names, size = [], [*given, *posited], 0
    for number, (experiment, errors) in enumerate(zip(experiments, noises, strict=True), 1):
        try:
            series.append(_series(experiment, errors, given, names))
        except ValueError as error:
            raise ValueError(f"experiment {number}: {error}") from None
        if (size := size + series[-1].readings.size) > MAX_READINGS:
            raise ValueError(f"the data are over the limit of {MAX_READINGS:,} readings")
    series = [each for each in series if len(each.lengths)]
    if not any(each.lengths.any() for each in series):
        raise ValueError("there are no readings after the start to fit")
    if all(np.isnan(each.readings[:, len(given) :]).all() for each in series):
        seen = np.s_[:, : len(given)]
        return [
            each._replace(readings=each.readings[seen], noise=each.noise[seen]) for each in series
        ]
    return series


def _series(
    experiment: Experiment,
    noise: float | Readings,
    given: Sequence[str],
    names: Sequence[str],
) -> Series:
    match experiment:
        case (Protocol() as protocol, Mapping() as readings):
            if not 0 < protocol.turn_length < np.inf:
                raise ValueError(f"turn_length must be positive, not {protocol.turn_length}")
            times = np.arange(protocol.turns + 1) * float(protocol.turn_length)
        case (Protocol() as protocol, Mapping() as readings, irregular):
            times = np.asarray(irregular, float)
        case _:
            raise ValueError("it must be a Protocol, and then readings by molecule")
    turns = protocol.turns
    if times.shape != (turns + 1,) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise ValueError(f"its times must be {turns + 1} finite numbers that never fall")
    levels = _table(readings, names, turns, "readings")
    errors = (
        _table(noise, names, turns, "noise")
        if isinstance(noise, Mapping)
        else np.full(levels.shape, float(noise))
    )
    read = ~np.isnan(levels)
    for wrong, fault in (
        (np.isinf(levels), "is infinite"),
        (read & ~(np.isfinite(errors) & (errors > 0)), "needs a noise that is a positive number"),
    ):
        for turn, place in np.argwhere(wrong)[:1]:
            raise ValueError(f"the reading of {names[place]} at turn {turn + 1} {fault}")
    doses, held, feed = protocol.schedule(given)
    if np.isinf(doses).any() or not np.isfinite(feed).all():
        raise ValueError("its doses and feeds must be finite")

    # An interval ends only where something is read or done, and the last ends with a reading.
    ends = read.sum(axis=1) > 0
    last = max(np.flatnonzero(ends), default=-1)
    ends[:-1] |= (~np.isnan(doses[1:]) | (held[1:] != held[:-1]) | (feed[1:] != feed[:-1])).any(1)
    stops = np.flatnonzero(ends[: last + 1])
    begins = np.concatenate(([0], stops + 1))[:-1]
    schedule = Schedule(doses[begins], held[begins], feed[begins])
    return Series(times[stops + 1] - times[begins], schedule, levels[stops], errors[stops])


def _table(columns: Readings, names: Sequence[str], turns: int, what: str) -> Floats:
    """By turn and molecule. The start is known, and so is left out."""
    table = np.full((turns + 1, len(names)), np.nan)
    for name, column in columns.items():
        if name not in names:
            raise ValueError(f"the {what} name {name}, which is neither in rest nor posited")
        try:
            numbers = np.asarray(column, float)
        except (TypeError, ValueError):
            raise ValueError(f"the {what} of {name} must be numbers, with NaN for none") from None
        if numbers.shape != (turns + 1,) and (numbers.ndim or what == "readings"):
            wanted = f"{turns + 1} numbers, for the start and {turns} turns"
            raise ValueError(f"the {what} of {name} must be {wanted}, not of shape {numbers.shape}")
        table[:, names.index(name)] = numbers
    return table[1:]
