"""Where a theory is right and wrong: each unseen molecule, and each direct influence."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.theories.mechanism import Blocking, Match, match

STATUSES = ("found", "missed", "spurious", "wrong_sign")

_FOUND = 0.25  # the least credit at which a posited molecule is taken for an unseen one
_PROBES = (0.25, 2.0, 4.0)  # the levels, relative to rest, at which a seen cause is tried
_INFLUENCE = 0.02  # of the target's scale in a turn: a smaller change is no influence

Pair = tuple[str, str]
Json = dict[str, Any]


class Behaviour(NamedTuple):
    """What one theory's molecules do. Its seen molecules come first, in the exam's order."""

    seen: list[str]
    effects: dict[str, Floats]  # of each posited molecule that has any
    courses: dict[str, Floats]  # of the same, over the doses of every seen molecule
    influences: dict[Pair, Floats]  # by cause and target: the change in d/dt at each probe


def behaviour_of(blocking: Blocking) -> Behaviour:
    """A posited molecule's scale is arbitrary, so it is tried over the range that it takes."""
    simulator, rest = blocking.simulator, blocking.specimen.rest
    names, start = simulator.equations.molecules, simulator.start
    levels = np.concatenate([blocking.free(dosed) for dosed in rest])
    effects = blocking.effects()
    courses = {name: levels[:, names.index(name)] for name in effects}
    probes = {name: np.multiply(_PROBES, level) for name, level in rest.items()}
    scales = dict(rest)
    for name, course in courses.items():
        probes[name] = np.linspace(course.min(), course.max(), len(_PROBES))
        scales[name] = float(np.ptp(course))
    influences, at_rest = {}, simulator.derivatives(start)
    with np.errstate(all="ignore"):
        for cause, tried in probes.items():
            moved = np.tile(start, (len(tried), 1))
            moved[:, names.index(cause)] = tried
            changes = [simulator.derivatives(each) - at_rest for each in moved]
            by_target = dict(zip(names, np.transpose(changes), strict=True))
            for target, scale in scales.items():
                change = np.nan_to_num(by_target[target] * blocking.specimen.turn_length / scale)
                if target != cause and np.abs(change).max() > _INFLUENCE:
                    influences[cause, target] = np.clip(change, -1e6, 1e6)
    return Behaviour(list(rest), effects, courses, influences)


def diagnose(true: Behaviour, theory: Behaviour, kinds: Mapping[Pair, str]) -> Json:
    """Entries use the true names, but for a spurious molecule, which has only the theory's."""
    found = _close(true.effects, theory.effects)
    opposed = _close(
        {name: each for name, each in true.effects.items() if name not in found},
        {
            name: -each
            for name, each in theory.effects.items()
            if all(name != pair.posited for pair in found.values())
        },
    )
    pairs = found | opposed
    names = dict(zip(theory.seen, true.seen, strict=True))
    names |= {pair.posited: pair.unseen for pair in pairs.values()}
    unseen = [
        {
            "name": name,
            "kind": _role(name, true, kinds),
            "status": "found" if name in found else "wrong_sign" if name in opposed else "missed",
            "posited": pairs[name].posited if name in pairs else None,
            "credit": found[name].credit if name in found else 0.0,
        }
        for name in true.effects
    ]
    for name in theory.effects:
        if name not in names:
            names[name] = f"{name} (posited)"  # so that it is never taken for a true molecule
            entry = {"name": names[name], "kind": None, "status": "spurious", "posited": name}
            unseen.append(entry | {"credit": 0.0})

    # A posited molecule may fall where the real one rises, and explain the data just as well.
    with np.errstate(all="ignore"):
        inverted = {
            pair.posited
            for pair in pairs.values()
            if np.cov(true.courses[pair.unseen], theory.courses[pair.posited])[0, 1] < 0
        }
    claimed = {
        (names[cause], names[target]): (
            change[:: -1 if cause in inverted else 1] * (-1 if target in inverted else 1)
        )
        for (cause, target), change in theory.influences.items()
    }
    entries = [
        _influence(pair, true.influences.get(pair), claimed.get(pair), kinds)
        for pair in true.influences | claimed
    ]
    return {"unseen": unseen, "influences": entries}


def tally(diagnosis: Json) -> dict[str, float]:
    """Counts by status, and for each kind that the world has, how many it has and were missed."""
    counts = Counter(
        {f"{part}_{each}": 0 for part in ("unseen", "influences") for each in STATUSES}
    )
    for part in ("unseen", "influences"):
        for entry in diagnosis[part]:
            counts[f"{part}_{entry['status']}"] += 1
            if kind := entry["kind"]:
                counts[f"true_{kind}"] += 1
                counts[f"missed_{kind}"] += entry["status"] != "found"
    return dict(counts)


def _close(true: dict[str, Floats], claimed: dict[str, Floats]) -> dict[str, Match]:
    return {pair.unseen: pair for pair in match(true, claimed) if pair.credit >= _FOUND}


def _role(unseen: str, true: Behaviour, kinds: Mapping[Pair, str]) -> str:
    drivers = {cause for cause, target in true.influences if target == unseen}
    if (unseen, unseen) in kinds:
        return "memory"
    if any((unseen, driver) in true.influences for driver in drivers):
        return "feedback"
    return "relay" if len(drivers) == 1 else "junction"


def _influence(
    pair: Pair, true: Floats | None, claimed: Floats | None, kinds: Mapping[Pair, str]
) -> Json:
    def sign(change: Floats | None) -> int:
        return 0 if change is None else 1 if change[1:].sum() > 2 * change[0] else -1

    if true is None or claimed is None:
        status = "spurious" if true is None else "missed"
    else:
        status = "found" if true @ claimed > 0 else "wrong_sign"
    return {
        "cause": pair[0],
        "target": pair[1],
        "kind": None if true is None else kinds.get(pair, "other"),
        "status": status,
        "sign": sign(true),
        "theory_sign": sign(claimed),
    }
