"""The `export` command."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import AnnotateError, count

if TYPE_CHECKING:
    from annotate_app.study.folder import StudyFolder

Export = Callable[["StudyFolder", Path], int]  # returns the number of lines written


def _lazy_export(target: str, *leading_arguments: str) -> Export:
    """Return an export that calls `module:function` in `annotate_app.api.export`.

    The module is imported on use, so that --help need not load pandas.
    """

    def run(study: "StudyFolder", path: Path) -> int:
        function = resolve_name(f"annotate_app.api.export.{target}")
        return int(function(*leading_arguments, study, path))

    return run


def _review_exports() -> dict[str, Export]:
    """Return an export for each task but scoring.

    The tasks are found by their file names, so that --help need not import them.
    """
    exports = {}
    for task in iter_modules([Path(__file__).parents[1] / "study" / "tasks"]):
        if task.name not in ("base", "score"):
            exports[f"{task.name}-reviews"] = _lazy_export("reviews:export_reviews", task.name)
    return exports


# The exports that take no option but --out.
KINDS: dict[str, Export] = {
    "ratings": _lazy_export("tables:export_ratings"),
    "images": _lazy_export("tables:export_images"),
    "raters": _lazy_export("tables:export_raters"),
    "prompts": _lazy_export("tables:export_prompts"),
    **_review_exports(),
    "benchmark": _lazy_export("reviews:export_benchmark"),
    "adjudications": _lazy_export("reviews:export_adjudications"),
    "time": _lazy_export("reviews:export_time"),
    "release": _lazy_export("release:export_release"),
}
_ALL_KINDS = (*KINDS, "preferences", "trajectories")


@main.command(epilog=f"WHAT is one of: {', '.join(_ALL_KINDS)}.")
@study_argument
@click.argument("what", metavar="WHAT", type=common.choice(*_ALL_KINDS))
@click.option(
    "--out",
    required=True,
    type=common.PATH,
    help="A .csv, .tsv, .xlsx, .jsonl or .parquet file; for a release, a new folder.",
)
@click.option(
    "--judge", metavar="NAME", help="Rank preferences or trajectories by it, not by people."
)
@click.option("--all", "everything", is_flag=True, help="Every trajectory, accepted or not.")
def export(folder: Path, what: str, out: Path, judge: str | None, everything: bool) -> None:
    """Write one of the study's tables, training data, or a pseudonymised release.

    \b
    annotate-app export study ratings --out ratings.csv
    annotate-app export study release --out release/
    annotate-app export study preferences --judge vlm --out pairs.jsonl
    """
    if (judge and what in KINDS) or (everything and what != "trajectories"):
        raise AnnotateError(
            "--judge is for preferences and trajectories, and --all for the latter."
        )
    from annotate_app.api.export.preferences import export_preferences
    from annotate_app.api.export.trajectories import export_trajectories

    study = open_study(folder)
    if what == "preferences":
        lines, warnings = export_preferences(study, out, judge)
    elif what == "trajectories":
        lines, warnings = export_trajectories(study, out, judge, everything)
    else:
        lines = KINDS[what](study, out)
        warnings = []
    say(f"Wrote {what} to {out}: {count(lines, 'line')}")
    for warning in warnings:
        say(f"Warning: {warning}", err=True)
