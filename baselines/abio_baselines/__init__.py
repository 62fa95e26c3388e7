"""Blind, reference, PPO and language-model agents."""

from abio_baselines import references, scientist
from abio_baselines.context import Agent, AgentContext, Factory
from abio_baselines.references.fixed_design import Linear
from abio_baselines.references.insider import Insider
from abio_baselines.scripted import blind, habits
from abio_baselines.scripted.pursue_target import PursueTarget
from abio_baselines.scripted.teacher import Teacher

__all__ = ["AGENTS", "BLIND", "AgentContext", "references"]

_BLIND_AGENTS: dict[str, Factory] = {
    "idle": blind.Idle,
    "random": blind.Random,
    "constant": blind.Constant,
    "biggest": blind.Biggest,
    "max-pull": blind.MaxPull,
}
BLIND = tuple(_BLIND_AGENTS)


def _generalist(context: AgentContext) -> Agent:
    """Our graph network, as trained on core-v1. It needs the `rl` extra."""
    from abio_baselines.generalist import load_agent

    return load_agent(context)


# All but `generalist`, which plays the Graph view, read the typed view.
AGENTS: dict[str, Factory] = {
    "reference": scientist.reference,
    "watcher": scientist.watcher,
    "tinkerer": scientist.tinkerer,
    "generalist": _generalist,
    **_BLIND_AGENTS,
    "insider": Insider,
    "linear": Linear,
    "teacher": Teacher,
    "pursue-target": PursueTarget,
    "pursue-report": habits.PursueReport,
    "measure-commit": habits.MeasureCommit,
    "survey-commit": habits.SurveyCommit,
    "knockout-commit": habits.KnockoutCommit,
    "act-commit": habits.ActCommit,
    "careful-commit": habits.CarefulCommit,
    "heuristic-commit": habits.HeuristicCommit,
    "assay-commit": habits.AssayCommit,
    "assay-unwatched": habits.AssayUnwatched,
    "follow-priority": habits.FollowPriority,
    "follow-trends": habits.FollowTrends,
}
