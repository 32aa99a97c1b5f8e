"""How far a plan has come."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Item, Judgment, Place, Plan, Prompt, Rater, Slot, utcnow
from annotate_app.db.queries import has_link, is_flagged, is_latest_of_item
from annotate_app.study.plan_settings import PlannedLook, Wave

SECONDS_TO_LOOK, SECONDS_PER_ROW = 5, 2.5  # assumed until enough ratings are timed
_ENOUGH_TIMED, _LATEST_BLOCKS = 20, 100


def sitting_of(study_uid: str, block_id: int) -> str:
    """A block's name in judgments and exports, unique across studies."""
    return f"{study_uid}-{block_id}"


@dataclass(slots=True)
class SlotProgress:
    id: int
    size: int
    loss: str | None
    language: str
    places: int
    finished: int
    leased: int

    @property
    def complete(self) -> bool:
        return self.finished >= self.places

    @property
    def settled(self) -> bool:
        return self.complete or self.loss is not None

    @property
    def items_left(self) -> int:
        return 0 if self.settled else self.size * (self.places - self.finished)


def finished_blocks(session: Session, plan: Plan) -> dict[int, dict[int, int]]:
    """By slot, the finished blocks that fill its places, each with its rater."""
    query = select(Place.slot_id, Block.id, Block.rater_id).join(Block, Place.block_id == Block.id)
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for slot_id, block_id, rater_id in session.execute(
        query.where(Place.plan_id == plan.id, Block.completed_at.is_not(None))
    ):
        found[slot_id][block_id] = rater_id
    return found


def _mark_unread(session: Session, plan: Plan, slots: list[SlotProgress]) -> None:
    """A prompt is lost while raters are free to take it but none of them reads its language."""
    active = select(Rater.id, Rater.tasks, Rater.languages)
    active = active.where(has_link(Rater.id), ~Rater.excluded)
    reads = {
        rater_id: languages
        for rater_id, tasks, languages in session.execute(active)
        if not tasks or plan.task in tasks
    }
    if not any(reads.values()):
        return
    readers = {
        language: {rater_id for rater_id, own in reads.items() if not own or language in own}
        for language in {slot.language for slot in slots}
    }
    waiting = (slot for slot in slots if not slot.settled and not slot.leased)
    doubtful = [slot for slot in waiting if len(readers[slot.language]) <= slot.finished]
    finished = finished_blocks(session, plan) if any(slot.finished for slot in doubtful) else {}
    for slot in doubtful:
        done = set(finished.get(slot.id, {}).values())
        if readers[slot.language] <= done and not reads.keys() <= done:
            slot.loss = f"no rater is left who reads its language, {slot.language}"


def slot_progress(session: Session, plan: Plan) -> dict[int, list[SlotProgress]]:
    """Each wave's prompts, in the plan's order."""
    is_leased = Block.completed_at.is_(None) & (Place.free_at > utcnow())
    places = (
        select(
            Place.slot_id,
            func.count().label("places"),
            func.count(Block.completed_at).label("finished"),
            func.count(Place.block_id).filter(is_leased).label("leased"),
        )
        .outerjoin(Block, Place.block_id == Block.id)
        .where(Place.plan_id == plan.id)
        .group_by(Place.slot_id)
        .subquery()
    )
    query = (
        select(Slot.wave, Slot.id, Slot.size, Slot.loss, Slot.language)
        .add_columns(places.c.places, places.c.finished, places.c.leased)
        .join(places, places.c.slot_id == Slot.id)
        .order_by(Slot.wave, Slot.position)
    )
    waves: dict[int, list[SlotProgress]] = defaultdict(list)
    for wave, *about in session.execute(query).all():
        waves[wave].append(SlotProgress(*about))
    _mark_unread(session, plan, [slot for slots in waves.values() for slot in slots])
    return dict(waves)


def looks_reached(wave: Wave, slots: list[SlotProgress]) -> list[PlannedLook]:
    """A look is reached when every prompt of its prefix is complete or lost."""
    prefix = next((index for index, slot in enumerate(slots) if not slot.settled), len(slots))
    return [look for look in wave.looks if look.prompts <= prefix]


def losses(session: Session, plan: Plan, waves: dict[int, list[SlotProgress]]) -> dict[str, str]:
    """Prompts with an image that could not be rated, and why."""
    # Found first, in one pass, since reaching each judgment from the plan takes ten times as long.
    flags = select(Judgment.item_id, Judgment.flag).where(is_flagged(), is_latest_of_item())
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
    if lost := {slot.id: slot.loss for wave in waves.values() for slot in wave if slot.loss}:
        named = select(Slot.id, Prompt.key).join(Prompt).where(Slot.plan_id == plan.id)
        keys = dict(session.execute(named).all())
        found |= {keys[slot_id]: why for slot_id, why in lost.items()}
    return dict(sorted(found.items()))


def measured_pace(session: Session, task: str = "score") -> float | None:
    """Median seconds per screen over the latest finished blocks, once enough are timed."""
    # Found through the blocks, or a task with few ratings would search all the others' for more.
    blocks = select(Block.id).filter_by(task=task, purpose="plan").order_by(Block.id.desc())
    latest = session.scalars(blocks.where(Block.completed_at.is_not(None)).limit(_LATEST_BLOCKS))
    timed = select(Judgment.seconds).where(
        Judgment.item_id.in_(select(Item.id).where(Item.block_id.in_(latest.all()))),
        Judgment.same_as_id.is_(None),
        Judgment.revision == 1,
        Judgment.seconds > 0,
    )
    seconds = [s for s in session.scalars(timed) if s]
    return median(seconds) if len(seconds) >= _ENOUGH_TIMED else None
