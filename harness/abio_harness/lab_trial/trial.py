"""The lab as a kind of trial: rehearsed, played and replayed."""

import asyncio
import copy
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import gymnasium as gym

from abio_baselines import AGENTS, AgentContext
from abio_baselines.graph_teacher import GraphPlayer
from abio_baselines.scientist import Scientist
from abio_baselines.scripted.teammate import Teammate
from abio_env import Commit, DialError
from abio_env.tasks.plan import Plan
from abio_env.tasks.registry import all_tasks, get_task, short_label, task_of
from abio_env.theories import screening
from abio_harness.config.spec import CommandSpec, MeteredSpec, ModelSpec
from abio_harness.lab_trial.episode import Episode, metrics_of, outcome_of, prober_for
from abio_harness.lab_trial.old_records import actions_as_played, had_old_grader, is_commit
from abio_harness.lab_trial.probes import Prober
from abio_harness.lab_trial.self_reports import LedgerReports, check_cost, cost_of, usage_of
from abio_harness.lab_trial.team import MemberLab, TeamAgent, TeamLab, all_played_by
from abio_harness.trials.agents import find_factory
from abio_harness.trials.failures import failure
from abio_harness.trials.grid import Trial, derive_seed
from abio_harness.trials.records import Record

Env = gym.Env[Any, Any]
Build = Callable[[AgentContext, Env], Any]
Replayed = tuple[Env, dict[str, Any]]

SCORE_TOLERANCE = 1e-4  # replay must hold on another CPU


def task_name(name: str) -> str:
    return get_task(name).label


def default_dials(task: str) -> dict[str, Any]:
    return {"split": "test"}


def names_file(task: str, dial: str, value: Any) -> bool:
    field = get_task(task).dials.model_fields.get(dial)
    if field is None or value is None:
        return False
    return dial == "sbml" or Path in (field.annotation, *get_args(field.annotation))


def configure(task: str, dials: dict[str, Any]) -> dict[str, Any]:
    values = get_task(task).configure(**dials).dials
    if values.reward != "score":
        # A dense reward tells true levels, so no scored agent is ever handed a reward.
        raise DialError("reward", "it is for training: a trial has a score and no reward")
    return values.model_dump(mode="json")


def sections(run: object) -> list[Any]:
    return []


def env_id(trial: Trial) -> str:
    return get_task(trial.task).env_id(trial.agent.plays_in)


def plan_of(trial: Trial) -> Plan:
    return get_task(trial.task).configure(**trial.local_dials).plan


def takes_theory(env: Env) -> bool:
    """Only such a task has the fit tool."""
    return bool(env.get_wrapper_attr("setup").plan.samples)


def make_env(trial: Trial, view: str) -> Env:
    if trial.agent.team:  # Each member has its own view.
        return TeamLab(trial)
    # Given an id in place of its spec, Gymnasium would warn of every version but the newest.
    spec = gym.spec(get_task(trial.task).env_id(view))
    return gym.make(spec, disable_env_checker=True, **trial.local_dials)


def context_for(trial: Trial, env: Env, seed: int | None = None) -> AgentContext:
    seed = trial.agent_seed if seed is None else seed
    # The agent gets its own seeded action space, so that sampling from it is reproducible.
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    spaces = env.observation_space, actions
    return AgentContext(trial.task, trial.agent.plays_in, *spaces, seed, *trial.gateway.values())


def _builder(trial: Trial, reporters: list[Any]) -> Build:
    """Each agent that it builds from a user's factory is added to `reporters`."""
    factory = find_factory(trial, AGENTS)
    if trial.agent.is_held_to_graph:
        return partial(GraphPlayer, factory)

    def build(context: AgentContext, _: Env) -> Any:
        agent = factory(context)
        if trial.agent.factory:
            reporters.append(agent)
        return agent

    return build


def _team_builder(
    trial: Trial, model: Build | None, reporters: list[Any], reports: LedgerReports | None
) -> Build:
    members = [all_played_by(trial, member) for member in trial.agent.members]
    builds = [model if isinstance(x.agent, ModelSpec) else _builder(x, reporters) for x in members]

    def build_team(_: AgentContext, env: Any) -> TeamAgent:
        agents = {}
        for name, member, build in zip(env.entries, members, builds, strict=True):
            assert build is not None
            own, seed = MemberLab(env, name), derive_seed(trial.agent_seed, name) % 2**32
            agents[name] = build(context_for(member, own, seed), own)
            if member.agent.source == "builtin" and isinstance(agents[name], Scientist):
                # With one seed, those who have heard the same readings make the same plans.
                agents[name] = Teammate(build(context_for(member, own, trial.agent_seed), own))
        return TeamAgent(env, agents, reports)

    return build_team


def rehearse(trial: Trial) -> None:
    for member in trial.agent.members:
        if isinstance(member, CommandSpec):
            with make_env(trial, "text") as env:
                env.reset(seed=trial.world_seed)
        elif not isinstance(member, ModelSpec):
            _rehearse(all_played_by(trial, member))


def _rehearse(trial: Trial) -> None:
    build = _builder(trial, [])
    with make_env(trial, trial.agent.plays_in) as env:
        env.reset(seed=trial.world_seed)
        rehearse_probes(trial, env)
        # A user's factory may be slow or cost money, so only a trial calls it.
        if not trial.agent.factory:
            build(context_for(trial, env), env)


def rehearse_probes(trial: Trial, env: Env) -> Prober:
    prober = prober_for(trial, env)
    for _, question in prober.probes:
        if hits := env.get_wrapper_attr("audit")(question):
            raise ValueError(f"a probe's question would reveal {', '.join(hits)}")
    return prober


