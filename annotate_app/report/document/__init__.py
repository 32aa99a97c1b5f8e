"""Findings in words, tables and figures. Nothing is computed here."""

from annotate_app.report.document.outline import compose

__all__ = ["compose"]
