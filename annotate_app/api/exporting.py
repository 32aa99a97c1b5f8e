"""A study's data, written out."""

from pathlib import Path

from annotate_app.errors import AnnotateError, listing
from annotate_app.evidence import COLUMNS
from annotate_app.study.folder import Study
from annotate_app.study.long_table import long_table
from exports import spreadsheet

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def export_ratings(study: Study, path: Path) -> int:
    """Write the long table, which `import` and `audit` read back. Returns its number of lines."""
    if (delimiter := _DELIMITERS.get(path.suffix.lower())) is None:
        raise AnnotateError(f"{path}: the name must end in one of {listing(_DELIMITERS)}.")
    with study.db.read() as session:
        rows = long_table(session, study.protocol)[list(COLUMNS)]
    cells = rows.astype(object).where(rows.notna(), None)
    cells.loc[rows["scale_low"].isna(), ["scale_low", "scale_high"]] = "none"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [list(COLUMNS), *cells.itertuples(index=False, name=None)]
    spreadsheet.write_csv(path, lines, delimiter)
    return len(rows)
