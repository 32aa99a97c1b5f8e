"""The computation of every number in a report. `find` returns them as typed models."""

from annotate_app.report.findings.assemble import find

__all__ = ["find"]
