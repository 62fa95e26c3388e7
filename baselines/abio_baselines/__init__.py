"""Blind, reference, PPO and language-model agents."""

from abio_baselines import references, scientist
from abio_baselines.context import AgentContext, Factory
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

# Every built-in agent reads the typed view.
AGENTS: dict[str, Factory] = {
    "reference": scientist.reference,
    "watcher": scientist.watcher,
    "tinkerer": scientist.tinkerer,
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
