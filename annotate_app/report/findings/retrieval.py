"""Retrieval review: how good each system's finds were, and what they did to its images."""

import pandas as pd

from annotate_app.evidence import Evidence
from annotate_app.report import models
from annotate_app.report.findings.common import answers_to, nominal_agreement, share

_UNIT = ("system", "reference")


def search_rates(evidence: Evidence) -> list[models.SearchRate]:
    """Return the share of prompts for which each system searched, where that is known."""
    rates = []
    for system in evidence.systems:
        if searched := evidence.searched.get(system):
            rate = share(pd.DataFrame(searched.items(), columns=["prompt_id", "answer"]))
            assert rate is not None
            rates.append(models.SearchRate(name=system, rate=rate))
    return rates


def retrieval(evidence: Evidence) -> models.Retrieval | None:
    """Sum up the answers about the systems' retrievals. Return None if there are none."""
    rows = answers_to(evidence, "retrieval", *_UNIT)
    if rows is None:
        return None
    by_question = {str(name): answers for name, answers in rows.groupby("question", sort=False)}
    systems = []
    for system in evidence.systems:
        references = rows.loc[rows["system"] == system, "reference"].nunique()
        if references:
            rates = {
                question: share(answers[answers["system"] == system])
                for question, answers in by_question.items()
            }
            systems.append(models.SystemRetrievals(name=system, references=references, rates=rates))
    return models.Retrieval(
        prompts=rows["prompt_id"].nunique(),
        systems=systems,
        agreement={
            question: nominal_agreement(answers, _UNIT, [0, 1], evidence.seed)
            for question, answers in by_question.items()
        },
    )
