"""The order of the report."""

from collections.abc import Iterable
from dataclasses import replace

from annotate_app.errors import count
from annotate_app.exports.document import Block, Bullets, Document, Section, Table, Text
from annotate_app.report.document import (
    agreement,
    boundary,
    detail,
    gains,
    methods,
    raters,
    reviews,
    summary,
)
from annotate_app.report.findings import Json


def tidy(blocks: Iterable[Block]) -> list[Block]:
    """Without empty tables, and without columns that hold nothing."""
    kept = []
    for block in blocks:
        if isinstance(block, Table):
            filled = [
                index
                for index in range(len(block.columns))
                if any(row[index] is not None for row in block.rows)
            ]
            if not filled:
                continue
            rows = [[row[index] for index in filled] for row in block.rows]
            block = replace(block, columns=[block.columns[index] for index in filled], rows=rows)
        kept.append(block)
    return kept


def compose(findings: Json, thumbnail: detail.Thumbnails) -> Document:
    study = findings["study"]
    rated = bool(study["ratings"])
    parts: dict[str, list[Block]] = {
        "The answer": summary.answer(findings),
        "Gains": gains.gains(findings),
        "Warnings": [Bullets(findings["warnings"])] if findings["warnings"] else [],
        "Agreement": agreement.among_raters(findings) if rated else [],
        "Judge against raters": agreement.with_judges(findings),
        "Widest disagreements": detail.disagreements(findings, thumbnail),
        "Breakdown": gains.breakdown(findings),
        "Knowledge boundary": boundary.boundary(findings),
        "Checklists": reviews.checklist(findings),
        "Side by side": reviews.side_by_side(findings),
        "Retrieval": reviews.searches(findings),
        "Raters": raters.raters(findings),
        "Scores": detail.systems(findings),
        "Methods": [Text(methods.paragraph(findings), "quote")],
    }
    noun = "simulated or real rater" if study["simulated"] else "rater"
    if all(rater["simulated"] for rater in findings["raters"]) and rated:
        noun = "simulated rater"
    subtitle = " · ".join(
        [
            count(len(findings["systems"]), "system"),
            count(study["prompts"], "prompt"),
            count(len(findings["judges"]), "judge"),
            f"{count(study['ratings'], 'rating')} by {count(study['raters'], noun)}",
        ]
    )
    sections = [Section(title, kept) for title, blocks in parts.items() if (kept := tidy(blocks))]
    return Document(f"Judge audit: {study['title']}", subtitle, sections)
