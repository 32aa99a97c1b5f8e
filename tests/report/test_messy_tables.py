"""Tables with scores missing or rarely differing give the right verdict, or a reason."""

import numpy as np
import pandas as pd
import pytest

from annotate_app import audit

PEOPLE = ("ann", "bob")


def scores(prompts=100, gain=0, judge_gain=None, seed=0):
    """Return a long table on 0-100 in which two raters and a judge scored everything."""
    rng = np.random.default_rng(seed)
    quality = rng.uniform(35, 70, (prompts, 1)) + rng.normal(0, 8, (prompts, 2))
    quality[:, 1] += quality[:, 0].mean() - quality[:, 1].mean()
    lines = []
    for rater in (*PEOPLE, "vlm"):
        lift = gain if rater in PEOPLE or judge_gain is None else judge_gain
        noise = rng.normal(0, 3, quality.shape)
        given = (quality + noise - noise.mean(axis=0) + [0, lift]).clip(0, 100)
        kind = "human" if rater in PEOPLE else "judge"
        for (prompt, column), score in np.ndenumerate(given):
            lines.append((prompt, ("base", "tuned")[column], rater, kind, score))
    table = pd.DataFrame(lines, columns=["prompt_id", "system", "rater", "kind", "score"])
    return table.assign(flag="")


def report_on(table, **options):
    return audit(table, **{"human_scale": (0, 100), "judge_scale": (0, 100), **options})


def contrast_of(table, **options):
    return report_on(table, **options).to_dict()["contrasts"][0]


def differences(table, kind="human"):
    means = table[table.kind == kind].pivot_table("score", "prompt_id", "system")
    return (means.tuned.astype(float) - means.base.astype(float)).dropna()


def worst_tuned(table, number):
    rated = table[(table.kind == "human") & (table.system == "tuned")]
    return table.prompt_id.isin(rated.groupby("prompt_id").score.mean().nsmallest(number).index)


def collapsed(table, number, system="tuned"):
    """Return the table with a system's first images flagged by the raters."""
    lost = (table.kind == "human") & (table.system == system) & (table.prompt_id < number)
    return table.assign(score=table.score.mask(lost), flag=table.flag.mask(lost, "broken"))


def test_with_nothing_missing_nothing_is_counted_as_lost():
    contrast = contrast_of(scores(gain=10))
    assert contrast["verdict"] == "confirmed" and contrast["understated"] is False
    assert contrast["human_gain_worst_case"] is contrast["judge_gain_all_scores"] is None
    assert not any(n for losses in contrast["losses"].values() for n in losses.values())


def test_prompts_that_the_judge_failed_on_stay_in_peoples_gain():
    table = scores(200)
    table.loc[(table.system == "tuned") & (table.prompt_id < 20), "score"] = 2
    table.loc[(table.system == "tuned") & (table.prompt_id >= 20), "score"] += 5
    failed = (table.kind == "judge") & (table.system == "tuned") & (table.prompt_id < 20)
    report = report_on(table[~failed]).to_dict()
    [contrast] = report["contrasts"]
    assert contrast["human_gain"]["value"] == pytest.approx(differences(table).mean())
    judge_gain = differences(table[~failed], "judge").mean()
    assert contrast["judge_gain"]["value"] == pytest.approx(judge_gain) and judge_gain > 4
    assert contrast["inflation"]["value"] == pytest.approx(judge_gain - differences(table).mean())
    assert (contrast["verdict"], contrast["rated"]) == ("inconclusive", 200)
    assert contrast["losses"]["tuned"]["no_judge_score"] == 20
    assert any(
        "lacks a score" in warning and "14 more" in warning for warning in report["warnings"]
    )


def test_with_half_of_them_rated_the_failures_are_a_second_predictor():
    table = scores(200)
    failed = (table.kind == "judge") & (table.system == "tuned") & worst_tuned(table, 40)
    kept = table[~failed & ((table.kind == "judge") | (table.prompt_id % 2 == 0))]
    x = differences(kept, "judge").reindex(range(200))
    design = np.column_stack([np.ones(200), x.fillna(0), x.isna()])
    y = differences(kept)
    slopes = np.linalg.lstsq(design[y.index], y)[0]
    contrast = contrast_of(kept)
    assert (contrast["prompts"], contrast["rated"]) == (200, 100)
    assert contrast["human_gain"]["value"] == pytest.approx((design @ slopes).mean())


def test_prompts_that_one_system_never_had_do_not_dilute_the_gain():
    table = scores(300, gain=10)
    shared = table[(table.prompt_id < 100) & ((table.kind == "judge") | (table.prompt_id < 50))]
    more = table[(table.prompt_id >= 100) & (table.kind == "judge") & (table.system == "base")]
    contrast = contrast_of(pd.concat([shared, more]))
    assert contrast["human_gain"] == contrast_of(shared)["human_gain"]
    assert contrast["losses"]["tuned"]["no_image"] == 200


