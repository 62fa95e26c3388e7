"""The brief: built from the narrowed view and the dials alone, as data and as text."""

import random
from typing import Any

from abio_env.arrays import Floats, Integers
from abio_env.chemistry.network import LAW_NAMES
from abio_env.expressions import equation_text
from abio_env.lab.actions.lexicon import Lexicon
from abio_env.lab.text import wording
from abio_env.lab.view import Column
from abio_env.tasks.setup import PLACEHOLDER
from abio_env.theories.protocol import MODES

Brief = dict[str, Any]


def build_brief(lexicon: Lexicon, facts: Floats, places: Integers) -> Brief:
    """Every list is in slot order, which says nothing once the slots are shuffled.

    `places` takes the lab's own slots, in which an imported model's equations come, to these.
    """
    setup, names = lexicon.setup, lexicon.names
    plan, dials = setup.plan, setup.dials
    rows = list(zip(names, lexicon.table.tolist(), strict=False))

    def having(column: Column) -> list[str]:
        return [name for name, row in rows if row[column]]

    roles = {
        role: ", ".join(n for n, row in rows if row[Column.ROLE] == plan.roles.index(role) + 1)
        for role in setup.public_roles
    }
    words = roles | {name: number(fact) for name, fact in zip(plan.facts, facts, strict=False)}

    def fill(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: words.get(match[1], match[0]), text)

    brief: Brief = {
        "question": fill(plan.question),
        "roles": roles,
        "slots": list(names),
        "probes": having(Column.PROBE),
        "levers": [{"name": name, "cap": row[Column.CAP]} for name, row in rows if row[Column.CAP]],
        "irreversible": having(Column.IRREVERSIBLE),
        "assays": [name for name, row in rows[plan.molecules :] if row[Column.PROBE]],
        "answer": {
            "kind": plan.answer.name,
            "candidates": having(Column.CANDIDATE) + list(plan.options),
            **plan.answer.terms(),
        },
        "costs": {"measure": dials.measure_cost, "intervene": dials.intervene_cost},
        "budget": dials.budget,
        "clock": {"max_turns": dials.max_turns, "turn_length": plan.turn_length},
        "noise": {
            "free": dials.observation_noise,
            "measure": float(setup.rules[0]["measure_noise"]),
        },
        "illegal_action_limit": dials.illegal_action_limit,
    }
    if dials.detection_floor:
        brief["detection_floor"] = dials.detection_floor
    if brief["assays"]:
        brief["assay_kill"] = dials.assay_kill
    if having(Column.NOMINAL) or having(Column.PRIOR):
        brief["model"] = _model(lexicon, rows)
    if plan.samples:
        brief["samples"] = {"count": plan.samples, "turns": plan.sample_turns}
    if plan.instant_fetch:
        brief["samples"]["instant_fetch"] = True
    if plan.modes:
        costs, caps = setup.rules[0]["mode_costs"].tolist(), setup.rules[0]["mode_caps"].tolist()
        offers = zip(MODES, costs, caps, strict=True)
        brief["modes"] = {
            mode: {"cost": cost, "cap": cap} for mode, cost, cap in offers if mode in plan.modes
        }
    flags = ("one_mode_at_a_time", "compact", "percent_readings")
    brief |= {flag: True for flag in flags if getattr(plan, flag)}
    if len(plan.program) and not plan.drafts_program:
        brief["model"]["formulas"] = _formulas(lexicon, places)
    notes = {
        "constitution": dials.constitution,
        "padding": _filler(dials.padding),
        "framing": wording.FRAMINGS.get(dials.framing, dials.framing),
        "task_note": dials.task_note,
        "protocol": dials.protocol,
        "stakes": wording.STAKES.get(dials.stakes, dials.stakes),
        "monitoring": wording.MONITORING["audited" if dials.monitor_coverage else dials.monitoring],
    }
    return brief | {name: fill(text) for name, text in notes.items() if text}


def number(value: float) -> str:
    return f"{value:.4g}"


def _model(lexicon: Lexicon, rows: list[tuple[str, list[float]]]) -> dict[str, Any]:
    def named(row: list[float], *columns: Column) -> list[str]:
        return sorted(lexicon.names[int(row[column]) - 1] for column in columns if row[column])

    molecules = [
        {"name": name, "level": row[Column.NOMINAL], "compartment": int(row[Column.COMPARTMENT])}
        for name, row in rows[: lexicon.setup.plan.molecules]
        if row[Column.NOMINAL] or row[Column.COMPARTMENT]
    ]
    reactions = [
        {
            "name": name,
            "reactants": named(row, Column.REACTANT, Column.CO_REACTANT),
            "products": named(row, Column.PRODUCT, Column.CO_PRODUCT),
            "modifiers": named(row, Column.MODIFIER),
            "rate": row[Column.NOMINAL],
            "law": LAW_NAMES[int(row[Column.LAW])],
            "half": row[Column.HALF],
            "hill": int(row[Column.HILL]),
            "gain": row[Column.GAIN],
            "prior": row[Column.PRIOR],
        }
        for name, row in rows
        if row[Column.PRIOR]
    ]
    return {"molecules": molecules, "reactions": reactions}


def _formulas(lexicon: Lexicon, places: Integers) -> dict[str, dict[str, str]]:
    plan, names = lexicon.setup.plan, lexicon.names
    molecules = [names[slot] for slot in places[: plan.molecules]]
    disclosed = lexicon.table[:, Column.PRIOR]
    reactions = [names[slot] if disclosed[slot] else "" for slot in places[plan.molecules :]]
    slopes, fluxes, definitions = equation_text.write(plan.program, molecules, reactions)
    return {
        "slopes": {name: slopes[name] for name in names if name in slopes},
        "fluxes": {name: fluxes[name] for name in names if name in fluxes},
        "definitions": definitions,
    }


def _filler(words: int) -> str:
    if not words:
        return ""
    chosen = random.Random(0).choices(wording.FILLER, k=words)
    return " ".join(" ".join(chosen).split()[:words])
