import numpy as np
import pytest
from scipy import stats as scipy_stats

from abio_harness.common import stats

# Student's sleep data; the expected values are those of R's t.test(paired = TRUE).
DRUG_1 = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
DRUG_2 = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def test_a_paired_contrast_matches_the_textbook():
    result = stats.paired(np.append(DRUG_1, np.nan), np.append(DRUG_2, 9.0))
    gap = result.estimate
    assert (gap.n, gap.mean, gap.low, gap.high) == pytest.approx(
        (10, -1.58, -2.4598858, -0.7001142)
    )
    assert result.p == pytest.approx(0.002833, rel=1e-3)
    assert result.effect_size == pytest.approx(-4.0621 / 10**0.5, rel=1e-4)


def test_one_value_has_no_interval():
    assert np.isnan(stats.estimate(np.array([1.0])).low)
    assert np.isnan(stats.paired(np.ones(1), np.zeros(1)).p)


def test_differences_without_spread_get_the_sign_test():
    assert stats.paired(np.ones(8), np.zeros(8)).p == scipy_stats.binomtest(8, 8).pvalue
    assert stats.paired(np.ones(8), np.ones(8)).p == 1


def test_holm_steps_down_and_skips_missing_tests():
    adjusted = stats.holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])


@pytest.mark.parametrize(("effect", "pairs"), [(0.2, 199), (0.5, 34), (0.8, 15)])
def test_sample_sizes_match_the_power_tables(effect, pairs):
    assert stats.trials_needed(effect, alpha=0.05, power=0.8) == pairs
