"""What a task must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.records import CANT_TELL
from annotate_app.study.plan_settings import Wave


class Option(NamedTuple):
    value: float | str  # a number, or the state of a non-answer
    label: str
    key: str
    meaning: str = ""


UNSURE = Option(CANT_TELL, "?", "u", "Can't tell")
YES_NO = (Option(1, "Yes", "1"), Option(0, "No", "0"), UNSURE)


@dataclass(frozen=True)
class Row:
    """Something to answer: a criterion, a question about the screen, or a question about a criterion."""

    text: str
    scale: str = ""  # empty for an optional note, which `key` opens
    criterion_id: int | None = None
    question: str = ""
    group: str = ""
    label: str = ""
    key: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # value and label, for a note that is picked

    @cached_property
    def id(self) -> str:
        return ":".join(str(part) for part in (self.criterion_id, self.question) if part)


class Screen(NamedTuple):
    image_id: int | None = None
    other_image_id: int | None = None
    reference_id: int | None = None
    same_ids: Sequence[int] = ()  # identical images, for which the rating counts too


@dataclass(frozen=True)
class Material:
    """What one prompt has to show, by system in the plan's order."""

    images: Mapping[str, tuple[int, str]]  # the drawn sample's id and the hash of its pixels
    retrieved: Mapping[str, Sequence[int]]


class Task(ABC):
    title: str
    lacking: str  # completes "prompts cannot be drawn, for lack of …"
    compares = False  # it takes contrasts
    blind = False  # its raters must not know which system searched
    reveals = False  # it shows what a system retrieved
    needs_images = True
    labels: tuple[str, ...] = ()  # of a screen's panels

    @abstractmethod
    def instructions(self, protocol: Protocol) -> str: ...

    def scales(self, protocol: Protocol) -> dict[str, Sequence[Option]]:
        return {"yes_no": YES_NO}

    def criteria(
        self, protocol: Protocol, criteria: Sequence[Criterion], reference_kinds: set[str]
    ) -> list[Criterion]:
        """Which of a prompt's criteria and the generic ones a block freezes."""
        return []

    @abstractmethod
    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]: ...

    @abstractmethod
    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        """None at all means that the prompt cannot be drawn."""

    def arrange(self, screen: Screen, coin: bool) -> Screen:
        """The screen as one rater gets it."""
        return screen
