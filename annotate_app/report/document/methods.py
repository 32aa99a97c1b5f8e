"""A methods paragraph, filled in from what was really done."""

from annotate_app.errors import count, listing
from annotate_app.report.document import reviews, wording
from annotate_app.report.models import Findings, Plan
from annotate_app.stats.bootstrap import DRAWS


def _design(findings: Findings) -> list[str]:
    """Say what was evaluated, who rated it, and how the rated prompts were chosen."""
    study = findings.study
    plan = findings.plan
    opening = (
        f"We evaluated {count(len(findings.systems), 'system')} on {count(study.prompts, 'prompt')}"
    )
    if judges := list(findings.judges):
        opening += f", scored by {count(len(judges), 'automated judge')} ({listing(judges)})"
    sentences = [f"{opening}."]
    if not study.ratings or study.human_scale is None:
        return [*sentences, "No human ratings had been collected."]
    counted = [rater for rater in findings.raters if rater.images and not rater.exclusion]
    raters = count(study.raters, "rater")
    if simulated := [rater for rater in counted if rater.simulated]:
        raters += f" ({len(simulated)} simulated)"
    low, high = study.human_scale
    sentences.append(
        f"{raters} gave {count(study.ratings, 'rating')} to {count(study.images_rated, 'image')} of "
        f"{count(study.prompts_rated, 'prompt')}, on a scale from {low:g} to {high:g}."
    )
    if plan and study.ratings > study.imported_ratings:
        pooled = ", which included the systems' retrievals" if plan.references == "pooled" else ""
        sentences.append(
            f"A random sample of {count(plan.prompts, 'prompt')} (seed {study.seed}) was "
            f"planned, each for {count(plan.raters_per_prompt, 'rater')} who scored every planned "
            f"system's image of it blind, in random order and beside the same references{pooled}."
        )
    if imported := study.imported_ratings:
        which = "All ratings" if imported == study.ratings else f"{imported:,} of the ratings"
        sentences.append(
            f"{which} were collected separately, and their prompts are assumed to be a random sample."
        )
    return sentences


def _plan_changes(plan: Plan) -> list[str]:
    """Say which looks the plan had, how it changed, and how much of it was completed."""
    sentences = []
    if len(plan.looks) > 1:
        looks = ", ".join(f"{look.prompts} prompts (alpha {look.alpha:g})" for look in plan.looks)
        sentences.append(f"Looks were set at {looks}.")
    for step in plan.history:
        if step.event == "replaced":
            sentences.append(f"The plan was replaced by one of {step.prompts} prompts.")
        elif step.event == "extended":
            sentences.append(f"The plan was extended, and then held {step.prompts} prompts.")
        elif step.event == "closed":
            sentences.append("The plan was closed by its owner.")
    if plan.closed or plan.prompts_complete < plan.prompts:
        sentences.append(f"{plan.prompts_complete} of its prompts were complete.")
    if plan.losses:
        sentences.append(
            f"{count(len(plan.losses), 'prompt')} had an image that could not be rated."
        )
    return sentences


def _weights(findings: Findings, weights: dict[str, float]) -> str:
    """Say how the components of the overall score were weighted."""
    if len(set(weights.values())) == 1:
        return "Its components had equal weights."
    named = [
        f"{wording.component_label(findings, name)} {weight:g}" for name, weight in weights.items()
    ]
    return f"Its components had these weights: {', '.join(named)}."


def _safeguards(findings: Findings) -> list[str]:
    """Say what was done about losses and about scores that rarely differ, and what changed late."""
    sentences = []
    if any(contrast.judge_gain_all_scores for contrast in findings.contrasts):
        sentences.append("Gains cover only the images that raters could have been given.")
    if any(contrast.losses_lopsided for contrast in findings.contrasts):
        sentences.append(
            "Where lost ratings fell mostly on one system (sign test, p < 0.05), a verdict was "
            "given only if it also held with each of them as the lowest score."
        )
    if any(contrast.scores_rarely_differ for contrast in findings.contrasts):
        sentences.append(
            "Where fewer than ten rated prompts differed, intervals were widened as if two more had."
        )
    if findings.changes:
        sentences.append(f"After results could first be seen, {'; '.join(findings.changes)}.")
    return sentences


