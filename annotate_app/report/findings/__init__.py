"""Every number of a report, in the shape of report.json."""

from annotate_app.report.findings.assemble import find
from annotate_app.report.findings.common import Json

__all__ = ["Json", "find"]
