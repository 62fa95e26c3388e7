"""How often our 95% interval and Student's cover the true mean, and the ratio of their widths."""

import numpy as np
from scipy import stats

from abio_harness.common.stats import estimate

SAMPLES, SIZES = 4000, (6, 20, 50)
# Scores like theorize's. The shares at 0 and at 1, and a beta distribution for the rest.
SHAPES = {
    "right or wrong": (0.05, 0.95, 1, 1),
    "nearly solved": (0.02, 0.8, 3, 1),
    "good but brittle": (0.15, 0, 30, 4),
    "middling": (0.15, 0.2, 1.2, 1.5),
    "hard": (0.5, 0.02, 1, 4),
    "smooth": (0, 0, 5, 5),
}


def draw(shape, size, seed=0):
    zeros, ones, a, b = SHAPES[shape]
    rng = np.random.default_rng(seed)
    chance = rng.random(size)
    return np.select([chance < zeros, chance > 1 - ones], [0, 1], rng.beta(a, b, size))


def mean_of(shape):
    zeros, ones, a, b = SHAPES[shape]
    return ones + (1 - zeros - ones) * a / (a + b)


def cell(shape, n):
    rows, truth = draw(shape, (SAMPLES, n)), mean_of(shape)
    _, low, high = np.transpose([estimate(row).figures for row in rows])
    margin = stats.t.ppf(0.975, n - 1) * rows.std(axis=1, ddof=1) / n**0.5
    ours = ((low <= truth) & (truth <= high)).mean()
    students = (abs(rows.mean(axis=1) - truth) <= margin).mean()
    return f"{ours:.0%} ({students:.0%}), {(high - low).mean() / 2 / margin.mean():.1f}"


if __name__ == "__main__":
    print(f"| Scores | {' | '.join(f'n = {n}' for n in SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for shape in SHAPES:
        print(f"| {shape} | {' | '.join(cell(shape, n) for n in SIZES)} |")
