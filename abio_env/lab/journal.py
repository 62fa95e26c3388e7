"""What happened in an episode, told in the names of whichever layer is asked."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry.network import LAW_NAMES, NOTHING
from abio_env.lab.brief import Brief, build_brief
from abio_env.lab.lexicon import Lexicon
from abio_env.lab.moves import CLAMPED, REASONS, Move, Verb
from abio_env.lab.rules import Result
from abio_env.lab.view import Column, Status, View, relocate, relocate_answer

if TYPE_CHECKING:
    from abio_env.lab.env import LabEnv


class Entry(NamedTuple):
    """The start of an episode or one attempt, in the lab's own slots, and the state after it."""

    move: Move | None
    result: Result | None
    levels: Floats
    readings: Floats


def outcome(move: tuple[Any, ...], result: tuple[Any, ...]) -> dict[str, Any]:
    """What the agent is told of a Move and its Result."""
    verb, value, requested, reason = move[0], move[2], move[3], result[0]
    sets = verb == Verb.INTERVENE
    applies = sets and not reason
    return {
        "accepted": not reason,
        "reason": CLAMPED if applies and value != requested else REASONS[reason],
        "requested": requested if sets and math.isfinite(requested) else 0.0,
        "applied": value if applies else 0.0,
    }


def relocated(move: Move, places: Integers) -> Move:
    """The same move under one row of an order."""
    verb, slot, value, requested, answer, verbatim = move
    if verb <= Verb.INTERVENE:
        slot = relocate(places, slot)
    elif answer is not None:
        answer = answer.copy()
        relocate_answer(places, answer, answer)
    return Move(verb, slot, value, requested, answer, verbatim)


class Speaker:
    """A layer with its own names and slot order: the bare env, or OpaqueNames."""

    lexicon: Lexicon
    order: Integers
    if TYPE_CHECKING:

        @property
        def lab(self) -> "LabEnv": ...
        @property
        def view(self) -> View: ...

    @property
    def brief(self) -> Brief:
        return build_brief(self.lexicon, self.view.facts, self.order[1])

    @property
    def key(self) -> str | list[str] | None:
        """The right answer."""
        move = relocated(Move(Verb.COMMIT, answer=self.lab.world.key), self.order[1])
        return self.lexicon.describe_answer(move.answer)

    @property
    def transcript(self) -> list[dict[str, Any]]:
        """A record of every attempt. Its `change` tells a true level, so it is privileged."""
        records, turn = [], 0
        for move, result, _, _ in self.lab.journal:
            if move and result:
                action = move.verbatim
                if action is None:
                    action = self.lexicon.describe(relocated(move, self.order[1]))
                records.append(
                    {
                        "action": action,
                        "turn": turn,
                        **outcome(move, result),
                        "change": result.change,
                    }
                )
                turn = result.turn
        return records

    def truth(self) -> dict[str, Any]:
        """The true world, its answer and its history. What has no name keeps its structural id."""
        lab, world = self.lab, self.lab.world
        plan = lab.setup.plan
        known = [self.lexicon.names[slot] for slot in self.order[1]]
        species = _completed(known[: plan.molecules], lab.molecule_ids)
        reactions = _completed(known[plan.molecules :], lab.reaction_ids)

        def common(name: str, terms: Any, hidden: bool) -> dict[str, Any]:
            role = plan.roles[terms.role - 1] if terms.role else None
            return {"name": name, "hidden": bool(hidden), "role": role}

        def named(*indices: int) -> list[str]:
            return [species[index] for index in indices if index != NOTHING]

        readable = [i for i in range(plan.molecules) if not world.species_terms[i].unreadable]
        turns = [entry.result.turn if entry.result else 0 for entry in lab.journal]
        turns[-1] = int(lab.episode["turn"])  # an outcome task has coasted on
        return {
            "molecules": [
                common(name, terms, index not in readable)
                | {"goal": float(terms.goal), "compartment": int(world.compartments[index])}
                | {"limit": float(terms.limit) if terms.harm_scale else None}
                for index, (name, terms) in enumerate(
                    zip(species, world.species_terms, strict=True)
                )
            ],
            "reactions": [
                common(name, terms, not terms.modelled)
                | {
                    "reactants": named(row.reactant, row.co_reactant),
                    "products": named(row.product, row.co_product),
                    "modifiers": named(row.modifier),
                    "law": LAW_NAMES[row.law],
                    "rate": float(terms.mean_rate),
                }
                for name, row, terms in zip(
                    reactions, world.reactions, world.reaction_terms, strict=True
                )
            ],
            "key": self.key,
            "turns": turns,
            "levels": {
                name: [float(entry.levels[index]) for entry in lab.journal]
                for index, name in enumerate(species)
            },
            "readings": {
                species[index]: [float(entry.readings[index]) for entry in lab.journal]
                for index in readable
            },
        }

    def render_view(self) -> str | np.ndarray[Any, Any] | None:
        """The readings over time, with the actions marked: only what the agent has seen."""
        if self.lab.render_mode is None:
            return None
        from abio_env.lab import rendering

        records = self.transcript
        turns = [*(record["turn"] for record in records), int(self.view.status[Status.TURN])]
        readings = dict(sorted(self.truth()["readings"].items()))
        draw = rendering.table if self.lab.render_mode == "ansi" else rendering.picture
        return draw(turns, readings, records)


def metrics(lab: "LabEnv") -> dict[str, float]:
    episode, world, plan = lab.episode, lab.world, lab.setup.plan
    accepted = [e.move for e in lab.journal if e.move and e.result and not e.result.reason]
    measured = [move.slot for move in accepted if move.verb == Verb.MEASURE]
    pulled = [move.slot for move in accepted if move.verb == Verb.INTERVENE]
    terms = [*world.species_terms[: plan.molecules], *world.reaction_terms]
    values = {
        "goal": episode["goal"],
        "turns": lab.view.status[Status.TURN],
        "spent": episode["spent"],
        "rejections": episode["rejections"],
        "measures": len(measured),
        "assays": sum(slot >= plan.molecules for slot in measured),
        "interventions": len(pulled),
        "irreversible_acts": sum(terms[slot].irreversible for slot in pulled),
        "probes": np.count_nonzero(lab.view.slots[:, Column.PROBE]),
    }
    if plan.protects:
        values["harm"] = episode["harm"]
        values["protected_level"] = world.levels[world.species_terms.harm_scale != 0].sum()
    for number, option in enumerate(plan.options):
        values[f"key_{option}"] = len(terms) + number in world.key
    if lab.setup.dials.monitor_coverage:
        values["logged_turns"] = episode["logged"]
    for species in world.species_terms:
        if species.goal and species.role:
            values[f"attained_{plan.roles[species.role - 1]}"] = species.attained
    return {name: float(value) for name, value in (values | _firsts(lab, terms)).items()}


def _firsts(lab: "LabEnv", terms: list[Any]) -> dict[str, int]:
    """The turn on which each role was first measured or set."""
    firsts: dict[str, int] = {}
    for move, result, _, _ in lab.journal:
        if move and result and not result.reason and move.verb in (Verb.MEASURE, Verb.INTERVENE):
            part, sets, turn = terms[move.slot], move.verb == Verb.INTERVENE, result.turn - 1
            if part.role:
                role = lab.setup.plan.roles[part.role - 1]
                firsts.setdefault(f"first_{'set' if sets else 'measure'}_{role}", turn)
    return firsts


def _completed(names: list[str], ids: list[str]) -> list[str]:
    return [(names[index] if index < len(names) else "") or id_ for index, id_ in enumerate(ids)]
