"""The Agreement tab: how well raters agree with each other and with the judges."""

from annotate_app.api.live_findings import LiveFindings
from annotate_app.exports.document import Block
from annotate_app.report.document import agreement, summary
from annotate_app.report.findings import Json
from annotate_app.web.dashboard.widgets import findings_tab, titled


def _agreement(findings: Json) -> list[Block]:
    judged = titled("Judges against the raters", agreement.with_judges(findings))
    return [*summary.banner(findings), *agreement.among_raters(findings), *judged]


def tab(live: LiveFindings) -> None:
    findings_tab("Agreement", live, _agreement)
