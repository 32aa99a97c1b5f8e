"""The opening of the report: what was found, in plain sentences."""

from collections import Counter

from annotate_app.errors import count
from annotate_app.exports.document import Block, Card, Number, Text
from annotate_app.report.document import reviews, wording
from annotate_app.report.models import Contrast, Estimate, Findings, Verdict

_MEANING: dict[Verdict, str] = {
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
_TALLY: dict[Verdict | None, str] = {
    "confirmed": "confirmed",
    "real_unverified": "real but of unverified size",
    "inflated": "inflated by the judge",
    "reversed": "reversed",
    "missed": "missed by the judge",
    "inconclusive": "inconclusive",
    None: "without a verdict",
}


def _excludes_zero(estimate: Estimate | None) -> bool:
    if estimate is None or estimate.low is None or estimate.high is None:
        return False
    return estimate.low > 0 or estimate.high < 0


def _meaning(findings: Findings, contrast: Contrast) -> str:
    """Explain a contrast's verdict, or say why it has none."""
    if not contrast.verdict:
        return str(contrast.reason)
    people = wording.people(findings)
    text = _MEANING[contrast.verdict].format(
        people=people,
        People=people.capitalize(),
        change="loss" if contrast.direction == -1 else "gain",
        margin=findings.study.margin,
    )
    inconclusive = contrast.verdict == "inconclusive"
    if inconclusive and contrast.direction and _excludes_zero(contrast.human_gain):
        text += " The raters' interval excludes zero, but not once all comparisons are allowed for."
    if contrast.favouritism is None and contrast.verdict != "confirmed":
        text += " Inflation could not be tested."
    if contrast.understated and contrast.verdict != "missed":
        text += f" The judge understates it: {people} see clearly more."
    if contrast.exploratory:
        text += f" This is exploratory, because {contrast.exploratory}."
    return text


def _caveats(findings: Findings, contrast: Contrast) -> list[str]:
    """Say what a contrast lost, and what else a reader must know beside its verdict."""
    sentences = []
    for system, losses in contrast.losses.items():
        if described := losses.describe():
            sentences.append(f"Images of {system}: {described}.")
    if contrast.losses_lopsided and contrast.verdict:
        sentences.append("Lost scores fall mostly on one system, and the verdict holds either way.")
    digits = wording.judge_digits(findings, contrast.judge)
    if over_all := wording.gain(contrast.judge_gain_all_scores, digits):
        sentences.append(
            f"These gains rest on {count(contrast.prompts, 'prompt')}, and on images that raters "
            f"could have been given. Over all its scores, the judge's gain is {over_all}."
        )
    if contrast.scores_rarely_differ:
        sentences.append("Few rated prompts differ, so the raters' interval is widened.")
    return sentences


def _card(findings: Findings, entries: list[Contrast]) -> Card:
    """Show one contrast as a card, from its entries for each judge. The first gives the verdict."""
    main, *others = entries

    def labelled_judge_gain(entry: Contrast) -> tuple[str, Number | None]:
        label = f"Judge {entry.judge}"
        if entry.trained_against:
            label += " (used in training)"
        elif main.trained_against:
            label += " (independent)"
        return label, wording.gain(entry.judge_gain, wording.judge_digits(findings, entry.judge))

    numbers = [
        labelled_judge_gain(main),
        (wording.people(findings).capitalize(), wording.gain(main.human_gain)),
    ]
    numbers.append(("If lost scores are the lowest", wording.gain(main.human_gain_worst_case)))
    sentences = [_meaning(findings, main), *_caveats(findings, main)]
    for other in others:
        numbers.append(labelled_judge_gain(other))
        if other.verdict not in (None, "inconclusive", main.verdict):
            sentences.append(f"For judge {other.judge}: {wording.verdict_label(other).lower()}.")
    return Card(
        wording.pair(main),
        wording.verdict_label(main),
        wording.VERDICTS[main.verdict].tone,
        " ".join(sentences),
        [(label, number) for label, number in numbers if number],
    )


def _lead(findings: Findings, grouped: list[list[Contrast]]) -> str:
    """Write the report's first sentence: a count of the verdicts, or why there are none."""
    if not findings.study.ratings:
        if findings.checklist or findings.side_by_side or findings.retrieval:
            return "No image has been scored by raters yet, so there are reviews and no verdicts."
        if not findings.judges:
            return "There is nothing to report yet: the study has no judge scores and no ratings."
        return (
            "Nobody has rated these images yet, so this report gives the judge's side alone. "
            "Agreement, the gains that people see and verdicts need human ratings."
        )
    if not grouped:
        return "There is only one system, so there is no gain to audit."
    if not findings.judges:
        return f"There is no judge to audit, so these are the gains that {wording.people(findings)} see."
    tally = Counter(entries[0].verdict for entries in grouped)
    if set(tally) == {None}:
        return "No verdict can be given yet. Each comparison below says why."
    parts = []
    for verdict, label in _TALLY.items():
        if number := tally[verdict]:
            verb = "is" if number == 1 else "are"
            parts.append(f"{number} {verb} {label}")
    joined = parts[-1]
    if len(parts) > 1:
        joined = f"{', '.join(parts[:-1])} and {parts[-1]}"
    return f"Of {count(len(grouped), 'comparison')}, {joined}."


def _degree_of_agreement(alpha: float) -> str:
    """Put alpha into words, by Krippendorff's own thresholds on the figure as it is printed."""
    printed = round(alpha, 2)
    if printed >= 0.8:
        return "well"
    if printed >= 0.667:
        return "moderately"
    if printed >= 0.2:
        return "loosely"
    return "little or not at all"


def _agreement(findings: Findings) -> str:
    """Say how well the raters agree with each other and with each judge."""
    people = wording.people(findings)
    sentences = []
    if alpha := wording.coefficient(findings.agreement.alpha):
        sentences.append(
            f"The {people} agree {_degree_of_agreement(alpha.value)} with each other: alpha "
            f"({findings.agreement.level}) is {alpha}, where 1 is perfect and 0 is chance."
        )
    correlations = []
    for name, judge in findings.judges.items():
        if spearman := wording.coefficient(judge.spearman):
            correlations.append(f"{spearman.point} for {name}")
    if correlations:
        sentences.append(
            f"The rank correlation between a judge and the {people} is {', '.join(correlations)}."
        )
    return " ".join(sentences)


def banner(findings: Findings) -> list[Block]:
    """Return a banner that says that raters are simulated, or nothing if none is."""
    simulated = len([rater for rater in findings.raters if rater.simulated])
    if not simulated:
        return []
    total = len(findings.raters)
    which = "The raters" if simulated == total else f"{simulated} of the {total} raters"
    text = (
        f"{which} are simulated. These figures illustrate the method and say nothing about people."
    )
    return [Text(text, "banner")]


def answer(findings: Findings) -> list[Block]:
    """Write the first section of the report, with a card for each contrast."""
    grouped = wording.by_contrast(findings)
    blocks = banner(findings)
    blocks.append(Text(_lead(findings, grouped), "lead"))
    blocks += [_card(findings, entries) for entries in grouped]
    if grouped:
        stage = wording.stage(grouped[0][0].look)
        note = (
            "Gains are in points out of 100, later system minus earlier. Brackets hold "
            f"{wording.confidence(findings.contrasts)} intervals: the values that the data "
            f"leave plausible. {stage}"
        )
        blocks.append(Text(note, "note"))
    if sentences := _agreement(findings):
        blocks.append(Text(sentences))
    if findings.checklist and findings.checklist.review:
        blocks.append(Text(reviews.validity(findings.checklist.review)))
    return blocks


def summary(findings: Findings) -> list[str]:
    """Return one line of text for each contrast and judge, with its gains and its verdict."""
    lines = []
    for contrast in findings.contrasts:
        gains = []
        digits = wording.judge_digits(findings, contrast.judge)
        if judge_gain := wording.gain(contrast.judge_gain, digits):
            gains.append(f"judge {contrast.judge} {judge_gain}")
        elif contrast.judge:
            gains.append(f"no scores by judge {contrast.judge}")
        if human_gain := wording.gain(contrast.human_gain):
            gains.append(f"{wording.people(findings)} {human_gain}")
        if contrast.losses_lopsided:
            worst_case = wording.gain(contrast.human_gain_worst_case)
            who = "or" if contrast.human_gain else wording.people(findings)
            gains.append(f"{who} {worst_case} with lost scores as the lowest")
        result = ", ".join(gains) or "no scores"
        lines.append(f"{wording.pair(contrast)}: {result}. {wording.verdict_label(contrast)}.")
    return lines
