"""A Flat or Graph id's wrappers as compiled code: shuffle, clamp and encode around an episode."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Flags, Integers, Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import Function, direct, inlined, kernel
from abio_env.compiled.memory import prefetch
from abio_env.lab.batch.drafting import prefetch_world
from abio_env.lab.moves import Reason, Verb, clamp
from abio_env.lab.numeric.picking import PICKED
from abio_env.lab.numeric.scaling import Vector
from abio_env.lab.rules.playing import play
from abio_env.lab.rules.state import BatchState, Result
from abio_env.lab.view import Status, View, draw_order, shuffle_table, shuffle_turn, view_at
from abio_env.tasks.world import relocate, relocate_answer, world_at
from abio_env.theories.protocol import Mode

REPORT = np.dtype(
    [(name, np.int64) for name in ("reason", "ending", "turn")]
    + [(name, np.float64) for name in ("requested", "applied", "cost", "score", "reward")]
)


class WrapperState(NamedTuple):
    """What the wrappers hold for an episode; or for many, with a leading axis."""

    order: Integers
    shuffled: View
    memory: Any  # the view's own, with at least `vector`, `notes` and `picks`
    answer: Integers  # the committed one, in the lab's own slots


class Kernels(NamedTuple):
    """All that differs between the views, for one episode."""

    memory_at: Callable[..., Any]
    reset_memory: Callable[..., None]
    update_memory: Callable[..., None]
    decode: Callable[..., tuple[int, int, float]]
    encode: Callable[..., None]


class CompiledWrappers(NamedTuple):
    """A view's kernels, joined to the rules. `envs` gives each row's env, or NOTHING."""

    reset: Callable[..., None]  # these two are for compiled callers, and one episode
    act: Callable[..., tuple[tuple[int, int, float, float], Result]]
    observe_rows: Callable[..., None]
    step_rows: Callable[..., None]


def compile_wrappers(view_name: str, kernels: Kernels) -> CompiledWrappers:
    """Nothing is compiled until it is called, so only a view's users wait for it."""
    memory_at, reset_memory, update_memory, decode, encode = kernels

    def named(function: Function) -> Function:
        # The cache keeps only so many versions under one name.
        function.__qualname__ = f"{view_name}_{function.__name__}"
        return function

    @kernel
    @named
    def wrapper_at(wrappers: WrapperState, row: int) -> WrapperState:
        view, memory = view_at(wrappers.shuffled, row), memory_at(wrappers.memory, row)
        return WrapperState(wrappers.order[row], view, memory, wrappers.answer[row])

    @inlined
    @named
    def reset(state: BatchState, row: int, wrapper: WrapperState) -> None:
        """Shuffle the slots and reset the memory, for an episode that has just begun."""
        own = view_at(state.views, row)
        draw_order(state.episodes[row].names, len(own.readings), wrapper.order)
        shuffle_table(wrapper.order, own.slots, wrapper.shuffled.slots)
        shuffle_turn(wrapper.order, own, wrapper.shuffled)
        reset_memory(wrapper.shuffled, wrapper.memory)
        update_memory(wrapper.shuffled, wrapper.memory, Verb.WAIT.value, NOTHING, 0.0)

    @inlined
    @named
    def act(
        state: BatchState, row: int, wrapper: WrapperState, action: int
    ) -> tuple[tuple[int, int, float, float], Result]:
        """Play an action. Return its move (verb, own slot, value, request) and what came of it."""
        view, places = wrapper.shuffled, wrapper.order[0]
        verb, slot, requested = decode(view, wrapper.memory, state.worlds.rules[0], action)
        own_slot = slot if verb == Verb.INVALID else relocate(places, slot)
        value = clamp(view.caps, slot, requested, 1.0) if verb == Verb.INTERVENE else requested
        result = Result(0, 0, int(view.status[Status.TURN.value]), 0.0, 0.0, 0.0, 0.0)
        if verb == Verb.COMMIT:
            relocate_answer(places, wrapper.memory.picks, wrapper.answer)
        if verb != PICKED:
            result = play(state, row, (verb, own_slot, value, Mode.SET.value), wrapper.answer)
            done = verb if result.reason == Reason.NONE else Verb.WAIT.value
            if done != Verb.COMMIT:
                shuffle_turn(wrapper.order, view_at(state.views, row), view)
                update_memory(view, wrapper.memory, done, slot, value)
        return (verb, own_slot, value, requested), result

    @direct
    @kernel
    @named
    def observe_rows(
        state: BatchState,
        wrappers: WrapperState,
        envs: Integers,
        rows: Integers,
        just_begun: bool,
        vectors: Vector,
        masks: Flags,
    ) -> None:
        rules = state.worlds.rules[0]
        for row in rows:
            wrapper, env = wrapper_at(wrappers, row), envs[row]
            prefetch(wrapper.shuffled.slots)
            prefetch(wrapper.memory.vector)
            prefetch(vectors[env])
            if just_begun:
                reset(state, row, wrapper)
            encode(wrapper.shuffled, wrapper.memory, rules, vectors[env], masks[env])

    @direct
    @kernel
    @named
    def step_rows(
        state: BatchState,
        wrappers: WrapperState,
        envs: Integers,
        actions: Integers,
        skipped: Flags,
        reports: Records,
        vectors: Vector,
        masks: Flags,
    ) -> None:
        rules = state.worlds.rules[0]
        for row in range(len(envs)):
            env = envs[row]
            if env == NOTHING or skipped[env]:
                continue
            wrapper, report = wrapper_at(wrappers, row), reports[env]
            # Cache prefetches, which complete while the solver works.
            prefetch(wrapper.memory.vector)
            prefetch(wrapper.memory.notes)
            prefetch(vectors[env])
            prefetch_world(world_at(state.worlds, min(row + 1, len(envs) - 1)))
            (verb, _, value, requested), result = act(state, row, wrapper, actions[env])
            report.reason, report.ending, report.turn = result.reason, result.ending, result.turn
            report.cost, report.score, report.reward = result.cost, result.score, result.reward
            if verb == Verb.INTERVENE:
                report.requested = requested
                report.applied = value if result.reason == Reason.NONE else 0.0
            encode(wrapper.shuffled, wrapper.memory, rules, vectors[env], masks[env])

    return CompiledWrappers(reset, act, observe_rows, step_rows)
