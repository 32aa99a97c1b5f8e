"""A plan's frame: every prompt that it could have drawn, with the image drawn for each system.

The rated prompts are a random sample of the frame and of nothing else, so a gain is estimated over
the frame alone. Each wave has its own.
"""

from collections.abc import Iterable

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from annotate_app.db.models import FrameImage, Image, Plan, Prompt, System
from annotate_app.records import ImageKey


def image_ids(session: Session, plan: Plan, wave: int) -> set[int]:
    """Return the ids of the images in a wave's frame."""
    return set(session.scalars(select(FrameImage.image_id).filter_by(plan_id=plan.id, wave=wave)))


def image_keys(session: Session, plan: Plan, wave: int) -> frozenset[ImageKey]:
    """Return the images in a wave's frame by name, without prompts moved to the train split."""
    query = (
        select(Prompt.key, System.name, Image.sample)
        .select_from(FrameImage)
        .join(Image)
        .join(Prompt)
        .join(System)
        .where(FrameImage.plan_id == plan.id, FrameImage.wave == wave, Prompt.split == "audit")
    )
    return frozenset(ImageKey(*row) for row in session.execute(query))


def prompts_moved_to_train(session: Session, plan: Plan, wave: int) -> int:
    """Count the prompts of an audit's frame that have since been moved to the train split."""
    query = (
        select(func.count(Prompt.id.distinct())).select_from(FrameImage).join(Image).join(Prompt)
    )
    in_frame = query.where(FrameImage.plan_id == plan.id, FrameImage.wave == wave)
    return session.scalar(in_frame.where(Prompt.split == "train")) or 0


def add(session: Session, plan: Plan, wave: int, images: Iterable[int]) -> None:
    """Add images, by their ids, to a wave's frame."""
    rows = [{"plan_id": plan.id, "wave": wave, "image_id": id_} for id_ in sorted(images)]
    if rows:
        session.connection().execute(insert(FrameImage), rows)
