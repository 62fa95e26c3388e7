"""A modeller's table of time courses, as the experiments that `fit` takes."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.expressions.formulas import Evaluator, names_in
from abio_env.names import did_you_mean, letters
from abio_env.theories import Intervention, Protocol, TheoryError
from abio_env.theories.equations import MAX_POSITED, Equations
from abio_env.theories.fitting.data import MAX_READINGS
from abio_env.theories.notation import Theory
from abio_env.theories.protocol import MODES, ModeName
from abio_harness.common.csv_file import Table, read_table
from abio_harness.common.terminal import warn

_TIME = re.compile(r"(time([ _/].*)?|t)", re.I)
_EXPERIMENT = re.compile(r"(experiment|exp|condition|run|sample)([ _]?(id|name))?", re.I)
_UNIT = re.compile(r"(?<=\S)\s*(\(.*\)|\[.*\])$")
_AMOUNT_UNIT = re.compile(r"[(\[]\s*([fpnumk]?(M|mol|g)(/\w+)?)\s*[)\]]$")
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.I)
_MAX_EXPERIMENTS = 1000
_AGREE = 6.0  # the widest range, in standard deviations, of readings of one level


class Entry(NamedTuple):
    """One number of the table."""

    experiment: str
    time: float
    name: str
    value: float
    mode: ModeName | None  # None for a reading


class Experiment(NamedTuple):
    protocol: Protocol
    readings: dict[str, Floats]
    times: Floats


class TimeCourses(NamedTuple):
    starts: dict[str, float]  # of the molecules whose start is not to be fitted
    experiments: dict[str, Experiment]


def read_time_courses(
    path: Path, theory: Theory, noise: float, fixed: Collection[str], mark: str | None
) -> TimeCourses:
    """`fixed` names starts that must not be fitted, and `mark` is the decimal one, if known."""
    try:
        table = read_table(path, lambda heading: bool(_TIME.fullmatch(_bare(heading))))
        if table is None:
            raise ValueError("it needs a row of headings, with `time` and the molecules' names")
        return _time_courses(list(_entries(table, theory, mark)), theory, noise, fixed)
    except TheoryError:
        raise
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def _bare(heading: str) -> str:
    """Without a unit, or the brackets that mean a concentration."""
    return " ".join(_UNIT.sub("", heading).strip("[]").split())


def _molecules(theory: Theory) -> list[str]:
    reacting = (name for each in theory.reactions for name in (*each.reactants, *each.products))
    return [
        name for name in dict.fromkeys([*reacting, *theory.rates]) if name not in theory.boundary
    ]


def _column(heading: str, theory: Theory) -> tuple[str, ModeName | None] | None:
    """Whose column it is, and what it does. A name that no equation changes can only be set."""
    verb, _, name = _bare(heading).rpartition(" ")
    mode = next((mode for mode in MODES if mode == verb.lower()), None)
    alike = [each for each in theory.names if each.lower() == name.lower()]
    if (verb and not mode) or not (name in alike or len(alike) == 1):
        if mode:
            raise ValueError(f"the theory has no {name[:40]}{did_you_mean(name, theory.names)}")
        return None
    name = name if name in alike else alike[0]
    if name in theory.rules:
        raise ValueError(
            f"the column {heading[:40]} names a formula, and only molecules are fitted"
        )
    return name, mode or (None if name in _molecules(theory) else "set")


def _leave_out(heading: str, theory: Theory, tabled: Collection[str]) -> None:
    """A misspelt column is refused, since a fit without it would look as good and be wrong."""
    verb, _, name = _bare(heading).rpartition(" ")
    problem = f"the column {heading[:40]!r} names nothing in the theory"
    if verb and name in theory.names:
        hint = did_you_mean(verb, MODES)
    else:
        hint = did_you_mean(_bare(heading), {*_molecules(theory), *theory.values} - {*tabled})
    if hint:
        raise ValueError(f"{problem}{hint}: rename it, or delete it")
    warn(f"abio: {problem}, and is left out")


def _entries(table: Table, theory: Theory, mark: str | None) -> Iterator[Entry]:
    bare = list(map(_bare, table.headings))
    clocks = [place for place, name in enumerate(bare) if _TIME.fullmatch(name)]
    clocks = [place for place in clocks if bare[place] not in theory.names] or clocks
    labels = [place for place, name in enumerate(bare) if _EXPERIMENT.fullmatch(name)]
    if len(clocks) > 1:
        raise ValueError("it has two columns of times: put the experiments one under the other")
    filled = {
        place: _column(heading, theory)
        for place, heading in enumerate(table.headings)
        if place not in (*clocks, *labels) and any(row[place].text for row in table.rows)
    }
    columns = {place: column for place, column in filled.items() if column}
    for place in sorted(filled.keys() - columns):
        _leave_out(table.headings[place], theory, {name for name, _ in columns.values()})
    units: dict[str, str] = {}
    for place, (name, mode) in columns.items():
        heading = re.sub("[\u00b5\u03bc]", "u", table.headings[place]).replace("L", "l")
        unit = _AMOUNT_UNIT.search(heading)
        if unit and mode != "feed" and units.setdefault(name, unit[1]) != unit[1]:
            raise ValueError(f"{name} is in {units[name]} and in {unit[1]}: convert to one unit")
    cells = (row[place] for row in table.rows for place in (*clocks, *columns))
    numbers, label = table.numbers(cells, mark), [""] * len(labels)
    for row in table.rows:
        for cell in (row[place] for place in labels if _SUMMARY.fullmatch(row[place].text)):
            raise ValueError(f"{cell} looks like a summary: delete the row, or rename it")
        # A merged cell is saved in its first row alone.
        label = [row[place].text or above for place, above in zip(labels, label, strict=True)]
        time = numbers[row[clocks[0]].text]
        for place, (name, mode) in columns.items():
            if math.isnan(value := numbers[row[place].text]):
                continue
            if not time >= 0:
                raise ValueError(f"{row[clocks[0]]} must be a time of 0 or more")
            if mode and value < 0:
                raise ValueError(f"{row[place]} must be 0 or more")
            yield Entry(" ".join(label), time, name, value, mode)


def _time_courses(
    entries: Sequence[Entry], theory: Theory, noise: float, fixed: Collection[str]
) -> TimeCourses:
    if not any(entry.time and not entry.mode for entry in entries):
        raise ValueError(f"it has no readings after time 0 of {', '.join(_molecules(theory))}")
    grouped, firsts = defaultdict(list), defaultdict(list)
    for entry in entries:
        grouped[entry.experiment].append(entry)
        if not entry.time and entry.mode in (None, "set", "hold"):
            firsts[entry.name].append(max(entry.value, 0.0))
    if len(grouped) > _MAX_EXPERIMENTS:
        raise ValueError(f"it is over the limit of {_MAX_EXPERIMENTS:,} experiments")
    spellings: dict[str, str] = {}
    for label in grouped:
        if (first := spellings.setdefault(letters(label).strip("."), label)) != label:
            warn(f"abio: {first[:40]!r} and {label[:40]!r} are taken for two experiments")

    molecules, acted_on = _molecules(theory), {entry.name for entry in entries if entry.mode}
    tabled = {
        name: firsts[name][0] if firsts[name] else math.nan
        for name in dict.fromkeys([*molecules, *sorted(acted_on)])
        if name not in theory.values or name not in molecules
    }
    written = {  # given as known, since a theory may have more molecules than it may posit
        name: Evaluator(theory.functions).value(formula, lambda name, line: math.nan)
        for name, formula in theory.values.items()
        if name in molecules and not names_in(formula.tree)
    }
    numbers = {name: value for name, value in written.items() if isinstance(value, float)}
    equations = Equations(theory, tabled | numbers)
    starts = dict(zip(equations.molecules, equations.start.tolist(), strict=True))
    # A start that the theory guesses is fitted, as long as all experiments share it.
    starts = {
        name: level
        for name, level in starts.items()
        if name in (*tabled, *acted_on, *fixed) or not level or not _agree(firsts[name], noise)
    }
    if len(equations.molecules) - len(starts) > MAX_POSITED:
        raise ValueError(f"over {MAX_POSITED} starts would be fitted: keep some with --fix")
    experiments = {}
    for label, own in grouped.items():
        try:
            experiments[label] = _experiment(own, starts, tabled, noise)
        except ValueError as error:
            raise ValueError(f"experiment {label[:40]!r}: {error}" if label else error) from None
    return TimeCourses(starts, experiments)


def _agree(levels: Sequence[float], noise: float) -> bool:
    return not levels or max(levels) <= min(levels) * math.exp(min(_AGREE * noise, 10.0))


def _experiment(
    entries: Sequence[Entry], starts: Mapping[str, float], needed: Collection[str], noise: float
) -> Experiment:
    """Each time ends a turn, and each replicate ends a further turn, of no length."""
    at_zero, readings, repeats = defaultdict(list), {}, Counter[tuple[float, str]]()
    for _, time, name, value, _ in (entry for entry in entries if not entry.mode):
        if not time and name in starts:
            at_zero[name].append(max(value, 0.0))
        else:
            readings[time, repeats[time, name], name] = value
            repeats[time, name] += 1
    actions = [entry for entry in entries if entry.mode]
    ends = sorted({key[:2] for key in readings} | {(entry.time, 0) for entry in actions})
    if len(ends) * (len(starts) + len({name for _, name in repeats})) > MAX_READINGS:
        raise ValueError(f"it is over the limit of {MAX_READINGS:,} times by molecules")
    turns = {end: turn for turn, end in enumerate(ends, 1)}
    table = {name: np.full(len(ends) + 1, np.nan) for _, name in repeats}
    for (time, repeat, name), value in readings.items():
        table[name][turns[time, repeat]] = value

    dosed = {entry.name for entry in actions if not entry.time and entry.mode in ("set", "hold")}
    for name in needed:
        if name not in (*at_zero, *dosed):
            raise ValueError(f"{name} has no start: give one at time 0, or in the theory")
    for name, levels in at_zero.items():
        later = [value for (_, _, other), value in readings.items() if other == name]
        if not _agree([level + noise * max(*later, *levels, 0.0) for level in levels], noise):
            both = f"{name} is both {min(levels):g} and {max(levels):g} at time 0"
            raise ValueError(f"{both}: tell experiments apart by a column named `experiment`")
    steps = [Intervention(0, name, float(np.mean(levels))) for name, levels in at_zero.items()]
    after = {time: turn for (time, _), turn in turns.items()}  # the last reading at that time
    for _, time, name, value, mode in actions:
        if mode and after[time] < len(ends) and (value or mode != "release"):
            steps += [Intervention(after[time], name, value, mode)]
    protocol = Protocol(turns=len(ends), interventions=steps if ends else ())
    return Experiment(protocol, table, np.array([0.0, *(time for time, _ in ends)]))
