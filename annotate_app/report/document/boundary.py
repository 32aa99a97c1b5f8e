"""The search gap before and after training."""

from dataclasses import replace

from annotate_app.errors import count
from annotate_app.exports.document import Block, Cell, Heading, Table, Text
from annotate_app.report.document import figures, wording
from annotate_app.report.findings import Json

_QUANTITIES = {
    "gap_before": "Gap before training",
    "gap_after": "Gap after training",
    "plain_gain": "Gain without search",
    "search_gain": "Gain with search",
    "gap_change": "Change in the gap",
}


def _conclusion(findings: Json, found: Json) -> str:
    people, sentences = wording.people(findings), []
    if change := wording.gain(found["gap_change"], wording.judge_digits(findings, found["judge"])):
        sentences.append(f"By judge {found['judge']}, the gap changed by {change}.")
    if change := wording.gain(found["human_gap_change"]):
        sentences.append(f"By {people}, it changed by {change}.")
    if found["shrinks"]:
        sentences.append(
            "The gap shrank. It also does so when search gets worse, so read both arms below."
        )
    else:
        sentences.append(found["reason"] or "The ratings do not show that the gap shrank.")
    if found["exploratory"]:
        sentences.append(f"This is exploratory: {found['exploratory']}.")
    return " ".join(sentences)


def _crossing_row(label: str, one: Json) -> list[Cell]:
    shares = wording.plain(one["share_before"]), wording.plain(one["share_after"])
    change = wording.gain(one["share_change"])
    return [label, *shares, change, one["left"], one["entered"], wording.p_value(one["mcnemar_p"])]


def _shares(found: Json, name: str) -> list[Table]:
    rows = [_crossing_row(f"Gap above {one['epsilon']:g}", one) for one in found["by_epsilon"]]
    if floor := found["noise_floor"]:
        rows.append(
            _crossing_row(f"Noise floor at {floor['epsilon']:g}: one phase, drawn twice", floor)
        )
    hurts = found["search_hurts"]
    groups = {"All prompts": hurts} | {f"{t['tag']}: {t['value']}": t for t in hurts["by_tag"]}
    return [
        Table(
            f"{name}_shares",
            f"The share of prompts that search helps, by judge {found['judge']}. Noise alone moves "
            "prompts out and in, so those that left were not learned: only the net change counts."
            + ("" if floor else " The noise floor is unmeasured."),
            ["Threshold", "Before (%)", "After (%)", "Change", "Left", "Entered", "McNemar p"],
            rows,
        ),
        Table(
            f"{name}_search_hurts",
            f"Where search hurts, by judge {found['judge']} (exploratory): it costs over "
            f"{found['epsilon']:g} points on {wording.plain(hurts['share_before'])}% of prompts "
            f"before training and {wording.plain(hurts['share_after'])}% after, noise included.",
            ["Prompts", "Number", "Gap before", "Gap after", "Hurt before (%)", "Hurt after (%)"],
            [
                [
                    label,
                    one["n"],
                    *(wording.gain(one[key]) for key in ("gap_before", "gap_after")),
                    *(wording.plain(one[key]) for key in ("share_before", "share_after")),
                ]
                for label, one in groups.items()
            ],
            folded=True,
        ),
    ]


def _tables(findings: Json, found: Json, name: str) -> list[Table]:
    digits = wording.judge_digits(findings, found["judge"])
    return [
        Table(
            name,
            f"The search gap in points, on {count(found['n'], 'prompt')} with all four scores, "
            f"{found['rated']:,} of them rated. Intervals are 95% for the judge and "
            f"{wording.confidence([found])} for raters.",
            ["Quantity", f"Judge {found['judge']}", wording.people(findings).capitalize()],
            [
                [label, wording.gain(found[key], digits), wording.gain(found[f"human_{key}"])]
                for key, label in _QUANTITIES.items()
            ],
        ),
        *(_shares(found, name) if "by_epsilon" in found else []),
    ]


def boundary(findings: Json) -> list[Block]:
    if not findings["boundary"]:
        return []
    blocks: list[Block] = [
        Text(
            "The search gap is a prompt's score with search minus its score without. If training "
            "teaches the generator what it used to look up, the gap shrinks."
        )
    ]
    drawn = set()
    for number, found in enumerate(findings["boundary"], 1):
        name, systems = f"boundary{number}", tuple(found["systems"])
        first = systems not in drawn  # further judges of the same systems are folded away
        drawn.add(systems)
        if first:
            blocks.append(Heading("From {} and {} to {} and {}".format(*systems)))
        blocks.append(Text(_conclusion(findings, found)))
        blocks += figures.gap_distribution(findings, found, name) if first else []
        tables = _tables(findings, found, name)
        blocks += tables if first else [replace(table, folded=True) for table in tables]
    return blocks
