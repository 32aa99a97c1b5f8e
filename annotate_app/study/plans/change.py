"""Extending a plan, or closing it early. Each change is recorded, and the report tells of it."""

from collections.abc import Sequence

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import Event, Place, Plan
from annotate_app.errors import AnnotateError, count
from annotate_app.stats.looks import LOOK_ALPHAS, look_sizes
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import Design, PlannedLook, Wave, current_plan, design_of
from annotate_app.study.plans import create, progress, sampling
from annotate_app.study.plans.create import PlanRequest, PlanSummary

_SAW_PROVISIONAL = "saw_provisional"


def _require_plan(session: Session, task: str, flag: str) -> Plan:
    if plan := current_plan(session, task):
        return plan
    raise AnnotateError(f"There is no plan yet. Make one by leaving out {flag}.")


def _refuse_new_settings(design: Design, request: PlanRequest) -> None:
    fixed = design.model_dump() | {"looks": len(design.waves[0].looks)}
    for name in ("raters", "looks", "split", "references", "seed"):
        if getattr(request, name) not in (None, fixed[name]):
            raise AnnotateError(
                f"--extend keeps the plan's {name} ({fixed[name]}). Change it with --replace."
            )


def _add_contrasts(design: Design, wanted: Wave, request: PlanRequest, begun: set[int]) -> None:
    """File each new contrast under a wave that rates both its systems, or else in a new wave."""
    fresh = Wave(systems=[], contrasts=[])
    planned = {system for wave in design.waves for system in wave.systems}
    for pair in wanted.contrasts:
        if any(pair in wave.contrasts for wave in design.waves):
            continue
        homes = (i for i, wave in enumerate(design.waves) if set(pair) <= set(wave.systems))
        if (home := next(homes, None)) is None:
            fresh.contrasts.append(pair)
        elif request.compare:
            design.waves[home].contrasts.append(pair)
            if home in begun:
                design.waves[home].late_contrasts.append(pair)
    needed = {system for pair in fresh.contrasts for system in pair} | {*request.systems} - planned
    for boundary in wanted.boundaries if request.boundary else ():
        homes = (i for i, wave in enumerate(design.waves) if set(boundary) <= set(wave.systems))
        if (home := next(homes, None)) is None:
            needed |= set(boundary)
        elif boundary not in design.waves[home].boundaries:
            design.waves[home].boundaries.append(boundary)
            design.waves[home].late_boundaries += [boundary] * (home in begun)
    fresh.systems = [name for name in wanted.systems if name in needed]
    fresh.boundaries = [boundary for boundary in wanted.boundaries if needed >= set(boundary)]
    if fresh.systems:
        design.waves.append(fresh)


def _move_looks(wave: Wave, size: int, reached: Sequence[PlannedLook]) -> None:
    """Looks already taken stay, and the rest are spread over the longer sample."""
    if len(reached) == len(wave.looks):
        wave.looks.append(PlannedLook(prompts=size, alpha=wave.looks[-1].alpha))
        wave.mark_exploratory("the plan was extended past its last look")
        return
    start = reached[-1].prompts if reached else 0
    ahead = wave.looks[len(reached) :]
    for look, more in zip(ahead, look_sizes(size - start, len(ahead)), strict=True):
        look.prompts = start + more


def extend_plan(study: StudyFolder, request: PlanRequest) -> PlanSummary:
    """More prompts in the same order (`prompts` is the new total), or systems added since."""
    create.check_request(study, request)
    with study.db.write() as session:
        plan = _require_plan(session, request.task, "--extend")
        design = design_of(plan)
        _refuse_new_settings(design, request)
        slots = progress.slot_progress(session, plan)
        begun = {index for index, wave in slots.items() if any(s.finished for s in wave)}
        wanted = create.wave_for(study, session, request)[0]
        if not (request.compare or request.systems):
            new = set(wanted.systems) - set(design.known_systems)
            wanted.contrasts = [pair for pair in wanted.contrasts if new & set(pair)]
        if wanted.contrasts or request.systems or request.boundary:
            _add_contrasts(design, wanted, request, begun)
        design.known_systems = sorted(
            {*design.known_systems, *(s for w in design.waves for s in w.systems)}
        )
        reopened = plan.status == "closed"
        if reopened:
            unfilled = update(Place).where(Place.plan_id == plan.id, Place.block_id.is_(None))
            session.execute(unfilled.values(free_at=sampling.EMPTY))
            plan.status = "active"
            for index, old in slots.items():
                if not all(slot.settled for slot in old):
                    why = "the plan was reopened after its last look"
                    design.waves[index].mark_exploratory(why, from_look=1)

        now = design.waves[0].prompts
        total = request.prompts or (now if reopened or design != design_of(plan) else 2 * now)
        summary = PlanSummary(request.task, design)
        for index, wave in enumerate(design.waves):
            size = create.draw(study, session, plan, summary, index, total)
            if not wave.looks:
                wave.looks = create.spread_looks(
                    size, min(len(design.waves[0].looks), max(LOOK_ALPHAS))
                )
            elif size > wave.prompts:
                _move_looks(wave, size, progress.looks_reached(wave, slots[index]))
        if design == design_of(plan) and not reopened:
            raise AnnotateError(
                f"Nothing to add: the plan has {count(now, 'prompt')} of the {summary.available:,} "
                "that can be rated. With --extend, --prompts is the new total."
            )
        return create.finish(session, plan, summary, request, "extended")


def _saw_provisional(session: Session, plan: Plan) -> bool:
    seen = exists().where(Event.plan_id == plan.id, Event.kind == _SAW_PROVISIONAL)
    return bool(session.scalar(select(seen)))


def note_provisional_seen(study: StudyFolder) -> None:
    """Record that the owner saw people's gains ahead of a look: closing then is exploratory."""
    with study.db.write() as session:
        plan = current_plan(session)
        if plan and plan.status == "active" and not _saw_provisional(session, plan):
            session.add(Event(kind=_SAW_PROVISIONAL, plan_id=plan.id))


def closing_would_be_exploratory(study: StudyFolder) -> bool:
    with study.db.read() as session:
        plan = current_plan(session)
        if not (plan and plan.status == "active" and _saw_provisional(session, plan)):
            return False
        waves = progress.slot_progress(session, plan).values()
    return not all(slot.settled for slots in waves for slot in slots)


def close_plan(study: StudyFolder, task: str = "score") -> Design:
    """Stop rating, and take the last look at once on the blocks that are finished."""
    with study.db.write() as session:
        plan = _require_plan(session, task, "--close")
        if plan.status == "closed":
            raise AnnotateError("The plan is already closed. Reopen it with --extend.")
        design, slots = design_of(plan), progress.slot_progress(session, plan)
        if _saw_provisional(session, plan):
            for index, wave in enumerate(design.waves):
                if not all(slot.settled for slot in slots[index]):
                    wave.mark_exploratory("the plan was closed after provisional figures were seen")
        create.end_plan(session, plan, "closed")
        plan.settings = design.model_dump(mode="json")
        session.add(Event(kind="closed", plan_id=plan.id, details=plan.settings))
        return design
