"""LaTeX tables to \\input into a paper. They need booktabs, graphicx and longtable."""

import re
import unicodedata
from collections.abc import Iterable

from annotate_app.exports.document import Cell, Number, Table, cell_text

_LONG = 40  # rows that still fit a page
_SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after \\ these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "–": "--",
    "→": r"$\rightarrow$",
    "’": "'",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if char.isascii():
        return char if char.isprintable() else ""
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    # XeLaTeX and LuaLaTeX print the character. pdfLaTeX would stop at it, so it prints its code.
    return rf"\ifdefined\Umathchar {char}\else(U+{ord(char):04X})\fi{{}}"


def escape(text: str) -> str:
    escaped = "".join(map(_character, " ".join(text.split())))
    return re.sub(r"-(?=-)", "-{}", escaped) if "--" in text else escaped


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number) and cell.interval:
        return rf"{escape(cell.point)} {{\scriptsize {escape(cell.interval)}}}"
    return escape(cell_text(cell))


def table(block: Table) -> str:
    align = "".join("r" if block.is_numeric(i) else "l" for i in range(len(block.columns)))
    caption = rf"\caption{{{escape(block.caption)}}}\label{{tab:{block.name}}}"
    head = [r"\toprule", " & ".join(map(escape, block.columns)) + r" \\", r"\midrule"]
    body = [*(" & ".join(map(_cell, row)) + r" \\" for row in block.rows), r"\bottomrule"]
    if len(block.rows) > _LONG:
        lines = [
            rf"{{\scriptsize\begin{{longtable}}{{{align}}}",
            *(caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead", *body),
            r"\end{longtable}}",
        ]
    else:
        lines = [
            r"\begin{table}[htbp]\centering\small",
            caption,
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{align}}}", *head, *body, r"\end{tabular}}"),
            r"\end{table}",
        ]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines]) + "\n"


def preview(tables: Iterable[Table]) -> str:
    """A whole document that inputs each table from a `tables` folder beside it."""
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[margin=15mm]{geometry}",
            r"\usepackage{booktabs,graphicx,longtable}",
            r"\begin{document}",
            r"\noindent\textbf{Tables}",
            *(rf"\input{{tables/{block.name}}}" for block in tables),
            r"\end{document}",
            "",
        ]
    )
