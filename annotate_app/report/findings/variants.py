"""The main results again, with excluded raters put back or with dropped items taken out."""

from dataclasses import replace

import pandas as pd

from annotate_app.report.findings.agreement import overall_alpha
from annotate_app.report.findings.common import Json, Warnings, estimate
from annotate_app.report.findings.contrasts import contrasts
from annotate_app.report.findings.paired_scores import Samples
from annotate_app.report.findings.scores import Scores
from annotate_app.report.findings.systems import systems


def variant(scores: Scores) -> Json:
    return {
        "alpha": estimate(overall_alpha(scores)),
        "systems": systems(scores),
        "contrasts": contrasts(scores, Samples(scores), None, Warnings()),
    }


def without_dropped_items(scores: Scores) -> Json | None:
    """On the judges' side and the raters' alike."""
    evidence = scores.evidence
    if not (
        dropped := [item for item, decision in evidence.decisions.items() if decision == "drop"]
    ):
        return None
    gone = pd.MultiIndex.from_frame(evidence.rows[["prompt_id", "criterion"]]).isin(dropped)
    return variant(Scores(replace(evidence, rows=evidence.rows[~gone])))
