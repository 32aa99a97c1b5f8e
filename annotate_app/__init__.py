"""Audit an automated image judge with blind human ratings.

What this module exports is the public Python API. Everything beneath it may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from annotate_app.errors import AnnotateError

if TYPE_CHECKING:
    from annotate_app.api.audit import audit
    from annotate_app.report.result import Report

__all__ = ["AnnotateError", "Report", "audit"]

# Imported on first use, so that the command line starts without pandas.
_HOMES = {"audit": "annotate_app.api.audit", "Report": "annotate_app.report.result"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
