"""A study's evidence: its scores, and the ratings that each contrast may use today."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotate_app.contrasts import (
    Boundary,
    Pair,
    SystemSettings,
    choose_boundaries,
    choose_contrasts,
)
from annotate_app.errors import AnnotateError, count, listing
from annotate_app.evidence import Evidence, Look
from annotate_app.formats import pictures
from annotate_app.records import ImageKey
from annotate_app.study import progress
from annotate_app.study.design import Design, Wave, current_plan, design_of
from annotate_app.study.folder import Study
from annotate_app.study.long_table import long_table
from db.models import (
    Criterion,
    Event,
    File,
    Image,
    Judge,
    JudgeFailure,
    Plan,
    Prompt,
    Reference,
    Slot,
    System,
)

_THUMBNAIL = 360  # pixels


def _look(study: Study, wave: Wave, slots: list[progress.SlotProgress], closed: bool) -> Look:
    reached = wave.looks if closed else progress.looks_reached(wave, slots)
    used = slots[: reached[-1].prompts] if reached else slots
    blocks = (progress.sitting_of(study.uid, b) for slot in used for b in slot.finished_blocks)
    past_plan = wave.exploratory_from is not None and len(reached) >= wave.exploratory_from
    return Look(
        alpha=reached[-1].alpha if reached else Look.alpha,
        blocks=frozenset(blocks),
        number=len(reached),
        planned=len(wave.looks),
        prompts=len(used) if reached else wave.looks[0].prompts,
        exploratory=wave.exploratory if past_plan else "",
    )


def _shows_retrievals(session: Session, plan: Plan) -> bool:
    retrieved = set(session.scalars(select(Reference.id).where(Reference.system_id.is_not(None))))
    shown = session.scalars(select(Slot.reference_ids).filter_by(plan_id=plan.id))
    return any(retrieved.intersection(ids) for ids in shown)


def _history(session: Session) -> list[dict[str, Any]]:
    kinds = ("planned", "replaced", "extended", "closed")
    query = select(Event).join(Plan).where(Plan.task == "score", Event.kind.in_(kinds))
    return [
        {"event": e.kind, "prompts": Design.model_validate(e.details).waves[0].prompts}
        for e in session.scalars(query.order_by(Event.id))
    ]


def _with_plan(study: Study, session: Session, plan: Plan, evidence: Evidence) -> Evidence:
    design, slots = design_of(plan), progress.slot_progress(session, plan)
    closed = plan.status == "closed"
    contrasts: dict[Pair, Look] = {}
    boundaries: dict[Boundary, Look] = {}
    for index, wave in enumerate(design.waves):
        look = _look(study, wave, slots[index], closed)
        late = replace(look, exploratory="the contrast was added after rating began")
        contrasts |= {p: late if p in wave.late_contrasts else look for p in wave.contrasts}
        boundaries |= dict.fromkeys(wave.boundaries, look)

    warnings, losses = list(evidence.warnings), progress.losses(session, plan)
    if losses:
        named = listing(f"{prompt} ({why})" for prompt, why in losses.items())
        warnings.append(
            f"{count(len(losses), 'planned prompt')} could not be fully rated: {named}."
        )
    if pooled := _shows_retrievals(session, plan):
        warnings.append(
            "Raters also saw references that the systems retrieved, which may favour systems "
            "that searched."
        )
    if (design.margin, design.epsilon) != (evidence.margin, evidence.epsilon):
        warnings.append(
            f"The plan fixed margin {design.margin:g} and epsilon {design.epsilon:g} before "
            "rating, so the values now in study.yaml are not used."
        )
    facts = {
        "prompts": design.waves[0].prompts,
        "prompts_complete": sum(slot.complete for slot in slots[0]),
        "raters_per_prompt": design.raters,
        "looks": [look.model_dump() for look in design.waves[0].looks],
        "references": "pooled" if pooled else "benchmark",
        "closed": closed,
        "losses": losses,
        "history": _history(session),
    }
    # A boundary that the plan does not rate together still has the judge's side.
    unplanned = dict.fromkeys(evidence.boundaries, Look(blocks=frozenset(), number=0))
    return replace(
        evidence,
        contrasts=contrasts,
        contrast_rule=design.rule,
        boundaries=boundaries or unplanned,
        margin=design.margin,
        epsilon=design.epsilon,
        seed=design.seed,
        plan=facts,
        warnings=warnings,
    )


def _thumbnail(study: Study, image: ImageKey) -> bytes | None:
    query = select(File.path).join(Image).join(Prompt).join(System)
    query = query.where(Prompt.key == image.prompt, System.name == image.system)
    with study.db.read() as session:
        path = session.scalar(query.where(Image.sample == image.sample))
    if path is None:
        return None
    try:
        picture = pictures.decode(study.folder / path)
    except (FileNotFoundError, pictures.Unreadable):
        return None
    picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
    picture.save(stream := io.BytesIO(), "JPEG", quality=85)
    return stream.getvalue()


def _study_warnings(study: Study, session: Session, systems: Sequence[str]) -> list[str]:
    failed = select(Judge.name, func.count()).join(JudgeFailure).group_by(Judge.id)
    warnings = [
        f"Judge {name} failed on {count(number, 'image')}. They are left out, not counted as zero."
        for name, number in session.execute(failed.order_by(Judge.id))
    ]
    if unknown := [name for name in study.settings.systems if name not in systems]:
        warnings.append(f"study.yaml describes systems that have no images: {listing(unknown)}.")
    return warnings


def gather(
    study: Study,
    compare: Sequence[Sequence[str]] = (),
    boundary: Sequence[str] | None = None,
) -> Evidence:
    """One consistent snapshot. Prompts of the train split stay out."""
    settings = study.settings
    with study.db.read() as session:
        systems = list(session.scalars(select(System.name).order_by(System.id)))
        columns = Prompt.key, Prompt.text, Prompt.tags
        prompts = session.execute(select(*columns).filter_by(split="audit")).all()
        rows = long_table(session, study.protocol)
        audited = rows["prompt_id"].isin([key for key, _, _ in prompts])
        warnings = _study_warnings(study, session, systems)
        if held_out := rows.loc[~audited, "prompt_id"].nunique():
            warnings.append(f"Left out: scores on {count(held_out, 'prompt')} of the train split.")
        own_rows = select(Prompt.key, Criterion.key, Criterion.text).join(Criterion)
        contrasts, rule = choose_contrasts(systems, settings.systems, compare)
        evidence = Evidence(
            title=study.title,
            rows=rows[audited],
            systems={name: settings.systems.get(name, SystemSettings()) for name in systems},
            contrasts=dict.fromkeys(contrasts, Look()),
            contrast_rule=rule,
            boundaries=dict.fromkeys(
                choose_boundaries(systems, settings.systems, boundary), Look()
            ),
            protocol=study.protocol,
            judge_families={name: j.family for name, j in settings.judges.items() if j.family},
            prompts={key: text for key, text, _ in prompts},
            tags={key: tags for key, _, tags in prompts},
            criteria={
                (prompt, key): text
                for prompt, key, text in session.execute(own_rows.order_by(Criterion.version))
            },
            margin=settings.margin,
            epsilon=settings.epsilon,
            seed=settings.seed,
            warnings=warnings,
            thumbnail=lambda image: _thumbnail(study, image),
        )
        plan = current_plan(session)
        if plan is None or design_of(plan).split != "audit":
            return evidence
        if compare or boundary:
            raise AnnotateError(
                "The plan fixed the contrasts before rating. Add one with: plan --extend --compare"
            )
        return _with_plan(study, session, plan, evidence)
