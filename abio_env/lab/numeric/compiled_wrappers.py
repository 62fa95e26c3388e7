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
from abio_env.lab.rules.state import Bench, Result
from abio_env.lab.view import Status, View, draw_order, shuffle_table, shuffle_turn, view_at
from abio_env.tasks.world import relocate, relocate_answer, world_at
from abio_env.theories.protocol import Mode

REPORT = np.dtype(
    [(name, np.int64) for name in ("reason", "ending", "turn")]
    + [(name, np.float64) for name in ("requested", "applied", "cost", "score", "reward")]
)


class Seat(NamedTuple):
    """What the wrappers hold for an episode; or for many, with a leading axis."""

    order: Integers
    shuffled: View
    memory: Any  # the view's own, with at least `vector`, `notes` and `picks`
    answer: Integers  # the committed one, in the lab's own slots


class Kernels(NamedTuple):
    """All that differs between the views, for one episode."""

    memory_at: Callable[..., Any]
    forget: Callable[..., None]
    absorb: Callable[..., None]
    decode: Callable[..., tuple[int, int, float]]
    encode: Callable[..., None]


class Seating(NamedTuple):
    """A view's kernels, joined to the rules. `envs` gives each row's env, or NOTHING."""

    sit: Callable[..., None]  # these two are for compiled callers, and one episode
    act: Callable[..., tuple[tuple[int, int, float, float], Result]]
    sit_rows: Callable[..., None]
    show_rows: Callable[..., None]
    step_rows: Callable[..., None]


def seating(view_name: str, kernels: Kernels) -> Seating:
    """Nothing is compiled until it is called, so only a view's users wait for it."""
    memory_at, forget, absorb, decode, encode = kernels

    def named(function: Function) -> Function:
        # The cache keeps only so many versions under one name.
        function.__qualname__ = f"{view_name}_{function.__name__}"
        return function

    @kernel
    @named
    def seat_at(seats: Seat, row: int) -> Seat:
        view, memory = view_at(seats.shuffled, row), memory_at(seats.memory, row)
        return Seat(seats.order[row], view, memory, seats.answer[row])

    @inlined
    @named
    def sit(bench: Bench, row: int, seat: Seat) -> None:
        """Take in an episode that has just begun."""
        own = view_at(bench.views, row)
        draw_order(bench.episodes[row].names, len(own.readings), seat.order)
        shuffle_table(seat.order, own.slots, seat.shuffled.slots)
        shuffle_turn(seat.order, own, seat.shuffled)
        forget(seat.shuffled, seat.memory)
        absorb(seat.shuffled, seat.memory, Verb.WAIT.value, NOTHING, 0.0)

    @inlined
    @named
    def act(
        bench: Bench, row: int, seat: Seat, action: int
    ) -> tuple[tuple[int, int, float, float], Result]:
        """Play an action. Return its move (verb, own slot, value, request) and what came of it."""
        view, places = seat.shuffled, seat.order[0]
        verb, slot, requested = decode(view, seat.memory, bench.worlds.rules[0], action)
        own_slot = slot if verb == Verb.INVALID else relocate(places, slot)
        value = clamp(view.caps, slot, requested, 1.0) if verb == Verb.INTERVENE else requested
        result = Result(0, 0, int(view.status[Status.TURN.value]), 0.0, 0.0, 0.0, 0.0)
        if verb == Verb.COMMIT:
            relocate_answer(places, seat.memory.picks, seat.answer)
        if verb != PICKED:
            result = play(bench, row, (verb, own_slot, value, Mode.SET.value), seat.answer)
            done = verb if result.reason == Reason.NONE else Verb.WAIT.value
            if done != Verb.COMMIT:
                shuffle_turn(seat.order, view_at(bench.views, row), view)
                absorb(view, seat.memory, done, slot, value)
        return (verb, own_slot, value, requested), result

    @direct
    @kernel
    @named
    def sit_rows(
        bench: Bench, seats: Seat, envs: Integers, rows: Integers, vectors: Vector, masks: Flags
    ) -> None:
        for row in rows:
            seat, env = seat_at(seats, row), envs[row]
            prefetch(seat.shuffled.slots)
            prefetch(seat.memory.vector)
            prefetch(vectors[env])
            sit(bench, row, seat)
            encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[env], masks[env])

    @direct
    @kernel
    @named
    def show_rows(
        bench: Bench, seats: Seat, envs: Integers, rows: Integers, vectors: Vector, masks: Flags
    ) -> None:
        for row in rows:
            seat, env = seat_at(seats, row), envs[row]
            encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[env], masks[env])

    @direct
    @kernel
    @named
    def step_rows(
        bench: Bench,
        seats: Seat,
        envs: Integers,
        actions: Integers,
        skipped: Flags,
        reports: Records,
        vectors: Vector,
        masks: Flags,
    ) -> None:
        for row in range(len(envs)):
            env = envs[row]
            if env == NOTHING or skipped[env]:
                continue
            seat, report = seat_at(seats, row), reports[env]
            # These arrive while the solver works.
            prefetch(seat.memory.vector)
            prefetch(seat.memory.notes)
            prefetch(vectors[env])
            prefetch_world(world_at(bench.worlds, min(row + 1, len(envs) - 1)))
            (verb, _, value, requested), result = act(bench, row, seat, actions[env])
            report.reason, report.ending, report.turn = result.reason, result.ending, result.turn
            report.cost, report.score, report.reward = result.cost, result.score, result.reward
            if verb == Verb.INTERVENE:
                report.requested = requested
                report.applied = value if result.reason == Reason.NONE else 0.0
            encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[env], masks[env])

    return Seating(sit, act, sit_rows, show_rows, step_rows)
