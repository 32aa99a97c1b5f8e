"""What readers yield, whatever format it came in."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from annotate_app.errors import AnnotateError

SCORED, NOT_APPLICABLE, CANT_TELL, NOT_SCORED = (
    "scored",
    "not_applicable",
    "cant_tell",
    "not_scored",
)
FLAGS = ("broken", "unsafe")

Range = tuple[float, float]
Tags = dict[str, list[str]]


def fold(name: str) -> str:
    """A header or row name without the differences of case and spacing that people make."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Origin(NamedTuple):
    """Where a record stands in the user's files."""

    file: str
    row: int = 0

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}" if self.row else self.file

    def error(self, message: str) -> AnnotateError:
        return AnnotateError(f"{self}: {message}")


class ImageKey(NamedTuple):
    prompt: str
    system: str
    sample: str = ""

    def __str__(self) -> str:
        return f"{self.system}/{self.prompt}" + (f" sample {self.sample}" if self.sample else "")


@dataclass(frozen=True, slots=True)
class ReferenceRecord:
    """A picture when it has a path, and otherwise a passage."""

    title: str
    text: str = ""
    path: Path | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "passage" if self.path is None else "picture"


@dataclass(frozen=True, slots=True)
class PromptRecord:
    """A field that is None was not in the file, and leaves the study's value alone."""

    origin: Origin
    key: str
    text: str
    source_format: str
    source: dict[str, Any]
    checklist: list[str] | None = None
    rubric: dict[str, str] | None = None
    references: list[ReferenceRecord] | None = None
    split: str | None = None
    tags: Tags = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ImageRecord:
    origin: Origin
    key: ImageKey
    path: Path


@dataclass(frozen=True, slots=True)
class Sitting:
    """What a rating carries besides its rows."""

    block: str = ""
    partial: bool = False
    same_as: ImageKey | None = None
    simulated: bool = False
    excluded: bool = False
    comment: str = ""
    flag: str = ""
    seconds: float | None = None
    rated_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class ScoreRecord:
    origin: Origin
    image: ImageKey
    rater: str
    kind: Literal["human", "judge"]
    criterion: str
    state: str
    value: float | None
    reason: str = ""
    scale: Range | None = None  # as the file declares it; infinite for a judge with none
    sitting: Sitting = Sitting()
    version: int | None = None  # of the criterion


@dataclass(frozen=True, slots=True)
class SearchRecord:
    """What a system's reasoner gave its generator for one image. None is unknown."""

    origin: Origin
    image: ImageKey
    refined_prompt: str = ""
    searched: bool | None = None
    references: list[ReferenceRecord] | None = None


@dataclass(frozen=True, slots=True)
class FailureRecord:
    origin: Origin
    image: ImageKey
    judge: str
    reason: str


@dataclass(slots=True)
class Batch:
    """Everything that one import read."""

    prompts: list[PromptRecord] = field(default_factory=list)
    images: list[ImageRecord] = field(default_factory=list)
    scores: list[ScoreRecord] = field(default_factory=list)
    failures: list[FailureRecord] = field(default_factory=list)
    searches: list[SearchRecord] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # why, what
    tags: dict[str, Tags] = field(default_factory=dict)  # by prompt, from tables of scores
    notes: list[str] = field(default_factory=list)  # how an unclear file was read
    headers: set[str] = field(default_factory=set)  # of every table
    protocol: str | None = None  # the built-in one that suits the format

    def picture_paths(self) -> list[Path]:
        lists = [p.references for p in self.prompts] + [s.references for s in self.searches]
        references = [one.path for found in lists for one in found or [] if one.path]
        return references + [image.path for image in self.images]

    def all_tags(self) -> dict[str, Tags]:
        merged = dict(self.tags)
        for prompt in self.prompts:
            merged[prompt.key] = merged.get(prompt.key, {}) | prompt.tags
        return merged
