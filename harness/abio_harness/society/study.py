"""A society as a kind of trial: played into traces, measured, and replayed from them."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from abio_env.society import World
from abio_env.society.setting.scenario import bundled_scenarios, load_scenario
from abio_env.society.setting.versions import VERSIONS
from abio_env.tasks.dials import DialError
from abio_harness.config.spec import ModelSpec
from abio_harness.lab_trial.trial import SCORE_TOLERANCE
from abio_harness.society import assays, trace
from abio_harness.society.dials import CONTROLS, StudyDials, read_study_dials
from abio_harness.society.driver import Driver, Json, ReplayError
from abio_harness.society.endpoints import Measurements
from abio_harness.society.ledger_check import check_planned, check_unplanned
from abio_harness.society.policies import build_policy, check_policy
from abio_harness.society.sections import picture, sections
from abio_harness.trials.failures import failure
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

__all__ = ["sections"]

TASK, ENDING = "society", "ticks"
TASKS = tuple(f"{TASK}-v{number}" for number in range(len(VERSIONS)))  # by version
_LATER_METRICS = ("refusals", "rejected_requests")  # the first release's records lack them

Attach = Callable[[Driver], None]  # gives a new driver its policy or planner
Ticks = Callable[[Path, Driver], Iterator[Json]]


def task_name(name: str) -> str:
    """The proper name of a version of the society. A bare name means the newest."""
    name = TASKS[-1] if name.lower() == TASK else name.lower()
    if name not in TASKS:
        raise ValueError(f"the society's versions are {', '.join(TASKS)}, not {name!r:.40}")
    return name


def dials_of(trial: Trial) -> StudyDials:
    return read_study_dials(trial.local_dials | {"version": TASKS.index(trial.task)})


def default_dials(task: str) -> dict[str, Any]:
    return {}


def names_file(task: str, dial: str, value: Any) -> bool:
    return dial == "scenario" and value not in bundled_scenarios()


def configure(task: str, dials: dict[str, Any]) -> dict[str, Any]:
    if "version" in dials:
        raise DialError("version", f"a spec names the version in its task, as in {TASKS[-1]}")
    checked = read_study_dials(dials)
    if names_file(task, "scenario", checked.scenario) and Path(checked.scenario).is_file():
        raise DialError("scenario", "name the scenario's folder, so that the run can keep it all")
    load_scenario(checked.scenario)
    return checked.model_dump(mode="json")


def traces(trial: Trial) -> list[tuple[Path, StudyDials]]:
    """For each world of a trial, where its trace goes, and its dials."""
    worlds = dials_of(trial).worlds()
    folder = (trial.places.folder or Path()) / "traces"
    return [
        (folder / f"{trial.key}{f'-{number}' if len(worlds) > 1 else ''}.jsonl.gz", dials)
        for number, dials in enumerate(worlds)
    ]


def drivers(trial: Trial) -> Iterator[tuple[Path, Driver]]:
    """Each trace's world, at its start and with no policy or planner."""
    return ((path, Driver(trial.world_seed, dials)) for path, dials in traces(trial))


def attach_policy(trial: Trial, driver: Driver) -> None:
    driver.policy = build_policy(trial, driver.world)


def rehearse(trial: Trial) -> None:
    check_policy(trial, next(drivers(trial))[1].world)


def play(trial: Trial, attach: Attach | None = None, ticks: Ticks = trace.record) -> Record:
    started = time.perf_counter()

    def controlled(path: Path, driver: Driver) -> Iterator[Json]:
        (attach or partial(attach_policy, trial))(driver)
        return ticks(path, driver)

    try:
        result = _measure(trial, controlled)
    except (OSError, ReplayError):
        raise  # a full disk or an edited trace stops the run, and is no failure of the agent's
    except (Exception, SystemExit) as error:
        result = failure(trial, error)
    cost = None if trial.agent.factory else 0.0
    seconds = round(time.perf_counter() - started, 4)
    return trial.record(env_id=env_id(trial), cost_usd=cost, seconds=seconds, **result)


def replay(trial: Trial, record: Record) -> str | None:
    if record.terminal_reason != ENDING:
        return f"it ends in {record.terminal_reason}, and a society in {ENDING}"
    if record.env_id != env_id(trial):
        return f"its env_id is not {env_id(trial)}"
    check = check_planned if isinstance(trial.agent, ModelSpec) else check_unplanned
    try:
        result = _measure(trial, partial(trace.replay, before=check))
    except ReplayError as error:
        return str(error)
    if invented := record.metrics.keys() - result["metrics"].keys():
        return f"its metric {min(invented)!r:.60} is not one that the replay measures"
    stored = dict.fromkeys(_LATER_METRICS, 0.0) | record.metrics | {"score": record.score}
    for name, value in (result["metrics"] | {"score": result["score"]}).items():
        claimed = stored.get(name)
        if claimed is None or not math.isclose(claimed, value, abs_tol=SCORE_TOLERANCE):
            return f"its {name} is {claimed}, the replay's {value:.6g}"
    for name in ("traces", "digests", "lineage"):
        if record.extra(name) != result[name]:
            return f"its field {name} is not the replay's"
    if not _same_losses(record.extra("knockouts"), result["knockouts"]):
        return "its field knockouts is not the replay's"
    return None


