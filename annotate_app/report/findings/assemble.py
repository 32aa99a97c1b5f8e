"""Puts the findings together."""

import math
from typing import Any

import numpy as np

from annotate_app.errors import count
from annotate_app.evidence import Evidence
from annotate_app.protocol import OVERALL
from annotate_app.records import CANT_TELL
from annotate_app.report.findings.agreement import agreement
from annotate_app.report.findings.boundary import boundaries
from annotate_app.report.findings.breakdown import tag_groups
from annotate_app.report.findings.contrasts import contrasts
from annotate_app.report.findings.disagreements import disagreements
from annotate_app.report.findings.judges import judges
from annotate_app.report.findings.panel import Samples
from annotate_app.report.findings.scores import Scores
from annotate_app.report.findings.shape import Json, Warnings
from annotate_app.report.findings.systems import systems

SCHEMA = 1
DISAGREEMENTS = 8  # per judge


def _raters(scores: Scores) -> list[Json]:
    """Under pseudonyms, numbered by first rating."""
    return [
        {
            "name": f"{'Simulated rater' if own['simulated'].any() else 'Rater'} {number}",
            "simulated": bool(own["simulated"].any()),
            "images": len(own),
            "mean": own["overall"].mean(),
        }
        for number, (_, own) in enumerate(scores.independent.groupby("who"), 1)
    ]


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
        "imported_ratings": int(people["imported"].sum()),
        "simulated": bool(people["simulated"].any()),
        "contrast_rule": evidence.contrast_rule,
        "margin": evidence.margin,
        "epsilon": evidence.epsilon,
        "seed": evidence.seed,
    }


def _general_warnings(scores: Scores, warnings: Warnings) -> None:
    evidence, people, rows = scores.evidence, scores.independent, scores.rows
    for message in evidence.warnings:
        warnings.add(message)
    if people["simulated"].any():
        warnings.add("Some or all raters are simulated. Their figures say nothing about people.")
    if people.empty:
        warnings.add(
            "There are no human ratings yet, so agreement, people's gains and verdicts are missing."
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
    if people["overall"].notna().any():
        asked = set(rows.loc[rows["human"], "component"])
        for name in scores.judges:
            given = set(rows.loc[~rows["human"] & (rows["rater"] == name), "component"])
            if OVERALL not in asked | given and not (asked <= given or given <= asked):
                warnings.add(
                    "People and a judge scored different rows, so their scores measure different things.",
                    name,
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
        "raters": _raters(scores),
    }
    result: Json = _plain(findings | {"warnings": warnings.to_list()})
    return result
