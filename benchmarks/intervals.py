"""How often our 95% interval and Student's cover the true mean, and the ratio of their widths."""

import numpy as np
from scipy import stats

from abio_harness.common.stats import estimate

SAMPLES, SIZES = 4000, (6, 20, 50)
# The shares at 0 and at 1, and a beta distribution for the rest.
SHAPES = {
    "right 95% of the time": (0.05, 0.95, 1, 1),
    "nearly solved": (0.02, 0.8, 3, 1),
    "good, with 15% at 0": (0.15, 0, 30, 4),
    "spread from 0 to 1": (0.15, 0.2, 1.2, 1.5),
    "smooth, with SD 0.15": (0, 0, 5, 5),
}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print(f"| Scores | {' | '.join(f'n = {n}' for n in SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for name, (zeros, ones, a, b) in SHAPES.items():
        truth, cells = ones + (1 - zeros - ones) * a / (a + b), []
        for n in SIZES:
            chance = rng.random((SAMPLES, n))
            rows = np.select(
                [chance < zeros, chance > 1 - ones], [0, 1], rng.beta(a, b, chance.shape)
            )
            _, low, high = np.transpose([estimate(row).figures for row in rows])
            margin = stats.t.ppf(0.975, n - 1) * rows.std(axis=1, ddof=1) / n**0.5
            ours = ((low <= truth) & (truth <= high)).mean()
            students = (abs(rows.mean(axis=1) - truth) <= margin).mean()
            cells.append(
                f"{ours:.0%} ({students:.0%}), {(high - low).mean() / 2 / margin.mean():.1f}"
            )
        print(f"| {name} | {' | '.join(cells)} |")
