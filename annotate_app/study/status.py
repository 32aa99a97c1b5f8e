"""Where a study stands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from annotate_app.errors import count, duration
from annotate_app.study import progress
from annotate_app.study.design import Design, design_of
from annotate_app.study.folder import Study
from annotate_app.study.tasks import TASKS
from db.models import (
    Adjudication,
    Event,
    Image,
    Invite,
    Judge,
    JudgeScore,
    Judgment,
    Plan,
    Prompt,
    Rater,
    Slot,
    System,
)


@dataclass(frozen=True)
class SystemStatus:
    name: str
    images: int
    judged: int
    rated: int


@dataclass(frozen=True)
class RaterStatus:
    name: str
    simulated: bool
    excluded: bool
    worker: str | None
    has_link: bool
    on_page: int
    imported: int
    seconds: float
    first_seen: datetime | None
    last_seen: datetime | None

    @property
    def label(self) -> str:
        marked = not self.simulated or "simulated" in self.name.casefold()
        return self.name + " (simulated)" * (not marked) + " (excluded)" * self.excluded


@dataclass(frozen=True)
class PlanStatus:
    task: str
    design: Design
    closed: bool
    prompts: int
    prompts_complete: int
    blocks: int
    blocks_complete: int
    blocks_leased: int
    items_left: int
    seconds_left: float | None
    looks_reached: int
    losses: dict[str, str]

    def sentences(self) -> list[str]:
        looks = self.design.waves[0].looks
        lines = [
            f"{TASKS[self.task].title}{' (closed)' * self.closed}: {self.prompts_complete:,} of "
            f"{count(self.prompts, 'prompt')} complete, {self.blocks_complete:,} of "
            f"{count(self.blocks, 'block')} finished, {self.blocks_leased:,} in progress."
        ]
        if self.items_left:
            time = "" if self.seconds_left is None else f", about {duration(self.seconds_left)}"
            lines.append(f"Left to rate: {count(self.items_left, 'screen')}{time}.")
        if self.task == "score" and self.looks_reached:
            lines.append(f"Look {self.looks_reached} of {len(looks)} is reached.")
        if self.task == "score" and self.looks_reached < len(looks):
            ahead = count(looks[self.looks_reached].prompts, "prompt")
            lines.append(f"The next look comes when the first {ahead} are complete.")
        return lines + [f"Loss: prompt {key}, since {why}." for key, why in self.losses.items()]


@dataclass(frozen=True)
class Status:
    prompts: int
    systems: list[SystemStatus]
    raters: list[RaterStatus]
    plans: dict[str, PlanStatus]  # by task, in the order that raters are served


def _systems(session: Session) -> list[SystemStatus]:
    judged = exists().where(
        JudgeScore.judge_id.in_(select(Judge.id)), JudgeScore.image_id == Image.id
    )
    rated = exists().where(Judgment.image_id == Image.id, Judgment.task == "score")
    query = select(
        System.name,
        func.count(Image.file_sha256),
        func.count().filter(judged),
        func.count().filter(rated),
    )
    rows = session.execute(query.join(Image).group_by(System.id).order_by(System.id))
    return [SystemStatus(*row) for row in rows]


def _raters(session: Session) -> list[RaterStatus]:
    first = (Judgment.revision == 1) & Judgment.same_as_id.is_(None)
    on_page = Judgment.item_id.is_not(None)
    query = select(
        Rater.name,
        Rater.simulated,
        Rater.excluded,
        Rater.worker,
        exists().where(Invite.rater_id == Rater.id, Invite.revoked_at.is_(None)),
        func.count(Judgment.id).filter(first, on_page),
        func.count(Judgment.id).filter(first, ~on_page),
        func.coalesce(func.sum(Judgment.seconds).filter(Judgment.same_as_id.is_(None)), 0),
        func.min(Judgment.created_at).filter(on_page),
        func.max(Judgment.created_at).filter(on_page),
    )
    query = query.select_from(Rater).outerjoin(Judgment).group_by(Rater.id).order_by(Rater.id)
    rows: Iterable[Sequence[Any]] = session.execute(query)
    return [RaterStatus(*row) for row in rows]


def _plan(session: Session, plan: Plan) -> PlanStatus:
    design, waves = design_of(plan), progress.slot_progress(session, plan)
    slots = [slot for wave in waves.values() for slot in wave]
    closed = plan.status == "closed"
    items_left = 0 if closed else sum(slot.items_left for slot in slots)
    pace = progress.measured_pace(session, plan.task)
    first = design.waves[0]
    return PlanStatus(
        task=plan.task,
        design=design,
        closed=closed,
        prompts=len(slots),
        prompts_complete=sum(slot.complete for slot in slots),
        blocks=sum(slot.places for slot in slots),
        blocks_complete=sum(len(slot.finished_blocks) for slot in slots),
        blocks_leased=sum(slot.leased for slot in slots),
        items_left=items_left,
        seconds_left=None if pace is None else pace * items_left,
        looks_reached=len(first.looks if closed else progress.looks_reached(first, waves[0])),
        losses=progress.losses(session, plan, waves),
    )


def status(study: Study) -> Status:
    with study.db.read() as session:
        plans = session.scalars(select(Plan).where(Plan.status != "replaced").order_by(Plan.id))
        return Status(
            prompts=session.scalar(select(func.count(Prompt.id))) or 0,
            systems=_systems(session),
            raters=_raters(session),
            plans={plan.task: _plan(session, plan) for plan in plans.all()},
        )


def fingerprint(study: Study) -> tuple[object, ...]:
    """Differs whenever a report might."""
    with study.db.read() as session:
        newest = [
            session.scalar(select(func.max(model.id)))
            for model in (Judgment, Event, Adjudication, Invite)
        ]
        lost = session.scalar(select(func.count(Slot.loss)))
    return study.settings, *newest, lost
