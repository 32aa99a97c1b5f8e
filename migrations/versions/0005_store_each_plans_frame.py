"""Store the frame of each plan, and work it out for the plans that exist.

A frame is every prompt that a plan could have drawn, with the image drawn for each system.
"""

import hashlib
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_PLANS = sa.table("plans", sa.column("id"), sa.column("settings", sa.JSON))
_SLOTS = sa.table(
    "slots",
    sa.column("plan_id"),
    sa.column("wave"),
    sa.column("prompt_id"),
    sa.column("screens", sa.JSON),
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
        for wave in range(len(design["waves"])):
            images = sorted(_frame(plan_id, wave, design))
            op.bulk_insert(
                table, [{"plan_id": plan_id, "wave": wave, "image_id": id_} for id_ in images]
            )


def downgrade() -> None:
    op.drop_table("frame_images")
