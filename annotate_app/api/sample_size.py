"""Planning with a sample size: what a plan can detect, and what an effect would take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from annotate_app.errors import AnnotateError
from annotate_app.report.findings.pilot import Pilot, pilot
from annotate_app.stats.power import detectable_effect, prompts_needed
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.create import PlanRequest, PlanSummary
from annotate_app.study.results.evidence import gather

DEFAULT_EFFECT = 5.0  # points
_FOR_FAVOURITISM = 1.25  # a rule of thumb: an `inflated` verdict needs it as well as inflation


@dataclass(frozen=True)
class Sizing:
    """A number of prompts is None where the benchmark is too small, however many are rated."""

    pilot: Pilot
    effect: float
    for_gain: int | None
    for_inflation: int | None
    to_confirm: int | None  # the gain of a judge that inflates nothing
    detectable_gain: float


def _size(found: Pilot, summary: PlanSummary, effect: float) -> Sizing:
    waves, total = summary.design.waves, summary.available
    family = sum(len(wave.contrasts) for wave in waves), waves[0].looks[-1].alpha
    for_inflation = to_confirm = None
    if found.inflation:
        needed = prompts_needed(effect, found.inflation.sd, found.inflation.r, total, *family)
        needed = needed and math.ceil(needed * _FOR_FAVOURITISM)
        for_inflation = needed if needed and needed <= total else None
        margin = summary.design.margin
        to_confirm = prompts_needed(margin, found.inflation.sd, found.inflation.r, total, *family)
    sd, r = found.gain.sd, found.gain.r
    return Sizing(
        found,
        effect,
        prompts_needed(effect, sd, r, total, *family),
        for_inflation,
        to_confirm,
        detectable_effect(waves[0].prompts, sd, r, total, *family),
    )


def plan_for_effect(
    study: StudyFolder,
    request: PlanRequest,
    act: Callable[[StudyFolder, PlanRequest], PlanSummary],
    effect: float | None = None,
) -> tuple[PlanSummary, Sizing | None]:
    """Make or extend the plan with `act`. Given an effect and no size, the effect sets the size."""
    if effect is not None and not 0 < effect < math.inf:
        raise AnnotateError("--effect is a number of points above zero.")
    sized = effect is not None and request.prompts is None
    summary = act(study, replace(request, dry_run=True) if sized else request)
    contrasts = [pair for wave in summary.design.waves for pair in wave.contrasts]
    if not contrasts or summary.design.split != "audit" or request.task != "score":
        return act(study, request) if sized else summary, None
    found = pilot(gather(study), contrasts)
    sizing = _size(found, summary, effect or DEFAULT_EFFECT)
    if sized:
        needs = [sizing.for_gain, *([sizing.for_inflation] if found.inflation else [])]
        summary = act(study, replace(request, prompts=max(n or summary.available for n in needs)))
    return summary, _size(found, summary, sizing.effect)
