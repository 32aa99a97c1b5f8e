"""Retrieval review: how good each system's finds were, and what they did to its images."""

import pandas as pd

from annotate_app.evidence import Evidence
from annotate_app.report.findings.common import Json, answers_to, nominal_agreement, share

_UNIT = ("system", "reference")


def search_rates(evidence: Evidence) -> list[Json]:
    """The share of prompts for which each system searched, where that is known."""
    return [
        {"name": system, "rate": share(pd.DataFrame(own.items(), columns=["prompt_id", "answer"]))}
        for system in evidence.systems
        if (own := evidence.searched.get(system))
    ]


def retrieval(evidence: Evidence) -> Json | None:
    if (rows := answers_to(evidence, "retrieval", *_UNIT)) is None:
        return None
    questions = {str(name): own for name, own in rows.groupby("question", sort=False)}
    return {
        "prompts": rows["prompt_id"].nunique(),
        "systems": [
            {
                "name": system,
                "references": references,
                "rates": {
                    name: share(own[own["system"] == system]) for name, own in questions.items()
                },
            }
            for system in evidence.systems
            if (references := rows.loc[rows["system"] == system, "reference"].nunique())
        ],
        "agreement": {
            name: nominal_agreement(own, _UNIT, [0, 1], evidence.seed)
            for name, own in questions.items()
        },
    }
