"""A study's report."""

from collections.abc import Sequence
from dataclasses import replace

from annotate_app.api.live_findings import is_early
from annotate_app.report.result import Report
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.change import note_provisional_seen
from annotate_app.study.results.evidence import gather


def study_report(
    study: StudyFolder,
    compare: Sequence[Sequence[str]] = (),
    boundary: Sequence[str] | None = None,
    level: str = "interval",
) -> Report:
    evidence = replace(gather(study, compare, boundary), level=level)
    result = Report(evidence)
    # Systems' means follow every rating, so between looks they give the running gain away.
    if any(
        look.overtaken or (look.blocks and is_early(look)) for look in evidence.contrasts.values()
    ):
        note_provisional_seen(study)
    return result
