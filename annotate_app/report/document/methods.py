"""A methods paragraph, filled in from what was really done."""

from annotate_app.errors import count, listing
from annotate_app.report.document import reviews, wording
from annotate_app.report.findings import Json
from annotate_app.stats.bootstrap import DRAWS


def _design(findings: Json) -> list[str]:
    study, plan, raters = findings["study"], findings["plan"], findings["raters"]
    judges = list(findings["judges"])
    sentences = [
        f"We evaluated {count(len(findings['systems']), 'system')} on "
        f"{count(study['prompts'], 'prompt')}"
        + (
            f", scored by {count(len(judges), 'automated judge')} ({listing(judges)})."
            if judges
            else "."
        )
    ]
    if not study["ratings"]:
        return [*sentences, "No human ratings had been collected."]
    simulated = sum(r["simulated"] for r in raters if r["images"] and not r["exclusion"])
    low, high = study["human_scale"]
    sentences.append(
        f"{count(study['raters'], 'rater')}{f' ({simulated} simulated)' if simulated else ''} gave "
        f"{count(study['ratings'], 'rating')} to {count(study['images_rated'], 'image')} of "
        f"{count(study['prompts_rated'], 'prompt')}, on a scale from {low:g} to {high:g}."
    )
    if plan and study["ratings"] > study["imported_ratings"]:
        pooled = (
            ", which included the systems' retrievals" if plan["references"] == "pooled" else ""
        )
        sentences.append(
            f"A random sample of {count(plan['prompts'], 'prompt')} (seed {study['seed']}) was "
            f"planned, each for {count(plan['raters_per_prompt'], 'rater')} who scored every planned "
            f"system's image of it blind, in random order and beside the same references{pooled}."
        )
    if imported := study["imported_ratings"]:
        which = "All ratings" if imported == study["ratings"] else f"{imported:,} of the ratings"
        sentences.append(
            f"{which} were collected separately, and their prompts are assumed to be a random sample."
        )
    return sentences


def _plan_changes(plan: Json) -> list[str]:
    sentences = []
    if len(plan["looks"]) > 1:
        looks = ", ".join(
            f"{one['prompts']} prompts (alpha {one['alpha']:g})" for one in plan["looks"]
        )
        sentences.append(f"Looks were set at {looks}.")
    told = {
        "replaced": "The plan was replaced by one of {prompts} prompts.",
        "extended": "The plan was extended, and then held {prompts} prompts.",
        "closed": "The plan was closed by its owner.",
    }
    sentences += [
        told[one["event"]].format(**one) for one in plan["history"] if one["event"] in told
    ]
    if plan["closed"] or plan["prompts_complete"] < plan["prompts"]:
        sentences.append(f"{plan['prompts_complete']} of its prompts were complete.")
    if plan["losses"]:
        sentences.append(
            f"{count(len(plan['losses']), 'prompt')} had an image that could not be rated."
        )
    return sentences


def _analysis(findings: Json) -> list[str]:
    study, contrasts = findings["study"], findings["contrasts"]
    formula = f" ({study['overall']})" if study["protocol"] and study["components"] else ""
    sentences = [f"Each image's overall score{formula} was mapped linearly to 0-100."]
    if not all(judge["has_scale"] for judge in findings["judges"].values()):
        sentences.append("Judges with no fixed scale kept their own units.")
    if any(c["judge_gain"] for c in contrasts):
        sentences.append(
            "A judge's gain is the mean paired difference over prompts, with a t interval."
        )
    if any(c["judge_gain"] and c["human_gain"] for c in contrasts):
        sentences.append(
            "The raters' gain was estimated by power-tuned prediction-powered inference "
            "(Angelopoulos et al., 2023), with the prompt as the unit. Inflation is the judge's "
            "gain minus the raters'; favouritism is the judge's gain that remains after equating "
            "its scores to the raters' scale."
        )
    elif any(c["human_gain"] for c in contrasts):
        sentences.append("The raters' gain is the mean paired difference, with a t interval.")
    if decided := [c for c in contrasts if c["verdict"]]:
        sentences.append(
            f"Verdicts use a margin of {study['margin']:g} points and Holm's correction across each "
            f"judge's {count(len(wording.by_contrast(findings)), 'contrast')}; the "
            f"{wording.confidence(decided)} intervals are unadjusted and hold for this panel of raters."
        )
        reasons = dict.fromkeys(c["exploratory"] for c in decided if c["exploratory"])
        sentences += [f"Some or all verdicts are exploratory, because {why}." for why in reasons]
    if any("by_epsilon" in one for one in findings["boundary"]):
        sentences.append(
            f"Search was counted as helping a prompt where it added over {study['epsilon']:g} points."
        )
    if alpha := wording.coefficient(findings["agreement"]["alpha"]):
        sentences.append(
            f"Krippendorff's alpha ({findings['agreement']['level']}) was {alpha}, with a 95% "
            f"interval from {DRAWS:,} bootstrap samples of prompts."
        )
    return sentences


def _oversight(findings: Json) -> list[str]:
    sentences = [wording.stage(c["look"]) for c in findings["contrasts"][:1]]
    if excluded := sum(bool(rater["exclusion"]) for rater in findings["raters"]):
        sentences.append(
            f"We excluded {count(excluded, 'further rater')}, and report results both ways."
        )
    if (found := findings["checklist"]) and found["review"]:
        sentences.append(reviews.validity(found["review"]))
    if found and (changed := {k: n for k, n in found["decisions"].items() if k != "keep"}):
        sentences.append(
            f"We dropped {count(changed.get('drop', 0), 'item')} and rewrote "
            f"{changed.get('rewrite', 0)}; the main results use each item as it was scored."
        )
    if findings["side_by_side"]:
        sentences.append(
            "Side-by-side choices were made with sides in random order, and ties count half. "
            "Their intervals allow for clustering by prompt."
        )
    return [sentence for sentence in sentences if sentence]


def paragraph(findings: Json) -> str:
    changes = _plan_changes(findings["plan"]) if findings["plan"] else []
    return " ".join([*_design(findings), *changes, *_analysis(findings), *_oversight(findings)])
