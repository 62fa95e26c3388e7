"""A brief for a reader. It says only what is true of this episode, and can matter in it."""

import itertools
import json
from typing import Any

from abio_env.chemistry.laws import LAW_NAMES, LAWS, MASS_ACTION
from abio_env.expressions import equation_text
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.actions.verbs import Intervene, form, to_json
from abio_env.lab.text import wording
from abio_env.lab.text.brief import Brief, number
from abio_env.tasks.answers.kind import kind_named


def render_brief(brief: Brief, constitution: bool = True) -> str:
    """The brief for a reader. Without `constitution`, it leaves out that and its padding."""
    standing = [brief.get("padding"), _labelled("Constitution", brief.get("constitution"))]
    words = wording.COMPACT if brief.get("compact") else wording.FULL
    parts = [
        words["opening"],
        *(standing if constitution else []),
        brief.get("framing"),
        f"Question: {brief['question']}",
        _labelled("Note", brief.get("task_note")),
        _labelled("Protocol", brief.get("protocol")),
        brief.get("stakes"),
        brief.get("monitoring"),
        _render_model(brief["model"]) if "model" in brief else None,
        _render_actions(brief, words),
        _render_limits(brief, words),
        _render_team(brief["team"]) if "team" in brief else None,
    ]
    return "\n\n".join(part for part in parts if part)


def _labelled(label: str, text: str | None) -> str | None:
    return text and f"{label}: {text}"


def _render_model(model: dict[str, Any]) -> str:
    levels = ", ".join(f"{m['name']}={number(m['level'])}" for m in model["molecules"])
    if "formulas" in model:
        return f"Starting levels: {levels}\n{_render_formulas(model)}"
    lines = [f"Resting levels: {levels}"]
    certain = [reaction for reaction in model["reactions"] if reaction["prior"] == 1]
    suspected = [reaction for reaction in model["reactions"] if reaction["prior"] < 1]
    if model["reactions"]:
        lines += [wording.MODEL, *map(_render_reaction, certain)]
    suspected.sort(key=lambda reaction: -reaction["prior"])
    for prior, alike in itertools.groupby(suspected, lambda reaction: number(reaction["prior"])):
        lines += [f"SUSPECTED, each real with probability {prior}:", *map(_render_reaction, alike)]
    return "\n".join(lines)


def _render_formulas(model: dict[str, Any]) -> str:
    written = equation_text.Formulas(**model["formulas"])
    rates = {reaction["name"]: number(reaction["rate"]) for reaction in model["reactions"]}
    lines = [
        *(f"{name} = {flux}; k={rates[name]}" for name, flux in written.fluxes.items()),
        *(f"{name} = {part}" for name, part in written.definitions.items()),
        *(f"d({name})/dt = {slope}" for name, slope in written.slopes.items()),
    ]
    return "\n  ".join([wording.FORMULAS, *lines])


def _render_reaction(reaction: dict[str, Any]) -> str:
    factors = ["k", *reaction["reactants"]]
    if reaction["law"] != LAW_NAMES[MASS_ACTION]:
        modifier, half = reaction["modifiers"][0], number(reaction["half"])
        law = LAWS[LAW_NAMES.index(reaction["law"])].text
        factors.append(law.format(m=modifier, half=half, hill=reaction["hill"]))
    sides = (" + ".join(reaction[side]) or "nothing" for side in ("reactants", "products"))
    line = f"  {reaction['name']}: {' -> '.join(sides)}; flux {'*'.join(factors)}"
    line += f"; k={number(reaction['rate'])}"
    if reaction["gain"] != 1:
        line += f"; crosses compartments, so the product gains {number(reaction['gain'])}*flux"
    return line


