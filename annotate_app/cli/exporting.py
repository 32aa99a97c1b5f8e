"""export."""

from pathlib import Path

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import count


@main.command()
@study_argument
@click.argument("what", type=common.choice("ratings"))
@click.option("--out", required=True, type=common.PATH, metavar="FILE", help="A .csv or .tsv file.")
def export(folder: Path, what: str, out: Path) -> None:
    """Write the study's ratings as a long table.

    \b
    annotate-app export study ratings --out ratings.csv
    """
    from annotate_app.api.exporting import export_ratings

    say(f"Wrote {count(export_ratings(open_study(folder), out), 'line')} of {what} to {out}")
