"""The neutral document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Tone = Literal["good", "bad", "caution", "neutral"]
MISSING = "–"


@dataclass(frozen=True)
class Number:
    """A value, perhaps with an interval. Prose, tables and cards all print it through here."""

    value: float
    low: float | None = None
    high: float | None = None
    digits: int = 1
    signed: bool = False

    def _print(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}z,.{self.digits}f}".replace("-", "−")

    @property
    def point(self) -> str:
        return self._print(self.value, "+" if self.signed else "")

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"[{self._print(self.low)}, {self._print(self.high)}]"

    def __str__(self) -> str:
        return f"{self.point} {self.interval}".strip()


Cell = str | int | Number | None


def cell_text(cell: Cell) -> str:
    return MISSING if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "lead", "note", "banner", "quote"] = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Card:
    title: str
    badge: str
    tone: Tone
    text: str
    numbers: Sequence[tuple[str, Number]] = ()  # each under its label


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    folded: bool = False  # closed at first, where the format can fold

    @property
    def is_crowded(self) -> bool:
        """Too wide to set each interval beside its value."""
        return any(sum(1 + bool(getattr(c, "interval", "")) for c in row) > 10 for row in self.rows)

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str) for row in self.rows)


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: bytes
    pdf: bytes


@dataclass(frozen=True)
class Exhibit:
    """A picture with a few lines about it."""

    jpeg: bytes | None
    title: str
    lines: Sequence[str]


Block = Text | Heading | Bullets | Card | Table | Figure | Exhibit
_Kind = TypeVar("_Kind")


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def all(self, kind: type[_Kind]) -> Iterator[_Kind]:
        return (b for section in self.sections for b in section.blocks if isinstance(b, kind))
