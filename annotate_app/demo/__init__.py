"""The demo study: drawn images with a known truth, scripted judges and simulated raters."""

from annotate_app.demo.build import ensure_demo

__all__ = ["ensure_demo"]
