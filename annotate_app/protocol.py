"""Protocols: the scale, the rows that raters see, and the formula of the overall score."""

import math
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from annotate_app import yamlfile
from annotate_app.errors import AnnotateError, suggest
from annotate_app.yamlfile import StrictModel

OVERALL = "overall"  # the criterion that scores an image as a whole, in place of the formula


class Scale(StrictModel):
    """The scores that a rater may give: from `low` to `high`, in equal steps."""

    low: float
    high: float
    step: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be above low")
        if not self.has_point(self.high):
            raise ValueError(f"steps of {self.step:g} do not lead from low to high")
        return self

    @property
    def size(self) -> int:
        """Return the number of points on the scale."""
        return round((self.high - self.low) / self.step) + 1

    @property
    def points(self) -> list[float]:
        """Return every point of the scale, from low to high."""
        return [round(self.low + index * self.step, 9) for index in range(self.size)]

    def has_point(self, value: float) -> bool:
        """Tell whether a value is one of the scale's points, allowing for rounding error."""
        steps = (value - self.low) / self.step
        return self.low <= value <= self.high and math.isclose(steps, round(steps), abs_tol=1e-6)


class Component(StrictModel):
    """One term of the overall score.

    It is either a generic row, which is one question asked about every image, or the mean of a
    prompt's own checklist or rubric rows.
    """

    source: Literal["checklist", "rubric"] | None = Field(default=None, alias="from")
    label: str = ""
    question: str = ""
    key: str = ""  # the row's name in score files, when it is not the component's
    weight: float = Field(default=1, ge=0)
    may_not_apply: bool = False
    if_not_applicable: float | None = None  # counts as this score, instead of being left out
    needs: Literal["picture", "passage"] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.source) == bool(self.question):
            raise ValueError("give either a `question`, or `from: checklist` or `from: rubric`")
        return self


class OverGroups(StrictModel):
    """A rule that scores a system by the unweighted mean over groups of prompts, set by a tag."""

    tag: str
    groups: dict[str, list[str]] = Field(default_factory=dict)  # by default, one per value
    others: str | None = None  # the group of any value that `groups` does not match
    by_component: bool = False  # apply the formula to each group's means of applicable scores
    decimals: int | None = Field(default=None, ge=0)  # where a benchmark's script rounds each step


# A further summary of a system's scores: the name of a rule, or a mean over groups of prompts.
Aggregate = Annotated[
    Annotated[Literal["mean_over_images", "mean_over_components"], Tag("rule")]
    | Annotated[OverGroups, Tag("groups")],
    Discriminator(lambda given: "rule" if isinstance(given, str) else "groups"),
]


class Protocol(StrictModel):
    """What raters are asked, on which scale, and how their answers make an overall score."""

    name: str = "custom"
    overall: str = "Overall score"  # what the report calls it
    scale: Scale
    anchors: dict[float, str] = Field(
        default_factory=dict
    )  # words that describe points of the scale
    instructions: str = "Score each image on every row."
    components: dict[str, Component] = Field(min_length=1)
    aggregates: dict[str, Aggregate] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Refuse a protocol whose components, anchors and scale do not fit together."""
        parts = self.components.values()
        substitutes = [
            part.if_not_applicable for part in parts if part.if_not_applicable is not None
        ]
        for value in (*self.anchors, *substitutes):
            if not self.scale.has_point(value):
                raise ValueError(f"{value:g} is not a point of the scale")
        if not any(part.weight for part in parts):
            raise ValueError("at least one component needs a weight above zero")
        names = [part.source or part.key or name for name, part in self.components.items()]
        if len(set(names)) < len(names):
            raise ValueError("two components share a `key` or a `from`")
        if OVERALL in self.generic_rows and len(self.components) > 1:
            raise ValueError(f"a row named {OVERALL!r} replaces the formula, so it stands alone")
        return self

    @property
    def generic_rows(self) -> dict[str, str]:
        """Map the key of each row that is asked about every image to its component's name."""
        return {part.key or name: name for name, part in self.components.items() if not part.source}

    def component_of(self, kind: str, key: str) -> str | None:
        """Return the name of the component that a criterion counts towards, or None."""
        if kind == "generic":
            return self.generic_rows.get(key)
        return next((name for name, part in self.components.items() if part.source == kind), None)

    def label_of(self, component: str) -> str:
        """Return a component's label, or else make one from its name."""
        return self.components[component].label or component.replace("_", " ").capitalize()


def built_in() -> dict[str, Path]:
    """Return the file of each built-in protocol, by the protocol's name."""
    folder = files("annotate_app.configs")
    paths = sorted(Path(str(entry)) for entry in folder.iterdir())
    return {path.stem: path for path in paths if path.suffix == ".yaml"}


def locate(name_or_file: str, folder: Path = Path()) -> Path:
    """Return the file of a built-in protocol, or the named file, taken relative to `folder`."""
    known = built_in()
    if name_or_file.casefold() in known:
        return known[name_or_file.casefold()]
    if (folder / name_or_file).is_file():
        return folder / name_or_file
    raise AnnotateError(
        f"{name_or_file!r} is neither a protocol file nor a built-in protocol. "
        + suggest(name_or_file, known)
    )


def load(path: Path) -> Protocol:
    """Read a protocol from its YAML file, and check it."""
    return yamlfile.validate(Protocol, yamlfile.read(path), path)
