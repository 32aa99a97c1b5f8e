"""The knowledge boundary: does training shrink what search adds?"""

import numpy as np
from numpy.typing import NDArray

from annotate_app.contrasts import Boundary
from annotate_app.evidence import Look
from annotate_app.report.findings.breakdown import MIN_GROUP, Groups
from annotate_app.report.findings.common import Json, Warnings, estimate
from annotate_app.report.findings.contrasts import SEPARATE, provisional
from annotate_app.report.findings.gains import Gains
from annotate_app.report.findings.paired_scores import Sample, Samples
from annotate_app.report.findings.scores import Scores
from annotate_app.stats.boundary import TOLERANCE, crossings
from annotate_app.stats.estimate import Floats, plain_mean
from annotate_app.stats.looks import lottery

_EDGES = np.arange(-105, 106, 10) - 1e-6  # bins centred on 0; the shift keeps ties on one side


def _crossings(before: Floats, after: Floats, epsilon: float) -> Json:
    found = crossings(before, after, epsilon)
    return {
        "epsilon": epsilon,
        "share_before": found.before,
        "share_after": found.after,
        "share_change": estimate(found.change),
        "left": found.left,
        "entered": found.entered,
        "mcnemar_p": found.mcnemar_p,
    }


def _distribution(before: Floats, after: Floats) -> Json | None:
    if not len(before):
        return None
    shares = (100 * np.histogram(gaps, _EDGES)[0] / len(gaps) for gaps in (before, after))
    return {
        "n": len(before),
        "edges": _EDGES.round().tolist(),
        **{name: share.tolist() for name, share in zip(("before", "after"), shares, strict=True)},
    }


def _noise_floor(scores: Scores, judge: str, boundary: Boundary) -> Json | None:
    """The same counts between two independent generations of one phase."""
    judged = scores.by_judge(judge).dropna(subset="overall")
    for plain, search in (boundary[:2], boundary[2:]):
        own = judged[judged["system"].isin((plain, search))]
        own = own[own.duplicated(["prompt", "column"], keep=False)]
        keys = zip(own["prompt_id"], own["system"], own["sample"], strict=True)
        own = own.assign(ticket=[lottery(scores.evidence.seed, *key).hex() for key in keys])
        turn = own.sort_values("ticket").groupby(["prompt", "column"]).cumcount().sort_index()
        columns = [scores.systems.index(name) for name in (plain, search)]
        first, second = (
            np.diff(scores.matrix(scores.per_image(own[turn == k]))[:, columns])[:, 0]
            for k in (0, 1)
        )
        if (both := ~np.isnan(first - second)).sum() > 1:
            found = _crossings(first[both], second[both], scores.evidence.epsilon)
            return {"systems": [plain, search], "n": int(both.sum()), **found}
    return None


def _where_search_hurts(before: Floats, after: Floats, groups: Groups, epsilon: float) -> Json:
    """Groups come from tags, never from the gap itself, which would regress to the mean."""

    def summary(members: NDArray[np.bool_]) -> Json:
        phases = {"before": before[members], "after": after[members]}
        return {
            "n": int(members.sum()),
            **{f"gap_{name}": estimate(plain_mean(gaps)) for name, gaps in phases.items()},
            **{
                f"share_{name}": 100 * float((gaps < -epsilon - TOLERANCE).mean())
                for name, gaps in phases.items()
            },
        }

    known = ~np.isnan(before - after)
    by_tag = [
        {"tag": tag, "value": value, **summary(members & known)}
        for (tag, value), members in groups.items()
        if (members & known).sum() >= MIN_GROUP
    ]
    return {**summary(known), "by_tag": by_tag}


def _one(
    sample: Sample, judge: str | None, boundary: Boundary, look: Look, groups: Groups
) -> Json | None:
    scores, panel = sample.scores, sample.overall
    p0, s0, p1, s1 = (scores.systems.index(name) for name in boundary)
    steps = {
        "gap_before": (p0, s0),
        "gap_after": (p1, s1),
        "plain_gain": (p0, p1),
        "search_gain": (s0, s1),
    }
    paired = {name: panel.paired(*columns) for name, columns in steps.items()}
    # The change is a difference of differences: leniency cancels if either pairing is balanced.
    by_gap, by_arm = (
        any(paired[name].imbalance.separate for name in names)
        for names in (("gap_before", "gap_after"), ("plain_gain", "search_gain"))
    )
    first, second = ("plain_gain", "search_gain") if by_gap else ("gap_before", "gap_after")
    y = (paired[second].y - paired[first].y) * (np.nan if by_gap and by_arm else 1)
    rated = ~np.isnan(y)
    judged = panel.judge(judge) if judge else None
    x = None if judged is None else judged[:, s1] - judged[:, p1] - judged[:, s0] + judged[:, p0]
    change = Gains.of(x, y, scaled=False)
    if not len(change.y):
        return None

    found: Json = {
        "judge": judge,
        "systems": list(boundary),
        "n": len(change.y),
        "rated": change.rated,
    }
    complete = rated if x is None else ~np.isnan(x)
    arms = {}
    for name, (a, b) in steps.items():
        usable = rated & (not paired[name].imbalance.separate)
        own = None if judged is None else judged[:, b] - judged[:, a]
        arms[name] = Gains.of(own, np.where(usable, paired[name].y, np.nan), False, complete)
    for name, gains in {"gap_change": change, **arms}.items():
        found[name] = estimate(gains.judge)
        found[f"human_{name}"] = estimate(gains.human, look.alpha)
    reason = SEPARATE if by_gap and by_arm else provisional(look, change.rated)
    human = change.human
    found |= {
        "confidence": 1 - look.alpha,
        "reason": reason,
        "exploratory": look.exploratory or None,
        "shrinks": None if reason or human is None else human.p_below() < look.alpha / 2,
        "left": None,
        "entered": None,
        "mcnemar_p": None,
    }
    gaps = [paired[name].y[rated & complete] for name in ("gap_before", "gap_after")]
    found["human_distribution"] = None if by_gap else _distribution(*gaps)
    if judge and judged is not None and scores.judges[judge]:
        before, after = judged[:, s0] - judged[:, p0], judged[:, s1] - judged[:, p1]
        epsilon = scores.evidence.epsilon
        shares = [_crossings(before[complete], after[complete], k * epsilon) for k in (0.5, 1, 2)]
        found |= shares[1] | {
            "by_epsilon": shares,
            "distribution": _distribution(before[complete], after[complete]),
            "noise_floor": _noise_floor(scores, judge, boundary),
            "search_hurts": _where_search_hurts(before, after, groups, epsilon),
        }
    return found


def boundaries(scores: Scores, samples: Samples, groups: Groups, warnings: Warnings) -> list[Json]:
    found = []
    for boundary, look in scores.evidence.boundaries.items():
        for judge in scores.judges or [None]:
            if (one := _one(samples.at(look), judge, boundary, look, groups)) is None:
                message = "The search gap is undefined where no prompt has all four scores."
                warnings.add(message, f"judge {judge}" if judge else "people")
                continue
            found.append(one)
            if "noise_floor" in one and one["noise_floor"] is None:
                warnings.add(
                    "The noise floor of the search gap is unmeasured. It takes a second, "
                    "independently generated sample of one phase, with and without search."
                )
    return found
