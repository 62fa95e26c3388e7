"""What each level of `theorize` holds. Depth rises with the level, and noise does not."""

from typing import NamedTuple

from abio_env.tasks.open_worlds.sampling import SAMPLE_TURNS
from abio_env.theories.equations import MAX_POSITED


class Depth(NamedTuple):
    seen: int
    fewest_unseen: int  # a world's own number is a secret
    most_unseen: int
    loops: int  # regulations that are laid across the mechanisms
    strangeness: int  # the highest tier of rate law, from 0 to 3
    samples: int


LADDER = {
    1: Depth(3, 0, 0, loops=1, strangeness=0, samples=6),
    2: Depth(4, 0, 1, loops=2, strangeness=1, samples=6),
    3: Depth(5, 2, 3, loops=3, strangeness=1, samples=7),
    4: Depth(6, 3, 4, loops=5, strangeness=2, samples=7),
    5: Depth(7, 3, 5, loops=7, strangeness=2, samples=8),
    6: Depth(8, 4, 6, loops=9, strangeness=3, samples=8),
    7: Depth(9, 5, 7, loops=12, strangeness=3, samples=8),
    8: Depth(10, 6, 8, loops=15, strangeness=3, samples=8),
    9: Depth(12, 7, 9, loops=18, strangeness=3, samples=9),
    10: Depth(13, 8, 10, loops=21, strangeness=3, samples=9),
    11: Depth(15, 9, 11, loops=24, strangeness=3, samples=10),
    12: Depth(16, 10, 12, loops=27, strangeness=3, samples=10),
}


class Size(NamedTuple):
    """A level of version 1."""

    seen: int
    fewest_unseen: int  # a world's own number is a secret
    most_unseen: int
    loops: int  # regulations among the seen molecules, beyond the tree that joins them
    laws: int  # that the world invents; with none, it has mass action alone
    law_size: int  # the most productions of the grammar in one
    samples: int
    sample_turns: int = SAMPLE_TURNS


TOP_LEVEL = MAX_POSITED + 1  # its worlds may hide as many molecules as a theory may posit


def size_of(level: int) -> Size:
    if level == 1:  # a whole episode fits a small model's context
        return Size(3, 0, 0, loops=1, laws=0, law_size=0, samples=3, sample_turns=8)
    return Size(
        seen=level + 2,
        fewest_unseen=(2 * level - 1) // 3,
        most_unseen=level - 1,
        loops=(level + 1) // 2,
        laws=2 + (level - 1) // 3,
        law_size=min(4 + level, 10),
        samples=level + 5,
    )
