"""The estimators behind side-by-side comparisons and reviews, on simulated answers."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from annotate_app.stats.bradley_terry import bradley_terry
from annotate_app.stats.proportions import clustered_share


def test_bradley_terry_is_the_maximum_likelihood_and_its_intervals_cover():
    rng, true, covered = np.random.default_rng(0), np.array([-0.8, 0.1, 0.7]), []
    left, right, prompt = np.tile([0, 1, 2], 80), np.tile([1, 2, 0], 80), np.arange(240) // 3
    for _ in range(300):
        won = 1.0 * (rng.random(240) < special.expit(true[left] - true[right]))
        fitted = bradley_terry(prompt, left, right, won)
        covered += [
            m.interval().low < t < m.interval().high for m, t in zip(fitted, true, strict=True)
        ]
    assert 0.925 < np.mean(covered) < 0.975
    best = optimize.minimize(
        lambda s: -stats.bernoulli.logpmf(won, special.expit(s[left] - s[right])).sum(), np.zeros(3)
    ).x
    assert [m.value for m in fitted] == pytest.approx(best - best.mean(), abs=1e-4)


def test_bradley_terry_refuses_what_it_cannot_estimate():
    prompt, left, right = np.arange(4), np.array([0, 0, 2, 2]), np.array([1, 1, 3, 3])
    assert "do not connect" in bradley_terry(prompt, left, right, np.array([1.0, 0, 1, 0]))
    assert "never lost" in bradley_terry(prompt, left * 0, right * 0 + 1, np.ones(4))


def test_a_shares_interval_covers_when_answers_cluster_by_prompt():
    rng, prompt = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    found = [
        clustered_share(prompt, 1.0 * (rng.random(240) < rng.beta(1.6, 0.4, 40)[prompt]))
        for _ in range(1000)
    ]
    assert 0.925 < np.mean([one.low < 0.8 < one.high for one in found]) < 0.975
