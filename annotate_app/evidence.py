"""What a report is made from, whether it comes from a study or from tables alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from annotate_app.contrasts import Boundary, Pair, SystemSettings
from annotate_app.protocol import Protocol
from annotate_app.records import ImageKey

# The long table, one line per answered row. `export ratings` writes these columns.
COLUMNS = {
    "prompt_id": "str",
    "system": "str",
    "rater": "str",
    "score": "float64",  # in its own scale; missing unless the state is `scored`
    "kind": "str",
    "criterion": "str",
    "sample": "str",
    "state": "str",
    "scale_low": "float64",  # both missing for a judge with no fixed scale
    "scale_high": "float64",
    "version": "int64",  # of the criterion
    "block": "str",
    "partial": "bool",
    "same_as": "str",
    "same_as_sample": "str",
    "simulated": "bool",
    "excluded": "bool",
    "flag": "str",
    "comment": "str",
    "reason": "str",
    "seconds": "float64",
    "rated_at": "str",
}
# A report needs two more: the row's component, and whether the rating was made elsewhere.
ROW_COLUMNS = COLUMNS | {"component": "str", "imported": "bool"}
# The answers to the other tasks. `system` is on the left where `other_system` is on the right.
REVIEW_COLUMNS = {
    **dict.fromkeys(
        ("task", "prompt_id", "system", "sample", "other_system", "other_sample"), "str"
    ),
    "reference": "Int64",
    "criterion": "str",
    "version": "Int64",
    **dict.fromkeys(("item", "rater", "question", "state"), "str"),
    "answer": "float64",
    **dict.fromkeys(("note", "flag", "comment"), "str"),
    "seconds": "float64",
    **dict.fromkeys(("simulated", "excluded"), "bool"),
}


@dataclass(frozen=True)
class RaterFacts:
    """What a study knows of a rater beyond their answers. Checks are (rows close enough, rows)."""

    pseudonym: str
    simulated: bool = False
    exclusion: str | None = None  # the owner's reason
    checks: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # by purpose


def pseudonym(number: int, simulated: bool) -> str:
    return f"{'Simulated rater' if simulated else 'Rater'} {number}"


@dataclass(frozen=True)
class Look:
    """Which ratings an estimate of a gain may use, and what may be claimed from them."""

    alpha: float = 0.05
    blocks: frozenset[str] | None = None  # of the plan; None where there is no plan
    number: int = 1  # 0 before the first look, when imported ratings count too
    planned: int = 1
    prompts: int | None = None  # in the look's prefix, or in the first one's while it is awaited
    exploratory: str = ""
    closed: bool = False  # the owner took it early
    outside: frozenset[str] = frozenset()  # prompts imported after the sample was drawn
    overtaken: bool = False  # blocks have been finished since


@dataclass(frozen=True)
class Evidence:
    title: str
    rows: pd.DataFrame  # ROW_COLUMNS, with people's ratings oldest first
    systems: Mapping[str, SystemSettings]
    contrasts: Mapping[Pair, Look]
    contrast_rule: str
    boundaries: Mapping[Boundary, Look] = field(default_factory=dict)
    protocol: Protocol | None = None
    judge_families: Mapping[str, str] = field(default_factory=dict)
    prompts: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)  # by prompt
    criteria: Mapping[tuple[str, str, int], str] = field(
        default_factory=dict
    )  # prompt, key, version
    margin: float = 2
    epsilon: float = 5
    seed: int = 0
    level: str = "interval"
    plan: Mapping[str, object] | None = None  # as it goes into report.json
    warnings: Sequence[str] = ()
    reviews: pd.DataFrame | None = None  # REVIEW_COLUMNS
    raters: Mapping[str, RaterFacts] = field(default_factory=dict)
    pass_mark: float = 0.7
    decisions: Mapping[tuple[str, str], str] = field(default_factory=dict)  # by prompt and key
    adjudication: Mapping[str, int] | None = None
    searched: Mapping[str, Mapping[str, bool]] = field(default_factory=dict)  # system, prompt
    with_excluded: "Evidence | None" = None  # the same, had nobody been excluded
    thumbnail: Callable[[ImageKey], bytes | None] = lambda _image: None
