"""Importing records into a study, whole or not at all. An import is safe to repeat."""

from annotate_app.study.importing.context import ImportRules, ImportSummary
from annotate_app.study.importing.run import import_batch
from annotate_app.study.importing.sources import import_path

__all__ = ["ImportRules", "ImportSummary", "import_batch", "import_path"]
