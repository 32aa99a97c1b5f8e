"""The assisted mean with several predictors, and its guard for scores that rarely differ."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from annotate_app.report.findings.gains import Gains
from annotate_app.stats import ppi, rare_differences
from annotate_app.stats.sample_checks import had_its_chance, is_unlike_the_rest, sign_test


def sample(rated, prompts=300, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, prompts))
    y = 1 + np.array([2, -1, 0.5]) @ x + rng.normal(size=prompts)
    return list(x), np.where(np.arange(prompts) < rated, y, np.nan)


@pytest.mark.parametrize(("rated", "used"), [(10, 1), (39, 1), (40, 2), (100, 3)])
def test_it_is_least_squares_with_one_predictor_for_each_twenty_prompts(rated, used):
    predictors, y = sample(rated)
    design = np.column_stack([np.ones(300), *predictors[:used]])
    slopes = np.linalg.solve(design[:rated].T @ design[:rated], design[:rated].T @ y[:rated])
    s2 = ((y - design @ slopes)[:rated] ** 2).sum() / (rated - used - 2)
    sampling = (1 - rated / 300) * s2 / rated

    gain = ppi.assisted_mean(predictors, y)
    assert gain.value == pytest.approx((design @ slopes).mean())
    assert gain.se**2 == pytest.approx(sampling + np.nanvar(y, ddof=1) / 300)
    assert gain.df == rated - used - 1

    x = predictors[0]
    inflation = ppi.inflation(x, predictors, y)
    assert inflation.value == pytest.approx(x.mean() - gain.value)
    assert inflation.se**2 == pytest.approx(sampling + np.nanvar(x - y, ddof=1) / 300)


def test_a_predictor_that_is_rarely_other_than_zero_is_passed_over():
    (x, _, _), y = sample(40)
    for nonzero, is_used in [(9, False), (10, True)]:
        rare = np.where(np.arange(300) < nonzero, 1.0, 0.0)
        assert (ppi.assisted_mean([rare, x], y) != ppi.assisted_mean([x], y)) == is_used


def test_a_predictor_given_twice_counts_once():
    (x, _, _), y = sample(100)
    assert vars(ppi.assisted_mean([x, 2 * x], y)) == pytest.approx(vars(ppi.assisted_mean([x], y)))


@pytest.mark.parametrize(("rated", "differing"), [(30, 0.03), (60, 0.05), (200, 0.01), (60, 0.2)])
def test_yes_no_intervals_cover_the_truth(rated, differing):
    rng = np.random.default_rng(0)
    covered, widths = [], []
    for _ in range(400):
        y = 100.0 * (rng.random(400) < differing)
        x = np.where(rng.random(400) < 0.8, y, 0)
        y[rated:] = np.nan
        padding = rare_differences.padding(x, y, step=100)
        interval = ppi.assisted_mean([x], y, padding=padding).interval()
        covered.append(interval.covers(100 * differing))
        widths.append(interval.high - interval.low)
    assert np.mean(covered) > 0.935
    exact = stats.binomtest(round(rated * differing), rated).proportion_ci()
    assert np.mean(widths) < 1.5 * 100 * (exact.high - exact.low)


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 5))
def test_the_sign_test_equals_scipy(above, below, ties):
    differences = np.array([2.0] * above + [-1.0] * below + [0.0] * ties + [np.nan])
    assert sign_test(differences) == pytest.approx(stats.binomtest(above, above + below).pvalue)


@pytest.mark.parametrize("share_nonzero", [0.005, 0.03, 1])
def test_a_random_sample_is_almost_never_called_unlike_the_rest(share_nonzero):
    rng = np.random.default_rng(0)
    sampled = np.arange(400) < 32
    draws = (rng.exponential(size=400) * (rng.random(400) < share_nonzero) for _ in range(1000))
    assert sum(is_unlike_the_rest(x, sampled) for x in draws) <= 3
    assert is_unlike_the_rest(rng.normal(size=400) + 2 * sampled, sampled)


def test_a_group_had_its_chance_unless_it_is_clearly_rarer_in_the_sample():
    group = np.arange(200) < 50
    assert had_its_chance(group, ~group, np.arange(200) % 3 == 0)
    assert not had_its_chance(group, ~group, (np.arange(200) > 47) & (np.arange(200) < 120))
    assert not had_its_chance(group, ~group, ~group)


@pytest.mark.parametrize("also_judged", [0, 100, 900])
def test_only_prompts_that_the_judge_scored_narrow_the_intervals(also_judged):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(500):
        y = rng.normal(0, 20, 1000)
        x = y + rng.normal(0, 12, 1000)
        y[100:] = x[100 + also_judged :] = np.nan
        gains = Gains(x, y, scaled=True, step=1, missed=np.zeros(1000))
        covered.append([mean.interval().covers(0) for mean in (gains.human, gains.inflation)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)
