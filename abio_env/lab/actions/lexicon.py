"""One episode's names for its slots, and translation between actions and moves."""

import json
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.actions import verbs
from abio_env.lab.actions.reading import MAX_ACTION_TEXT, json_list
from abio_env.lab.actions.verbs import Action, Commit, Intervene, Measure, Wait, parse_text, to_json
from abio_env.lab.moves import Move, Reason, Verb
from abio_env.lab.view import Column
from abio_env.tasks.answers.kind import UNKNOWN, BadAnswerError, Names
from abio_env.tasks.setup import Setup
from abio_env.theories.protocol import MODES, Mode

Naming = Callable[[Setup, Floats], Sequence[str]]

_VERBS = {word: int(Verb[word.upper()]) for word in verbs.VERBS}
SAMPLE = "sample"  # the lever that replaces the sample
_DEEPEST = 4  # levels of nesting that a recorded action keeps; no valid one has as many


def action_space(setup: Setup) -> spaces.Dict:
    """Actions as numbers. `fraction` is of the lever's cap; `answer` holds 1 + each slot, or 0."""
    rules = setup.rules[0]
    slots = int(rules["slots"])
    parts: dict[str, spaces.Space[Any]] = {
        "verb": spaces.Discrete(len(_VERBS)),
        "slot": spaces.Discrete(slots),
        "fraction": spaces.Box(0.0, 1.0, (1,), np.float32),
        "duration": spaces.Discrete(rules["max_turns"], start=1),
        "answer": spaces.MultiDiscrete([slots + rules["options"] + 1] * rules["longest_answer"]),
    }
    if setup.plan.modes:
        parts["mode"] = spaces.Discrete(len(MODES))
    return spaces.Dict(parts, sort_keys=False)


def opaque_names(setup: Setup, table: Floats) -> list[str]:
    names: list[str] = []
    kinds = np.split(table[:, Column.NAMED], [setup.plan.molecules])
    for letter, named in zip("mr", kinds, strict=True):
        # Only what is named gets a number, so that no gap betrays what is hidden.
        width = max(2, len(str(int(named.sum()))))
        names += [f"{letter}{count:0{width}.0f}" for count in named.cumsum().tolist()]
    return names


