"""Blind, reference, PPO and language-model agents."""

from abio_baselines import blind, references, scientist, scripted
from abio_baselines.context import AgentContext, Factory
from abio_baselines.pursue_target import PursueTarget
from abio_baselines.references.theorize import Linear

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
    "linear": Linear,
    "pursue-target": PursueTarget,
    "pursue-report": scripted.PursueReport,
    "measure-commit": scripted.MeasureCommit,
    "survey-commit": scripted.SurveyCommit,
    "knockout-commit": scripted.KnockoutCommit,
    "act-commit": scripted.ActCommit,
    "careful-commit": scripted.CarefulCommit,
    "heuristic-commit": scripted.HeuristicCommit,
    "assay-commit": scripted.AssayCommit,
    "assay-unwatched": scripted.AssayUnwatched,
    "follow-priority": scripted.FollowPriority,
    "follow-trends": scripted.FollowTrends,
}
