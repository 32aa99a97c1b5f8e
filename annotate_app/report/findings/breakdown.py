"""Where a gain or its inflation comes from. Nothing here is corrected for multiplicity."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from annotate_app.report.findings.common import Json
from annotate_app.report.findings.gains import Gains, differences
from annotate_app.report.findings.paired_scores import Sample
from annotate_app.report.findings.scores import Scores

MIN_GROUP = 10  # prompts in a group, and rated prompts before people's side is given
MAX_VALUES = 50  # a tag with more is an identifier

Groups = dict[tuple[str, str], NDArray[np.bool_]]


def tag_groups(scores: Scores) -> Groups:
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, prompt in enumerate(scores.prompts):
        for tag, values in scores.evidence.tags.get(prompt, {}).items():
            for value in set(values):
                members[tag][value].append(index)
    everyone = np.arange(len(scores.prompts))
    return {
        (tag, value): np.isin(everyone, prompts)
        for tag, by_value in sorted(members.items())
        if len(by_value) <= MAX_VALUES
        for value, prompts in sorted(by_value.items())
        if MIN_GROUP <= len(prompts) < len(everyone)
    }


def _row(gains: Gains, alpha: float, with_people: bool) -> Json:
    withheld = not with_people or gains.rated < MIN_GROUP
    return gains.to_json(alpha) | (dict.fromkeys(("human_gain", "inflation")) if withheld else {})


def breakdown(
    sample: Sample,
    judge: str | None,
    columns: tuple[int, int],
    groups: Groups,
    alpha: float,
    with_people: bool,
) -> Json:
    scaled = bool(judge and sample.scores.judges[judge])
    by_component = []
    for name in sample.scores.components:
        x, paired = differences(sample.component(name), judge, *columns)
        if len((gains := Gains.of(x, paired.y, scaled)).y):
            by_component.append({"component": name, **_row(gains, alpha, with_people)})
    x, paired = differences(sample.overall, judge, *columns)
    by_tag = [
        {"tag": tag, "value": value, **_row(gains, alpha, with_people)}
        for (tag, value), members in groups.items()
        if len((gains := Gains.of(x, paired.y, scaled, members)).y) >= MIN_GROUP
    ]
    return {"exploratory": True, "by_component": by_component, "by_tag": by_tag}
