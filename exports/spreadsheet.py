"""CSV and xlsx, in which text that starts like a formula stays text."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from annotate_app.exports.document import Number, Table

Row = Sequence[object]
_FORMULA = re.compile(r"'*[-=+@\t\r]")
# What XML cannot carry is written as _x000D_, and so is the start of text that looks like that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_MAX_TEXT, _MAX_ROWS = 32_767, 1_048_576  # Excel's


class TooLarge(ValueError):
    """A workbook would lose part of the table."""


def grid(table: Table) -> Iterator[Row]:
    """A header and rows at full precision, with each interval in two columns of its own."""
    wide = [
        any(isinstance(cell, Number) and cell.interval for cell in column)
        for column in zip(table.columns, *table.rows, strict=True)
    ]
    yield [
        name + suffix
        for name, is_wide in zip(table.columns, wide, strict=True)
        for suffix in (("", " low", " high") if is_wide else ("",))
    ]
    for row in table.rows:
        cells: list[object] = []
        for cell, is_wide in zip(row, wide, strict=True):
            parts = (
                (cell.value, cell.low, cell.high)
                if isinstance(cell, Number)
                else (cell, None, None)
            )
            cells += parts[: 3 if is_wide else 1]
        yield cells


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(path: Path, rows: Iterable[Row], delimiter: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(map(_guard, row) for row in rows)


def _exact(value: object) -> tuple[str, str] | None:
    """A cell's content and type, where openpyxl would run it, cut it short or round it."""
    if isinstance(value, str):
        text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(text) > _MAX_TEXT:
            raise TooLarge(f"a cell has {len(text):,} characters, and xlsx holds {_MAX_TEXT:,}")
        return text, "s"
    if isinstance(value, float) and math.isfinite(value):
        return repr(float(value)), "n"
    return None


def write_xlsx(path: Path, sheets: Mapping[str, Iterable[Row]]) -> None:
    book = Workbook(write_only=True)
    try:
        for name, rows in sheets.items():
            sheet = book.create_sheet(name[:31])
            sheet.freeze_panes = "A2"
            for number, row in enumerate(rows, 1):
                if number > _MAX_ROWS:
                    raise TooLarge(f"xlsx holds only {_MAX_ROWS:,} rows")
                cells = [None if value == "" else value for value in row]
                for index, value in enumerate(cells):
                    if exact := _exact(value):
                        cells[index] = cell = WriteOnlyCell(sheet, exact[0])
                        cell.data_type = exact[1]
                sheet.append(cells)
    except TooLarge:
        sheet.close()
        raise
    book.save(path)
