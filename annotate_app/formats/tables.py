"""Tables as people save them, read into named columns of text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.formats.text import as_text, check_storable, json_lines, read_text
from annotate_app.records import Origin, fold

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")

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
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows

Row = tuple[int, Sequence[str]]


class NotATable(AnnotateError):
    """No header row was found."""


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


def _is_header(cells: Sequence[str], chosen: Mapping[str, str]) -> bool:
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
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise AnnotateError(f"{source}: two columns are named {twice[0]!r}. Rename one.")
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    # Files joined end to end repeat their header.
    kept = [(number, cells) for number, cells in stripped if any(cells) and cells != headers]
    return Table(source, headers, columns, kept)


def _split(text: str, separator: str, source: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise Origin(source, number + 1).error(
            f"the row cannot be read ({error}). Check that its quotes are closed, and double "
            "any quote inside a quoted cell."
        ) from None


def _read_delimited(path: Path, chosen: Mapping[str, str]) -> Table:
    text, source = read_text(path), str(path)
    if "\x00" in text:
        check_storable(text, Origin(source, text.count("\n", 0, text.index("\x00")) + 1))
    candidates = [
        (number, separator)
        for separator in _SEPARATORS
        for number, cells in islice(
            _split(text[:100_000], separator, source, strict=False), _HEADER_WITHIN
        )
        if _is_header(cells, chosen)
    ]
    if not candidates:
        raise NotATable(
            f"{path}: found no header row that names two of {listing(ALIASES, 6)}. "
            "Add one, or name your columns with --column NAME=HEADER."
        )
    number, separator = min(candidates)
    rows = islice(_split(text, separator, source, strict=True), number - 1, None)
    return from_rows(source, next(rows)[1], rows, chosen)


def _read_json_lines(path: Path, chosen: Mapping[str, str]) -> Table:
    lines = list(json_lines(path))
    headers = list(dict.fromkeys(key for _, record in lines for key in record))
    if not _is_header(headers, chosen):
        raise NotATable(
            f"{path}: its fields ({listing(headers) or 'none'}) are not those of prompts, images "
            "or scores. Name them with --column NAME=FIELD."
        )
    rows = [(at.row, [as_text(record.get(key)) for key in headers]) for at, record in lines]
    return from_rows(str(path), headers, rows, chosen)


def read_table(path: Path, chosen: Mapping[str, str]) -> Table:
    if not path.is_file():
        raise AnnotateError(f"{path}: no such file.")
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return _read_json_lines(path, chosen)
    return _read_delimited(path, chosen)
