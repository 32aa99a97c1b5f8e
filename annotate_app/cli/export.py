"""export."""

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


def _from_api(name: str, *first: str) -> Export:
    """Imported on use, so that --help need not load pandas."""
    return lambda study, path: int(
        resolve_name(f"annotate_app.api.export.{name}")(*first, study, path)
    )


_TASKS = iter_modules([Path(__file__).parents[1] / "study" / "tasks"])  # by name, as above
KINDS: dict[str, Export] = {
    "ratings": _from_api("tables:export_ratings"),
    "images": _from_api("tables:export_images"),
    "raters": _from_api("tables:export_raters"),
    "prompts": _from_api("tables:export_prompts"),
    **{
        f"{task.name}-reviews": _from_api("reviews:export_reviews", task.name)
        for task in _TASKS
        if task.name not in ("base", "score")
    },
    "benchmark": _from_api("reviews:export_benchmark"),
    "adjudications": _from_api("reviews:export_adjudications"),
    "time": _from_api("reviews:export_time"),
    "release": _from_api("release:export_release"),
}
_EVERY = (*KINDS, "preferences", "trajectories")


@main.command(epilog=f"WHAT is one of: {', '.join(_EVERY)}.")
@study_argument
@click.argument("what", metavar="WHAT", type=common.choice(*_EVERY))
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
        lines, warnings = KINDS[what](study, out), []
    say(f"Wrote {what} to {out}: {count(lines, 'line')}")
    for warning in warnings:
        say(f"Warning: {warning}", err=True)
