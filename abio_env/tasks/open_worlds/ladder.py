"""What each level of `theorize` holds. Depth rises with the level, and noise does not."""

from typing import NamedTuple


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
    4: Depth(6, 2, 4, loops=4, strangeness=2, samples=8),
    5: Depth(7, 3, 4, loops=5, strangeness=2, samples=8),
    6: Depth(8, 3, 5, loops=7, strangeness=3, samples=9),
    7: Depth(9, 4, 5, loops=8, strangeness=3, samples=10),
    8: Depth(10, 4, 6, loops=10, strangeness=3, samples=10),
    9: Depth(11, 5, 7, loops=12, strangeness=3, samples=11),
    10: Depth(12, 6, 7, loops=14, strangeness=3, samples=11),
    11: Depth(13, 6, 8, loops=16, strangeness=3, samples=12),
    12: Depth(14, 7, 9, loops=18, strangeness=3, samples=12),
}
