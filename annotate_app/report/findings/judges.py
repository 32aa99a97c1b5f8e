"""Does each judge agree with people?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate_app.report.findings.common import Json, Warnings, estimate, estimates
from annotate_app.report.findings.scores import Scores, floats, ints
from annotate_app.stats.alt_test import alt_test, mean_of_others
from annotate_app.stats.bootstrap import DETAIL_DRAWS, DRAWS, by_prompt, resample
from annotate_app.stats.correlation import correlations
from annotate_app.stats.estimate import Floats, Ints, codes, ratio

_BINS = 10


def trained_against(scores: Scores, judge: str, system: str) -> bool:
    """Against this judge, its family by name, or another judge of its family."""
    families = scores.evidence.judge_families
    own = {judge, families.get(judge, judge)}
    targets = scores.evidence.systems[system].trained_against
    return any(own & {target, families.get(target)} for target in targets)


def _correlate(
    scores: Scores, judge: Floats, human: Floats, keep: NDArray[np.bool_] | bool, draws: int
) -> Json:
    both = ~np.isnan(judge) & ~np.isnan(human) & keep
    prompt = ints(scores.images, "prompt")[both]
    found = correlations(prompt, judge[both], human[both], scores.evidence.seed, draws)
    return {"n": int(both.sum()), **estimates(found)}


def _means(prompt: Ints, group: Ints, value: Floats, seed: int) -> list[Json | None]:
    sums, sizes = by_prompt(prompt, group, value), by_prompt(prompt, group)
    found = resample(lambda c: ratio(sums @ c, sizes @ c), sums.shape[1], sums.shape[0], seed)
    return [estimate(one) for one in found]


def _calibration(scores: Scores, judge: Floats, human: Floats, scaled: bool) -> Json | None:
    """People's mean score in each tenth of the judge's scores."""
    both = ~np.isnan(judge) & ~np.isnan(human)
    if both.sum() < 3:
        return None
    prompt, judge, human = codes(ints(scores.images, "prompt")[both]), judge[both], human[both]
    edges = np.quantile(judge, np.linspace(0, 1, min(_BINS, len(judge) // 5) + 1)[1:-1])
    group, seed = codes(np.searchsorted(edges, judge)), scores.evidence.seed
    sizes = np.bincount(group)
    centres = np.bincount(group, judge) / sizes
    return {
        "offset": _means(prompt, 0 * group, judge - human, seed)[0] if scaled else None,
        "mean_absolute_error": float(np.abs(judge - human).mean()) if scaled else None,
        "bins": [
            {"judge": float(centre), "human": mean, "n": int(size)}
            for centre, mean, size in zip(
                centres, _means(prompt, group, human, seed), sizes, strict=True
            )
        ],
    }


def _in_a_raters_seat(scores: Scores, rated: pd.DataFrame, judge: Floats, scaled: bool) -> Json:
    """The judge against the others, wherever one rater can be set against them."""
    rated = rated[~np.isnan(judge[ints(rated, "image")])]
    image, value = ints(rated, "image"), floats(rated, "overall")
    others = mean_of_others(image, value)
    shared = ~np.isnan(others)
    prompt, seed = ints(rated, "prompt")[shared], scores.evidence.seed
    found = correlations(prompt, judge[image][shared], others[shared], seed, DETAIL_DRAWS)
    test = alt_test(image, ints(rated, "who"), value, judge[image]) if scaled else None
    return {
        "against_others": {"n": int(shared.sum()), **estimates(found)},
        "alt_test": test
        and {
            "raters": test.raters,
            "advantage_probability": test.advantage_probability,
            "winning_rate": test.winning_rate,
            "passes": {kind: rate >= 0.5 for kind, rate in test.winning_rate.items()},
        },
    }


def judges(scores: Scores, warnings: Warnings) -> Json:
    rated = scores.independent[scores.independent["overall"].notna()]
    human, with_copies = scores.per_image(rated), scores.per_image(scores.people)
    column = ints(scores.images, "column")
    found = {}
    for name, scaled in scores.judges.items():
        own = scores.by_judge(name)
        judge = scores.per_image(own)
        by_system = {
            system: _correlate(scores, judge, with_copies, column == index, DETAIL_DRAWS)
            for index, system in enumerate(scores.systems)
        }
        by_component = {
            part: _correlate(
                scores, scores.per_image(own, m), scores.per_image(rated, m), True, DETAIL_DRAWS
            )
            for part, m in scores.components.items()
        }
        found[name] = {
            **_correlate(scores, judge, human, True, DRAWS),
            "has_scale": scaled,
            "family": scores.evidence.judge_families.get(name),
            "trained_against_by": [s for s in scores.systems if trained_against(scores, name, s)],
            "by_system": {key: one for key, one in by_system.items() if one["n"]},
            "by_component": {key: one for key, one in by_component.items() if one["n"]},
            "calibration": _calibration(scores, judge, human, scaled),
            **_in_a_raters_seat(scores, rated, judge, scaled),
        }
        if not rated.empty and found[name]["spearman"] is None:
            warnings.add(
                "A correlation with people needs three images that both scored, and scores "
                "that vary.",
                f"judge {name}",
            )
    return found
