"""Each system's scores, the raters, and the images on which judge and raters differ most."""

from collections.abc import Callable

from annotate_app.exports.document import Block, Cell, Exhibit, Table, Text
from annotate_app.protocol import OVERALL
from annotate_app.records import ImageKey
from annotate_app.report.document import figures, wording
from annotate_app.report.findings import Json

Thumbnails = Callable[[ImageKey], bytes | None]


def _scorers(findings: Json, system: Json) -> list[tuple[str, Json | None, int]]:
    judges = [
        (name, system["judges"].get(name), wording.judge_digits(findings, name))
        for name in findings["judges"]
    ]
    return [*judges, (wording.people(findings).capitalize(), system["human"], 1)]


def _grouped(findings: Json) -> Table:
    rows: list[list[Cell]] = []
    for system in findings["systems"]:
        for scorer, summary, digits in _scorers(findings, system):
            for name, found in summary["grouped"].items() if summary else ():
                for group, own in [("Mean of groups", found), *found["groups"].items()]:
                    value = wording.plain(own["value"], digits + 1)
                    rows.append([system["name"], scorer, name, group, value, own["n"]])
    caption = (
        "The benchmark's own aggregate on 0-100. It weighs groups of prompts equally, so it differs "
        "from the mean over prompts, and it is blank unless every group has scores."
    )
    columns = ["System", "Scored by", "Aggregate", "Group", "Score", "Prompts"]
    return Table("published", caption, columns, rows)


def systems(findings: Json) -> list[Block]:
    found, study = findings["systems"], findings["study"]
    if not any(system["judges"] or system["human"] for system in found):
        return []
    heads = [
        head for name, _, _ in _scorers(findings, found[0]) for head in (name, f"Prompts ({name})")
    ]
    rows: list[list[Cell]] = []
    parts: list[list[Cell]] = []
    aggregates: dict[str, None] = {}
    for system in found:
        rows.append([system["name"]])
        for name, summary, digits in _scorers(findings, system):
            rows[-1] += [wording.points(summary, digits), summary["n"] if summary else None]
            if summary and summary["components"]:
                values = [*summary["components"].values(), *summary["aggregates"].values()]
                parts.append([system["name"], name, *(wording.plain(v, digits) for v in values)])
                aggregates = dict.fromkeys(summary["aggregates"])
    caption = (
        f"{study['overall']} on 0-100: the mean over prompts, with 95% intervals. Columns may cover "
        "different prompts, so compare systems by their gains, which are paired."
    )
    return [
        *figures.systems(findings),
        Table("systems", caption, ["System", *heads], rows),
        _grouped(findings),
        Table(
            "components",
            "Each component's mean"
            + (", and the benchmark's other aggregates." if aggregates else "."),
            ["System", "Scored by", *study["components"].values(), *aggregates],
            parts,
            folded=True,
        ),
    ]


def exhibit(findings: Json, found: Json, thumbnail: Thumbnails) -> Exhibit:
    image = ImageKey(found["prompt_id"], found["system"], found["sample"])
    each = ", ".join(f"{score:.0f}" for score in found["ratings"][:8])
    each += ", …" if len(found["ratings"]) > 8 else ""
    lines = [f"{image}" + (f": {found['prompt']}" if found["prompt"] else "")]
    for row in found["rows"]:
        label = row["text"] or wording.component_label(findings, row["component"])
        scores = f"judge {row['judge_score']:.0f}, raters {row['human_score']:.0f}."
        parts = [
            "" if row["component"] == OVERALL else f"{label.rstrip('.。')}: {scores}",
            row["reason"] and f"“{row['reason']}”",
        ]
        lines += [" ".join(filter(None, parts))] if any(parts) else []
    title = (
        f"Judge {found['judge']} {found['judge_score']:.0f}, "
        f"{wording.people(findings)} {found['human_score']:.0f} ({each})"
    )
    return Exhibit(thumbnail(image), title, lines)


def disagreements(findings: Json, thumbnail: Thumbnails) -> list[Block]:
    exhibits = [exhibit(findings, found, thumbnail) for found in findings["disagreements"]]
    note = Text(
        "The images with the widest gap in overall score, each with the rows that differ most and "
        "the judge's reasons. They are extremes, not a sample, and either side may be wrong."
    )
    return [note, *exhibits] if exhibits else []