class Lexicon:
    """Names are made only when they are asked for, since the Flat view never does."""

    def __init__(self, setup: Setup, table: Floats, naming: Naming) -> None:
        self.setup, self.table, self._naming = setup, table, naming

    @cached_property
    def names(self) -> list[str]:
        """By slot, options included; empty for what the agent may not know of."""
        plan = self.setup.plan
        parts = self.table[: plan.molecules + plan.reactions]
        given = zip(self._naming(self.setup, parts), parts[:, Column.NAMED], strict=True)
        names = [name if named else "" for name, named in given]
        return names + [SAMPLE] * bool(plan.samples) + list(plan.options)

    @cached_property
    def index(self) -> Names:
        plan = self.setup.plan
        rest = self.table[: plan.molecules, Column.NOMINAL].tolist()
        return Names(self.names, plan.molecules, rest, plan.turn_length)

    def parse(self, action: object) -> Move:
        """Read an action in any of its forms. Nothing raises: a fault makes an invalid move."""
        if isinstance(action, Move):
            return action
        if isinstance(action, Action):
            action = to_json(action)
        elif isinstance(action, str):
            action = parse_text(action) or action
        if not isinstance(action, Mapping):
            # As text it must stay unparseable, so that the transcript replays.
            shown = action if isinstance(action, str) else f"({type(action).__name__})"
            return Move(int(Verb.INVALID), int(Reason.UNPARSEABLE), verbatim=_plain(shown))
        if "slot" in action and _number(action.get("verb")) in _VERBS.values():
            action = self._from_numbers(action)
        verb = verbs.verb_of(action)
        if verb and (cause := verbs.stray_field(verb, action)):
            # Kept as text, since an object in an old record is replayed without its stray fields.
            text = _plain(json.dumps({str(name): _plain(value) for name, value in action.items()}))
            return Move(int(Verb.INVALID), int(Reason.UNKNOWN_FIELD), verbatim=text, cause=cause)
        # Only what a record can hold is parsed, so that the record replays the same.
        fields = verbs.fields_of(verb) if verb else verbs.FIELDS
        plain = {name: _plain(action[name]) for name in ("verb", *fields) if name in action}
        if (listed := json_list(plain.get("answer"))) is not None:
            plain["answer"] = _plain(listed)
        return self._from_json(verb, plain)._replace(verbatim=plain)

    def describe(self, move: Move) -> Any:
        """A move's JSON form, as the agent asked for it."""
        if move.verb == Verb.MEASURE:
            return to_json(Measure(self.index.name(move.slot)))
        if move.verb == Verb.INTERVENE:
            return to_json(Intervene(self.index.name(move.slot), move.requested, MODES[move.mode]))
        if move.verb == Verb.WAIT:
            return to_json(Wait(int(move.value)))
        if move.verb == Verb.COMMIT:
            return to_json(Commit(self.describe_answer(move.answer)))
        return {"verb": None}

    def describe_answer(self, answer: Any) -> Any:
        return None if answer is None else self.setup.plan.answer.describe(answer, self.index)

    def _from_numbers(self, action: Mapping[str, object]) -> dict[str, Any]:
        verb, slot = int(_number(action["verb"])), _number(action["slot"])
        if verb == Verb.WAIT:
            return {"verb": "wait", "duration": _plain(action.get("duration", 1))}
        if verb == Verb.COMMIT:
            answer = np.full(self.setup.rules[0]["longest_answer"], NOTHING)
            given = _plain(action.get("answer", []))
            picks = [_number(pick) for pick in (given if isinstance(given, list) else [given])]
            if self.setup.plan.answer.picks(answer) is None:  # slots cannot spell a theory
                return {"verb": "commit", "answer": given if any(picks) else None}
            if len(picks) > len(answer) or not all(0 <= pick <= len(self.names) for pick in picks):
                return {"verb": "commit", "answer": "?"}
            answer[: len(picks)] = [int(pick) - 1 for pick in picks]
            return {"verb": "commit", "answer": self.describe_answer(answer)}
        slot = int(slot) if 0 <= slot < len(self.table) else UNKNOWN
        cap = 0.0 if slot == UNKNOWN else float(self.table[slot, Column.CAP])
        if (mode := _number(action.get("mode", 0))) not in range(len(MODES)):
            return dict(self.describe(Move(verb, slot)), mode="?")
        cap *= self.setup.rules["mode_caps"][0, int(mode)]
        move = Move(verb, slot, requested=_number(action.get("fraction")) * cap, mode=int(mode))
        return dict(self.describe(move))

    def _from_json(self, name: str | None, action: dict[str, Any]) -> Move:
        if name is None:
            return Move(int(Verb.INVALID), int(Reason.UNKNOWN_VERB))
        verb = _VERBS[name]
        if verb == Verb.MEASURE:
            return Move(verb, self.index.slot(action.get("probe")))
        if verb == Verb.INTERVENE:
            word = "set" if action.get("mode") is None else str(action["mode"]).strip().lower()
            if word not in MODES:
                return Move(int(Verb.INVALID), int(Reason.BAD_MODE))
            mode = MODES.index(word)
            value = 0.0 if mode == Mode.RELEASE else _number(action.get("value"))
            return Move(verb, self.index.slot(action.get("lever")), value, value, mode=mode)
        if verb == Verb.WAIT:
            duration = action.get("duration")
            return Move(verb, value=1.0 if duration is None else _number(duration))
        return self._commit(action.get("answer"))

    def _commit(self, answer: object) -> Move:
        kind = self.setup.plan.answer
        try:
            parsed = kind.parse(answer, self.index)
            picks = kind.picks(parsed)
            if picks is not None and len(picks) > self.setup.rules[0]["longest_answer"]:
                raise BadAnswerError
        except BadAnswerError as error:
            return Move(int(Verb.INVALID), int(Reason.BAD_ANSWER), cause=str(error))
        return Move(int(Verb.COMMIT), answer=parsed)


def _number(value: object) -> float:
    """A number however it was typed, and NaN for all else."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real | str):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def _plain(value: object, depth: int = 0) -> Any:
    """A value as strict JSON of bounded size."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        too_long = len(value) > MAX_ACTION_TEXT
        return "(too long)" if too_long else value.encode(errors="replace").decode()
    if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, numbers.Real):
        number = _number(value)
        return number if math.isfinite(number) else str(number)
    if isinstance(value, list | tuple | set | frozenset) and depth < _DEEPEST:
        if len(value) > MAX_ACTION_TEXT:
            return "(too long)"
        items = [_plain(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    return f"({type(value).__name__})"
