"""How far a plan has come."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.study.design import PlannedLook, Wave
from db.models import Block, Invite, Item, Judgment, Place, Plan, Prompt, Rater, Slot, utcnow
from db.queries import is_latest_of_item

SECONDS_TO_LOOK, SECONDS_PER_ROW = 5, 2.5  # assumed until enough ratings are timed
_ENOUGH_TIMED = 20


def sitting_of(study_uid: str, block_id: int) -> str:
    """A block's name in judgments and exports, unique across studies."""
    return f"{study_uid}-{block_id}"


@dataclass
class SlotProgress:
    prompt: str
    size: int
    loss: str | None
    id: int
    language: str
    raters: set[int | None] = field(default_factory=set)  # who have finished it
    places: int = 0
    leased: int = 0
    finished_blocks: list[int] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return len(self.finished_blocks) >= self.places

    @property
    def settled(self) -> bool:
        return self.complete or self.loss is not None

    @property
    def items_left(self) -> int:
        return 0 if self.settled else self.size * (self.places - len(self.finished_blocks))


def _mark_unread(session: Session, task: str, slots: list[SlotProgress]) -> None:
    """A prompt is lost while raters are free to take it but none of them reads its language."""
    has_link = exists().where(Invite.rater_id == Rater.id, Invite.revoked_at.is_(None))
    active = session.scalars(select(Rater).where(has_link, ~Rater.excluded))
    reads = {rater.id: rater.languages for rater in active if task in (rater.tasks or [task])}
    for slot in slots if any(reads.values()) else ():
        free = [own for rater_id, own in reads.items() if rater_id not in slot.raters]
        unread = free and all(own and slot.language not in own for own in free)
        if unread and not slot.settled and not slot.leased:
            slot.loss = f"no rater is left who reads its language, {slot.language}"


def slot_progress(session: Session, plan: Plan) -> dict[int, list[SlotProgress]]:
    """Each wave's prompts, in the plan's order."""
    query = (
        select(Slot.wave, Prompt.key, Slot.size, Slot.loss, Slot.id, Slot.language)
        .add_columns(Place.rater_id, Place.block_id, Place.free_at, Block.completed_at)
        .select_from(Place)
        .join(Slot, Place.slot_id == Slot.id)
        .join(Prompt)
        .outerjoin(Block, Place.block_id == Block.id)
        .where(Place.plan_id == plan.id)
        .order_by(Slot.wave, Slot.position)
    )
    now = utcnow()
    waves: dict[int, dict[str, SlotProgress]] = defaultdict(dict)
    for wave, prompt, *about, rater_id, block_id, free_at, completed_at in session.execute(query):
        if (slot := waves[wave].get(prompt)) is None:
            slot = waves[wave][prompt] = SlotProgress(prompt, *about)
        slot.places += 1
        if completed_at:
            slot.finished_blocks.append(block_id)
            slot.raters.add(rater_id)
        elif block_id and free_at and free_at > now:
            slot.leased += 1
    _mark_unread(session, plan.task, [slot for slots in waves.values() for slot in slots.values()])
    return {wave: list(slots.values()) for wave, slots in waves.items()}


def looks_reached(wave: Wave, slots: list[SlotProgress]) -> list[PlannedLook]:
    """A look is reached when every prompt of its prefix is complete or lost."""
    prefix = next((index for index, slot in enumerate(slots) if not slot.settled), len(slots))
    return [look for look in wave.looks if look.prompts <= prefix]


def losses(session: Session, plan: Plan, waves: dict[int, list[SlotProgress]]) -> dict[str, str]:
    """Prompts with an image that could not be rated, and why."""
    # Found first, in one pass, since reaching each judgment from the plan takes ten times as long.
    flags = select(Judgment.item_id, Judgment.flag).where(Judgment.flag != "", is_latest_of_item())
    few = flags.cte().prefix_with("MATERIALIZED")
    flagged = (
        select(Prompt.key, few.c.flag)
        .select_from(few)
        .join(Item, few.c.item_id == Item.id)
        .join(Place, Place.block_id == Item.block_id)
        .join(Slot, Place.slot_id == Slot.id)
        .join(Prompt)
        .where(Place.plan_id == plan.id)
    )
    found = {key: f"an image was flagged as {flag}" for key, flag in session.execute(flagged)}
    found |= {slot.prompt: slot.loss for wave in waves.values() for slot in wave if slot.loss}
    return dict(sorted(found.items()))


def measured_pace(session: Session, task: str = "score") -> float | None:
    """Median seconds per screen over the latest ratings, once there are enough."""
    timed = select(Judgment.seconds).where(
        Judgment.task == task,
        Judgment.item_id.is_not(None),
        Judgment.same_as_id.is_(None),
        Judgment.revision == 1,
        Judgment.seconds > 0,
    )
    seconds = [s for s in session.scalars(timed.order_by(Judgment.id.desc()).limit(500)) if s]
    return median(seconds) if len(seconds) >= _ENOUGH_TIMED else None
