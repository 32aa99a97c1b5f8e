"""Aggregates that benchmarks publish as a mean over groups of prompts."""

from fnmatch import fnmatchcase
from functools import reduce
from math import fsum
from operator import add

import numpy as np
import pandas as pd

from annotate_app.protocol import OverGroups, Protocol
from annotate_app.records import SCORED
from annotate_app.report.findings.common import Json
from annotate_app.report.findings.scores import Scores, floats, ints
from annotate_app.stats.estimate import Floats, group_moments


def _members(scores: Scores, rule: OverGroups) -> dict[str, list[int]]:
    """Each group's prompts, by position. A group of the benchmark may have no scores yet."""
    position = {prompt: index for index, prompt in enumerate(scores.prompts)}
    named = [*([rule.others] if rule.others else []), *rule.groups]
    members: dict[str, dict[int, None]] = {name: {} for name in named}
    for prompt, tags in scores.evidence.tags.items():
        for value in tags.get(rule.tag, ()):
            matching = (
                name
                for name, patterns in rule.groups.items()
                if any(fnmatchcase(value.casefold(), one.casefold()) for one in patterns)
            )
            if group := next(matching, rule.others) if rule.groups else value:
                own = members.setdefault(group, {})
                if prompt in position:
                    own[position[prompt]] = None
    return {name: list(prompts) for name, prompts in members.items()}


def _applicable(scores: Scores, component: str) -> Floats:
    """A component's measure with no stand-in for "not applicable"."""
    rows = scores.rows
    rows = rows[(rows["component"] == component) & (rows["state"] == SCORED)]
    return group_moments(ints(rows, "rating"), floats(rows, "points"), len(scores.ratings))[1]


class _Arithmetic:
    """On 0-1 and in the order of a benchmark's script, so that its rounding falls the same way."""

    def __init__(self, protocol: Protocol, rule: OverGroups) -> None:
        self._protocol, self._decimals = protocol, rule.decimals

    def _round(self, value: float) -> float:
        return value if self._decimals is None else round(value, self._decimals)

    def of_points(self, points: Floats) -> float | None:
        known = points[~np.isnan(points)]
        return self._round(float(known.mean()) / 100) if len(known) else None

    def of_groups(self, values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return self._round(fsum(known) / len(known)) if len(known) == len(values) > 0 else None

    def component(self, name: str, points: Floats) -> float | None:
        mean, stand_in = self.of_points(points), self._protocol.components[name].if_not_applicable
        scale = self._protocol.scale
        if mean is None and stand_in is not None:
            return (stand_in - scale.low) / (scale.high - scale.low)
        return mean

    def formula(self, means: dict[str, float | None]) -> float | None:
        parts = self._protocol.components
        terms = [(parts[name].weight, mean) for name, mean in means.items() if parts[name].weight]
        known = [weight * mean for weight, mean in terms if mean is not None]
        if len(known) < len(terms):
            return None
        return self._round(reduce(add, known) / fsum(weight for weight, _ in terms))


def _shown(value: float | None, prompts: int, means: dict[str, float | None]) -> Json:
    def points(share: float | None) -> float | None:
        return None if share is None else round(100 * share, 9)

    components = {name: points(mean) for name, mean in means.items()}
    return {"value": points(value), "n": prompts, "components": components}


def over_groups(scores: Scores, ratings: pd.DataFrame, rule: OverGroups) -> list[Json]:
    """One per system: the aggregate, with the groups that it averages."""
    assert scores.protocol
    mean, members = _Arithmetic(scores.protocol, rule), _members(scores, rule)
    overall = scores.matrix(scores.per_image(ratings))
    parts = {
        name: scores.matrix(scores.per_image(ratings, _applicable(scores, name)))
        for name in (scores.protocol.components if rule.by_component else ())
    }
    found = []
    for column in range(len(scores.systems)):
        groups = {}
        for group, prompts in members.items():
            scored = [prompt for prompt in prompts if not np.isnan(overall[prompt, column])]
            means = {
                name: mean.component(name, matrix[scored, column]) if scored else None
                for name, matrix in parts.items()
            }
            value = mean.formula(means) if parts else mean.of_points(overall[scored, column])
            groups[group] = value, len(scored), means
        whole = _shown(
            mean.of_groups([value for value, _, _ in groups.values()]),
            sum(prompts for _, prompts, _ in groups.values()),
            {name: mean.of_groups([m[name] for _, _, m in groups.values()]) for name in parts},
        )
        found.append(whole | {"groups": {name: _shown(*own) for name, own in groups.items()}})
    return found
