"""The `annotate-app` command. Each command imports what it needs only when it runs."""

from annotate_app.cli import (
    bringing,
    exporting,
    looping,
    people,
    planning,
    reporting,
    serving,
    upkeep,
)
from annotate_app.cli.common import main

__all__ = [
    "bringing",
    "exporting",
    "looping",
    "main",
    "people",
    "planning",
    "reporting",
    "serving",
    "upkeep",
]
