"""The Audit tab: verdicts and gains, in the report's own words and tables."""

from annotate_app.api.live_findings import LiveFindings
from annotate_app.exports.document import Block, Bullets, Text
from annotate_app.report.document import boundary, gains, reviews, summary
from annotate_app.report.models import Findings
from annotate_app.web.dashboard.widgets import findings_tab, titled


def _audit(findings: Findings) -> list[Block]:
    """Return the tab's content. Before a plan's first look, it has no verdicts."""
    retrieval = titled("Retrieval", reviews.searches(findings))
    if findings.plan and not any(contrast.look.number for contrast in findings.contrasts):
        why_hidden = (
            "The gains that raters see stay hidden until the plan's first look that is large "
            "enough for verdicts. Stopping a study when the figures look good would make "
            "its verdicts unreliable."
        )
        return [Text(why_hidden, "lead"), *gains.gains(findings), *retrieval]
    warnings: list[Block] = [Bullets(findings.warnings)] if findings.warnings else []
    return [
        *summary.answer(findings),
        *titled("Gains", gains.gains(findings)),
        *titled("Warnings", warnings),
        *titled("Breakdown", gains.breakdown(findings)),
        *boundary.boundary(findings),
        *titled("Side by side", reviews.side_by_side(findings)),
        *retrieval,
    ]


def tab(live: LiveFindings) -> None:
    """Add the Audit tab to the page that is being built."""
    findings_tab("Audit", live, _audit)
