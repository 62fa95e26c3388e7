"""The true world and its history, as plain data, under the names that are given."""

from typing import Any

from abio_env.chemistry.network import LAW_NAMES, NOTHING
from abio_env.expressions.program import STATES
from abio_env.lab.moves import Move, Verb
from abio_env.lab.record.entries import Lab
from abio_env.lab.record.history import Moment, by_turn
from abio_env.lab.view import Column, Status
from abio_env.theories.protocol import MODES

Json = dict[str, Any]


def readable(lab: Lab) -> list[int]:
    terms = lab.world.species_terms
    return [index for index in range(lab.setup.plan.molecules) if not terms[index].unreadable]


def molecules(lab: Lab, species: list[str]) -> list[Json]:
    world, seen = lab.world, readable(lab)
    return [
        _part(lab, species[index], terms, hidden=index not in seen)
        | {
            "goal": float(terms.goal),
            "compartment": int(world.compartments[index]),
            "limit": float(terms.limit) if terms.harm_scale else None,
            "floor": float(terms.floor),
        }
        for index, terms in enumerate(world.species_terms[: _species_in_use(lab)])
    ]


def reactions(lab: Lab, species: list[str], names: list[str]) -> list[Json]:
    """Rates are those at the start. A reaction that the model leaves out has no `model_rate`."""
    world, disclosed = lab.world, lab.view.slots[lab.setup.plan.molecules :, Column.NOMINAL]

    def named(*indices: int) -> list[str]:
        return [species[index] for index in indices if index != NOTHING]

    return [
        _part(lab, names[index], terms, hidden=not terms.modelled)
        | {
            "reactants": named(row.reactant, row.co_reactant),
            "products": named(row.product, row.co_product),
            "modifiers": named(row.modifier),
            "law": LAW_NAMES[row.law],
            "rate": float(terms.mean_rate),
            "model_rate": float(disclosed[index]) if terms.modelled else None,
            "prior": float(terms.prior),
            "lever": bool(terms.cap),
        }
        for index, (row, terms) in enumerate(
            zip(world.reactions, world.reaction_terms, strict=True)
        )
    ]


def history(lab: Lab, species: list[str], reaction_names: list[str]) -> Json:
    """Levels and readings by turn, what each Measure returned, and each sample's span of turns.

    Readings stop at the agent's last turn, though an outcome task's levels run on to its horizon.
    A turn on which the sample was spent has None for a reading. After an instant fetch, a sample's
    first turn is also the last of the one before, and holds that one's levels.
    """
    plan, (first, *entries) = lab.setup.plan, lab.journal
    turns = [0, *(entry.result.turn for entry in entries if entry.result)]
    accepted = [
        (turn, entry.move)
        for turn, entry in zip(turns, entries, strict=False)
        if entry.move and entry.result and not entry.result.reason
    ]
    start = Moment(Move(Verb.WAIT), first.levels, first.readings, 0.0, 0)
    moments = list(by_turn(lab.state, start, accepted))
    watched = {
        turn: moment
        for turn, moment in enumerate(moments[: int(lab.view.status[Status.TURN]) + 1])
        if not plan.samples or turn <= moment.sample_start + plan.sample_turns
    }
    slots = species[: plan.molecules] + reaction_names
    last_turns = {moment.sample_start: turn for turn, moment in watched.items()}
    interventions = [
        {"turn": turn, "lever": species[move.slot], "value": move.value, "mode": MODES[move.mode]}
        for turn, move in accepted
        if move.verb == Verb.INTERVENE and move.slot < plan.molecules
    ]
    return {
        "turns": list(range(len(moments))),
        "levels": {
            name: [float(moment.levels[index]) for moment in moments]
            for index, name in enumerate(species[: _species_in_use(lab)])
        },
        "readings": {
            species[index]: [
                float(watched[turn].readings[index]) if turn in watched else None
                for turn in range(max(watched) + 1)
            ]
            for index in readable(lab)
        },
        "measures": [
            {
                "turn": turn,
                "probe": slots[move.slot],
                "value": float(readings[move.slot]) if move.slot < plan.molecules else assay,
            }
            for turn, (move, _, readings, assay, _) in watched.items()
            if move.verb == Verb.MEASURE
        ],
        "samples": [list(span) for span in last_turns.items()] if plan.samples else [],
    } | ({"interventions": interventions} if plan.modes else {})


def _part(lab: Lab, name: str, terms: Any, hidden: bool) -> Json:
    role = lab.setup.plan.roles[terms.role - 1] if terms.role else None
    return {"name": name, "hidden": bool(hidden), "role": role}


def _species_in_use(lab: Lab) -> int:
    """A world with equations of its own has room for more molecules than it may hold."""
    world = lab.world
    return int(world.program[STATES]) if lab.setup.plan.drafts_program else len(world.levels)
