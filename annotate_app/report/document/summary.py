"""The opening: what was found, in plain sentences."""

from collections import Counter

from annotate_app.errors import count
from annotate_app.exports.document import Block, Card, Number, Text
from annotate_app.report.document import reviews, wording
from annotate_app.report.findings import Json

_MEANING = {
    "reversed": "{People} see a change in the opposite direction.",
    "inflated": (
        "The judge overstates this {change}, by more than a steeper scale would explain. "
        "Part of it may still be real."
    ),
    "confirmed": "The {change} is real, and any overstatement is below {margin:g} points.",
    "real_unverified": "The {change} is real, but the judge may not have its size right.",
    "missed": "The judge shows no clear change, and {people} do.",
    "inconclusive": "These ratings cannot settle it. That does not show the judge to be right.",
}
_TALLY = {
    "confirmed": "confirmed",
    "real_unverified": "real but of unverified size",
    "inflated": "inflated by the judge",
    "reversed": "reversed",
    "missed": "missed by the judge",
    "inconclusive": "inconclusive",
    None: "without a verdict",
}


def _meaning(findings: Json, main: Json) -> str:
    if not main["verdict"]:
        return str(main["reason"])
    people = wording.people(findings)
    text = _MEANING[main["verdict"]].format(
        people=people,
        People=people.capitalize(),
        change="loss" if main["direction"] == -1 else "gain",
        margin=findings["study"]["margin"],
    )
    seen = main["human_gain"]
    if main["verdict"] == "inconclusive" and main["direction"] and seen["low"] * seen["high"] > 0:
        text += " The raters' interval excludes zero, but not once all comparisons are allowed for."
    untested = main["favouritism"] is None and main["verdict"] != "confirmed"
    return text + " Inflation could not be tested." * untested


def _card(findings: Json, entries: list[Json]) -> Card:
    main = entries[0]

    def judged(entry: Json) -> tuple[str, Number | None]:
        role = " (independent)" if main["trained_against"] else ""
        role = " (used in training)" if entry["trained_against"] else role
        digits = wording.judge_digits(findings, entry["judge"])
        return f"Judge {entry['judge']}{role}", wording.gain(entry["judge_gain"], digits)

    seen = wording.people(findings).capitalize(), wording.gain(main["human_gain"])
    numbers = [judged(main), seen, *map(judged, entries[1:])]
    sentences = [_meaning(findings, main)] + [
        f"For judge {other['judge']}: {wording.verdict_label(other).lower()}."
        for other in entries[1:]
        if other["verdict"] not in (None, "inconclusive", main["verdict"])
    ]
    return Card(
        wording.pair(main),
        wording.verdict_label(main),
        wording.VERDICTS[main["verdict"]][1],
        " ".join(sentences),
        [(label, number) for label, number in numbers if number],
    )


def _lead(findings: Json, grouped: list[list[Json]]) -> str:
    study = findings["study"]
    if not study["ratings"]:
        if any(findings[task] for task in ("checklist", "side_by_side", "retrieval")):
            return "No image has been scored by raters yet, so there are reviews and no verdicts."
        if not findings["judges"]:
            return "There is nothing to report yet: the study has no judge scores and no ratings."
        return (
            "Nobody has rated these images yet, so this report gives the judge's side alone. "
            "Agreement, the gains that people see and verdicts need human ratings."
        )
    tally = Counter(entries[0]["verdict"] for entries in grouped)
    if not grouped:
        return "There is only one system, so there is no gain to audit."
    if not findings["judges"]:
        return f"There is no judge to audit, so these are the gains that {wording.people(findings)} see."
    if set(tally) == {None}:
        return "No verdict can be given yet. Each comparison below says why."
    parts = [
        f"{tally[key]} {'is' if tally[key] == 1 else 'are'} {label}"
        for key, label in _TALLY.items()
        if tally[key]
    ]
    joined = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of {count(len(grouped), 'comparison')}, {joined}."


def _agreement(findings: Json) -> str:
    sentences = []
    if alpha := wording.coefficient(findings["agreement"]["alpha"]):
        # Krippendorff's own thresholds, on the figure as printed.
        value = round(alpha.value, 2)
        degree = "well" if value >= 0.8 else "moderately" if value >= 0.667 else "loosely"
        degree = degree if value >= 0.2 else "little or not at all"
        sentences.append(
            f"The {wording.people(findings)} agree {degree} with each other: alpha "
            f"({findings['agreement']['level']}) is {alpha}, where 1 is perfect and 0 is chance."
        )
    ranked = [
        f"{rho.point} for {name}"
        for name, judge in findings["judges"].items()
        if (rho := wording.coefficient(judge["spearman"]))
    ]
    if ranked:
        sentences.append(
            f"The rank correlation between a judge and the {wording.people(findings)} is "
            f"{', '.join(ranked)}."
        )
    return " ".join(sentences)


def banner(findings: Json) -> list[Block]:
    total, simulated = len(findings["raters"]), sum(r["simulated"] for r in findings["raters"])
    which = "The raters" if simulated == total else f"{simulated} of the {total} raters"
    text = (
        f"{which} are simulated. These figures illustrate the method and say nothing about people."
    )
    return [Text(text, "banner")] if simulated else []


def answer(findings: Json) -> list[Block]:
    grouped, blocks = wording.by_contrast(findings), banner(findings)
    blocks.append(Text(_lead(findings, grouped), "lead"))
    blocks += [_card(findings, entries) for entries in grouped]
    if grouped:
        stage = wording.stage(grouped[0][0]["look"])
        note = (
            "Gains are in points out of 100, later system minus earlier. Brackets hold "
            f"{wording.confidence(findings['contrasts'])} intervals: the values that the data "
            f"leave plausible. {stage}"
        )
        blocks.append(Text(note, "note"))
    if sentences := _agreement(findings):
        blocks.append(Text(sentences))
    if findings["checklist"] and findings["checklist"]["review"]:
        blocks.append(Text(reviews.validity(findings["checklist"]["review"])))
    return blocks


def summary(findings: Json) -> list[str]:
    lines = []
    for c in findings["contrasts"]:
        judged = wording.gain(c["judge_gain"], wording.judge_digits(findings, c["judge"]))
        sides = {
            f"judge {c['judge']}": judged,
            wording.people(findings): wording.gain(c["human_gain"]),
        }
        gains = ", ".join(f"{name} {gain}" for name, gain in sides.items() if gain)
        unscored = f"no scores by judge {c['judge']}" if c["judge"] else "no scores"
        lines.append(f"{wording.pair(c)}: {gains or unscored}. {wording.verdict_label(c)}.")
    return lines
