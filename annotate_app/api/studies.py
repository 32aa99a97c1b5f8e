"""A study's report."""

from collections.abc import Sequence
from dataclasses import replace

from annotate_app.report.result import Report
from annotate_app.study.amending import note_provisional_seen
from annotate_app.study.folder import Study
from annotate_app.study.gathering import gather


def report(
    study: Study,
    compare: Sequence[Sequence[str]] = (),
    boundary: Sequence[str] | None = None,
    level: str = "interval",
) -> Report:
    evidence = replace(gather(study, compare, boundary), level=level)
    result = Report(evidence)
    if any(look.blocks and not look.number for look in evidence.contrasts.values()):
        note_provisional_seen(study)
    return result
