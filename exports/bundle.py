"""A document in every format, in one folder."""

from pathlib import Path

from annotate_app.exports import html, latex, markdown, spreadsheet
from annotate_app.exports.document import Document, Figure, Table

_MANIFEST = ".written"


def _clear(folder: Path) -> None:
    """Remove what the last run wrote, so that no outdated table stands beside the new ones."""
    if (folder / _MANIFEST).is_file():
        for name in (folder / _MANIFEST).read_text(encoding="utf-8").split():
            (folder / Path(name).name).unlink(missing_ok=True)


def _write_all(folder: Path, texts: dict[str, bytes], others: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _clear(folder)
    (folder / _MANIFEST).write_text("\n".join([*texts, *others]), encoding="utf-8")
    for name, content in texts.items():
        (folder / name).write_bytes(content)


def save(document: Document, folder: Path, stem: str) -> None:
    tables, figures = list(document.all(Table)), list(document.all(Figure))
    drawings = {f"{f.name}.svg": f.svg for f in figures} | {f"{f.name}.pdf": f.pdf for f in figures}
    _write_all(folder / "figures", drawings, [])

    texts = {f"{table.name}.tex": latex.table(table).encode() for table in tables}
    texts |= {f"{table.name}.md": f"{markdown.table(table)}\n".encode() for table in tables}
    sheets = {table.name: list(spreadsheet.grid(table)) for table in tables}
    _write_all(folder / "tables", texts, ["tables.xlsx", *(f"{name}.csv" for name in sheets)])
    for name, rows in sheets.items():
        spreadsheet.write_csv(folder / "tables" / f"{name}.csv", rows)
    if sheets:
        spreadsheet.write_xlsx(folder / "tables" / "tables.xlsx", sheets)

    (folder / f"{stem}.html").write_text(html.render(document), encoding="utf-8")
    (folder / f"{stem}.md").write_text(markdown.render(document), encoding="utf-8")
    (folder / "tables.tex").write_text(latex.preview(tables), encoding="utf-8")