def test_unrated_prompts_unlike_the_rated_ones_do_not_make_a_gain():
    table = scores(65)
    table.loc[table.eval("prompt_id >= 40 and system == 'tuned'"), "score"] += 20
    table = table[(table.kind == "judge") | (table.prompt_id < 40)]
    contrast = contrast_of(table)
    assert contrast["human_gain"]["value"] == pytest.approx(differences(table).mean())
    assert contrast["verdict"] is None and "rate a random sample" in contrast["reason"]
    overall = differences(table, "judge").mean()
    assert contrast["judge_gain_all_scores"]["value"] == pytest.approx(overall)


def test_a_better_sample_that_nobody_rated_does_not_stand_for_the_rated_one():
    table = scores(200).assign(sample="first")
    table = table[(table.kind == "judge") | (table.prompt_id < 50)]
    second = table[(table.kind == "judge") & (table.system == "tuned")]
    second = second.assign(sample="second", score=second.score + 6)
    assert contrast_of(pd.concat([table, second]))["human_gain"] == contrast_of(table)["human_gain"]


@pytest.mark.parametrize("order", [("base", "tuned"), ("tuned", "base")])
def test_a_gain_that_rests_on_flagged_images_being_left_out_is_withheld(order):
    table = collapsed(scores(gain=11), 20)
    report = report_on(table, compare=[order])
    [contrast] = report.to_dict()["contrasts"]
    at_worst = differences(table.fillna({"score": 0})).mean() * (1 if order[0] == "base" else -1)
    assert contrast["human_gain_worst_case"]["value"] == pytest.approx(at_worst)
    assert abs(contrast["human_gain"]["value"]) > 10 and contrast["verdict"] is None
    assert (contrast["losses"]["tuned"]["flagged"], contrast["losses"]["base"]["flagged"]) == (
        20,
        0,
    )
    for words in (
        "tuned (20 flagged)",
        f"{abs(at_worst):.1f} with each as the lowest",
        "report the",
    ):
        assert words in contrast["reason"]
    assert "If lost scores are the lowest" in report.to_html()
    assert "with lost scores as the lowest" in report.summary()[0]


def test_a_gain_that_holds_either_way_keeps_its_verdict():
    contrast = contrast_of(collapsed(scores(gain=25, judge_gain=15), 8))
    assert contrast["losses_lopsided"] and contrast["verdict"] == "confirmed"


def test_losses_on_both_sides_withhold_nothing():
    table = scores(gain=4)
    table = collapsed(table, 10)
    table = collapsed(table.assign(prompt_id=99 - table.prompt_id), 8, "base")
    contrast = contrast_of(table)
    assert contrast["verdict"] and not contrast["losses_lopsided"]
    assert contrast["human_gain_worst_case"]["low"] < 0 < contrast["human_gain"]["low"]


def two_rows():
    """Return a table in which the tuned system trades one row for the other."""
    good = scores(gain=20).assign(criterion="style")
    bad = scores(seed=1).assign(criterion="text")
    bad.loc[bad.system == "tuned", "score"] = 0
    return pd.concat([good, bad], ignore_index=True).astype({"score": object})


@pytest.mark.parametrize("judge_has_rows", [True, False])
@pytest.mark.parametrize(
    ("answer", "cause"), [("N/A", "not_applicable"), ("can't tell", "cant_tell"), ("", "not_rated")]
)
def test_a_gain_that_rests_on_dodging_a_bad_row_is_withheld(answer, cause, judge_has_rows):
    table = two_rows()
    truth = differences(table).mean()
    table.loc[
        table.eval("kind == 'human' and system == 'tuned' and criterion == 'text'"), "score"
    ] = answer
    if not judge_has_rows:
        table = table[(table.kind == "human") | (table.criterion == "style")]
        table.loc[table.kind == "judge", "criterion"] = "overall"
    contrast = contrast_of(table)
    assert contrast["human_gain"]["value"] > 15 and contrast["verdict"] is None
    assert contrast["human_gain_worst_case"]["value"] == pytest.approx(truth)
    assert contrast["losses"]["tuned"][cause] == 100


def test_a_row_that_the_judge_also_finds_not_applicable_is_no_loss():
    table = two_rows()
    table.loc[table.eval("system == 'tuned' and criterion == 'text'"), "score"] = "N/A"
    contrast = contrast_of(table)
    assert contrast["verdict"] and contrast["human_gain_worst_case"] is None


