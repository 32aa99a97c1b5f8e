"""A short, seeded form of `benchmarks.messy_studies`."""

from dataclasses import replace

import pytest

from benchmarks import messy_studies
from benchmarks.messy_study import Troubles

SMALL = Troubles(prompts=70, rated=40, judge_bias=10)


@pytest.mark.parametrize(
    "trouble",
    [{"broken": 0.25}, {"dodged": 1}, {"missing_files": 0.35, "extra_sample": "after"}],
    ids=lambda trouble: "+".join(trouble),
)
def test_one_grave_trouble_makes_no_false_gain(trouble, tmp_path):
    result = messy_studies.audit(lambda rng: replace(SMALL, **trouble), tmp_path, seed=0)
    assert not result.says_gain
    assert result.contrast.reason or result.covers


@pytest.mark.slow
def test_troubled_studies_rarely_show_a_false_gain(tmp_path):
    results = [messy_studies.audit(messy_studies.troubled, tmp_path, seed) for seed in range(60)]
    given = [result for result in results if result.contrast.verdict]
    assert sum(result.says_gain for result in results) <= 4
    assert len(given) >= 25 and sum(not result.covers for result in given) <= 5


@pytest.mark.slow
def test_a_few_random_losses_rarely_cost_the_verdict(tmp_path):
    results = [messy_studies.audit(messy_studies.few_losses, tmp_path, seed) for seed in range(30)]
    assert sum(result.contrast.verdict is None for result in results) <= 2
    assert sum(not result.covers for result in results) <= 4
    # A biased judge's verdict is "inflated" even where the gain is real, so the interval is read.
    large = [result.contrast.human_gain for result in results if result.troubles.gain > 6]
    assert sum(gain.low > 0 for gain in large) >= 0.7 * len(large) > 0
