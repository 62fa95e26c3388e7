"""A Flat id's wrappers as compiled code: shuffle, clamp and encode around one episode."""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import inlined, kernel
from abio_env.lab.flat.actions import PICKED, decode
from abio_env.lab.flat.features import absorb, forget
from abio_env.lab.flat.layout import Memory, empty_memory, memory_at
from abio_env.lab.moves import Reason, Verb, clamp
from abio_env.lab.rules import Bench, Result, play
from abio_env.lab.view import (
    Status,
    View,
    draw_order,
    empty_view,
    shuffle_table,
    shuffle_turn,
    view_at,
)
from abio_env.tasks.world import relocate, relocate_answer


class Seat(NamedTuple):
    """What the wrappers hold for an episode; or for many, with a leading axis."""

    order: Integers
    shuffled: View
    memory: Memory
    answer: Integers  # the committed one, in the lab's own slots


def empty_seats(rules: Record, count: int) -> Seat:
    return Seat(
        np.zeros((count, 2, rules["molecules"] + rules["reactions"]), np.int64),
        empty_view(rules, count),
        empty_memory(rules, count),
        np.zeros((count, rules["longest_answer"]), np.int64),
    )


@kernel
def seat_at(seats: Seat, row: int) -> Seat:
    view, memory = view_at(seats.shuffled, row), memory_at(seats.memory, row)
    return Seat(seats.order[row], view, memory, seats.answer[row])


@inlined
def sit(bench: Bench, row: int, seat: Seat) -> None:
    """Take in an episode that has just begun."""
    own = view_at(bench.views, row)
    draw_order(bench.episodes[row].names, len(own.readings), seat.order)
    shuffle_table(seat.order, own.slots, seat.shuffled.slots)
    shuffle_turn(seat.order, own, seat.shuffled)
    forget(seat.shuffled, seat.memory)
    absorb(seat.shuffled, seat.memory, Verb.WAIT.value, NOTHING, 0.0)


@inlined
def act(
    bench: Bench, row: int, seat: Seat, action: int
) -> tuple[tuple[int, int, float, float], Result]:
    """Play a Flat action. Return its move (verb, own slot, value, request) and what came of it."""
    view, places = seat.shuffled, seat.order[0]
    verb, slot, requested = decode(view, seat.memory, bench.worlds.rules[0], action)
    own_slot = slot if verb == Verb.INVALID else relocate(places, slot)
    value = clamp(view.caps, slot, requested) if verb == Verb.INTERVENE else requested
    result = Result(0, 0, int(view.status[Status.TURN.value]), 0.0, 0.0, 0.0, 0.0)
    if verb == Verb.COMMIT:
        relocate_answer(places, seat.memory.picks, seat.answer)
    if verb != PICKED:
        result = play(bench, row, verb, own_slot, value, seat.answer)
        done = verb if result.reason == Reason.NONE else Verb.WAIT.value
        if done != Verb.COMMIT:
            shuffle_turn(seat.order, view_at(bench.views, row), view)
            absorb(view, seat.memory, done, slot, value)
    return (verb, own_slot, value, requested), result
