"""A check that no secret leaves the env."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.compiled import kernel
from abio_env.lab.env import Info
from abio_env.lab.moves import CLAMPED, ENDINGS, REASONS
from abio_env.lab.text.brief_text import render_brief
from abio_env.lab.text.turn import render_turn
from abio_env.lab.view import Column
from abio_env.taint import TaintError
from abio_wrappers.base import LabWrapper
from abio_wrappers.secrets import Secrets

_FIXED_WORDS = frozenset({*REASONS, *ENDINGS, CLAMPED})
_OWN_NUMBERS = frozenset({"turn", "score", "cost", "action_mask", "passed_readings"})
_OUTCOME_KEYS = frozenset({"accepted", "reason", "requested", "applied"})


class TaintAudit(LabWrapper[Any, Any]):
    """Raise TaintError if an observation, info or rendering holds a secret.

    It looks for hidden molecules and reactions, internal ids such as `species_3`, the answer
    singled out from the other candidates, and secret targets. An echo of the agent's own action is
    allowed.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._secrets: Secrets | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        self.forget()
        observation, info = self.env.reset(seed=seed, options=options)
        self._check(observation, info, None)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._check(observation, info, action)
        return observation, float(reward), terminated, truncated, info

    def render(self) -> Any:
        frame = self.env.render()
        if isinstance(frame, str):
            self._raise_for(self.audit(frame))
        return frame

    def audit(self, text: str, own_words: Iterable[str] = ()) -> list[str]:
        """The secrets in a prompt. `own_words` are texts that the agent wrote itself."""
        return self.secrets.find(text, "\n".join(own_words))

    def forget(self) -> None:
        """Drop the last episode's secrets."""
        self._secrets = None

    def raise_for_slot(self, slot: int) -> None:
        """Raise TaintError for a slot that holds hidden values. A negative slot means none does."""
        if slot >= 0:
            self._raise_for([f"hidden values in slot {slot}"])

    @property
    def secrets(self) -> Secrets:
        self._secrets = self._secrets or Secrets(self.layer)
        return self._secrets

    def _check(self, observation: Any, info: Info, action: Any) -> None:
        unchecked = [
            value
            for name, value in info.items()
            if not (name in _OWN_NUMBERS or _is_routine(value)) or name == "brief"
        ]
        if isinstance(observation, dict):
            terms = self.lab.terms
            slot = first_leak(
                terms, len(self.lab.molecule_ids), self.layer.order[0],
                observation["readings"], observation["expected"], observation["slots"],
            )  # fmt: skip
            self.raise_for_slot(slot)
            if len(observation) != len(self.lab.observation_space):  # type: ignore[arg-type]
                unchecked.append(observation)
        elif isinstance(observation, str):
            unchecked.append(observation)
        if unchecked:
            self._raise_for(self._search(unchecked, info, action))

    def _search(self, values: list[Any], info: Info, action: Any) -> list[str]:
        layer = self.layer
        # As a record holds it, an action is of bounded size and depth.
        is_text = action is None or isinstance(action, str)
        said = action if is_text else layer.lexicon.parse(action).verbatim
        # What is wrong with an answer is told from the agent's own text, perhaps respelt.
        cause = layer.lexicon.parse(action).cause if _was_rejected(info) else ""
        own = "\n".join([*_lines(said or ""), cause])
        hits = self.secrets.find("\n".join([*info, *_lines(values)]), own)
        # The brief must list the answer among the candidates, so only what differs is searched.
        if "brief" in info:
            sanctioned = layer.brief
            added = [v for name, v in info["brief"].items() if v != sanctioned.get(name)]
            opening = render_brief(sanctioned)
            values = [added, *(value for value in values if value is not info["brief"])]
            values = [v.removeprefix(opening) if isinstance(v, str) else v for v in values]
            # A role that only the user's own text names may be the answer by chance.
            question, roles = self.lab.setup.plan.question, sanctioned["roles"]
            values += [[roles[role]] for role in roles if f"{{{role}}}" in question]
        lines = self.secrets.answer_in("\n".join(_lines(values)).splitlines(), own)
        if lines:  # an option such as "no" or "left" is also one of the lab's own words
            routine = render_turn(
                layer.view, layer.lexicon, info, layer.passed_readings
            ).splitlines()
            hits += [f"answer key in {line[:80]!r}" for line in lines if line not in routine][:1]
        return hits

    def _raise_for(self, hits: list[str]) -> None:
        if hits:
            raise TaintError(hits, self.layer.transcript)


def _was_rejected(info: Info) -> bool:
    return isinstance(info.get("outcome"), dict) and not info["outcome"].get("accepted")


def _is_routine(value: Any) -> bool:
    if isinstance(value, dict):
        return value.keys() == _OUTCOME_KEYS and value["reason"] in _FIXED_WORDS
    return isinstance(value, str) and value in _FIXED_WORDS


def _lines(value: Any) -> Iterator[str]:
    """Every key and leaf as text. A list of plain values is one line."""
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield str(key)
            yield from _lines(item)
    elif not isinstance(value, list | tuple | set):
        yield str(value)
    elif all(isinstance(item, str | int | float) for item in value):
        yield " ".join(map(str, value))
    else:
        for item in value:
            yield from _lines(item)


@kernel
def first_leak(
    terms: Records, species: int, order: Integers, readings: Floats, expected: Floats, table: Floats
) -> int:
    molecules = len(readings)
    # The lever that fetches a sample comes after these, and has no secrets.
    for slot in range(min(len(table), molecules + len(terms) - species)):
        own, row = order[slot], table[slot]
        truth = terms[own if own < molecules else own - molecules + species]
        first = len(row) if truth.modelled else Column.COMPARTMENT.value if truth.named else 0
        for column in range(first, len(row)):
            if row[column]:
                return slot
        if not truth.limit_shown and (row[Column.CEILING.value] or row[Column.FLOOR.value]):
            return slot
        if slot >= molecules:
            if not truth.modelled and row[Column.NOMINAL.value]:
                return slot
        elif (truth.unreadable and readings[slot]) or (not truth.named and expected[slot]):
            return slot
    return -1
