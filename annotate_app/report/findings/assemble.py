"""Puts the findings together."""

import math
from typing import Any

import numpy as np

from annotate_app.errors import count, listing
from annotate_app.evidence import Evidence
from annotate_app.records import CANT_TELL
from annotate_app.report.findings.agreement import agreement
from annotate_app.report.findings.boundary import boundaries
from annotate_app.report.findings.breakdown import tag_groups
from annotate_app.report.findings.checklist import checklist
from annotate_app.report.findings.common import Json, Warnings
from annotate_app.report.findings.contrasts import contrasts
from annotate_app.report.findings.disagreements import disagreements
from annotate_app.report.findings.judges import judges
from annotate_app.report.findings.paired_scores import Samples
from annotate_app.report.findings.raters import panel_of, raters
from annotate_app.report.findings.retrieval import retrieval, search_rates
from annotate_app.report.findings.scores import Scores
from annotate_app.report.findings.side_by_side import side_by_side
from annotate_app.report.findings.systems import systems
from annotate_app.report.findings.variants import variant, without_dropped_items

SCHEMA = 1
_SLIVER = 10  # scores, all at the foot of their scale, before the scale is doubted
DISAGREEMENTS = 8  # per judge


def _study(scores: Scores) -> Json:
    evidence, people = scores.evidence, scores.independent
    protocol, human = evidence.protocol, evidence.rows[evidence.rows["kind"] == "human"]
    return {
        "title": evidence.title,
        "protocol": protocol and protocol.name,
        "overall": protocol.overall if protocol else "Overall score",
        "components": {
            name: protocol.label_of(name) if protocol else name for name in scores.components
        },
        "human_scale": [human["scale_low"].min(), human["scale_high"].max()]
        if len(human)
        else None,
        "prompts": len(scores.prompts),
        "prompts_rated": people["prompt"].nunique(),
        "images_rated": people["image"].nunique(),
        "ratings": len(people),
        "raters": people["who"].nunique(),
        "imported_ratings": int(people["imported"].sum()),
        "simulated": any(facts.simulated for facts in panel_of(evidence).values()),
        "contrast_rule": evidence.contrast_rule,
        "margin": evidence.margin,
        "epsilon": evidence.epsilon,
        "seed": evidence.seed,
    }


def _general_warnings(scores: Scores, warnings: Warnings) -> None:
    evidence, people, rows = scores.evidence, scores.independent, scores.rows
    for message in evidence.warnings:
        warnings.add(message)
    if excluded := [facts.pseudonym for facts in evidence.raters.values() if facts.exclusion]:
        warnings.add(
            f"The owner excluded {listing(excluded)}. Excluding raters after seeing their answers "
            "can steer a result, so the report gives it both ways."
        )
    if any(facts.simulated for facts in panel_of(evidence).values()):
        warnings.add("Some or all raters are simulated. Their figures say nothing about people.")
    if people.empty:
        warnings.add(
            "No image has a human score yet, so agreement, people's gains and verdicts are missing."
        )
    if not scores.judges:
        warnings.add("There are no judge scores, so no judge is compared with people.")
    for name, scaled in scores.judges.items():
        if not scaled:
            warnings.add("A judge with no fixed scale is shown in its own units.", name)
    if people["imported"].any() and evidence.contrasts:
        warnings.add(
            "For imported ratings, the report assumes that the rated prompts are a random sample."
            + (" They never enter a planned look." if evidence.plan else "")
        )
    if partial := int(people["partial"].sum()):
        warnings.add(
            f"{count(partial, 'rating')} from unfinished or surplus blocks: kept in scores and "
            "agreement, and left out of gains."
        )
    flagged = evidence.rows[(evidence.rows["flag"] != "") & (evidence.rows["same_as"] == "")]
    if number := len(flagged.drop_duplicates(["prompt_id", "system", "sample", "rater", "block"])):
        warnings.add(f"Left out: {count(number, 'rating')} flagged as broken or unsafe.")
    if unsure := int((rows["rating"].isin(people["rating"]) & (rows["state"] == CANT_TELL)).sum()):
        warnings.add(
            f"Raters could not tell on {count(unsure, 'row')}. Their scores use the other rows, "
            "and a sensitivity check drops the same rows from the judge."
        )
    scorers = rows["rater"].where(~rows["human"], "")
    for name, own in rows[rows["score"].notna()].groupby(scorers):
        low, high = own["scale_low"].min(), own["scale_high"].max()
        if (
            len(own) >= _SLIVER
            and own["score"].max() <= low + (1 if high - low < 50 else 10) < high - 1
        ):
            warnings.add(
                f"No score by {f'judge {name}' if name else 'the raters'} exceeds "
                f"{own['score'].max():g} on a scale from {low:g} to {high:g}. If that is not their "
                f"scale, every figure is wrong: give it with --{'judge' if name else 'human'}-scale."
            )


def _plain(value: Any) -> Any:
    """JSON's own types, at twelve digits, so that the order of a sum cannot change the file."""
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return float(f"{value:.12g}") + 0.0 if math.isfinite(value) else None
        case np.generic():
            return _plain(value.item())
    return value


def find(evidence: Evidence, most_disagreements: int = DISAGREEMENTS) -> Json:
    scores, warnings = Scores(evidence), Warnings()
    everyone = Scores(evidence.with_excluded) if evidence.with_excluded else scores
    samples, groups = Samples(scores), tag_groups(scores)
    _general_warnings(scores, warnings)
    findings = {
        "schema": SCHEMA,
        "study": _study(scores),
        "plan": evidence.plan and dict(evidence.plan),
        "systems": systems(scores),
        "agreement": agreement(scores, warnings),
        "judges": judges(scores, warnings),
        "contrasts": contrasts(scores, samples, groups, warnings),
        "boundary": boundaries(scores, samples, groups, warnings),
        "disagreements": disagreements(scores, most_disagreements),
        "raters": raters(everyone, warnings),
        "with_excluded_raters": variant(everyone) if evidence.with_excluded else None,
        "checklist": checklist(scores),
        "without_dropped_items": without_dropped_items(scores),
        "side_by_side": side_by_side(scores, warnings),
        "search_rates": search_rates(evidence),
        "retrieval": retrieval(evidence),
        "adjudication": evidence.adjudication and dict(evidence.adjudication),
    }
    result: Json = _plain(findings | {"warnings": warnings.to_list()})
    return result
