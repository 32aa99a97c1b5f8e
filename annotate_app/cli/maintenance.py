"""The commands that look after a stored study: `backup`, `check` and `move`."""

from pathlib import Path

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import AnnotateError, count, listing


@main.command()
@study_argument
@click.option(
    "--out",
    type=common.PATH,
    metavar="DIR",
    help="A new folder.  [default: beside the study, dated]",
)
def backup(folder: Path, out: Path | None) -> None:
    """Copy the study, safely while it is served. The copy opens as a study."""
    from annotate_app.db.base import utcnow
    from annotate_app.study import maintenance

    study = open_study(folder)
    if out is None:
        original = study.folder.resolve()
        out = original.with_name(f"{original.name}-backup-{utcnow():%Y%m%dT%H%M%S}")
    missing = maintenance.backup(study, out, common.progress)
    say(f"Backed up to {out}")
    if missing:
        say(f"Note: the study lacks {count(len(missing), 'image file')}: {listing(missing, 3)}.")


@main.command()
@study_argument
@click.option(
    "--recount", is_flag=True, expose_value=False, help="Does nothing: status always counts afresh."
)
def check(folder: Path) -> None:
    """Verify the database and every image's hash."""
    from annotate_app.study import maintenance

    study = open_study(folder)
    result = maintenance.check(study, common.progress)
    for problem in result.problems:
        say(problem)
    if result.problems:
        raise AnnotateError(
            f"{count(len(result.problems), 'problem')}. For images, delete any changed file and "
            "import the source again. For the database, go back to a backup."
        )
    say(
        f"All is well: {count(result.judgments, 'judgment')} and {count(result.files, 'image file')}."
    )


@main.command()
@study_argument
@click.option("--to", "url", required=True, metavar="URL", help="An empty PostgreSQL database.")
def move(folder: Path, url: str) -> None:
    """Move a study from SQLite to PostgreSQL. Links keep working.

    \b
    annotate-app move study --to postgresql://annotate@localhost/study
    """
    from annotate_app.study import maintenance

    old_database = maintenance.move(open_study(folder), url, common.progress)
    say(f"Moved. study.yaml now names the database, and the old one is kept as {old_database}")
    say("Restart any server of this study.")
