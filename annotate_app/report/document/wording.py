"""How numbers and names are printed throughout."""

from annotate_app.contrasts import Pair
from annotate_app.errors import count
from annotate_app.exports.document import Number, Tone
from annotate_app.report.findings import Json

VERDICTS: dict[str | None, tuple[str, Tone]] = {
    "reversed": ("Reversed", "bad"),
    "inflated": ("Judge inflated", "bad"),
    "confirmed": ("Gain confirmed", "good"),
    "real_unverified": ("Gain real, size unverified", "good"),
    "missed": ("Missed by the judge", "caution"),
    "inconclusive": ("Inconclusive", "neutral"),
    None: ("No verdict", "neutral"),
}


def points(estimate: Json | None, digits: int = 1, *, signed: bool = False) -> Number | None:
    if estimate is None:
        return None
    return Number(estimate["value"], estimate["low"], estimate["high"], digits, signed)


def gain(estimate: Json | None, digits: int = 1) -> Number | None:
    return points(estimate, digits, signed=True)


def coefficient(estimate: Json | None) -> Number | None:
    return points(estimate, 2)


def percentage(share: Json | None) -> Number | None:
    ends = ("value", "low", "high")
    return points(share and {end: None if share[end] is None else 100 * share[end] for end in ends})


def plain(value: float | None, digits: int = 1) -> Number | None:
    return None if value is None else Number(value, digits=digits)


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def judge_digits(findings: Json, judge: str | None) -> int:
    """Scores in a judge's own units may be far smaller than points."""
    return 1 if judge is None or findings["judges"][judge]["has_scale"] else 3


def people(findings: Json) -> str:
    """What to call the raters, so that simulated ones never pass for people."""
    return "simulated raters" if findings["study"]["simulated"] else "people"


def pair(contrast: Json) -> str:
    return str(Pair(contrast["earlier"], contrast["later"]))


def judge_label(contrast: Json) -> str | None:
    return f"{contrast['judge']}*" if contrast["trained_against"] else contrast["judge"]


def verdict_label(contrast: Json) -> str:
    if contrast["provisional"]:
        return "Provisional"
    label = VERDICTS[contrast["verdict"]][0]
    if contrast["direction"] == -1:
        label = label.replace("Gain", "Loss").replace("Judge inflated", "Loss overstated")
    return label + (" (exploratory)" if contrast["verdict"] and contrast["exploratory"] else "")


def confidence(entries: list[Json]) -> str:
    return " or ".join(percent(level) for level in sorted({one["confidence"] for one in entries}))


def component_label(findings: Json, name: str) -> str:
    return str(findings["study"]["components"].get(name, name))


def by_contrast(findings: Json) -> list[list[Json]]:
    """Each contrast's entries, one per judge. The judge it was trained against comes first."""
    grouped: dict[tuple[str, str], list[Json]] = {}
    for contrast in findings["contrasts"]:
        grouped.setdefault((contrast["earlier"], contrast["later"]), []).append(contrast)
    return [
        sorted(
            entries,
            key=lambda one: (not one["trained_against"], not one["verdict"], not one["prompts"]),
        )
        for entries in grouped.values()
    ]


def stage(look: Json) -> str:
    """Which of a plan's ratings the gains rest on."""
    prompts = count(look["prompts"] or 0, "prompt")
    if look["closed"]:
        return f"Gains rest on the {prompts} that had been rated when the plan was closed early."
    if look["number"] and look["of"] > 1:
        return f"Gains are those of look {look['number']} of {look['of']}, on the plan's first {prompts}."
    return ""
