"""CSV and xlsx, in which text that starts like a formula stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from exports.document import Number, Table

Row = Sequence[object]
_FORMULA = re.compile(r"'*[-=+@\t\r]")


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


def write_xlsx(path: Path, sheets: Mapping[str, Iterable[Row]]) -> None:
    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name[:31])
        sheet.freeze_panes = "A2"
        for row in rows:
            cells = list(row)
            for index, value in enumerate(cells):
                if isinstance(value, str):
                    cells[index] = cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
                    cell.data_type = "s"
            sheet.append(cells)
    book.save(path)
