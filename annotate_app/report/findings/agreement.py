"""Do people agree with each other?"""

import numpy as np
import pandas as pd

from annotate_app.report.findings.common import Json, Warnings, estimate, estimates
from annotate_app.report.findings.scores import Scores, floats, group_ids, ints
from annotate_app.stats.agreement import gwet, krippendorff_alpha
from annotate_app.stats.alt_test import mean_of_others
from annotate_app.stats.bootstrap import DETAIL_DRAWS
from annotate_app.stats.correlation import correlations
from annotate_app.stats.estimate import Estimate, Floats
from annotate_app.stats.looks import MIN_PROMPTS

_MAX_CATEGORIES = 21


def _categories(scores: Scores, answers: pd.DataFrame) -> list[float] | None:
    """The scale's points: the protocol's, or else whole or half steps if the answers keep to them."""
    values = floats(answers, "score")
    low, high = float(answers["scale_low"].min()), float(answers["scale_high"].max())
    for step in (scores.protocol.scale.step,) if scores.protocol else (1, 0.5):
        size = round((high - low) / step) + 1
        steps = (np.append(values, high) - low) / step
        if size <= _MAX_CATEGORIES and np.allclose(steps, steps.round()):
            return [low + step * index for index in range(size)]
    return None


def _rows_agreement(scores: Scores, answers: pd.DataFrame) -> Json:
    prompt, unit, value = ints(answers, "prompt"), ints(answers, "unit"), floats(answers, "score")
    seed, categories = scores.evidence.seed, _categories(scores, answers)
    chance_corrected = gwet(prompt, unit, value, categories, seed) if categories else {}
    return {
        "n": int((np.unique(unit, return_counts=True)[1] > 1).sum()),
        "alpha": estimate(krippendorff_alpha(prompt, unit, value, "ordinal", seed)),
        **dict.fromkeys(("raw_agreement", "ac1", "ac2")),
        **estimates(chance_corrected),
    }


def _by_row(scores: Scores, warnings: Warnings) -> Json:
    answers = scores.answers.assign(unit=group_ids(scores.answers, "image", "criterion", "version"))
    by_criterion = {
        str(name): _rows_agreement(scores, rows) for name, rows in answers.groupby("criterion")
    }
    by_component = {}
    for name in scores.components:
        rows = answers[answers["component"] == name]
        if len(keys := rows["criterion"].unique()):
            single = len(keys) == 1 and (answers["criterion"] == keys[0]).sum() == len(rows)
            by_component[name] = by_criterion[keys[0]] if single else _rows_agreement(scores, rows)
    for name, found in by_criterion.items():
        if found["n"] and found["alpha"] is None:
            warnings.add("Alpha is undefined for a row on which every answer was the same.", name)
    for name, found in by_component.items():
        if (
            found["alpha"]
            and found["ac2"]
            and found["alpha"]["value"] < 0.4 < 0.8 < found["ac2"]["value"]
        ):
            warnings.add(
                "Alpha is low although raters mostly gave close answers, because nearly all "
                "answers fall in a narrow range. Read Gwet's AC2 beside it.",
                name,
            )
    return {"by_component": by_component, "by_criterion": by_criterion}


def _ceiling(scores: Scores, ratings: pd.DataFrame, value: Floats) -> Json:
    """One rater against the mean of the others: what a judge as good as a person would reach."""
    known = ~np.isnan(value)
    prompt, image, value = (
        ints(ratings, "prompt")[known],
        ints(ratings, "image")[known],
        value[known],
    )
    others = mean_of_others(image, value)
    shared = ~np.isnan(others)
    found = correlations(
        prompt[shared], value[shared], others[shared], scores.evidence.seed, DETAIL_DRAWS
    )
    return {"n": int(shared.sum()), **estimates(found)}


def overall_alpha(scores: Scores) -> Estimate | None:
    rated, evidence = scores.independent[scores.independent["overall"].notna()], scores.evidence
    ratings = ints(rated, "prompt"), ints(rated, "image"), floats(rated, "overall")
    return krippendorff_alpha(*ratings, evidence.level, evidence.seed)


def agreement(scores: Scores, warnings: Warnings) -> Json:
    evidence = scores.evidence
    rated = scores.independent[scores.independent["overall"].notna()]
    shared = rated[rated.duplicated("image", keep=False)]
    alpha = overall_alpha(scores)
    if not rated.empty and shared.empty:
        warnings.add("Agreement among raters is undefined: no image has two ratings.")
    elif not rated.empty and alpha is None:
        warnings.add("Agreement among raters is undefined: every rating is the same.")
    elif alpha and shared["prompt"].nunique() < MIN_PROMPTS:
        warnings.add(
            f"Agreement rests on fewer than {MIN_PROMPTS} prompts, so its intervals are rough."
        )
    return {
        "level": evidence.level,
        "alpha": estimate(alpha),
        "images": shared["image"].nunique(),
        "prompts": shared["prompt"].nunique(),
        "ceiling": _ceiling(scores, rated, floats(rated, "overall")),
        "ceiling_by_component": {
            name: _ceiling(scores, rated, measure[ints(rated, "rating")])
            for name, measure in scores.components.items()
        },
        **_by_row(scores, warnings),
    }
