"""A study's report."""

from collections.abc import Sequence
from dataclasses import replace

from annotate_app.api.live_findings import is_early
from annotate_app.evidence import Look
from annotate_app.report.result import Report
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.change import note_provisional_seen
from annotate_app.study.results.evidence import gather


def _shows_ratings_early(look: Look) -> bool:
    """Tell whether a contrast has ratings that no planned look has reached yet."""
    if look.overtaken:
        return True
    return bool(look.blocks) and is_early(look)


def study_report(
    study: StudyFolder,
    compare: Sequence[Sequence[str]] = (),
    boundary: Sequence[str] | None = None,
    level: str = "interval",
) -> Report:
    """Make the report of a study as it stands now.

    If the report shows ratings ahead of a planned look, the study records that they were seen.
    """
    evidence = replace(gather(study, compare, boundary), level=level)
    report = Report(evidence)
    # Systems' means follow every rating, so between looks they give the running gain away.
    shown_early = any(_shows_ratings_early(look) for look in evidence.contrasts.values())
    if shown_early and not study.read_only:
        note_provisional_seen(study)
    return report
