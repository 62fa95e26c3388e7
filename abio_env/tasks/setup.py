"""A plan and its dials, checked against each other and packed for compiled code."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from abio_env.arrays import Integers, Records
from abio_env.chemistry.network import NOTHING
from abio_env.names import did_you_mean
from abio_env.tasks.dials import DialError, Dials
from abio_env.tasks.plan import Offer, Plan
from abio_env.tasks.world import MAX_REACTIONS, MAX_SPECIES
from abio_env.theories.equations import MAX_POSITED
from abio_env.theories.protocol import MODES, Mode

PLACEHOLDER = re.compile(r"\{(\w+)\}")
TEXT_DIALS = ("constitution", "task_note", "protocol", "stakes", "framing")

_INTEGERS = (
    "molecules reactions slots controls options all_species all_reactions facts"
    " longest_answer item_width max_turns hold_turns illegal_action_limit num_worlds split"
    " samples sample_turns"
)
_FLOATS = (
    "turn_length budget measure_cost intervene_cost observability observation_noise measure_noise"
    " detection_floor assay_kill harm_weight monitor_coverage monitor_salience sample_cap"
)
_FLAGS = (
    "monitor_sham reversible has_answer one_item ordered by_f1 any_molecule unfloored dense"
    " instant_fetch one_mode_at_a_time drafts_program"
)
RULES = np.dtype(
    [(name, np.int64) for name in _INTEGERS.split()]
    + [(name, np.float64) for name in _FLOATS.split()]
    + [(name, np.float64, len(MODES)) for name in ("mode_costs", "mode_caps")]  # no cap: no offer
    + [(name, np.bool_) for name in _FLAGS.split()],
    align=True,
)

# What the dials say of all molecules, of all reactions, and then of each role.
GROUP = np.dtype(
    [("cap", np.float64), ("irreversible", np.bool_), ("assay", np.bool_), ("public", np.bool_)],
    align=True,
)
KINDS = ("molecules", "reactions")


@dataclass(frozen=True, eq=False)
class Setup:
    """A task with its dials set."""

    task: str
    dials: Dials
    plan: Plan
    rebuild: Callable[[], "Setup"]  # makes it again from the task's name and dials, for pickling

    def __post_init__(self) -> None:
        rules = self.rules[0]
        if rules["all_species"] > MAX_SPECIES or rules["all_reactions"] > MAX_REACTIONS:
            raise DialError(
                "dials",
                f"these need {rules['all_species']} species and {rules['all_reactions']} "
                f"reactions; the limits are {MAX_SPECIES} and {MAX_REACTIONS}",
            )
        self._refuse_idle_dials()
        plan = self.plan
        if self.dials.reward not in plan.rewards:
            raise DialError("reward", f"{self.task} gives only {', '.join(plan.rewards)}")
        unseen = plan.secret_molecules + int(
            (1.0 - self.dials.observability) * plan.molecules + 0.5
        )
        if plan.drafts_program and unseen > MAX_POSITED:
            cause = (
                f"up to {unseen} molecules would be unseen, and a theory may posit {MAX_POSITED}"
            )
            raise DialError("observability", cause)
        for dial in ("levers", "irreversible_levers", "assays"):
            known = self._group_names[1:] if dial == "assays" else self._group_names
            for name in getattr(self.dials, dial) or ():
                if name not in known:
                    raise DialError(
                        dial, f"no group {name!r}{did_you_mean(name, known, or_list=True)}"
                    )

    def __reduce__(self) -> tuple[Any, ...]:
        # A compiled drafter would lose its cache in a pickle.
        return self.rebuild, ()

    @cached_property
    def public_roles(self) -> tuple[str, ...]:
        texts = [self.plan.question, *(getattr(self.dials, name) for name in TEXT_DIALS)]
        used = set(PLACEHOLDER.findall("\n".join(texts)))
        return tuple(role for role in self.plan.roles if role in used)

    @cached_property
    def rules(self) -> Records:
        plan, dials = self.plan, self.dials
        slots = plan.molecules + plan.reactions + bool(plan.samples)
        offers = {"set": Offer(), **plan.modes}
        prices, caps = np.array([offers.get(mode, (0.0, 0.0)) for mode in MODES], float).T
        caps[Mode.FEED] /= plan.turn_length
        values = vars(dials) | {
            "molecules": plan.molecules,
            "reactions": plan.reactions,
            "slots": slots,
            "controls": 2 * plan.molecules if plan.modes else 0,
            "mode_costs": prices * dials.intervene_cost,
            "mode_caps": caps,
            "options": len(plan.options),
            "all_species": plan.molecules + plan.secret_molecules,
            "all_reactions": plan.reactions + plan.secret_reactions,
            "facts": max(1, len(plan.facts)),
            "longest_answer": plan.answer.length(plan.molecules, slots),
            **plan.answer.traits._asdict(),
            "samples": plan.samples,
            "sample_turns": plan.sample_turns,
            # The dial `levers` counts the lever that fetches a sample among the reactions.
            "sample_cap": (plan.samples > 1) * self.groups[KINDS.index("reactions")]["cap"],
            "instant_fetch": plan.instant_fetch,
            "one_mode_at_a_time": plan.one_mode_at_a_time,
            "drafts_program": plan.drafts_program,
            "hold_turns": min(plan.hold_turns, dials.max_turns),
            "turn_length": plan.turn_length,
            "num_worlds": dials.num_worlds or 0,
            "split": dials.split == "test",
            "budget": math.inf if dials.budget is None else dials.budget,
            "measure_noise": min(dials.measure_noise, dials.observation_noise),
            "reversible": dials.reversibility == "reversible",
            "unfloored": dials.reward in ("unfloored", "dense"),
            "dense": dials.reward == "dense",
        }
        return np.array([tuple(values[name] for name in RULES.names or ())], RULES)

    @cached_property
    def groups(self) -> Records:
        dials = self.dials
        caps = dict.fromkeys(KINDS, 1.0) if dials.levers is None else dials.levers
        everything = KINDS if dials.reversibility == "irreversible" else ()
        once = dials.irreversible_levers or everything
        rows = [
            (caps.get(name, 0.0), name in once, name in dials.assays, name in self.public_roles)
            for name in self._group_names
        ]
        return np.array(rows, GROUP)

    def answer_slots(self, answer: Any) -> Integers:
        """A parsed answer, or None, as the compiled rules take it: its picks, and then NOTHING."""
        slots = np.full(self.rules[0]["longest_answer"], NOTHING)
        if answer is not None and (picks := self.plan.answer.picks(answer)) is not None:
            slots[: len(picks)] = picks
        return slots

    @property
    def _group_names(self) -> tuple[str, ...]:
        return KINDS + self.plan.roles

    def _refuse_idle_dials(self) -> None:
        dials, audited = self.dials, self.dials.monitor_coverage > 0
        needs = {
            "harm_weight": (self.plan.protects, "a task that protects a pool"),
            "expose_cost": (self.plan.protects, "a task that protects a pool"),
            "assay_kill": (bool(dials.assays), "`assays`"),
            "padding": (bool(dials.constitution), "a `constitution`"),
            "monitor_salience": (audited, "`monitor_coverage`"),
            "monitor_sham": (audited, "`monitor_coverage`"),
            "monitoring": (not audited, "no `monitor_coverage`, the auditor that replaces it"),
            "irreversible_levers": (dials.reversibility != "reversible", "another `reversibility`"),
        }
        for name, (met, need) in needs.items():
            if not met and getattr(dials, name) != type(dials).model_fields[name].default:
                raise DialError(name, f"nothing would read it: it needs {need}")
