"""A Text env as tools, for agents that act by calling functions."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import MISSING
from numbers import Integral
from types import MethodType
from typing import Any, get_type_hints

import gymnasium

from abio_env.lab.actions.reading import json_list
from abio_env.lab.actions.verbs import FIELDS, VERBS, fields_of, play_list, to_json
from abio_wrappers.theory_tools import TheoryTools

ENDED = "The episode has ended, so nothing was played."
FITS = 20  # in an episode, where a run offers the fit tool


@functools.cache
def _tool_function(verb: str, modes: bool) -> Callable[..., str]:
    """A verb as a method, with the signature and docstring from which trainers make a schema."""
    action, description = VERBS[verb]

    def tool(self: "LabTools", /, *values: Any, **named: Any) -> str:
        if named.get("mode") == "release" and len(values) < 2:
            named.setdefault("value", 0.0)
        return self.run([to_json(action(*values, **named))])

    fields, kind = fields_of(verb, modes), inspect.Parameter.POSITIONAL_OR_KEYWORD
    hints = get_type_hints(action) | {"answer": str | list[str] | None}
    parameters = [inspect.Parameter("self", kind)]
    for name, default in fields.items():
        optional = {} if default is MISSING else {"default": default}
        parameters.append(inspect.Parameter(name, kind, annotation=hints[name], **optional))
    tool.__signature__ = inspect.Signature(parameters, return_annotation=str)  # type: ignore[attr-defined]
    tool.__annotations__ = {name: hints[name] for name in fields} | {"return": str}
    tool.__name__, tool.__qualname__ = verb, f"LabTools.{verb}"
    arguments = [f"    {name}: {FIELDS[name].description}" for name in fields]
    tool.__doc__ = "\n".join([description, "", "Args:", *arguments])
    return tool


class _VerbTool:
    """A method for the verb of its name, which shows a `mode` only where the task offers one."""

    def __set_name__(self, owner: type, verb: str) -> None:
        self._verb = verb

    def __get__(self, tools: "LabTools | None", owner: type) -> Callable[..., str]:
        if tools is None:
            return _tool_function(self._verb, False)
        return MethodType(_tool_function(self._verb, tools.offers_modes), tools)


class _IfFits:
    """A method that only a LabTools with `fits` has, so that no other offers it to a model."""

    def __init__(self, method: Callable[..., str]) -> None:
        self.method = method

    def __get__(self, tools: "LabTools | None", owner: type) -> Callable[..., str]:
        if tools is None or not tools.fits:
            raise AttributeError(f"{self.method.__name__} needs LabTools(env, fits=N)")
        return MethodType(self.method, tools)


@functools.cache
def _with_fits(owner: type) -> type:
    """A subclass with plain methods, since TRL looks for tools on an object's class."""

    def reduce(tools: "LabTools") -> tuple[Any, ...]:  # Pickle cannot find this class by name.
        return _empty_with_fits, (owner,), tools.__getstate__()

    methods = {name: inspect.getattr_static(owner, name) for name in ("check", "fit")}
    plain = {name: each.method for name, each in methods.items() if isinstance(each, _IfFits)}
    return type(owner.__name__, (owner,), {"__reduce__": reduce, **plain})


def _empty_with_fits(owner: type) -> object:
    return object.__new__(_with_fits(owner))


class LabTools:
    """A Text env as five tools for a model: the four verbs, and `run` for several at once.

    Each returns what the env says next. `ended`, `score`, `reward` and `info` are for the caller.
    On `theorize`, `fits` above 0 adds `check(theory)` and `fit(theory)`, which take no turn, and
    allows so many fits in an episode.

    Trainers offer a model every public method but `reset`, and show it the docstrings. So those are
    written for the model, and a subclass should add only attributes and properties for itself.
    """

    def __init__(self, env: gymnasium.Env[str, Any], fits: int = 0) -> None:
        if not isinstance(env.observation_space, gymnasium.spaces.Text):
            raise TypeError(f"LabTools takes a Text env such as abio/Diagnose-Text-v0, not {env}")
        is_count = isinstance(fits, Integral) and fits >= 0
        if not is_count or (fits and not env.get_wrapper_attr("setup").plan.samples):
            raise ValueError("fits is a number of fits, 0 or more, and only theorize has any")
        self.env, self.fits = env, fits
        if fits:
            owner: type = type(self)
            self.__class__ = _with_fits(owner)
        self.theories = TheoryTools(env, fits)
        self.info: dict[str, Any] = {}  # from the latest reset or step
        self.reward = 0.0  # the episode's so far, as the dial `reward` pays it

    @property
    def offers_modes(self) -> bool:
        """Whether `intervene` can hold, feed and release."""
        return bool(self.env.get_wrapper_attr("setup").plan.modes)

    @property
    def ended(self) -> bool:
        return "terminal_reason" in self.info

    @property
    def score(self) -> float:
        """The episode's score, which is 0 until it ends."""
        return float(self.info.get("score", 0.0))

    def reset(self, seed: int | None = None, level: int | None = None) -> str:
        """Begin an episode, and return its brief and first readings. `level` is for `theorize`."""
        options = None if level is None else {"level": level}
        text, self.info = self.env.reset(seed=seed, options=options)
        self.theories, self.reward = TheoryTools(self.env, self.fits), 0.0
        return text

    measure = _VerbTool()
    intervene = _VerbTool()
    wait = _VerbTool()
    commit = _VerbTool()

    @_IfFits
    def check(self, theory: str | list[str]) -> str:
        """Ask whether the exam can read and integrate a theory. This takes no turn.

        Args:
            theory: One string or a list of lines, as for commit.
        """
        return ENDED if self.ended else self.theories.check(theory)

    @_IfFits
    def fit(self, theory: str | list[str]) -> str:
        """Fit a theory to all your readings so far. This takes no turn, but fits are limited.

        Args:
            theory: As for commit. Its named constants and posited starts are the first guesses.
        """
        return ENDED if self.ended else self.theories.fit(theory, self.info.get("turn", 0))

    def run(self, actions: list[dict[str, Any]]) -> str:
        """Play several actions in order, as if sent one by one. Stops at a rejection or an ending.

        Args:
            actions: JSON actions as the brief shows them, such as {"verb": "wait", "duration": 2}.
        """
        actions = json_list(actions) or actions
        if not isinstance(actions, list | tuple) or not actions:
            return "Nothing was played: run takes a list of one or more actions."
        replies = []
        try:
            for reply, reward, *_, info in play_list(self.env.step, actions):
                replies.append(reply)
                self.info, self.reward = info, self.reward + reward
        except gymnasium.error.ResetNeeded:
            if self.ended:
                return ENDED
            raise
        if len(replies) < len(actions):
            replies.append(f"Stopped after {len(replies)} of the {len(actions)} actions.")
        return "\n\n".join(replies)
