"""Intervals are held to their claim: by exact sums for discrete scores, else by simulation."""

import runpy

import numpy as np
import pytest
from scipy import stats as scipy_stats

from abio_harness.common import stats
from abio_harness.common.stats import SCORE, Sample, Scale
from abio_harness.leaderboard.ladder import crossing
from abio_harness.tables.scales import scale_of
from support.manual import ROOT

LEAST = 0.93
# Student's sleep data; the expected values are those of R's t.test(paired = TRUE).
DRUG_1 = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
DRUG_2 = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])

_BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/intervals.py"))
SHAPES, draw, mean_of = (_BENCHMARK[name] for name in ("SHAPES", "draw", "mean_of"))


def wins(count, n):
    return (np.arange(n) < count).astype(float)


def coverage(intervals, truth, limits=(0, 1)):
    low, high = np.transpose(intervals)
    assert (limits[0] <= low).all() and (low < high).all() and (high <= limits[1]).all()
    return ((low <= truth + 1e-12) & (truth - 1e-12 <= high)).mean()


def ends(found):
    return found.low, found.high


def test_right_or_wrong_scores_are_covered_at_every_rate_and_size():
    rates = np.linspace(0.001, 0.999, 999)
    for n in range(6, 51):
        low, high = np.transpose([ends(stats.estimate(wins(k, n))) for k in range(n + 1)])
        assert low[0] == 0 and high[-1] == 1 and (low < high).all()
        covered = (low[:, None] <= rates) & (rates <= high[:, None])
        chances = scipy_stats.binom.pmf(np.arange(n + 1)[:, None], n, rates)
        assert (chances * covered).sum(axis=0).min() >= LEAST, n


def test_a_whole_added_observation_gives_clopper_and_pearson(monkeypatch):
    monkeypatch.setattr(stats, "PRIOR_WEIGHT", 1.0)
    for count in range(11):
        exact = scipy_stats.binomtest(count, 10).proportion_ci()
        assert ends(stats.estimate(wins(count, 10))) == pytest.approx(exact)


@pytest.mark.parametrize("n", [6, 11, 20, 50])
def test_a_gap_in_right_or_wrong_scores_is_covered_and_its_p_agrees(n):
    counts = [(up, down) for up in range(n + 1) for down in range(n + 1 - up)]
    gaps = [stats.paired(wins(up, n), wins(down, n)[::-1]) for up, down in counts]
    low, high = np.transpose([ends(gap.estimate) for gap in gaps])
    assert [gap.p < 0.05 for gap in gaps] == ((low > 0) | (high < 0)).tolist()
    assert low.min() == -1 and high.max() == 1 and (low < high).all()
    tallies = [(up, down, n - up - down) for up, down in counts]
    rates = np.linspace(0.02, 0.98, 13)
    for a in rates:
        for b in rates:
            # Agents that err independently, and agents that err on the same worlds.
            for up, down in (a * (1 - b), b * (1 - a)), (max(a - b, 0), max(b - a, 0)):
                chances = scipy_stats.multinomial.pmf(tallies, n, [up, down, 1 - up - down])
                assert chances[(low <= a - b) & (a - b <= high)].sum() >= LEAST, (a, b)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [6, 15, 50])
def test_scores_like_theorizes_are_covered(shape, n):
    mine, theirs = draw(shape, (600, n)), draw("middling", (600, n), seed=1)
    assert coverage([ends(stats.estimate(row)) for row in mine], mean_of(shape)) >= LEAST
    gaps = [ends(stats.paired(*rows).estimate) for rows in zip(mine, theirs, strict=True)]
    assert coverage(gaps, mean_of(shape) - mean_of("middling"), (-1, 1)) >= LEAST


@pytest.mark.parametrize(("shape", "n", "most"), [("middling", 6, 1), ("smooth", 50, 1.25)])
def test_an_interval_is_not_much_wider_than_students(shape, n, most):
    rows = draw(shape, (200, n))
    ours = np.mean([np.ptp(ends(stats.estimate(row))) for row in rows])
    students = np.diff(scipy_stats.ttest_1samp(rows, 0, axis=1).confidence_interval(), axis=0)
    assert ours <= most * students.mean()


@pytest.mark.parametrize(
    "shapes", [["right or wrong", "hard"], ["nearly solved", "good but brittle", "middling"]]
)
@pytest.mark.parametrize("n", [6, 20])
def test_a_mean_over_tasks_is_covered(shapes, n):
    tables = np.stack([draw(shape, (600, n), seed) for seed, shape in enumerate(shapes)], axis=1)
    truth = np.mean([mean_of(shape) for shape in shapes])
    assert coverage([ends(stats.estimate(table)) for table in tables], truth) >= LEAST


