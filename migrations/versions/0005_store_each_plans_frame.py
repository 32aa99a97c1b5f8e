"""Store the frame of each plan, and work it out for the plans that exist.

A frame is every prompt that a plan could have drawn, with the image drawn for each system. Looks
that an exclusion undid are found too, since a look now stays reached.
"""

import hashlib
from collections import defaultdict
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_PLANS = sa.table("plans", sa.column("id"), sa.column("settings", sa.JSON))
_SLOTS = sa.table(
    "slots",
    sa.column("id"),
    sa.column("plan_id"),
    sa.column("wave"),
    sa.column("position"),
    sa.column("loss"),
    sa.column("prompt_id"),
    sa.column("screens", sa.JSON),
)
_PLACES = sa.table("places", sa.column("plan_id"), sa.column("slot_id"), sa.column("block_id"))
_BLOCKS = sa.table("blocks", sa.column("id"), sa.column("completed_at", sa.DateTime))
_EVENTS = sa.table(
    "events",
    sa.column("kind", sa.Text),
    sa.column("plan_id", sa.Integer),
    sa.column("details", sa.JSON),
    sa.column("created_at", sa.DateTime),
)
_IMAGES = sa.text(
    """SELECT images.id, prompts.id AS prompt_id, prompts.key, systems.name AS system, images.sample
    FROM images
    JOIN prompts ON prompts.id = images.prompt_id
    JOIN systems ON systems.id = images.system_id
    WHERE images.file_sha256 IS NOT NULL AND images.id <= :newest AND prompts.split = :split"""
)


def _lottery(seed: int, *names: str) -> bytes:
    """Return the sort key by which plans were drawn when this revision was written."""
    return hashlib.blake2b("\x00".join((str(seed), *names)).encode(), digest_size=16).digest()


def _images_in_slots(plan_id: int, wave: int) -> dict[int, set[int]]:
    """Return the images that a wave shows, by prompt."""
    slots = sa.select(_SLOTS.c.prompt_id, _SLOTS.c.screens).filter_by(plan_id=plan_id, wave=wave)
    shown: dict[int, set[int]] = defaultdict(set)
    for prompt_id, screens in op.get_bind().execute(slots):
        for screen in screens:
            shown[prompt_id].update([screen["image_id"], screen["other_image_id"]])
            shown[prompt_id].update(screen["same_ids"])
    return {prompt_id: images - {None} for prompt_id, images in shown.items()}


def _drawable(design: dict[str, Any], wave: dict[str, Any]) -> dict[int, set[int]]:
    """Draw a wave's images again, from those imported by then. Prompts come in the plan's order."""
    seed = design["seed"]
    existing = {"newest": wave.get("newest_image", 0), "split": design["split"]}
    images = sorted(
        op.get_bind().execute(_IMAGES, existing),
        key=lambda row: (_lottery(seed, row.key), _lottery(seed, row.key, row.system, row.sample)),
    )
    drawn: dict[int, dict[str, int]] = defaultdict(dict)
    for image in images:
        if image.system in wave["systems"]:
            drawn[image.prompt_id].setdefault(image.system, image.id)

    groups = [set(systems) for systems in wave["contrasts"] + wave.get("boundaries", [])]
    in_no_group = set(wave["systems"]).difference(*groups)
    return {
        prompt_id: set(by_system.values())
        for prompt_id, by_system in drawn.items()
        if any(group <= by_system.keys() for group in groups) or in_no_group & by_system.keys()
    }


def _frame(plan_id: int, index: int, design: dict[str, Any]) -> set[int]:
    """Return the images of one wave's frame.

    An image row can be older than its file, and no date tells when the file came. If drawing again
    does not give the plan's own sample, files came later. The frame is then the sample alone, which
    costs precision and cannot bias a gain.
    """
    shown = _images_in_slots(plan_id, index)
    drawable = _drawable(design, design["waves"][index])
    sample_drawn_again = dict(list(drawable.items())[: len(shown)])
    frame = drawable if sample_drawn_again == shown else shown
    return set().union(*frame.values())


def _finished_before_exclusions(plan_id: int) -> list[dict[int, list[datetime]]]:
    """Return, for the moment before each exclusion, when each slot's blocks had been finished."""
    bind = op.get_bind()
    exclusions = sa.select(_EVENTS.c.created_at, _EVENTS.c.details).filter_by(kind="excluded")
    freed = [(time, details["freed"]) for time, details in bind.execute(exclusions)]
    if not freed:
        return []
    finished = sa.select(_BLOCKS).where(_BLOCKS.c.completed_at.is_not(None))
    finished_at = {block.id: block.completed_at for block in bind.execute(finished)}
    places = sa.select(_PLACES.c.slot_id, _PLACES.c.block_id).filter_by(plan_id=plan_id)
    placed_now = {(slot, block) for slot, block in bind.execute(places)}
    moments = []
    for moment, _ in freed:
        placed = set(placed_now)
        for time, blocks in freed:
            if time >= moment:
                placed.update((slot, block) for slot, block in blocks)
        by_slot: dict[int, list[datetime]] = defaultdict(list)
        for slot, block in placed:
            if block in finished_at and finished_at[block] <= moment:
                by_slot[slot].append(finished_at[block])
        moments.append(by_slot)
    return moments


def _keep_undone_looks(plan_id: int, design: dict[str, Any]) -> None:
    """Record each look that had been reached when a rater was excluded."""
    bind = op.get_bind()
    for finished in _finished_before_exclusions(plan_id):
        for index, wave in enumerate(design["waves"]):
            of_wave = sa.select(_SLOTS.c.id, _SLOTS.c.loss).filter_by(plan_id=plan_id, wave=index)
            slots = bind.execute(of_wave.order_by(_SLOTS.c.position)).all()
            for number, look in enumerate(wave["looks"], 1):
                times = [finished[slot] for slot, loss in slots[: look["prompts"]] if not loss]
                reached = times and all(len(blocks) >= design["raters"] for blocks in times)
                if reached and number > wave.get("looks_taken", 0):
                    wave["looks_taken"] = number
                    event = {
                        "kind": "look_reached",
                        "plan_id": plan_id,
                        "details": {"wave": index, "look": number},
                        "created_at": max(max(blocks) for blocks in times),
                    }
                    bind.execute(sa.insert(_EVENTS).values(event))
                    bind.execute(sa.update(_PLANS).filter_by(id=plan_id).values(settings=design))


def upgrade() -> None:
    table = op.create_table(
        "frame_images",
        sa.Column("plan_id", sa.Integer(), nullable=False),
        sa.Column("wave", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"], name="fk_frame_images_plan_id"),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_frame_images_image_id"),
        sa.PrimaryKeyConstraint("plan_id", "wave", "image_id", name="pk_frame_images"),
    )
    for plan_id, design in op.get_bind().execute(sa.select(_PLANS.c.id, _PLANS.c.settings)).all():
        _keep_undone_looks(plan_id, design)
        for wave in range(len(design["waves"])):
            images = sorted(_frame(plan_id, wave, design))
            op.bulk_insert(
                table, [{"plan_id": plan_id, "wave": wave, "image_id": id_} for id_ in images]
            )


def downgrade() -> None:
    op.drop_table("frame_images")
