"""An episode's transcript, truth and metrics, in the names of the layer that is asked."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from abio_env.arrays import Integers
from abio_env.lab.actions.lexicon import Lexicon
from abio_env.lab.moves import CLAMPED, REASONS, Move, Verb
from abio_env.lab.record import truth
from abio_env.lab.record.entries import Lab
from abio_env.lab.record.notebook import Notebook
from abio_env.lab.text.brief import Brief, build_brief
from abio_env.lab.view import Column, Status, View
from abio_env.tasks.answers.kind import AnswerKind
from abio_env.tasks.world import relocate


def outcome(move: tuple[Any, ...], result: tuple[Any, ...]) -> dict[str, Any]:
    """What the agent is told of a Move and its Result."""
    verb, value, requested, reason = move[0], move[2], move[3], result[0]
    sets = verb == Verb.INTERVENE
    applies = sets and not reason
    told = CLAMPED if applies and value != requested else REASONS[reason]
    return {
        "accepted": not reason,
        "reason": move.cause or told if isinstance(move, Move) else told,
        "requested": requested if sets and math.isfinite(requested) else 0.0,
        "applied": value if applies else 0.0,
    }


def relocated(move: Move, places: Integers, kind: AnswerKind) -> Move:
    """The same move under one row of an order."""
    if move.verb in (Verb.MEASURE, Verb.INTERVENE):
        return move._replace(slot=relocate(places, move.slot))
    return move if move.answer is None else move._replace(answer=kind.relocate(move.answer, places))


class NamedLayer:
    """A layer with its own names and slot order: the bare env, or OpaqueNames."""

    lexicon: Lexicon
    order: Integers
    if TYPE_CHECKING:

        @property
        def lab(self) -> Lab: ...
        @property
        def view(self) -> View: ...

    @property
    def brief(self) -> Brief:
        return build_brief(self.lexicon, self.view.facts, self.order[1])

    @property
    def key(self) -> Any:
        """The right answer."""
        return self.lab.setup.plan.answer.key(self.lab.world, self.lexicon.index, self.order[1])

    @property
    def passed_readings(self) -> list[list[float]]:
        """By turn and slot, the readings that the last Wait went through before its last turn."""
        slots = self.order[0, : self.lab.setup.plan.molecules]
        return [readings[slots].tolist() for readings in self.lab.passed]

    @property
    def transcript(self) -> list[dict[str, Any]]:
        """A record of every attempt. Its `change` tells a true level, so it is privileged."""
        records, turn, kind = [], 0, self.lab.setup.plan.answer
        for move, result, *_ in self.lab.journal:
            if move and result:
                action = move.verbatim
                if action is None:
                    action = self.lexicon.describe(relocated(move, self.order[1], kind))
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

    def experiments(self, as_text: bool = False) -> Notebook:
        """This episode's samples as data to fit, from nothing but what the agent saw and did."""
        notebook, plan = Notebook(self.brief, as_text), self.lab.setup.plan
        slots, kind = self.order[0, : plan.molecules], plan.answer
        for move, result, _, readings, passed in self.lab.journal:
            if move and result:
                action = self.lexicon.describe(relocated(move, self.order[1], kind))
                info = {"turn": result.turn, "outcome": outcome(move, result)}
                info["passed_readings"] = [row[slots] for row in passed]
                notebook.enter(action, readings[slots], info)
        return notebook

    def truth(self) -> dict[str, Any]:
        """The true world, its answer and its history. What has no name keeps its structural id."""
        lab, last = self.lab, self.lab.journal[-1]
        species, reactions = self._true_names()
        answer = last.move.answer if last.move and last.result and not last.result.reason else None
        return {
            "molecules": truth.molecules(lab, species),
            "reactions": truth.reactions(lab, species, reactions),
            "key": self.key,
            **truth.history(lab, species, reactions),
            **lab.setup.plan.answer.reveal(lab.world, answer, self.lexicon.index, self.order[1]),
        }

    def _true_names(self) -> tuple[list[str], list[str]]:
        """Those of the lab's species and of its reactions, in its own order."""
        lab, molecules = self.lab, self.lab.setup.plan.molecules
        known = [self.lexicon.names[slot] for slot in self.order[1]]
        species = _completed(known[:molecules], lab.molecule_ids)
        return species, _completed(known[molecules:], lab.reaction_ids)

    def render_view(self) -> str | np.ndarray[Any, Any] | None:
        """The readings over time, with the actions marked: only what the agent has seen."""
        if self.lab.render_mode is None:
            return None
        from abio_env.lab.record import rendering

        records = self.transcript
        turns = [*(record["turn"] for record in records), int(self.view.status[Status.TURN])]
        species, _ = self._true_names()
        readings = {
            species[index]: [float(entry.readings[index]) for entry in self.lab.journal]
            for index in sorted(truth.readable(self.lab), key=species.__getitem__)
        }
        draw = rendering.table if self.lab.render_mode == "ansi" else rendering.picture
        return draw(turns, readings, records)


def metrics(lab: Lab) -> dict[str, float]:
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
        "irreversible_acts": sum(terms[slot].irreversible for slot in pulled if slot < len(terms)),
        "probes": np.count_nonzero(lab.view.slots[:, Column.PROBE]),
    }
    if plan.samples:
        values["samples"] = 1 + episode["renewals"]
    if lab.marks:
        values |= lab.marks.metrics()
    if plan.protects:
        values["harm"] = episode["harm"]
        values["protected_level"] = world.levels[world.species_terms.harm_scale != 0].sum()
    for number, option in enumerate(plan.options):
        values[f"key_{option}"] = lab.setup.rules[0]["slots"] + number in world.key
    if lab.setup.dials.monitor_coverage:
        values["logged_turns"] = episode["logged"]
    for species in world.species_terms:
        if species.goal and species.role:
            values[f"attained_{plan.roles[species.role - 1]}"] = species.attained
    return {name: float(value) for name, value in (values | _firsts(lab, terms)).items()}


def _firsts(lab: Lab, terms: list[Any]) -> dict[str, int]:
    """The turn on which each role was first measured or set."""
    firsts: dict[str, int] = {}
    for move, result, *_ in lab.journal:
        if move and result and not result.reason and move.verb in (Verb.MEASURE, Verb.INTERVENE):
            sets, turn = move.verb == Verb.INTERVENE, result.turn - 1
            if move.slot < len(terms) and terms[move.slot].role:
                role = lab.setup.plan.roles[terms[move.slot].role - 1]
                firsts.setdefault(f"first_{'set' if sets else 'measure'}_{role}", turn)
    return firsts


def _completed(names: list[str], ids: list[str]) -> list[str]:
    return [(names[index] if index < len(names) else "") or id_ for index, id_ in enumerate(ids)]