@pytest.mark.parametrize("right_or_wrong", [True, False])
@pytest.mark.parametrize(("worlds", "repeats"), [(6, 3), (6, 10), (20, 3)])
def test_intervals_keep_their_coverage_under_repeats(right_or_wrong, worlds, repeats):
    rng = np.random.default_rng(0)
    ease = rng.beta(0.8, 0.4, (500, worlds, 1))  # plays of one world are much alike
    size = 500, worlds, repeats
    plays = rng.random(size) < ease if right_or_wrong else rng.binomial(20, ease, size) / 20
    assert coverage([ends(stats.estimate(row)) for row in stats.by_world(plays)], 2 / 3) >= LEAST
    assert coverage([ends(stats.estimate(each.ravel())) for each in plays * 1.0], 2 / 3) < LEAST


def test_variance_is_split_as_it_was_made():
    rng = np.random.default_rng(0)
    plays = rng.normal(rng.normal(0, 0.2, (4000, 1)), 0.3, (4000, 3))
    plays[::2, 0] = np.nan
    assert stats.variance_components(plays) == pytest.approx((0.09, 0.04), rel=0.1)


def test_the_spread_between_tasks_is_no_part_of_an_interval():
    table = np.random.default_rng(1).normal([[0.2], [0.8]], 0.1, (2, 20_000))
    assert np.ptp(ends(stats.estimate(table))) == pytest.approx(2 * 1.96 * 0.1 / 200, rel=0.1)


@pytest.mark.parametrize("shape", ["smooth", "hard", "right or wrong"])
@pytest.mark.parametrize("n", [6, 20])
def test_a_measured_quantity_is_covered(shape, n):
    rows = draw(shape, (600, n))
    scale = scale_of("society", "score", rows)
    assert coverage([ends(stats.estimate(row, scale)) for row in rows], mean_of(shape)) >= LEAST


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [6, 20, 50])
def test_the_interquartile_mean_is_covered(shape, n):
    truth = scipy_stats.trim_mean(draw(shape, 10**6), 0.25)
    found = [stats.interquartile_mean(row)[1:] for row in draw(shape, (200, n))]
    assert coverage(found, truth) >= LEAST


@pytest.mark.slow
@pytest.mark.parametrize("right_or_wrong", [True, False])
@pytest.mark.parametrize("n", [6, 50])
def test_the_crossing_is_covered(right_or_wrong, n):
    means = np.array([0.98, 0.8, 0.6, 0.4, 0.3, 0.1])[:, None]
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        scores = rng.beta(2 * means, 2 * (1 - means), (6, n))
        scores = (rng.random((6, n)) < means) * 1.0 if right_or_wrong else scores
        found = crossing(range(1, 7), [Sample(row, SCORE) for row in scores])
        covered.append(found.low <= 3.5 <= found.high)
    assert np.mean(covered) >= LEAST


def test_the_interquartile_mean_is_scipys_and_has_width():
    values = draw("middling", 40)
    assert stats.interquartile_mean(values)[0] == pytest.approx(scipy_stats.trim_mean(values, 0.25))
    middle, low, high = stats.interquartile_mean(np.ones(50))
    assert 0.9 < low < middle == high == 1


def test_an_unbounded_contrast_is_no_narrower_than_the_textbooks():
    scale = scale_of("any", "hours", np.r_[DRUG_1, DRUG_2])
    result = stats.paired(np.append(DRUG_1, np.nan), np.append(DRUG_2, 9.0), scale)
    gap = result.estimate
    assert (gap.n, gap.mean) == pytest.approx((10, -1.58))
    assert -3.6 < gap.low <= -2.4598858 and -0.7001142 <= gap.high < 0
    assert result.effect_size == pytest.approx(-4.0621 / 10**0.5, rel=1e-4)


def test_one_value_has_no_interval():
    assert np.isnan(stats.estimate(np.array([1.0])).low)
    assert np.isnan(stats.paired(np.ones(1), np.zeros(1)).p)


@pytest.mark.parametrize("scale", [SCORE, Scale(0.0, 1.0, jumps=False)])
def test_a_whole_gap_is_no_chance_and_a_gap_of_nothing_has_width(scale):
    whole = stats.paired(np.ones(6), np.zeros(6), scale)
    small = stats.paired(0.6 + 0.05 * np.sin(np.arange(6)), np.full(6, 0.5), scale)
    assert whole.p < (small.p if scale.jumps else 0.025)
    none = stats.paired(np.ones(8), np.ones(8), scale)
    assert none.p == 1 and none.estimate.low < 0 < none.estimate.high


def test_holm_steps_down_and_skips_missing_tests():
    adjusted = stats.holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])


@pytest.mark.parametrize(("effect", "students"), [(0.2, 199), (0.5, 34), (0.8, 15)])
def test_a_sample_size_has_its_power(effect, students):
    n = stats.trials_needed(effect, alpha=0.05, power=0.8)
    gaps = np.random.default_rng(0).normal(0.3 * effect, 0.3, (600, n))
    assert n >= students
    assert np.mean([stats.paired(row, 0).p < 0.05 for row in gaps]) == pytest.approx(0.8, abs=0.05)
