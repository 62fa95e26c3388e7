"""What a dry run says."""

import math
from collections import Counter
from pathlib import Path

from abio_env.extras import require
from abio_harness.common.stats import trials_needed
from abio_harness.common.terminal import print_table, say
from abio_harness.common.values import show
from abio_harness.config.spec import GatewaySpec
from abio_harness.paid.forecast import TYPICAL_REPLY_TOKENS, TYPICAL_THINKING_TOKENS
from abio_harness.paid.ledger import LEDGER_FILE, Bill
from abio_harness.scheduler.paid_lane import check_prompts
from abio_harness.scheduler.plan import Plan
from abio_harness.storage.resuming import check_resumable
from abio_harness.storage.run_folder import place_records


def announce(plan: Plan) -> None:
    spec = plan.manifest.spec
    cells = "one cell" if spec.cells == 1 else f"each of {spec.cells:,} cells"
    say(f"{spec.name}: {len(plan.grid):,} trials, {spec.per_cell:,} in {cells}", "bold")
    if spec.description:
        say(spec.description.strip())


def preview(plan: Plan, folder: Path, retry_errors: bool) -> None:
    spec = plan.manifest.spec
    resumes = check_resumable(folder, plan.manifest)
    check_prompts(plan, folder, retry_errors)
    announce(plan)
    for axis, levels in spec.all_axes.items():
        say(f"  {axis}: {', '.join(map(show, levels))}")
    if contrast := spec.contrast:
        needed = trials_needed(contrast.effect_size, contrast.alpha, contrast.power)
        apart = {"task", *spec.unmatched} - {contrast.axis, *contrast.where}
        worlds = spec.trials * math.prod(len(spec.levels(axis)) for axis in apart)
        say(
            f"Primary contrast, {' versus '.join(map(show, contrast.between))} on "
            f"{contrast.metric}: an effect size of {contrast.effect_size:g} needs {needed:,} "
            f"trials (power {contrast.power:g}, alpha {contrast.alpha:g}). "
            f"The spec has {worlds:,}{', which is too few' * (worlds < needed)}."
        )
    if spec.paid:
        _preview_cost(plan, folder)
    if resumes:
        endings = Counter(record.terminal_reason for *_, record in place_records(folder, plan.grid))
        say(f"{folder} has {endings.total():,} of them already.")
        if retry_errors:
            say(f"Trials that ended in error, and would be played again: {endings['error']:,}.")
    say("Every check passed and every cell was drafted. Nothing was written.")


def _preview_cost(plan: Plan, folder: Path) -> None:
    spec = plan.manifest.spec
    if any(model.provider != "anthropic" for model in spec.paid):
        require("openai", "openai")
    if spec.models:
        _preview_models(plan)
    trials = spec.cells // len(spec.agents) * spec.per_cell  # of each agent
    for agent in (each for each in spec.paid if isinstance(each, GatewaySpec)):
        limit = spec.trial_cost_usd
        most = f"can cost {_usd(limit * trials)}" if limit else "have no trial_cost_usd"
        say(f"{agent.name} has no forecast, as a program. Its {trials:,} trials {most}.")
    if ceiling := spec.cost_ceiling_usd:
        expected = sum(each.expected_usd for each in plan.forecasts.values()) * spec.per_cell
        short = ", so it may pause before the grid is done" if expected > ceiling else ""
        say(f"The run cannot spend more than its ceiling of ${ceiling:g}{short}.")
    if (folder / LEDGER_FILE).is_file():
        say(f"{folder} has spent {_usd(Bill(folder / LEDGER_FILE).total)} already.")
    for model in spec.paid:
        try:
            model.api_key()
        except ValueError as error:
            say(f"For a real run, {error}.")


def _preview_models(plan: Plan) -> None:
    spec = plan.manifest.spec
    trials = [trial for trial in plan.grid.first_trials() if trial.cell_key in plan.forecasts]
    if prompt := plan.forecasts[trials[0].cell_key].first_prompt:
        say(f"\nThe first prompt ({trials[0]})", "bold")
        messages = [(message.role, message.content) for message in prompt.messages]
        for role, text in [("system", prompt.system), *messages]:
            say(f"[{role}]", "dim")
            say(text)
    expected = {model.name: 0.0 for model in spec.models}
    worst = dict(expected)
    for trial in trials:
        expected[trial.agent.name] += plan.forecasts[trial.cell_key].expected_usd * spec.per_cell
        worst[trial.agent.name] += plan.forecasts[trial.cell_key].worst_usd * spec.per_cell
    rows = [[m.name, m.model, _usd(expected[m.name]), _usd(worst[m.name])] for m in spec.models]
    total = sum(expected.values())
    rows.append(["total", "", _usd(total), _usd(sum(worst.values()))])
    print_table("Cost of the whole grid", ["agent", "model", "expected", "worst case"], rows)
    thinking = sum(plan.forecasts[trial.cell_key].thinking_usd for trial in trials) * spec.per_cell
    say(
        f"Expected: every turn takes one reply of {TYPICAL_REPLY_TOKENS} tokens, with no thinking,"
        " and nothing is cached. Worst case: every attempt is used, every reply reaches its limit,"
        " a byte is a token.",
        "dim",
    )
    if any(task.startswith("theorize") for task in spec.task):
        say("In theorize, three replies are expected for each sample: fetch, dose and wait.", "dim")
    if any("fit" in model.tools for model in spec.models):
        say("With fit: half the fits are expected. The worst case makes every call at once.", "dim")
    if any("python" in model.tools for model in spec.models):
        say(
            "With Python: half the calls are expected, each printing a quarter of its limit."
            " The worst case makes them all on the first turn, and each prints its limit.",
            "dim",
        )
    say(
        f"If each reply has {TYPICAL_THINKING_TOKENS:,} tokens of thinking too, as far as"
        f" max_tokens allows, expect {_usd(thinking)}."
    )
    forecasts = plan.forecasts.values()
    say(
        f"The largest prompt should be about {max(f.largest_prompt for f in forecasts):,} tokens,"
        f" or {max(f.largest_with_thinking for f in forecasts):,} with that thinking."
        " A conversation that fills the context loses its older half."
    )


def _usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