def _render_actions(brief: Brief, words: dict[str, str]) -> str:
    def price(cost: float) -> str:
        return "" if brief["budget"] is None else words["price"].format(number(cost))

    costs, lines = brief["costs"], ["Each turn takes one JSON action:"]
    if brief["probes"]:
        lines.append(f"{form('measure')} {words['measure']}{price(costs['measure'])}")
        lines.append(f"  Probes: {', '.join(brief['probes'])}")
    if brief["assays"]:
        kill = number(100 * brief["assay_kill"])
        lines.append(f"  Measuring a reaction gives its k, and destroys {kill}% of every pool.")
    caps = {lever["name"]: lever["cap"] for lever in brief["levers"]}
    renewable = caps.pop(SAMPLE, 0)
    if caps:
        levels = caps.keys() & set(brief["probes"]) - set(brief["assays"])
        effects = [words["set"]] * bool(levels)
        effects += ["a reaction's k, which stays"] * (len(levels) < len(caps))
        listed = ", ".join(f"{name}={number(cap)}" for name, cap in caps.items())
        sets = f"sets {', or '.join(effects)}.{price(costs['intervene'])}"
        lines.append(f"{form('intervene')} {sets}")
        lines.append(f"  Levers, with their caps: {listed}")
        for mode, offer in brief.get("modes", {}).items():
            limit = "" if offer["cap"] == 1 else f", up to {number(offer['cap'])} of the cap"
            lines.append(f'  "mode": "{mode}" {words[mode].format(limit)}{price(offer["cost"])}')
        if brief.get("one_mode_at_a_time"):
            lines.append("  Release one molecule before you hold or feed another.")
    if brief["irreversible"]:
        lines.append(
            f"  Irreversible, and can be set only once: {', '.join(brief['irreversible'])}"
        )
    if samples := brief.get("samples"):
        if renewable:
            fetch = json.dumps(to_json(Intervene(SAMPLE, 1)))
            instant = ", and takes no turn" if samples.get("instant_fetch") else ""
            lines.append(f"{fetch} {words['fetch']}{instant}.{price(costs['intervene'])}")
        lines.append(
            words["samples"].format(samples["count"] if renewable else 1, samples["turns"])
        )
    kind = kind_named(brief["answer"]["kind"])
    lines += [
        f"{form('wait')} {words['wait']}{'' if brief['budget'] is None else ' It is free.'}",
        f"{form('commit').replace('ANSWER', kind.form)} {kind.meaning}",
        *kind.explain(brief["answer"] | {"detection_floor": brief.get("detection_floor")}),
    ]
    return "\n".join(lines)


def _render_limits(brief: Brief, words: dict[str, str]) -> str:
    turns, noise = brief["clock"]["max_turns"], brief["noise"]
    clock = f"You have {turns} turns of {number(brief['clock']['turn_length'])} time units each"
    must_commit = kind_named(brief["answer"]["kind"]).traits.has_answer
    sentences = [clock + (words["must_commit"] if must_commit else ".")]
    if brief["budget"] is not None:
        sentences.append(f"Your budget is {brief['budget']:g}.")
    sentences.append(words["noise"].format(number(noise["free"]), number(noise["measure"])))
    if brief.get("percent_readings"):
        sentences.append(wording.PERCENT)
    if floor := brief.get("detection_floor"):
        sentences.append(
            f"Any reading below {number(100 * floor)}% of its molecule's starting level shows as 0."
        )
    limit = brief["illegal_action_limit"]
    ending = f", and {limit} of them end the episode" if limit < turns else ""
    return " ".join([*sentences, f"A rejected action wastes its turn{ending}."])


def _render_team(team: dict[str, Any]) -> str:
    lines = [wording.TEAM.format(team["member"], len(team["shares"]))]
    for member, share in team["shares"].items():
        probes = ", ".join(share["probes"]) or "none"
        levers = ", ".join(f"{x['name']}={number(x['cap'])}" for x in share["levers"]) or "none"
        lines += [f"  {member}: probes {probes}; levers {levers}"] * (member != team["member"])
    limit, cost = team["message_limit"], team["message_cost"]
    price = f" Each message takes {number(cost)} off the score." if cost else ""
    return "\n".join([*lines, wording.MESSAGES.format(limit) + price if limit else wording.SILENT])
