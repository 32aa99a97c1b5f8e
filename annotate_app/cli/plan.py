"""plan and status."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, say_table, study_argument
from annotate_app.errors import AnnotateError, count, duration, listing

if TYPE_CHECKING:
    from annotate_app.api.sample_size import Sizing
    from annotate_app.study.plans.create import PlanSummary


def _say_plan(summary: "PlanSummary") -> None:
    design = summary.design
    say(
        f"Plan: {design.waves[0].prompts:,} of {count(summary.available, 'prompt')} "
        f"({design.split} split, seed {design.seed}), {count(design.raters, 'rater')} each, "
        f"{design.references} references."
    )
    if design.rule:
        say(f"Contrasts ({design.rule}):")
    for wave in design.waves:
        for pair in wave.contrasts:
            say(f"  {pair}")
    for wave in design.waves:
        looks = ", ".join(f"{look.prompts:,} (alpha {look.alpha:g})" for look in wave.looks)
        if wave.systems:
            looks = f" Looks at: {looks}." if summary.task == "score" else ""
            say(f"Rated together: {listing(wave.systems, 20)}.{looks}")
    if summary.carried_over:
        say(f"{count(summary.carried_over, 'finished block')} of earlier plans will count.")
    say(
        f"Rating will take about {duration(summary.items_left * summary.seconds_per_item)} in all: "
        f"{count(summary.items_left, 'screen')} at {summary.seconds_per_item:.0f} s each "
        f"({'measured' if summary.pace_is_measured else 'assumed'})."
    )


def _say_sizing(summary: "PlanSummary", sizing: "Sizing") -> None:
    found, gain = sizing.pilot, sizing.pilot.gain
    basis = (
        f"from a pilot of {count(found.rated, 'rated prompt')}"
        if found.rated
        else "assumed" + (", the spread being the judge's own" if found.sd_from_judge else "")
    )
    say(f"Sample size at 80% power, with gains of sd {gain.sd:.1f} and r {gain.r:.2f} ({basis}):")
    say(f"  This plan detects a gain of {sizing.detectable_gain:.1f} points.")
    needs = {f"A gain of {sizing.effect:g} points": sizing.for_gain}
    if found.inflation:
        needs[f"Inflation of {sizing.effect:g} points"] = sizing.for_inflation
        needs[f"Confirming an honest judge to within {summary.design.margin:g}"] = sizing.to_confirm
    for what, prompts in needs.items():
        seconds = (prompts or 0) * summary.items_per_prompt * summary.seconds_per_item
        cost = f"{count(prompts, 'prompt')}, or {duration(seconds)} of rating" if prompts else ""
        say(f"  {what} needs {cost or 'a larger benchmark'}.")


@main.command()
@study_argument
@click.option(
    "--prompts", type=int, metavar="N", help="Prompts to rate in all.  [default: up to 200]"
)
@click.option("--raters", type=int, metavar="K", help="Raters per prompt.  [default: 2]")
@click.option(
    "--task",
    default="score",
    metavar="TASK",
    help="score, compare, checklist or retrieval.  [default: score]",
)
@click.option("--systems", metavar="NAME,...", help="Systems to rate.  [default: those compared]")
@common.compare_option
@common.boundary_option
@click.option("--looks", type=int, metavar="N", help="Planned looks, 1 to 3.  [default: 1]")
@click.option("--split", type=common.choice("audit", "train"), help="[default: audit]")
@click.option(
    "--references",
    type=common.choice("benchmark", "pooled"),
    help="What raters see beside an image.",
)
@click.option("--effect", type=float, metavar="POINTS", help="Size the plan to detect this much.")
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Of the sample.  [default: study.yaml's]"
)
@click.option("--extend", is_flag=True, help="Add prompts or systems to the plan.")
@click.option("--replace", is_flag=True, help="Start a new plan, keeping every rating.")
@click.option("--close", is_flag=True, help="Stop rating and take the last look now.")
@click.option("--dry-run", is_flag=True, help="Show the plan and its cost, and store nothing.")
def plan(folder: Path, extend: bool, replace: bool, close: bool, **given: Any) -> None:
    """Fix the sample, contrasts and looks before rating.

    \b
    annotate-app plan study
    annotate-app plan study --effect 3 --dry-run
    annotate-app plan study --extend --prompts 300
    """
    from annotate_app.api.sample_size import plan_for_effect
    from annotate_app.study.plans.change import close_plan, extend_plan
    from annotate_app.study.plans.create import PlanRequest, make_plan

    effect, task = given.pop("effect"), given.pop("task").casefold()
    if extend + replace + close > 1 or (close and (effect or any(given.values()))):
        raise AnnotateError("Give one of --extend, --replace and --close; --close stands alone.")
    study = open_study(folder)
    if close:
        reasons = {wave.exploratory for wave in close_plan(study, task).waves if wave.exploratory}
        say("Closed the plan. The report now takes the last look, on the finished blocks.")
        for reason in reasons:
            say(f"Note: Verdicts are exploratory: {reason}.")
        return
    given["systems"] = [n.strip() for n in (given["systems"] or "").split(",") if n.strip()]
    act = extend_plan if extend else partial(make_plan, replace=replace)
    summary, sizing = plan_for_effect(study, PlanRequest(task=task, **given), act, effect)
    _say_plan(summary)
    if sizing:
        _say_sizing(summary, sizing)
    for note in summary.notes:
        say(f"Note: {note}")
    say(
        "Dry run: nothing was stored."
        if given["dry_run"]
        else f"Next: annotate-app invite {folder} NAME..."
    )


@main.command()
@study_argument
def status(folder: Path) -> None:
    """Show what the study holds and how far rating has come."""
    from annotate_app.study.results.status import status as status_of

    study = open_study(folder)
    found = status_of(study)
    say(f"{study.title}: {count(found.prompts, 'prompt')}, protocol {study.protocol.name}\n")
    if found.systems:
        rows = [(s.name, s.images, s.judged, s.rated) for s in found.systems]
        say_table([("System", "Images", "Judged", "Rated"), *rows])
        say()
    if found.raters:
        raters = [
            (r.label, r.on_page, r.imported, duration(r.seconds), "yes" if r.has_link else "no")
            for r in found.raters
        ]
        say_table([("Rater", "Rated here", "Imported", "Time", "Link"), *raters])
        say()
    for own in found.plans.values():
        say("\n  ".join(own.sentences()))
    if not found.plans:
        step = f"plan {folder}" if found.systems else f"import {folder} PATH"
        say(f"No plan yet. Next: annotate-app {step}")
