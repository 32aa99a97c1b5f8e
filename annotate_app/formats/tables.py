"""Tables as people save them, read into named columns of text."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from annotate_app import limits
from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.formats.text import Records, Unrecognised, as_text, check_storable
from annotate_app.records import Origin, fold

# Our name for a column, then the headers that also mean it, the most specific first.
ALIASES = {
    "prompt_id": ("bench_id", "id"),
    "prompt": ("prompts", "user_prompt", "text"),
    "system": ("generator", "model"),
    "image": ("image_path", "path", "file"),
    "rater": ("annotator", "worker"),
    "score": ("rating",),
    "criterion": (),
    "kind": (),
    "sample": (),
    "checklist": (),
    "references": ("reference",),
    "split": (),
}
HEADER_WITHIN = 50  # rows

Row = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Table:
    source: str
    headers: list[str]
    columns: list[str]  # the headers under our names
    rows: Sequence[Row]

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def only(self, *columns: str) -> "Table":
        rows = [(at.row, [row[name] for name in columns]) for at, row in self.records(*columns)]
        return Table(self.source, list(columns), list(columns), rows)

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.has(column):
                raise AnnotateError(
                    f"{self.source}: no {column!r} column among {listing(self.headers, 12)}. "
                    f"Rename one, or pass --column {column}=HEADER."
                )

    def records(self, *required: str) -> Iterator[tuple[Origin, dict[str, str]]]:
        """Each row by column name. A row must reach as far as the `required` columns."""
        self.require(*required)
        width = len(self.columns)
        least = max((self.columns.index(column) + 1 for column in required), default=0)
        for number, cells in self.rows:
            origin = Origin(self.source, number)
            if len(cells) < least or any(cells[width:]):
                raise origin.error(
                    f"{len(cells)} cells under {width} headers. Complete the row, and put "
                    "quotes around any cell that holds the separator."
                )
            yield origin, dict(zip(self.columns, cells, strict=False))


def name_columns(headers: Sequence[str], chosen: Mapping[str, str]) -> list[str]:
    """Our name for each header. `chosen` (from --column) wins over our own names and aliases."""
    folded = [fold(header) for header in headers]
    names = list(folded)
    claimed: set[int] = set()
    for ours, header in chosen.items():
        if fold(header) in folded:
            names = [f"{name}_original" if name == ours else name for name in names]
            claimed.add(position := folded.index(fold(header)))
            names[position] = ours
    for ours, aliases in ALIASES.items():
        free = [folded.index(a) for a in aliases if a in folded and folded.index(a) not in claimed]
        if ours not in names and free:
            names[free[0]] = ours
    return names


def is_header(cells: Sequence[str], chosen: Mapping[str, str]) -> bool:
    return len(set(name_columns(cells, chosen)) & set(ALIASES)) >= 2


def from_rows(
    source: str, headers: Sequence[str], rows: Iterable[Row], chosen: Mapping[str, str]
) -> Table:
    for ours in chosen:
        if ours not in ALIASES:
            raise AnnotateError(f"--column {ours}=…: no such column. {suggest(ours, ALIASES)}")
    headers = [header.strip() for header in headers]
    while headers and not headers[-1]:
        headers.pop()
    columns = name_columns(headers, chosen)
    if twice := [name for name, times in Counter(columns).items() if name and times > 1]:
        raise AnnotateError(f"{source}: two columns are named {twice[0]!r}. Rename one.")
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    # Files joined end to end repeat their header, and its byte-order mark.
    again = [f"\ufeff{headers[0]}", *headers[1:]] if headers else []
    kept = [(n, cells) for n, cells in stripped if any(cells) and cells not in (headers, again)]
    for number, cells in kept:
        check_storable("".join(cells), Origin(source, number))
    return Table(source, headers, columns, kept)


def no_header(source: str) -> Unrecognised:
    return Unrecognised(
        f"{source}: found no header row that names two of {listing(ALIASES, 6)}. "
        "Add one, or name your columns with --column NAME=HEADER."
    )


def as_cell(value: Any) -> str:
    """A typed value as text. Whole numbers lose the `.0` that a gap in their column gave them."""
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 2**53
        return "" if math.isnan(value) else str(int(value)) if whole else repr(value)
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal) else as_text(value)


def from_grid(source: str, rows: Sequence[Row], chosen: Mapping[str, str]) -> Table:
    """A sheet, whose header may stand below a title and whose rows end at their last value."""
    for index, (_, headers) in enumerate(rows[:HEADER_WITHIN]):
        if is_header(headers, chosen):
            below = [(n, [*c, *[""] * (len(headers) - len(c))]) for n, c in rows[index + 1 :]]
            return from_rows(source, headers, below, chosen)
    raise no_header(source)


def from_records(records: Records, chosen: Mapping[str, str]) -> Table:
    source = records[0][0].file
    headers = list(dict.fromkeys(key for _, record in records for key in record))
    if not is_header(headers, chosen):
        raise Unrecognised(
            f"{source}: its fields ({listing(headers) or 'none'}) are not those of prompts, images "
            "or scores. Name them with --column NAME=FIELD."
        )
    limits.check_cells(source, len(headers) * len(records))
    rows = [(at.row, [as_cell(record.get(key)) for key in headers]) for at, record in records]
    return from_rows(source, headers, rows, chosen)