def env_id(trial: Trial) -> str:
    return VERSIONS[TASKS.index(trial.task)].env_id


def _same_losses(stored: list[Json], found: list[Json]) -> bool:
    def agree(claimed: Any, value: Any) -> bool:
        if isinstance(claimed, float) and isinstance(value, float):
            return math.isclose(claimed, value, abs_tol=SCORE_TOLERANCE)
        return bool(claimed == value)

    return len(stored) == len(found) and all(
        entry.keys() == loss.keys() and all(agree(entry[key], loss[key]) for key in loss)
        for entry, loss in zip(stored, found, strict=True)
    )


def detail(trial: Trial, record: Record) -> dict[str, Any]:
    """What a report shows of a trial. For a control, the picture is of its first solo world."""
    dials, shown = dials_of(trial), dict[str, Any]()
    plans: list[Json] = []
    artifacts: list[Json] = []
    for path, driver in drivers(trial):
        plans += _plans(path, driver)
        artifacts += _artifacts(driver.world)
        if not shown:
            shown["image"] = picture(driver.world)
            if dials.treatment in CONTROLS:
                shown["scope"] = (
                    f"Each of the {dials.population} agents had a world to itself, and the score "
                    f"is that of {CONTROLS[dials.treatment]}. The picture is the world of "
                    f"{driver.world.names.agents[0]} alone. The tables list every world's "
                    "artifacts, plans and programs."
                )
    tables = {"Artifacts at the end": artifacts, "Plans": plans}
    tables |= {"Programs": record.extra("lineage"), "Knockouts": record.extra("knockouts")}
    return shown | {"tables": {title: rows for title, rows in tables.items() if rows}}


def _plans(path: Path, driver: Driver) -> list[Json]:
    """Replay a trace to its end, and list the plans that were made in it."""
    return [
        {"tick": entry["tick"], "agent": driver.world.names.agents[decision["agent"]]}
        | {"goal": decision.get("research", {}).get("goal"), "error": decision.get("error")}
        | {"plan": ", ".join(action["op"] for action in decision["plan"])}
        | _thinking(decision)
        for entry in trace.replay(path, driver)
        for decision in entry.get("decisions", ())
    ]


def _thinking(decision: Json) -> Json:
    reply = decision.get("call", {}).get("reply") or {}
    return {"thinking": reply["thinking"]} if reply.get("thinking") else {}


def _artifacts(world: World) -> list[Json]:
    keys = ("id", "tick", "builder", "performance", "health")
    return [{key: each[key] for key in keys} | each["sustained"] for each in world.artifacts()]


def _measure(trial: Trial, ticks: Ticks) -> Json:
    """Take each world through its ticks, played or replayed, and make the record's fields."""
    dials = dials_of(trial)
    pooled: Measurements | None = None
    results: list[tuple[dict[str, float], list[Json]]] = []
    fields: Json = {"traces": [], "digests": [], "lineage": []}
    totals: dict[str, float] = defaultdict(float)
    for path, driver in drivers(trial):
        measured = Measurements(dials)
        for _ in ticks(path, driver):
            measured.add_tick(driver.world)
        fields["traces"].append(f"{path.parent.name}/{path.name}")
        fields["digests"].append(driver.world.digest())
        fields["lineage"] += _programs(driver.world)
        counts = {"calls": driver.calls, **driver.failures, "human_actions": driver.human_actions}
        for name, count in counts.items():
            totals[name] += count
        if dials.remove:
            reduced = assays.without(path, trial.world_seed, dials, dials.remove)
            totals["score_after_removal"] = reduced.score
        if dials.treatment != "pooled":
            results.append(measured.endpoints())
        elif pooled:
            pooled.pool(measured)
        else:
            pooled = measured
    results = [pooled.endpoints()] if pooled else results
    # Of solo worlds, the best counts for each endpoint on its own.
    metrics = {name: max(values[name] for values, _ in results) for name in results[0][0]}
    metrics |= totals
    losses = max(results, key=lambda result: result[0]["score"])[1]
    score = metrics.pop("score")
    return dict(fields, score=score, metrics=metrics, knockouts=losses, terminal_reason=ENDING)


def _programs(world: World) -> list[Json]:
    keys = ("id", "parent", "author", "tick", "depth")
    return [{key: program[key] for key in keys} for program in world.lineage()]
