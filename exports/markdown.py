"""Markdown, with figures linked from a `figures` folder beside it."""

import re
from collections.abc import Iterable

from annotate_app.exports.document import (
    Block,
    Bullets,
    Card,
    Document,
    Exhibit,
    Figure,
    Heading,
    Table,
    Text,
    cell_text,
)


def escape(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+] |---|===))", r"\1\\", text)


def table(block: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [
        line(map(escape, block.columns)),
        line("---:" if block.is_numeric(index) else "---" for index in range(len(block.columns))),
        *(line(escape(cell_text(cell)) for cell in row) for row in block.rows),
    ]
    return "\n".join([*lines, "", f"*{escape(block.caption)}*"])


def _block(block: Block) -> str:
    match block:
        case Text():
            return ("> " if block.style in ("banner", "quote") else "") + escape(block.text)
        case Heading():
            return f"### {escape(block.text)}"
        case Bullets():
            return "\n".join(f"- {escape(item)}" for item in block.items)
        case Card():
            numbers = "".join(f"{label}: {number}. " for label, number in block.numbers)
            return (
                f"**{escape(block.title)}: {escape(block.badge)}.** {escape(numbers + block.text)}"
            )
        case Table():
            return table(block)
        case Figure():
            return f"![{block.name}](figures/{block.name}.svg)\n\n*{escape(block.caption)}*"
        case Exhibit():
            return f"**{escape(block.title)}**\n\n{_block(Bullets(block.lines))}"


def render(document: Document) -> str:
    parts = [f"# {escape(document.title)}", escape(document.subtitle)]
    for section in document.sections:
        parts += [f"## {escape(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"