def _analysis(findings: Findings) -> list[str]:
    """Say how the scores, gains, verdicts and agreement were computed."""
    study = findings.study
    contrasts = findings.contrasts
    formula = f" ({study.overall})" if study.protocol and study.components else ""
    sentences = [f"Each image's overall score{formula} was mapped linearly to 0-100."]
    if study.weights and len(study.components) > 1:
        sentences.append(_weights(findings, study.weights))
    if not all(judge.has_scale for judge in findings.judges.values()):
        sentences.append("Judges with no fixed scale kept their own units.")
    if any(contrast.judge_gain for contrast in contrasts):
        sentences.append(
            "A judge's gain is the mean paired difference over prompts, with a t interval."
        )
    if any(contrast.judge_gain and contrast.human_gain for contrast in contrasts):
        sentences.append(
            "The raters' gain was estimated by power-tuned prediction-powered inference "
            "(Angelopoulos et al., 2023), with the prompt as the unit. Inflation is the judge's "
            "gain minus the raters'; favouritism is the judge's gain that remains after equating "
            "its scores to the raters' scale."
        )
    elif any(contrast.human_gain for contrast in contrasts):
        sentences.append("The raters' gain is the mean paired difference, with a t interval.")
    if decided := [contrast for contrast in contrasts if contrast.verdict]:
        sentences.append(
            f"Verdicts use a margin of {study.margin:g} points and Holm's correction across each "
            f"judge's {count(len(wording.by_contrast(findings)), 'contrast')}; the "
            f"{wording.confidence(decided)} intervals are unadjusted and hold for this panel of raters."
        )
        reasons = [contrast.exploratory for contrast in decided if contrast.exploratory]
        for reason in dict.fromkeys(reasons):  # each reason once, in order
            sentences.append(f"Some or all verdicts are exploratory, because {reason}.")
    if any(entry.by_epsilon for entry in findings.boundary):
        sentences.append(
            f"Search was counted as helping a prompt where it added over {study.epsilon:g} points."
        )
    if alpha := wording.coefficient(findings.agreement.alpha):
        sentences.append(
            f"Krippendorff's alpha ({findings.agreement.level}) was {alpha}, with a 95% "
            f"interval from {DRAWS:,} bootstrap samples of prompts."
        )
    return sentences


def _oversight(findings: Findings) -> list[str]:
    """Say which look is reported, what the owner excluded or changed, and what else was rated."""
    sentences = []
    if findings.contrasts:
        stage = wording.stage(findings.contrasts[0].look)
        if stage:
            sentences.append(stage)
    if excluded := [rater for rater in findings.raters if rater.exclusion]:
        sentences.append(
            f"We excluded {count(len(excluded), 'further rater')}, and report results both ways."
        )
    if checklist := findings.checklist:
        if checklist.review:
            sentences.append(reviews.validity(checklist.review))
        dropped = checklist.decisions.get("drop", 0)
        rewritten = checklist.decisions.get("rewrite", 0)
        if dropped or rewritten:
            sentences.append(
                f"We dropped {count(dropped, 'item')} and rewrote {rewritten}; the main results "
                "use each item as it was scored."
            )
    if findings.side_by_side:
        sentences.append(
            "Side-by-side choices were made with sides in random order, and ties count half. "
            "Their intervals allow for clustering by prompt."
        )
    return sentences


def paragraph(findings: Findings) -> str:
    """Write the methods paragraph, for use in a paper."""
    changes = _plan_changes(findings.plan) if findings.plan else []
    return " ".join(
        [
            *_design(findings),
            *changes,
            *_analysis(findings),
            *_safeguards(findings),
            *_oversight(findings),
        ]
    )
