"""The Audit tab: verdicts and gains, in the report's own words and tables."""

from annotate_app.api.live_findings import LiveFindings
from annotate_app.exports.document import Block, Bullets, Text
from annotate_app.report.document import boundary, gains, reviews, summary
from annotate_app.report.findings import Json
from annotate_app.web.dashboard.widgets import findings_tab, titled


def _audit(findings: Json) -> list[Block]:
    retrieval = titled("Retrieval", reviews.searches(findings))
    if findings["plan"] and not any(c["look"]["number"] for c in findings["contrasts"]):
        sealed = (
            "The gains that raters see stay hidden until the plan's first look that is large "
            "enough for verdicts. Stopping a study when "
            "the figures look good would make its verdicts unreliable."
        )
        return [Text(sealed, "lead"), *gains.gains(findings), *retrieval]
    return [
        *summary.answer(findings),
        *titled("Gains", gains.gains(findings)),
        *titled("Warnings", [Bullets(findings["warnings"])] if findings["warnings"] else []),
        *titled("Breakdown", gains.breakdown(findings)),
        *boundary.boundary(findings),
        *titled("Side by side", reviews.side_by_side(findings)),
        *retrieval,
    ]


def tab(live: LiveFindings) -> None:
    findings_tab("Audit", live, _audit)
