"""Tables of scores with one column per rater, or one per criterion."""

import re

from annotate_app.errors import listing
from annotate_app.formats.scores import COLUMNS, is_number, is_score
from annotate_app.formats.tables import Table
from annotate_app.records import Batch, fold

# Taken for a rater, a column of means would raise agreement and a column of seeds is nonsense.
_NOT_ANSWERS = re.compile(
    r"(.*_)?(mean|avg|average|median|mos|total|sum|sd|std|stdev|count)(_.*)?|(min|max)_score"
    r"|index|row|no\.?|#|n|seed|steps?|width|height|unnamed:.*|.*_id|__.*"
)


def _is_summary(name: str, table: Table) -> bool:
    # Alone, Min or Max is more likely a person.
    return bool(_NOT_ANSWERS.fullmatch(name)) or (
        name in ("min", "max") and table.has("min", "max")
    )


def score_columns(table: Table) -> list[int]:
    """Unknown columns that mostly hold scores, so that one typo is an error and not a tag."""
    found = []
    for index, name in enumerate(table.columns):
        if name and name not in COLUMNS and not _is_summary(name, table):
            cells = [row[index] for _, row in table.rows if index < len(row) and row[index]]
            answers = [cell for cell in cells if is_score(cell)]
            if 2 * len(answers) >= len(cells) > 0 and (
                any(map(is_number, answers)) or len(answers) == len(cells)
            ):
                found.append(index)
    return found


def lengthen(table: Table, judge: str | None, batch: Batch) -> Table:
    """The same scores, one to a line. Columns are criteria if the table says whose they are."""
    wide = score_columns(table)
    if table.has("score") or not wide:
        return table
    names = [table.headers[index] for index in wide]
    by_criterion = table.has("rater") or bool(judge and judge not in names)
    across = "criterion" if by_criterion else "rater"
    if table.has(across):
        return table
    batch.notes.append(f"{table.source} was read as one column per {across}: {listing(names, 30)}.")
    kept = []
    for index, name in enumerate(table.columns):
        if _is_summary(name, table) and name not in COLUMNS:
            batch.skipped.append(("column not named like a rater", table.headers[index]))
        elif name and index not in wide:
            kept.append(index)
    added = [across, "score", *([] if by_criterion or table.has("kind") else ["kind"])]
    rows = []
    for origin, row in table.records("prompt_id"):
        shared = [row.get(table.columns[index], "") for index in kept]
        for index, name in zip(wide, names, strict=True):
            if score := row.get(table.columns[index]):
                kind = "judge" if name == judge or fold(name) == "judge" else "human"
                rows.append((origin.row, shared + [name, score, kind][: len(added)]))
    return Table(
        table.source,
        [table.headers[index] for index in kept] + added,
        [table.columns[index] for index in kept] + added,
        rows,
    )
