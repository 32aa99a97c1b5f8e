"""How numbers and names are printed throughout the report."""

from collections.abc import Iterable
from typing import NamedTuple

from annotate_app.contrasts import Pair
from annotate_app.errors import count
from annotate_app.exports.document import Number, Tone
from annotate_app.report.models import (
    Boundary,
    Contrast,
    Estimate,
    Findings,
    LookStage,
    PairResult,
    Share,
    Verdict,
)


class Badge(NamedTuple):
    """The words and the colour in which a verdict is shown."""

    label: str
    tone: Tone


VERDICTS: dict[Verdict | None, Badge] = {
    "reversed": Badge("Reversed", "bad"),
    "inflated": Badge("Judge inflated", "bad"),
    "confirmed": Badge("Gain confirmed", "good"),
    "real_unverified": Badge("Gain real, size unverified", "good"),
    "missed": Badge("Missed by the judge", "caution"),
    "inconclusive": Badge("Inconclusive", "neutral"),
    None: Badge("No verdict", "neutral"),
}


def points(estimate: Estimate | None, digits: int = 1, *, signed: bool = False) -> Number | None:
    """Format an estimate with its interval."""
    if estimate is None:
        return None
    return Number(estimate.value, estimate.low, estimate.high, digits, signed)


def gain(estimate: Estimate | None, digits: int = 1) -> Number | None:
    """Format a gain, which always has a sign, with its interval."""
    return points(estimate, digits, signed=True)


def coefficient(estimate: Estimate | None) -> Number | None:
    """Format a coefficient, such as a correlation, to two decimals with its interval."""
    return points(estimate, 2)


def percentage(share: Share | None) -> Number | None:
    """Format a share as a number out of 100, with its interval."""
    if share is None:
        return None
    low = None if share.low is None else 100 * share.low
    high = None if share.high is None else 100 * share.high
    return Number(100 * share.value, low, high)


def plain(value: float | None, digits: int = 1) -> Number | None:
    """Format a number that has no interval."""
    return None if value is None else Number(value, digits=digits)


def p_value(value: float) -> str:
    """Format a p-value to three decimals."""
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def percent(share: float) -> str:
    """Format a share as text, such as "99.5%"."""
    return f"{100 * share:.4g}%"


def judge_digits(findings: Findings, judge: str | None) -> int:
    """Return how many decimals to print for a judge's scores.

    Scores in a judge's own units may be far smaller than points, so they get more.
    """
    if judge is None or findings.judges[judge].has_scale:
        return 1
    return 3


def people(findings: Findings) -> str:
    """Return what to call the raters, so that simulated ones never pass for people."""
    return "simulated raters" if findings.study.simulated else "people"


def pair(contrast: Contrast | PairResult) -> str:
    """Name the two compared systems, as in "base → tuned"."""
    return str(Pair(contrast.earlier, contrast.later))


def judge_label(contrast: Contrast) -> str | None:
    """Return the judge's name, with an asterisk if the later system was trained against it."""
    return f"{contrast.judge}*" if contrast.trained_against else contrast.judge


def verdict_label(contrast: Contrast) -> str:
    """Return a contrast's verdict in words, which speak of a loss where the judge saw one."""
    if contrast.provisional:
        return "Provisional"
    label = VERDICTS[contrast.verdict].label
    if contrast.direction == -1:
        label = label.replace("Gain", "Loss").replace("Judge inflated", "Loss overstated")
    if contrast.understated and contrast.verdict != "missed":
        label = label.removesuffix(", size unverified") + ", understated"
    if contrast.verdict and contrast.exploratory:
        label += " (exploratory)"
    return label


def confidence(entries: Iterable[Contrast | Boundary]) -> str:
    """List the levels of some entries' intervals, as in "95% or 99%"."""
    levels = sorted({entry.confidence for entry in entries})
    return " or ".join(percent(level) for level in levels)


def component_label(findings: Findings, name: str) -> str:
    """Return a component's label, or its name if it has none."""
    return findings.study.components.get(name, name)


def by_contrast(findings: Findings) -> list[list[Contrast]]:
    """Group the entries of each contrast, one per judge, with the main one first.

    The main judge is the one that the later system was trained against. Failing that, it is one
    with a verdict, or else one with scores.
    """

    def main_first(entry: Contrast) -> tuple[bool, ...]:
        return not entry.trained_against, not entry.verdict, not entry.judge_gain

    grouped: dict[tuple[str, str], list[Contrast]] = {}
    for contrast in findings.contrasts:
        grouped.setdefault((contrast.earlier, contrast.later), []).append(contrast)
    return [sorted(entries, key=main_first) for entries in grouped.values()]


def stage(look: LookStage) -> str:
    """Say which of a plan's ratings the gains rest on. Return "" where that needs no saying."""
    prompts = count(look.prompts or 0, "prompt")
    if look.closed:
        return f"Gains rest on the {prompts} that had been rated when the plan was closed early."
    if look.number and look.of > 1:
        return f"Gains are those of look {look.number} of {look.of}, on the plan's first {prompts}."
    return ""
