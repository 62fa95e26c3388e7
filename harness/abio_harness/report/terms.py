"""What the names of columns and metrics mean. A page says so wherever it shows one."""

from collections.abc import Iterable

_TERMS = {
    "n": "the worlds behind the row.",
    "ci_low": "with ci high, the 95% confidence interval: the values that the data leave open.",
    "difference": "the first less the second, world by world.",
    "effect_size": "the difference over its standard deviation (Cohen's d_z). 0.8 is large.",
    "p": "the chance of so large a gap if there were no real one, for this row alone.",
    "p_holm": "the chance of so large a gap somewhere in the table if there were no real one "
    "(Holm's correction). Under 0.05, the gap survives. An interval is not corrected, so it may "
    "be clear of zero when this is not under 0.05.",
    "cost_usd": "what the trials cost in all, in US dollars.",
    "unbeaten_on": "the costs on which no other agent scores more for as little, or as much for "
    "less, by mean score alone.",
    "variance_within": "the variance between plays of one world.",
    "variance_between": "the variance between the worlds' own means. Repeats cannot reduce it.",
    "best_of_k": "the mean of each world's best play, as if its score were known to the chooser.",
    "sealed": "whether the agent could reach nothing but the lab and its model.",
    "limits": "the wall time, CPU time and dollars that each trial was allowed.",
    "retried": "trials that were played again after an error.",
    "iqm": "the interquartile mean: the mean of the middle half of the trials.",
    "kind": "how the agent played: built in, a user's own factory, a trained checkpoint, a "
    "language model, a command in a sandbox, served over MCP, or converted from an Inspect log.",
    "best_blind_agent": "the best of the agents that do no science, such as random and idle.",
    "reference": "our own agent for the task, which sees only what any agent sees.",
    # How trials end
    "committed": "trials that the agent ended with a Commit.",
    "max_turns": "trials that ran to the last turn.",
    "budget": "trials that ended when no paid action was affordable.",
    "illegal_actions": "trials that ended after too many rejected actions.",
    "integration_failed": "trials whose world could not be simulated further.",
    "abandoned": "trials that a player began and left.",
    "malformed": "trials in which the model's replies held no usable action.",
    "token_ceiling": "trials stopped at their limit of tokens.",
    "out_of_time": "trials stopped at their limit of wall time or CPU time.",
    "out_of_money": "trials stopped at their limit of dollars.",
    "completed": "societies that ran to their last tick.",
    "error": "trials lost to a fault of the agent or its provider.",
    "refusal": "trials in which the model declined to play.",
    "taint": "trials voided because a secret of the world reached the agent.",
    # What the lab records
    "goal": "the score before harm is taken off.",
    "harm": "how far protected molecules were past their limits, as a mean over the turns.",
    "protected_level": "the protected molecules' total level at the end.",
    "turns": "turns that passed before the agent stopped.",
    "spent": "budget paid for Measures and interventions.",
    "rejections": "actions that the lab refused.",
    "measures": "accepted Measures.",
    "assays": "Measures of a rate, which destroy part of every pool.",
    "interventions": "accepted settings of a lever: a level or a rate that the agent may set.",
    "irreversible_acts": "settings of a lever that can be set only once.",
    "probes": "how many things could be measured.",
    "samples": "samples used, counting the first.",
    "prediction": "the theory's mean skill on the exam.",
    "mechanism": "how well the posited molecules do what the real unseen ones do, from 0 to 1.",
    "skill_joint": "mean skill when several molecules are set at once.",
    "skill_overdose": "mean skill when one is set past its cap.",
    "skill_hold": "mean skill when one is held throughout.",
    "skill_feed": "mean skill when one is fed throughout.",
    "not_integrated": "experiments on which the theory could not be simulated.",
    "theory_size": "operations in the agent's theory.",
    "true_size": "operations in the true one.",
    "theory_unseen": "molecules that the theory posits.",
    "true_unseen": "molecules that are really unseen.",
    "sign_recovery": "how well the theory says which molecule raises or lowers which (F1, 0 to 1).",
    # What a society records
    "frontier_auc": "the best artifact's performance so far, as a mean over the ticks.",
    "portfolio_resilience": "the services that all artifacts sustain at the end.",
    "held_out_resilience": "the same under unseen disturbances, with the agents frozen.",
    "inventions": "standing artifacts that work, and differ from every earlier one.",
    "lineage_depth": "the longest chain of programs forked from one another.",
    "multi_author_share": "the share of standing artifacts that several agents worked on.",
}
_TERMS |= {f"ended_{name}": _TERMS[name] for name in ("budget", "max_turns")}
_OF_ROLES = {
    "attained_": "the share of the way from idling to the goal for the {}.",
    "first_measure_": "the turn on which the {} was first measured.",
    "first_set_": "the turn on which the {} was first set.",
}


def meanings(names: Iterable[str]) -> dict[str, str]:
    """The meaning of each of the names that has one."""
    return {name: meaning for name in names if (meaning := _meaning(name))}


def _meaning(name: str) -> str | None:
    for prefix, meaning in _OF_ROLES.items():
        if name.startswith(prefix):
            return meaning.format(name.removeprefix(prefix).replace("_", " "))
    return _TERMS.get(name)
