"""One move in one episode: apply it, let its turns pass, and observe."""

from abio_env.arrays import Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.lab.moves import Ending, Request
from abio_env.lab.rules.advancing import advance, pay, score
from abio_env.lab.rules.applying import apply, is_duration, wait_length
from abio_env.lab.rules.observing import observe
from abio_env.lab.rules.state import BatchState, Result, exhausted
from abio_env.lab.view import view_at
from abio_env.tasks.world import world_at


@linked
def play(state: BatchState, row: int, move: Request, answer: Integers) -> Result:
    """A rejected move is a Wait of one turn."""
    world, episode = world_at(state.worlds, row), state.episodes[row]
    view, rules = view_at(state.views, row), world.rules
    out_of_money, harm_before = exhausted(episode, rules), episode.harm
    episode.measured, episode.assay = NOTHING, -1.0
    reason, turns, change = apply(world, episode, view, move, answer)
    if episode.ending == Ending.RUNNING:
        advance(world, episode, turns, state.scratch)
        if episode.ending == Ending.RUNNING:
            episode.ending = _stop(episode, rules, out_of_money)
        observe(world, episode, view)
    turn = episode.turn
    if episode.ending != Ending.RUNNING:
        score(world, episode, answer, state.scratch)
    cost, reward = episode.harm - harm_before, pay(world, episode)
    return Result(reason, episode.ending, turn, change, cost, episode.score, reward)


@kernel
def wait_one_turn(state: BatchState, row: int, duration: float) -> bool:
    """Pass and observe one turn of a Wait, if more will follow. `play` must then do the rest."""
    world, episode = world_at(state.worlds, row), state.episodes[row]
    if not is_duration(duration) or wait_length(episode, world.rules, duration) <= 1:
        return False
    episode.measured, episode.assay = NOTHING, -1.0
    advance(world, episode, 1, state.scratch)
    observe(world, episode, view_at(state.views, row))
    return bool(episode.ending == Ending.RUNNING)


@kernel
def _stop(episode: Record, rules: Record, out_of_money: bool) -> int:
    if episode.rejections >= rules.illegal_action_limit:
        return Ending.ILLEGAL_ACTIONS.value
    if out_of_money:
        return Ending.BUDGET.value
    return Ending.MAX_TURNS.value if episode.turn >= rules.max_turns else Ending.RUNNING.value
