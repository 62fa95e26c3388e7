"""Counter-based random numbers for compiled code: the same on every machine and thread.

A drafter passes `world.stream` or `world.secret` to `uniform`, `log_uniform`, `integer`, `chance`
or `shuffle`, each of which draws from the stream and moves it on.

A key is 128 bits, as a pair of uint64. Its labelled children come from Threefry-2x64-20 (Salmon et
al. 2011), so a child reveals neither its parent nor its siblings. A stream is a SplitMix64 counter
(Steele et al. 2014) in an array of one uint64.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from abio_env.compiled import kernel

Key: TypeAlias = tuple[np.uint64, np.uint64]
Stream: TypeAlias = NDArray[np.uint64]

SEEDS = 2**128  # how many there are

_ROTATIONS = np.array([16, 42, 12, 31, 16, 32, 24, 21], dtype=np.uint64)
_PARITY = np.uint64(0x1BD11BDAA9FC1A22)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


def key_from(seed: int) -> Key:
    """The key for a seed of up to 128 bits."""
    if not 0 <= seed < SEEDS:
        raise ValueError(f"a seed must lie between 0 and 2**128 - 1, not {seed}")
    high, low = divmod(int(seed), 2**64)
    return np.uint64(low), np.uint64(high)


def new_stream(seed: int, label: int = 0) -> Stream:
    """A new stream for a seed. Each `label` gives an independent one."""
    stream = np.zeros(1, np.uint64)
    start(stream, key_from(seed), label, 0)
    return stream


@kernel
def child(key: Key, label: int, index: int) -> Key:
    """The key's child for a label and a counter."""
    first, second, third = key[0], key[1], key[0] ^ key[1] ^ _PARITY
    left, right = np.uint64(label) + first, np.uint64(index) + second
    for block in range(5):
        for turn in range(4):
            rotation = _ROTATIONS[block % 2 * 4 + turn]
            left += right
            right = (right << rotation | right >> (np.uint64(64) - rotation)) ^ left
        first, second, third = second, third, first
        left += first
        right += second + np.uint64(block + 1)
    return left, right


@kernel
def start(stream: Stream, key: Key, label: int, index: int) -> None:
    """Point a stream at the beginning of a key's child."""
    stream[0] = child(key, label, index)[0]


@kernel
def uniform_at(origin: np.uint64, position: int) -> float:
    """The number in [0, 1) at a position of the stream that begins at `origin`."""
    bits = origin + np.uint64(position) * _GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * _MIXERS[0]
    bits = (bits ^ bits >> np.uint64(27)) * _MIXERS[1]
    return float(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))) * 2.0**-53


@kernel
def normal_at(origin: np.uint64, position: int) -> float:
    """A standard normal number, by Box and Muller, from two positions of a stream."""
    # Single precision is ample for noise, and takes a third less time.
    radius = math.sqrt(-2.0 * math.log(np.float32(1.0 - uniform_at(origin, 2 * position))))
    return radius * math.cos(np.float32(math.tau * uniform_at(origin, 2 * position + 1)))


@kernel
def uniform(stream: Stream, low: float, high: float) -> float:
    stream[0] += _GOLDEN
    return low + (high - low) * uniform_at(stream[0], 0)


@kernel
def log_uniform(stream: Stream, low: float, high: float) -> float:
    return low * math.exp(uniform(stream, 0.0, math.log(high / low)))


@kernel
def integer(stream: Stream, count: int) -> int:
    """One of 0 to count - 1."""
    return int(uniform(stream, 0.0, 1.0) * count)


@kernel
def chance(stream: Stream, probability: float) -> bool:
    return uniform(stream, 0.0, 1.0) < probability


@kernel
def shuffle(stream: Stream, values: NDArray[Any]) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = integer(stream, last + 1)
        values[last], values[other] = values[other], values[last]
