"""What the commands share: the group, its error handling, output and common options."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotate_app.errors import AnnotateError

if TYPE_CHECKING:
    from annotate_app.study.folder import StudyFolder

_ORDER = (
    "demo",
    "init",
    "import",
    "system",
    "plan",
    "invite",
    "serve",
    "status",
    "report",
    "export",
    "audit",
)


def _printable(text: str) -> str:
    """Users' text must not drive the terminal, nor fail in one that cannot show it."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(_printable(text), err=err)


def say_table(rows: Sequence[Sequence[object]]) -> None:
    """Names to the left and counts to the right, under the first row."""
    from rich.cells import cell_len

    texts = [[f"{c:,}" if isinstance(c, int) else str(c) for c in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    for first, *others in texts:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        say("  ".join([first + " " * (widths[0] - cell_len(first)), *cells]))


def progress(items: Sequence[Any], label: str) -> Iterable[Any]:
    if not items or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, label, console=Console(stderr=True), transient=True)


def _explain(error: Exception) -> str | None:
    from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError

    if isinstance(error, AnnotateError):
        return str(error)
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, DatabaseError) and not isinstance(
        error, IntegrityError | ProgrammingError
    ):
        return f"The study's database cannot be used: {str(error.orig).splitlines()[0]}"
    return None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_ORDER, *sorted(self.commands.keys() - set(_ORDER))]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            if (message := _explain(error)) is None:
                raise
            raise click.ClickException(_printable(message)) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="annotate-app")
def main() -> None:
    """Audit an automated image judge with blind human ratings.

    Start with `annotate-app demo`. The commands below are in the order of a real study.
    """
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # finding them scans every package


def open_study(folder: Path) -> "StudyFolder":
    from annotate_app.study.folder import StudyFolder

    return click.get_current_context().with_resource(StudyFolder(folder))


def parse_columns(pairs: Sequence[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise AnnotateError(f"--column {malformed[0]}: write it as NAME=HEADER, like score=answer.")
    return {
        name.strip().casefold(): header for name, _, header in (p.partition("=") for p in pairs)
    }


def choice(*values: str) -> "click.Choice[str]":
    return click.Choice(values, case_sensitive=False)


PATH = click.Path(path_type=Path)
study_argument = click.argument("folder", metavar="STUDY", type=PATH)
compare_option = click.option(
    "--compare", nargs=2, multiple=True, metavar="EARLIER LATER", help="A contrast. Repeatable."
)
boundary_option = click.option(
    "--boundary",
    nargs=4,
    metavar="PLAIN0 SEARCH0 PLAIN1 SEARCH1",
    help="Two phases, each without and with search.",
)
column_option = click.option(
    "--column",
    multiple=True,
    metavar="NAME=HEADER",
    help="What a table calls a column. Repeatable.",
)
judge_scale_option = click.option(
    "--judge-scale",
    nargs=2,
    type=float,
    metavar="LOW HIGH",
    help="The range of the judges' scores.",
)
unscaled_option = click.option(
    "--judge-unscaled", is_flag=True, help="The judge has no fixed range, like a CLIP score."
)