def test_slight_losses_on_both_sides_do_not_hide_grave_ones_on_one():
    table = pd.concat(
        [scores(gain=6, seed=seed).assign(criterion=f"row{seed}") for seed in range(3)]
    )
    table = collapsed(table.reset_index(drop=True), 10).astype({"score": object})
    unsure = table.eval("rater == 'ann' and criterion == 'row0' and prompt_id >= 10")
    table.loc[unsure & ((table.prompt_id % 2 == 0) == (table.system == "base")), "score"] = (
        "can't tell"
    )
    contrast = contrast_of(table)
    assert contrast["losses_lopsided"] and contrast["verdict"] is None


def test_a_shrinking_gap_that_rests_on_flagged_images_is_withheld():
    before = scores(gain=15).replace({"system": {"base": "plain0", "tuned": "search0"}})
    after = collapsed(scores(gain=5, seed=1), 20, "base")
    after = after.replace({"system": {"base": "plain1", "tuned": "search1"}})
    systems = ["plain0", "search0", "plain1", "search1"]
    [entry] = report_on(pd.concat([before, after]), boundary=systems).to_dict()["boundary"]
    assert entry["human_gap_change"]["high"] < 0
    assert entry["shrinks"] is None and "each as the lowest score" in entry["reason"]


def yes_no(changed=0):
    """Return 400 prompts, 32 of them rated. The judge sees a gain on ten unrated ones."""
    lines = []
    for prompt in range(400):
        right = prompt % 2
        lines.append((prompt, "base", "det", "judge", right))
        lines.append((prompt, "tuned", "det", "judge", int(right or 300 <= prompt < 320)))
        for rater in PEOPLE if prompt < 32 else ():
            lines.append((prompt, "base", rater, "human", right))
            gained = rater == "ann" and prompt < changed
            lines.append((prompt, "tuned", rater, "human", int(right or gained)))
    return pd.DataFrame(lines, columns=["prompt_id", "system", "rater", "kind", "score"])


@pytest.mark.parametrize(("changed", "gain"), [(0, 0), (1, 50 / 32)])
def test_yes_no_scores_that_rarely_differ_get_a_wide_interval(changed, gain):
    contrast = contrast_of(yes_no(changed), human_scale=(0, 1), judge_scale=(0, 1))
    assert contrast["human_gain"]["value"] == pytest.approx(gain)
    assert contrast["inflation"]["value"] == pytest.approx(2.5 - gain)
    assert contrast["scores_rarely_differ"] and contrast["verdict"] == "inconclusive"
    for key in ("human_gain", "inflation", "human_gain_unassisted", "human_gain_these_images"):
        assert 9 < contrast[key]["high"] - contrast[key]["value"] < 11, key


@pytest.mark.parametrize("sign", [1, -1])
def test_a_gain_or_loss_that_people_see_more_of_is_called_understated(sign):
    report = report_on(scores(gain=19 * sign, judge_gain=2 * sign + sign))
    [contrast] = report.to_dict()["contrasts"]
    assert (contrast["verdict"], contrast["understated"]) == ("confirmed", True)
    assert "confirmed, understated" in report.summary()[0]
    assert "The judge understates it" in report.to_html()


def test_a_better_sample_that_was_rated_once_does_not_stand_for_the_usual_one():
    table = scores(200).assign(sample="first")
    table = table[(table.kind == "judge") | (table.prompt_id < 50)]
    second = table[(table.kind == "judge") & (table.system == "tuned")]
    second = second.assign(sample="second", score=second.score + 8)
    table.loc[table.eval("kind == 'human' and system == 'tuned' and prompt_id == 0"), "sample"] = (
        "second"
    )
    assert abs(contrast_of(pd.concat([table, second]))["human_gain"]["value"]) < 1


def test_ratings_that_name_no_sample_get_no_verdict_where_the_samples_differ():
    table = scores().assign(sample=lambda rows: np.where(rows.kind == "judge", "a", ""))
    second = table[(table.kind == "judge") & (table.system == "tuned")]
    contrast = contrast_of(pd.concat([table, second.assign(sample="b", score=second.score + 8)]))
    assert contrast["verdict"] is None and "sample column" in contrast["reason"]


def test_skipping_one_systems_broken_images_is_not_blamed_on_sampling():
    table = scores(gain=11)
    broken = (table.system == "tuned") & (table.prompt_id < 20)
    table.loc[broken, "score"] = 1
    contrast = contrast_of(table[~(broken & (table.kind == "human"))])
    assert contrast["verdict"] is None and "lost scores as the lowest" in contrast["reason"]


def test_flags_that_leave_too_few_prompts_are_named():
    reason = contrast_of(collapsed(scores(40), 13))["reason"]
    assert "27 prompts rated" in reason and "On 13 prompts that went to raters" in reason
