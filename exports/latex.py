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
# Unicode's combining accents, each with the LaTeX command that draws it.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(char: str) -> str:
    """Write one character in LaTeX, in a way that every engine can compile."""
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if char.isascii():
        return char if char.isprintable() else ""
    decomposed = unicodedata.normalize("NFD", char)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX print the character. pdfLaTeX would stop at it, so it prints its code.
    return rf"\ifdefined\Umathchar {char}\else(U+{ord(char):04X})\fi{{}}"


def escape(text: str) -> str:
    """Turn plain text into one line of LaTeX that prints the same text."""
    escaped = "".join(map(_character, " ".join(text.split())))
    if "--" in text:  # LaTeX would join the hyphens into a dash
        return re.sub(r"-(?=-)", "-{}", escaped)
    return escaped


def _cell(cell: Cell) -> str:
    """Write a cell in LaTeX, with its interval in smaller type."""
    if isinstance(cell, Number) and cell.interval:
        return rf"{escape(cell.point)} {{\scriptsize {escape(cell.interval)}}}"
    return escape(cell_text(cell))


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def table(block: Table) -> str:
    """Return a table as LaTeX: a float, or a `longtable` if it has too many rows for one page."""
    align = "".join("r" if block.is_numeric(i) else "l" for i in range(len(block.columns)))
    caption = rf"\caption{{{escape(block.caption)}}}\label{{tab:{block.name}}}"
    head = [r"\toprule", _row(map(escape, block.columns)), r"\midrule"]
    body = [_row(map(_cell, row)) for row in block.rows]
    if len(block.rows) > _LONG:
        lines = [
            rf"{{\scriptsize\begin{{longtable}}{{{align}}}",
            caption + r" \\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}}",
        ]
    else:
        lines = [
            r"\begin{table}[htbp]\centering\small",
            caption,
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{align}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines]) + "\n"


def preview(tables: Iterable[Table]) -> str:
    """Return a whole LaTeX document that inputs each table from a `tables` folder beside it."""
    inputs = [rf"\input{{tables/{block.name}}}" for block in tables]
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[margin=15mm]{geometry}",
            r"\usepackage{booktabs,graphicx,longtable}",
            r"\begin{document}",
            r"\noindent\textbf{Tables}",
            *inputs,
            r"\end{document}",
            "",
        ]
    )
