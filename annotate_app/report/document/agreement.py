"""Agreement among raters, and between each judge and the raters."""

from annotate_app.errors import count
from annotate_app.exports.document import Block, Cell, Heading, Table, Text
from annotate_app.report.document import figures, wording
from annotate_app.report.findings import Json
from annotate_app.stats.alt_test import EPSILONS
from annotate_app.stats.correlation import NAMES

_ROW_HEADS = ["Rated twice or more", "Alpha (ordinal)", "Same answer", "Gwet's AC1", "Gwet's AC2"]
_CORRELATION_HEADS = ["Spearman", "Kendall", "Pearson"]


def _row(label: str, found: Json) -> list[Cell]:
    keys = ("alpha", "raw_agreement", "ac1", "ac2")
    return [label, found["n"], *(wording.coefficient(found[key]) for key in keys)]


def _correlations(found: Json) -> list[Cell]:
    return [found["n"], *(wording.coefficient(found[name]) for name in NAMES)]


def among_raters(findings: Json) -> list[Block]:
    found = findings["agreement"]
    if not found["images"]:
        return [Text("Agreement needs images that at least two raters have scored.")]
    alpha = wording.coefficient(found["alpha"]) or "undefined, since every rating is the same"
    summary = (
        f"Krippendorff's alpha ({found['level']}) for an image's overall score is {alpha}, over "
        f"{count(found['images'], 'image')} of {count(found['prompts'], 'prompt')}. By convention "
        "0.80 is reliable and 0.67 supports tentative conclusions about single images. Gains "
        "average many images, and their intervals already allow for raters' disagreement."
    )
    components = [
        _row(wording.component_label(findings, name), one)
        for name, one in found["by_component"].items()
    ]
    criteria = [_row(name, one) for name, one in found["by_criterion"].items() if one["n"]]
    caption = (
        "Agreement on single rows, with 95% intervals from resampling prompts. Alpha falls when "
        "nearly all answers are alike; Gwet's coefficients do not. AC2 credits near misses."
    )
    return [
        Text(summary),
        Table("agreement", caption, ["Component", *_ROW_HEADS], components),
        Table(
            "agreement_by_criterion",
            "Agreement by criterion.",
            ["Criterion", *_ROW_HEADS],
            criteria,
            bool(components),
        ),
    ]


def _alt_test(findings: Json) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            name,
            test["raters"],
            wording.plain(test["advantage_probability"], 2),
            *(
                f"{'passes' if test['passes'][kind] else 'fails'} ({test['winning_rate'][kind]:.0%})"
                for kind in EPSILONS
            ),
        ]
        for name, judge in findings["judges"].items()
        if (test := judge["alt_test"])
    ]
    caption = (
        "The alternative annotator test, with the share of raters that the judge could replace. "
        "It concerns single images, treats them as independent, and says nothing about gains."
    )
    kinds = [f"Against {kind} ({epsilon:g})" for kind, epsilon in EPSILONS.items()]
    table = Table("alt_test", caption, ["Judge", "Raters", "Advantage probability", *kinds], rows)
    return [Heading("Could the judge replace a rater?"), table] if rows else []


def _detail(findings: Json) -> list[Block]:
    judges, ceilings = findings["judges"], findings["agreement"]["ceiling_by_component"]
    by_system: list[list[Cell]] = [
        [name, system, *_correlations(one)]
        for name, judge in judges.items()
        for system, one in judge["by_system"].items()
    ]
    by_component: list[list[Cell]] = [
        [
            name,
            wording.component_label(findings, part),
            *_correlations(one),
            wording.coefficient(ceilings[part]["spearman"]),
        ]
        for name, judge in judges.items()
        for part, one in judge["by_component"].items()
    ]
    heads = ["Images", *_CORRELATION_HEADS]
    return [
        Table(
            "judges_by_system",
            "Correlations by system.",
            ["Judge", "System", *heads],
            by_system,
            True,
        ),
        Table(
            "judges_by_component",
            "Correlations by component, beside one rater's Spearman with the others.",
            ["Judge", "Component", *heads, "One rater"],
            by_component,
            True,
        ),
    ]


def with_judges(findings: Json) -> list[Block]:
    judges = {name: judge for name, judge in findings["judges"].items() if judge["n"]}
    if not judges:
        return []
    pooled: list[list[Cell]] = [
        [
            name,
            *_correlations(judge),
            wording.gain(judge["calibration"] and judge["calibration"]["offset"]),
        ]
        for name, judge in judges.items()
    ]
    seat = {f"Judge {name}": judge["against_others"] for name, judge in judges.items()}
    seat = {"One rater (the ceiling)": findings["agreement"]["ceiling"], **seat}
    return [
        Text(
            f"A judge can rank images as {wording.people(findings)} do and still overstate a gain, "
            "because a gain is a small difference between two images of the same prompt."
        ),
        Table(
            "judges",
            "Each judge against the raters' mean score of an image, with 95% intervals from "
            "resampling prompts. The offset is the judge's score minus the raters', in points.",
            ["Judge", "Images", *_CORRELATION_HEADS, "Offset"],
            pooled,
        ),
        Table(
            "ceiling",
            "Against the mean of an image's other raters: one held-out rater, and each judge in "
            "that rater's seat.",
            ["Scorer", "Ratings", *_CORRELATION_HEADS],
            [[name, *_correlations(one)] for name, one in seat.items() if one["n"]],
        ),
        *figures.calibration(findings),
        *_detail(findings),
        *_alt_test(findings),
    ]
