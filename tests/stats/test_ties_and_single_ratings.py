"""Ties survive a change of scale, and single ratings count towards chance agreement."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotate_app import audit
from annotate_app.stats.agreement import gwet, krippendorff_alpha
from annotate_app.stats.correlation import correlations
from annotate_app.stats.estimate import merge_ties
from annotate_app.stats.favouritism import equate
from tests.stats.test_statistics import PUBLISHED, long


def test_ac1_equals_irrcac_on_the_example_with_a_single_rating():
    found = gwet(*long(PUBLISHED), [1, 2, 3, 4, 5])
    assert found["raw_agreement"].value == pytest.approx(9 / 11)
    assert found["ac1"].value == pytest.approx(0.77544, abs=5e-6)
    assert found["ac2"].value == pytest.approx(0.914, abs=5e-4)
    assert found["ac1"].low < found["ac1"].value < found["ac1"].high


def test_single_ratings_give_no_interval_to_one_prompt_with_pairs():
    matrix = np.array([[1, 1, 0, 1], [1, np.nan, np.nan, np.nan]])
    assert gwet(*long(matrix), [0, 1])["raw_agreement"].low is None


@pytest.mark.parametrize("scale", [(1, 4), (0, 6)])
def test_ties_on_a_scale_of_thirds_equal_those_of_exact_arithmetic(scale):
    rng = np.random.default_rng(5)
    quality = rng.integers(1, 5, size=(60, 1))
    scores = np.clip(quality + rng.integers(-1, 2, size=(60, 4)), 1, 4)  # the last is the judge's
    rows = [
        (image, "base", name, scores[image, column])
        for image in range(60)
        for column, name in enumerate(["ann", "bob", "cy", "vlm"])
    ]
    table = pd.DataFrame(rows, columns=["prompt_id", "system", "rater", "score"])
    found = audit(table, judges="vlm", human_scale=scale, judge_scale=scale).to_dict()

    as_good = []
    for *people, judge in scores.tolist():
        for score in people:
            others = Fraction(sum(people) - score, 2)
            as_good.append(abs(judge - others) <= abs(score - others))
    judge = found["judges"]["vlm"]
    assert judge["alt_test"]["advantage_probability"] == pytest.approx(np.mean(as_good))
    kendall = stats.kendalltau(scores[:, 3], scores[:, :3].sum(axis=1)).statistic
    assert judge["kendall"]["value"] == pytest.approx(kendall)


def test_a_tie_on_the_edge_of_rounding_stays_a_tie():
    rng = np.random.default_rng(1)
    exact = rng.integers(4, size=80).astype(float)
    other = exact + rng.integers(2, size=80)
    on_edge = exact + 5e-10 + rng.choice([-1e-13, 1e-13], size=80)
    assert len(np.unique(on_edge.round(9))) > 4
    prompt = np.arange(80) // 2

    def figures(values):
        equating = equate(values.reshape(40, 2), other.reshape(40, 2), np.zeros((40, 2)))
        return [
            correlations(prompt, values, other, draws=0)["kendall"].value,
            krippendorff_alpha(prompt, prompt, values, "nominal", draws=0).value,
            equating.slope,
        ]

    assert figures(on_edge) == pytest.approx(figures(exact))


def test_merging_ties_leaves_gaps_and_real_differences():
    merged = merge_ties(np.array([np.nan, 49.99999999999999, 50, 50.000001]))
    np.testing.assert_array_equal(merged, [np.nan, 50, 50, 50.000001])
