"""A study's evidence: its scores, and the ratings that each contrast may use today."""

from collections import defaultdict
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
from annotate_app.db.models import (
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
from annotate_app.errors import AnnotateError, count, listing
from annotate_app.evidence import Evidence, Look
from annotate_app.records import ImageKey
from annotate_app.study.decisions import checklist_edits
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import Design, Wave, design_of
from annotate_app.study.plans import progress
from annotate_app.study.results.facts import (
    adjudication_counts,
    freed_blocks,
    leak_warnings,
    rater_facts,
    searched,
    training_systems,
)
from annotate_app.study.results.reviews_table import reviews
from annotate_app.study.results.scores_table import long_table
from annotate_app.study.storage import image_files

_THUMBNAIL = 360  # pixels


def _look(
    study: StudyFolder,
    wave: Wave,
    slots: list[progress.SlotProgress],
    blocks_of: dict[int, list[int]],
    closed: bool,
) -> Look:
    reached = wave.looks if closed else progress.looks_reached(wave, slots)
    used = slots[: reached[-1].prompts] if reached else slots
    blocks = (progress.sitting_of(study.uid, b) for slot in used for b in blocks_of[slot.id])
    past_plan = wave.exploratory_from is not None and len(reached) >= wave.exploratory_from
    early = closed and not all(slot.settled for slot in slots)
    finished = sum(bool(slot.finished) for slot in used)
    return Look(
        closed=early,
        overtaken=any(slot.finished for slot in slots[len(used) if reached else 0 :]),
        alpha=reached[-1].alpha if reached else Look.alpha,
        blocks=frozenset(blocks),
        number=len(reached),
        planned=len(wave.looks),
        prompts=finished if early else len(used) if reached else wave.looks[0].prompts,
        exploratory=wave.exploratory if past_plan else "",
    )


def _arrived_later(session: Session, wave: Wave) -> dict[str, set[str]]:
    """By system, the prompts whose images came after the draw, and so had no chance in it."""
    query = select(System.name, Prompt.key).select_from(Image).join(System).join(Prompt)
    query = query.group_by(System.id, Prompt.id).having(func.min(Image.id) > wave.newest_image)
    later: dict[str, set[str]] = defaultdict(set)
    for system, prompt in session.execute(query.where(System.name.in_(wave.systems))):
        later[system].add(prompt)
    return later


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


def _with_plan(
    study: StudyFolder,
    session: Session,
    plan: Plan,
    evidence: Evidence,
    freed: Sequence[tuple[int, int]] = (),
) -> Evidence:
    """`freed` are the slots and blocks of excluded raters, to be counted after all."""
    design, slots = design_of(plan), progress.slot_progress(session, plan)
    by_id = {slot.id: slot for wave in slots.values() for slot in wave}
    finished = progress.finished_blocks(session, plan)
    blocks_of = {slot_id: list(finished.get(slot_id, ())) for slot_id in by_id}
    for slot_id, block_id in freed:
        if slot_id in by_id:
            by_id[slot_id].finished += 1
            blocks_of[slot_id].append(block_id)
    closed = plan.status == "closed"
    contrasts: dict[Pair, Look] = {}
    boundaries: dict[Boundary, Look] = {}
    for index, wave in enumerate(design.waves):
        look = _look(study, wave, slots[index], blocks_of, closed)
        later = _arrived_later(session, wave)
        groups: list[Pair | Boundary] = [*wave.contrasts, *wave.boundaries]
        for group in groups:
            own = replace(look, outside=frozenset().union(*(later[system] for system in group)))
            if group in (*wave.late_contrasts, *wave.late_boundaries):
                own = replace(own, exploratory="the comparison was added after rating began")
            if isinstance(group, Pair):
                contrasts[group] = own
            else:
                boundaries[group] = own

    warnings, losses = list(evidence.warnings), progress.losses(session, plan, slots)
    if outside := frozenset().union(*(look.outside for look in contrasts.values())):
        warnings.append(
            f"Left out of gains: {count(len(outside), 'prompt')} whose images were imported after "
            "the sample was drawn. Extend or replace the plan to bring them in."
        )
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


def _thumbnail(study: StudyFolder, image: ImageKey) -> bytes | None:
    query = select(File.path).join(Image).join(Prompt).join(System)
    query = query.where(Prompt.key == image.prompt, System.name == image.system)
    with study.db.read() as session:
        path = session.scalar(query.where(Image.sample == image.sample))
    return image_files.thumbnail(study.folder, path, _THUMBNAIL)


def _study_warnings(study: StudyFolder, session: Session, systems: Sequence[str]) -> list[str]:
    failed = select(Judge.name, func.count()).join(JudgeFailure).group_by(Judge.id)
    warnings = [
        f"Judge {name} failed on {count(number, 'image')}. A failure is left out, not counted as zero."
        for name, number in session.execute(failed.order_by(Judge.id))
    ]
    if unknown := [name for name in study.settings.systems if name not in systems]:
        warnings.append(f"study.yaml describes systems that have no images: {listing(unknown)}.")
    return warnings


def gather(
    study: StudyFolder,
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
        answers, keys = reviews(session), [key for key, _, _ in prompts]
        audited = rows["prompt_id"].isin(keys)
        warnings = _study_warnings(study, session, systems)
        warnings += leak_warnings(session, set(keys))
        in_training = training_systems(session)
        systems = [name for name in systems if name not in in_training]
        if held_out := rows.loc[~audited, "prompt_id"].nunique():
            warnings.append(f"Left out: scores on {count(held_out, 'prompt')} of the train split.")
        own_rows = select(Prompt.key, Criterion.key, Criterion.version, Criterion.text).join(
            Criterion
        )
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
                (prompt, key, version): text
                for prompt, key, version, text in session.execute(own_rows)
            },
            margin=settings.margin,
            epsilon=settings.epsilon,
            seed=settings.seed,
            warnings=warnings,
            thumbnail=lambda image: _thumbnail(study, image),
            reviews=answers[answers["prompt_id"].isin(keys) | (answers["task"] == "checklist")],
            raters=rater_facts(study, session),
            pass_mark=settings.quality.pass_mark,
            decisions={
                item: one.decision for item, one in checklist_edits.decisions(session).items()
            },
            searched=searched(session),
            adjudication=adjudication_counts(session),
        )
        # A plan for the train split does not undo the audit's plan that it replaced.
        plans = session.scalars(select(Plan).filter_by(task="score").order_by(Plan.id.desc()))
        plan = next((one for one in plans.all() if design_of(one).split == "audit"), None)
        if plan and (compare or boundary):
            raise AnnotateError(
                "The plan fixed the contrasts before rating. Add one with plan --extend, and "
                "--compare or --boundary."
            )
        counted = _with_plan(study, session, plan, evidence) if plan else evidence
        if not any(facts.exclusion for facts in evidence.raters.values()):
            return counted
        freed = freed_blocks(session)
        everyone = _with_plan(study, session, plan, evidence, freed) if plan else evidence
    rows = evidence.rows
    restored = rows["block"].isin([progress.sitting_of(study.uid, block) for _, block in freed])
    return replace(
        counted,
        rows=rows[~rows["excluded"]],
        with_excluded=replace(everyone, rows=rows.assign(partial=rows["partial"] & ~restored)),
    )
