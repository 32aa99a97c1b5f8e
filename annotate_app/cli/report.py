"""report and audit."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument

if TYPE_CHECKING:
    from annotate_app.report.result import Report

_out_folder = click.option(
    "--out", required=True, type=common.PATH, metavar="DIR", help="Where to write."
)
_level = click.option(
    "--level",
    type=common.choice("interval", "ordinal", "nominal"),
    default="interval",
    show_default=True,
    help="Of Krippendorff's alpha.",
)


def save_and_tell(report: "Report", folder: Path) -> None:
    page, findings = report.save(folder), report.to_dict()
    say(f"Contrasts ({findings['study']['contrast_rule']}):")
    for line in report.summary():
        say(f"  {line}")
    for warning in findings["warnings"]:
        say(f"Note: {warning}")
    say(f"Report: {page}")


@main.command()
@study_argument
@_out_folder
@common.compare_option
@common.boundary_option
@_level
def report(folder: Path, out: Path, **given: Any) -> None:
    """Write report.html, report.json, tables and figures."""
    from annotate_app.api.report import study_report
    from annotate_app.study.plans.change import closing_would_be_exploratory

    study = open_study(folder)
    save_and_tell(study_report(study, **given), out)
    if closing_would_be_exploratory(study):
        say(
            "Note: A report has shown ratings ahead of a look, so closing the plan early would "
            "make its verdicts exploratory."
        )


@main.command()
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=common.PATH)
@_out_folder
@common.compare_option
@click.option(
    "--judge", "judges", multiple=True, metavar="NAME", help="A judge to audit. Repeatable."
)
@common.boundary_option
@click.option("--human-scale", nargs=2, type=float, metavar="LOW HIGH", help="[default: 0 100]")
@common.judge_scale_option
@common.unscaled_option
@_level
@click.option(
    "--margin", default=2.0, show_default=True, help="Inflation that still confirms a gain."
)
@click.option("--epsilon", default=5.0, show_default=True, help="The gap at which search helps.")
@common.column_option
@click.option("--protocol", metavar="NAME_OR_FILE", help="Whose formula gives the overall score.")
@click.option("--seed", default=0, show_default=True, help="Of the bootstrap.")
def audit(out: Path, column: tuple[str, ...], judge_unscaled: bool, **given: Any) -> None:
    """Make the report from score tables, with no study.

    \b
    annotate-app audit scores.csv --human-scale 1 5 --judge-scale 0 1 --out report
    """
    from annotate_app.api.audit import audit as audit_tables

    if judge_unscaled:
        given["judge_scale"] = "none"
    save_and_tell(audit_tables(columns=common.parse_columns(column), **given), out)
