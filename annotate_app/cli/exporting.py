"""export."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import count

if TYPE_CHECKING:
    from annotate_app.study.folder import Study

Export = Callable[["Study", Path], int]  # returns the number of lines written


def _from_api(name: str, *first: str) -> Export:
    """Imported on use, so that --help need not load pandas."""
    return lambda study, path: int(resolve_name(f"annotate_app.api.{name}")(*first, study, path))


KINDS: dict[str, Export] = {
    "ratings": _from_api("exporting:export_ratings"),
    "images": _from_api("exporting:export_images"),
    "raters": _from_api("exporting:export_raters"),
    "prompts": _from_api("exporting:export_prompts"),
    **{
        f"{task}-reviews": _from_api("review_exports:export_reviews", task)
        for task in ("checklist", "compare", "retrieval")
    },
    "benchmark": _from_api("review_exports:export_benchmark"),
    "adjudications": _from_api("review_exports:export_adjudications"),
    "time": _from_api("review_exports:export_time"),
    "release": _from_api("releasing:export_release"),
}


@main.command()
@study_argument
@click.argument("what", type=common.choice(*KINDS))
@click.option(
    "--out",
    required=True,
    type=common.PATH,
    help="A .csv, .tsv, .xlsx, .jsonl or .parquet file; for a release, a new folder.",
)
def export(folder: Path, what: str, out: Path) -> None:
    """Write one of the study's tables, or a pseudonymised release.

    \b
    annotate-app export study ratings --out ratings.csv
    annotate-app export study release --out release/
    """
    say(f"Wrote {what} to {out}: {count(KINDS[what](open_study(folder), out), 'line')}")
