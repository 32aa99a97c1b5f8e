"""The raters: their habits, exclusions, and what the owner settled."""

from collections.abc import Mapping

from annotate_app.errors import count
from annotate_app.exports.document import Block, Bullets, Cell, Heading, Table, Text
from annotate_app.report.document import variants, wording
from annotate_app.report.findings import Json
from annotate_app.report.findings.raters import ALARMS

_CHECKS = {"qualification": "Qualification (%)", "gold": "Gold (%)", "repeat": "Repeats (%)"}


def habits(findings: Json, names: Mapping[str, str] | None = None) -> list[Block]:
    """Under pseudonyms, unless the owner is looking and `names` resolves them."""

    def called(rater: Json) -> str:
        return f"{names[rater['name']]} ({rater['name']})" if names else str(rater["name"])

    def percent(share: float | None) -> Cell:
        return None if share is None else wording.plain(100 * share, 0)

    rows: list[list[Cell]] = [
        [
            called(rater),
            rater["images"],
            wording.gain(rater["leniency"]),
            wording.plain(rater["with_others"], 2),
            wording.plain(rater["seconds"], 0),
            percent(rater["straight_lining"]),
            *(percent(rater["checks"].get(use, {}).get("share")) for use in _CHECKS),
        ]
        for rater in findings["raters"]
    ]
    notes = [
        f"{called(rater)} {'; '.join(ALARMS[key] for key in rater['alarms'])}."
        for rater in findings["raters"]
        if rater["alarms"]
    ]
    notes += [
        f"{called(r)} is excluded: {r['exclusion']}" for r in findings["raters"] if r["exclusion"]
    ]
    caption = (
        "Leniency is a rater's score minus the others' on the same images, and it cancels out of "
        "gains. Straight is the share of images given one score on every row. Checks give the "
        "share of rows close to the owner's answer, or to the rater's own first."
    )
    columns = [
        "Rater",
        "Images",
        "Leniency",
        "r with others",
        "Seconds",
        "Straight (%)",
        *_CHECKS.values(),
    ]
    summary: Block = Bullets(notes) if notes else Text("No rater's answers raise an alarm.")
    return (
        [summary, Table("raters", caption, columns, rows, folded=len(rows) > 12 and not names)]
        if rows
        else []
    )


def raters(findings: Json) -> list[Block]:
    blocks = habits(findings)
    if everyone := findings["with_excluded_raters"]:
        blocks.append(Heading("With and without the excluded raters"))
        blocks += variants.beside(findings, everyone, "with_excluded", ("without", "with them"))
    if any((settled := findings["adjudication"] or {}).values()):
        text = (
            f"The owner settled {count(settled['rows'], 'disputed row')} and "
            f"{count(settled['flags'], 'flagged image')}. Those rulings are stored beside the "
            "raters' answers, and enter neither agreement nor any score."
        )
        blocks.append(Text(text))
    return blocks
