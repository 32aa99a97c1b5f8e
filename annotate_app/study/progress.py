"""How far a plan has come."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.study.design import PlannedLook, Wave
from db.models import Block, Item, Judgment, Place, Plan, Prompt, Slot, utcnow
from db.queries import is_latest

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
    places: int = 0
    leased: int = 0
    finished_blocks: list[int] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return len(self.finished_blocks) == self.places

    @property
    def settled(self) -> bool:
        return self.complete or self.loss is not None

    @property
    def items_left(self) -> int:
        return 0 if self.settled else self.size * (self.places - len(self.finished_blocks))


def slot_progress(session: Session, plan: Plan) -> dict[int, list[SlotProgress]]:
    """Each wave's prompts, in the plan's order."""
    query = (
        select(Slot.wave, Prompt.key, Slot.size, Slot.loss)
        .add_columns(Place.block_id, Place.free_at, Block.completed_at)
        .select_from(Place)
        .join(Slot, Place.slot_id == Slot.id)
        .join(Prompt)
        .outerjoin(Block, Place.block_id == Block.id)
        .where(Place.plan_id == plan.id)
        .order_by(Slot.wave, Slot.position)
    )
    now = utcnow()
    waves: dict[int, dict[str, SlotProgress]] = defaultdict(dict)
    for wave, prompt, size, loss, block_id, free_at, completed_at in session.execute(query):
        slot = waves[wave].setdefault(prompt, SlotProgress(prompt, size, loss))
        slot.places += 1
        if completed_at:
            slot.finished_blocks.append(block_id)
        elif block_id and free_at and free_at > now:
            slot.leased += 1
    return {wave: list(slots.values()) for wave, slots in waves.items()}


def looks_reached(wave: Wave, slots: list[SlotProgress]) -> list[PlannedLook]:
    """A look is reached when every prompt of its prefix is complete or lost."""
    prefix = next((index for index, slot in enumerate(slots) if not slot.settled), len(slots))
    return [look for look in wave.looks if look.prompts <= prefix]


def losses(session: Session, plan: Plan) -> dict[str, str]:
    """Prompts with an image that could not be rated, and why."""
    flagged = (
        select(Prompt.key, Judgment.flag)
        .select_from(Judgment)
        .join(Item, Judgment.item_id == Item.id)
        .join(Place, Place.block_id == Item.block_id)
        .join(Slot, Place.slot_id == Slot.id)
        .join(Prompt)
        .where(Place.plan_id == plan.id, Judgment.flag != "", is_latest())
    )
    found = {key: f"an image was flagged as {flag}" for key, flag in session.execute(flagged)}
    lost = select(Prompt.key, Slot.loss).join(Slot).where(Slot.plan_id == plan.id)
    found |= {key: str(why) for key, why in session.execute(lost.where(Slot.loss.is_not(None)))}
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