def play(trial: Trial, build: Build | None = None, reports: LedgerReports | None = None) -> Record:
    """Play one episode with the spec's agent, or with one from `build`, which audits itself."""
    started, computed = time.perf_counter(), _cpu_seconds()
    # Outside the `try`: a worker that lacks the agent or a file stops the run, scoring nobody.
    audits, team = build is None, trial.agent.team
    reporters = reports.agents if reports else []
    if team:
        build = _team_builder(trial, build, reporters, reports)
    build = build or _builder(trial, reporters)
    episode = Episode(make_env(trial, trial.agent.plays_in), audits or bool(team))
    if not isinstance(trial.agent, MeteredSpec):  # The gate holds those to the limit.
        episode.check_cost = partial(check_cost, reporters, trial.spec.trial_cost_usd)
    with episode.env as env:
        try:
            observation, info = episode.begin(trial)
            episode.agent = build(context_for(trial, env), env)
            result = episode.finish(observation, info)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            result = failure(trial, error) | {"brief": episode.brief}
            if isinstance(env, TeamLab) and episode.agent:
                result["failed_member"] = env.team.agent_selection
        result |= episode.conduct()
    if usage := usage_of(reporters):
        result["usage"] = usage
    return trial.record(
        env_id=env_id(trial),
        cost_usd=cost_of(reporters) if trial.agent.factory else 0.0,
        seconds=round(time.perf_counter() - started, 4),
        cpu_seconds=round(_cpu_seconds() - computed, 4) if audits else None,
        **result,
    )


def _cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _replayed(trial: Trial, record: Record) -> Replayed:
    """The env after the record's actions, or as many as it takes, and its last info."""
    env = make_env(replace(trial, task=task_of(record.env_id)[0].label), "typed")
    actions = actions_as_played(record)
    if not had_old_grader(record):
        return env, _play_through(env, trial, actions)
    with screening.waived():
        info = _play_through(env, trial, actions)
        if actions and is_commit(actions[-1]) and info.get("terminal_reason") != "committed":
            # The theory has no one meaning, so it counts as no answer.
            info = _play_through(env, trial, [*actions[:-1], Commit(None)])
    return env, info


def _play_through(env: Env, trial: Trial, actions: list[Any]) -> dict[str, Any]:
    _, info = env.reset(seed=trial.world_seed)
    for action in actions:
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            break
    return info


def corrections(trial: Trial, record: Record) -> dict[str, Any]:
    """The fields in which today's grader differs from that of a record that `had_old_grader`."""
    env, info = _replayed(trial, record)
    score, metrics = float(info["score"]), metrics_of(env)
    if abs(score - record.score) <= SCORE_TOLERANCE and _agree(record.metrics, metrics):
        return {}
    return {"score": score, "metrics": metrics, "regraded_from": record.score}


def replay(trial: Trial, record: Record, replayed: Replayed | None = None) -> str | None:
    # The id decides the version, since a bare name of 0.1.0 meant whichever was registered last.
    task, view = get_task(trial.task), trial.agent.plays_in
    bare = short_label(trial.task) if record.package_version == "0.1.0" else trial.task
    versions = [each for each in all_tasks().values() if each.name == bare] or [task]
    if record.env_id not in (each.env_id(view) for each in versions if view in each.views):
        return f"it was played on {record.env_id}, which is not this trial's id"
    env, info = replayed or _replayed(trial, record)
    transcript = env.get_wrapper_attr("transcript")
    if len(transcript) < len(record.actions):
        return f"the replay ends after {len(transcript)} of its {len(record.actions)} actions"
    pairs = zip(record.actions, transcript, strict=True)
    if trial.agent.team and any(own["member"] != x["action"]["member"] for own, x in pairs):
        return "its members move out of turn"
    if "terminal_reason" not in info:
        return "its actions do not end the episode"
    if info["terminal_reason"] != record.terminal_reason:
        return f"it ends as {record.terminal_reason}, the replay as {info['terminal_reason']}"
    if abs(info["score"] - record.score) > SCORE_TOLERANCE:
        return f"its score is {record.score:.6g}, the replay's {info['score']:.6g}"
    metrics = metrics_of(env)
    if odd := sorted(metrics.keys() ^ record.metrics.keys()):
        return f"its metrics are not the replay's: only one of the two has {odd[0]:.60}"
    for name, value in metrics.items():
        if not _agree(record.metrics[name], value):
            return f"its {name} is {record.metrics[name]}, the replay's {value}"
    if not _agree(record.extra("outcomes"), [outcome_of(attempt) for attempt in transcript]):
        return "its actions have other outcomes in the replay"
    return None


def _agree(stored: Any, fresh: Any) -> bool:
    """Equal but for rounding, and for the wording of a reason."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        compared = fresh.keys() - {"reason"}
        return stored.keys() == fresh.keys() and all(_agree(stored[k], fresh[k]) for k in compared)
    if isinstance(stored, list) and isinstance(fresh, list):
        return len(stored) == len(fresh) and all(map(_agree, stored, fresh))
    if isinstance(stored, float) and isinstance(fresh, float):
        return math.isclose(stored, fresh, rel_tol=1e-3, abs_tol=SCORE_TOLERANCE)
    return bool(stored == fresh)


def detail(trial: Trial, record: Record) -> dict[str, Any]:
    env, info = _replayed(trial, record)
    shown = {"brief": env.get_wrapper_attr("brief"), "truth": env.get_wrapper_attr("truth")()}
    shown["replay"] = partial(replay, replayed=(env, info))
    return shown | {"tables": env.tables()} if isinstance(env, TeamLab) else shown
