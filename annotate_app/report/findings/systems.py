"""Each system's score, by each judge and by people."""

import numpy as np
import pandas as pd

from annotate_app.protocol import OverGroups
from annotate_app.report.findings.aggregates import over_groups
from annotate_app.report.findings.common import Json, estimate
from annotate_app.report.findings.scores import Scores
from annotate_app.stats.estimate import Floats, plain_mean


def _column_means(matrix: Floats) -> list[float | None]:
    return [mean.value if (mean := plain_mean(column)) else None for column in matrix.T]


def _summaries(scores: Scores, ratings: pd.DataFrame) -> list[Json | None]:
    """One per system: the mean over prompts, its components, and the protocol's aggregates."""

    def matrix(measure: Floats | None = None) -> Floats:
        return scores.matrix(scores.per_image(ratings, measure))

    parts = {name: _column_means(matrix(measure)) for name, measure in scores.components.items()}
    aggregates: dict[str, list[float | None]] = {}
    groups: dict[str, list[Json]] = {}
    for name, rule in scores.protocol.aggregates.items() if scores.protocol else ():
        if isinstance(rule, OverGroups):
            groups[name] = over_groups(scores, ratings, rule)
            aggregates[name] = [found["value"] for found in groups[name]]
        elif not parts:
            continue
        elif rule == "mean_over_images":
            own = scores.rows[scores.rows["rating"].isin(ratings["rating"])]
            equal = dict.fromkeys(parts, 1.0)
            aggregates[name] = _column_means(matrix(scores.overall(own, equal)))
        else:
            aggregates[name] = _column_means(np.array(list(parts.values()), dtype=float))

    summaries: list[Json | None] = []
    for index, column in enumerate(matrix().T):
        if summary := estimate(plain_mean(column)):
            summary["n"] = int((~np.isnan(column)).sum())
            summary["components"] = {name: means[index] for name, means in parts.items()}
            summary["aggregates"] = {name: means[index] for name, means in aggregates.items()}
            summary["grouped"] = {name: found[index] for name, found in groups.items()}
        summaries.append(summary)
    return summaries


def systems(scores: Scores) -> list[Json]:
    by_judge = {name: _summaries(scores, scores.by_judge(name)) for name in scores.judges}
    by_people = _summaries(scores, scores.people)
    return [
        {
            "name": name,
            **settings.model_dump(),
            "judges": {judge: own[index] for judge, own in by_judge.items() if own[index]},
            "human": by_people[index],
        }
        for index, (name, settings) in enumerate(scores.evidence.systems.items())
    ]
