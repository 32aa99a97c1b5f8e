"""The gains by judge and by people, and where they come from."""

from annotate_app.exports.document import Block, Bullets, Cell, Table, Text
from annotate_app.report.document import figures, wording
from annotate_app.report.findings import Json


def _three(findings: Json, judge: str | None, entry: Json) -> list[Cell]:
    judged = wording.gain(entry["judge_gain"], wording.judge_digits(findings, judge))
    return [judged, wording.gain(entry["human_gain"]), wording.gain(entry["inflation"])]


def _heads(findings: Json) -> list[str]:
    simulated = findings["study"]["simulated"]
    return ["Judge's gain", "Simulated raters' gain" if simulated else "People's gain", "Inflation"]


def _main_table(findings: Json) -> Table:
    contrasts = findings["contrasts"]
    starred = any(contrast["trained_against"] for contrast in contrasts)
    caption = (
        f"Gains in points out of 100, with {wording.confidence(contrasts)} intervals for this panel "
        "of raters. Intervals are unadjusted; verdicts use Holm's correction."
        + (" * The later system was trained against this judge or its family." if starred else "")
    )
    rows = [
        [
            wording.pair(c),
            wording.judge_label(c),
            *_three(findings, c["judge"], c),
            wording.gain(c["favouritism"]),
            wording.verdict_label(c),
        ]
        for c in contrasts
    ]
    return Table(
        "gains", caption, ["Contrast", "Judge", *_heads(findings), "Favouritism", "Verdict"], rows
    )


def _checks(findings: Json) -> list[Table]:
    contrasts = findings["contrasts"]
    coverage = Table(
        "gains_checks",
        "Coverage, and the raters' gain estimated three other ways. r is the correlation between "
        "the judge's and the raters' differences, prompt by prompt.",
        [
            "Contrast",
            "Judge",
            "Prompts",
            "Rated",
            "Lost",
            "r",
            "Raters alone",
            "These images only",
            "For other raters",
        ],
        [
            [
                wording.pair(c),
                wording.judge_label(c),
                *(c[key] for key in ("prompts", "rated", "lost")),
                wording.plain(c["r"], 2),
                wording.gain(c["human_gain_unassisted"]),
                wording.gain(c["human_gain_these_images"]),
                wording.gain(c["other_raters"] and c["other_raters"]["human_gain"]),
            ]
            for c in contrasts
        ],
        folded=True,
    )
    sensitivity = Table(
        "gains_sensitivity",
        "Sensitivity check: rated prompts only, without the rows on which a rater could not tell.",
        ["Contrast", "Judge", *_heads(findings)],
        [
            [
                wording.pair(c),
                wording.judge_label(c),
                *_three(findings, c["judge"], c["sensitivity"]),
            ]
            for c in contrasts
            if c["sensitivity"] and c["sensitivity"]["rated"]
        ],
        folded=True,
    )
    return [table for table in (coverage, sensitivity) if table.rows]


def gains(findings: Json) -> list[Block]:
    contrasts = findings["contrasts"]
    if not any(c["judge_gain"] or c["human_gain"] for c in contrasts):
        return []
    people = wording.people(findings)
    blocks: list[Block] = [*figures.gains(findings), _main_table(findings)]
    if any(contrast["inflation"] for contrast in contrasts):
        terms = [
            f"The gain that {people} see comes from the rated prompts, sharpened by the judge's "
            "scores on all of them. A biased judge does not bias it.",
            f"Inflation is the judge's gain minus the gain that {people} see.",
            "Favouritism is the part of the judge's gain that remains once its scores are put on "
            "the raters' scale. A judge is called inflated only when both are clearly above zero.",
        ]
        blocks.append(Bullets(terms))
    return [*blocks, *_checks(findings)]


def _largest_inflation(findings: Json) -> list[str]:
    lines = []
    for c in findings["contrasts"]:
        parts = [part for part in c["breakdown"]["by_component"] if part["inflation"]]
        if c["verdict"] in ("inflated", "reversed") and len(parts) > 1:
            parts.sort(key=lambda part: -c["direction"] * part["inflation"]["value"])
            named = [
                f"{wording.component_label(findings, part['component'])} {wording.gain(part['inflation'])}"
                for part in parts[:3]
            ]
            lines.append(
                f"{wording.pair(c)}, judge {c['judge']}: most inflated on {'; '.join(named)}."
            )
    return lines


def breakdown(findings: Json) -> list[Block]:
    tables = []
    for kind in ("component", "tag"):
        rows = [
            [
                wording.pair(c),
                wording.judge_label(c),
                f"{part['tag']}: {part['value']}"
                if kind == "tag"
                else wording.component_label(findings, part["component"]),
                part["prompts"],
                part["rated"],
                *_three(findings, c["judge"], part),
            ]
            for c in findings["contrasts"]
            for part in c["breakdown"][f"by_{kind}"]
        ]
        columns = ["Contrast", "Judge", kind.capitalize(), "Prompts", "Rated", *_heads(findings)]
        if rows:
            table = Table(
                f"gains_by_{kind}", f"Gains by {kind} (exploratory).", columns, rows, True
            )
            tables.append(table)
    if not tables:
        return []
    note = Text(
        "These breakdowns are exploratory. Among so many intervals some exclude zero by chance, "
        "so treat them as leads for the next study."
    )
    lines = _largest_inflation(findings)
    return [note, *([Bullets(lines)] if lines else []), *tables]
