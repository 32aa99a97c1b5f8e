"""Who rates what, and what they answered."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from annotate_app.db.base import Base, Created, Details, Id
from annotate_app.db.benchmark import ANSWER_STATES, VALUE_WHEN_SCORED


class Rater(Base):
    __tablename__ = "raters"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    simulated: Mapped[bool] = mapped_column(default=False)
    languages: Mapped[list[str]] = mapped_column(JSON, default=list)  # empty: they read all
    tasks: Mapped[list[str]] = mapped_column(JSON, default=list)  # empty: they do all
    excluded: Mapped[bool] = mapped_column(default=False)
    admitted: Mapped[bool] = mapped_column(default=False)  # by the owner, without qualifying
    crowd_id: Mapped[int | None] = mapped_column(ForeignKey("crowds.id"))
    worker: Mapped[str | None] = mapped_column(unique=True)  # their id on the crowd's platform
    created_at: Mapped[Created]


class Invite(Base):
    """The hash of a link's token. One with no rater is the owner's."""

    __tablename__ = "invites"

    id: Mapped[Id]
    rater_id: Mapped[int | None] = mapped_column(ForeignKey("raters.id"), index=True)
    token_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class Plan(Base):
    __tablename__ = "plans"
    __table_args__ = (
        CheckConstraint("status IN ('active', 'closed', 'replaced')", name="status"),
        Index(
            "uq_plans_current_task",
            "task",
            unique=True,
            sqlite_where=text("status != 'replaced'"),
        ),
    )

    id: Mapped[Id]
    task: Mapped[str]
    status: Mapped[str] = mapped_column(default="active")
    settings: Mapped[Details]
    created_at: Mapped[Created]


class Event(Base):
    """An owner's decision or a change of plan. Append-only."""

    __tablename__ = "events"

    id: Mapped[Id]
    kind: Mapped[str]
    plan_id: Mapped[int | None] = mapped_column(ForeignKey("plans.id"))
    rater_id: Mapped[int | None] = mapped_column(ForeignKey("raters.id"))
    details: Mapped[Details]
    created_at: Mapped[Created]


class Slot(Base):
    """A sampled prompt, with the images and references frozen for it.

    Systems added to a running plan get their own `wave` of slots, with their comparators.
    """

    __tablename__ = "slots"
    __table_args__ = (UniqueConstraint("plan_id", "wave", "prompt_id"),)

    id: Mapped[Id]
    plan_id: Mapped[int] = mapped_column(ForeignKey("plans.id"))
    wave: Mapped[int]
    position: Mapped[int]
    prompt_id: Mapped[int] = mapped_column(ForeignKey("prompts.id"), index=True)
    language: Mapped[str]
    screens: Mapped[list[dict[str, Any]]] = mapped_column(JSON)  # the columns of each Item
    reference_ids: Mapped[list[int]] = mapped_column(JSON)
    size: Mapped[int]  # items in each block
    loss: Mapped[str | None]  # why it cannot be rated


class Block(Base):
    """One prompt for one rater, with the references and criteria that they were shown.

    Its `purpose` is `plan`, or else it tests the rater and has no slot.
    """

    __tablename__ = "blocks"
    __table_args__ = (
        UniqueConstraint("slot_id", "rater_id"),
        Index("ix_blocks_progress", "rater_id", "completed_at"),
        Index("ix_blocks_seen", "prompt_id", "rater_id"),
    )

    id: Mapped[Id]
    token: Mapped[str] = mapped_column(unique=True)
    task: Mapped[str]
    purpose: Mapped[str]
    slot_id: Mapped[int | None] = mapped_column(ForeignKey("slots.id"))
    rater_id: Mapped[int] = mapped_column(ForeignKey("raters.id"))
    prompt_id: Mapped[int] = mapped_column(ForeignKey("prompts.id"))
    reference_ids: Mapped[list[int]] = mapped_column(JSON)
    criterion_ids: Mapped[list[int]] = mapped_column(JSON)
    created_at: Mapped[Created]
    completed_at: Mapped[datetime | None]


class Place(Base):
    """One of a slot's K places. They are made with the plan, so a slot cannot be over-filled.

    `free_at` is when another rater may take the place: long ago while it is empty, the end of the
    lease while it is held, and never once its block is complete or its plan has ended.
    """

    __tablename__ = "places"
    __table_args__ = (
        UniqueConstraint("slot_id", "rater_id"),
        Index(
            "ix_places_open",
            "plan_id",
            "slot_id",
            "free_at",
            sqlite_where=text("free_at IS NOT NULL"),
        ),
        Index("ix_places_held", "rater_id", "free_at"),
    )

    id: Mapped[Id]
    plan_id: Mapped[int] = mapped_column(ForeignKey("plans.id"))
    slot_id: Mapped[int] = mapped_column(ForeignKey("slots.id"))
    rater_id: Mapped[int | None] = mapped_column(ForeignKey("raters.id"))
    block_id: Mapped[int | None] = mapped_column(ForeignKey("blocks.id"), index=True)
    free_at: Mapped[datetime | None]


class Item(Base):
    """One screen of a block. The rater's browser knows it only by its random token.

    Scoring names an image, side by side two, retrieval review an image and a reference, and
    checklist validation neither.
    """

    __tablename__ = "items"
    __table_args__ = (UniqueConstraint("block_id", "position"),)

    id: Mapped[Id]
    token: Mapped[str] = mapped_column(unique=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))
    position: Mapped[int]
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    other_image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    reference_id: Mapped[int | None] = mapped_column(ForeignKey("prompt_references.id"))
    same_ids: Mapped[list[int]] = mapped_column(JSON)  # images identical to the one shown


class Judgment(Base):
    """One revision of what a rater said on one screen. Triggers keep it append-only.

    Revisions of one rating share the rater, the image and the `sitting`, which names the block.
    An identical image of another system gets a copy, whose `same_as_id` is the image shown.
    In a block that tests the rater, `task` is the block's purpose.
    """

    __tablename__ = "judgments"
    __table_args__ = (
        UniqueConstraint("image_id", "rater_id", "sitting", "item_id", "revision"),
        Index("ix_judgments_flagged", "item_id", sqlite_where=text("flag != ''")),
    )

    id: Mapped[Id]
    uid: Mapped[str] = mapped_column(unique=True)
    task: Mapped[str]
    rater_id: Mapped[int] = mapped_column(ForeignKey("raters.id"), index=True)
    item_id: Mapped[int | None] = mapped_column(ForeignKey("items.id"), index=True)  # None: import
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    same_as_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"))
    sitting: Mapped[str]
    revision: Mapped[int]
    partial: Mapped[bool] = mapped_column(default=False)  # imported as part of no complete block
    comment: Mapped[str]
    flag: Mapped[str]
    seconds: Mapped[float | None]
    created_at: Mapped[Created]


class Answer(Base):
    """One row of a judgment. A row that was not scored has no answer. Append-only.

    Scoring answers a criterion. Other tasks ask a named `question`, of a criterion or of the item.
    """

    __tablename__ = "answers"
    __table_args__ = (
        UniqueConstraint("judgment_id", "criterion_id", "question"),
        CheckConstraint(f"{ANSWER_STATES} OR state = 'note'", name="state"),
        CheckConstraint(VALUE_WHEN_SCORED, name="value"),
    )

    id: Mapped[Id]
    judgment_id: Mapped[int] = mapped_column(ForeignKey("judgments.id"))
    criterion_id: Mapped[int | None] = mapped_column(ForeignKey("criteria.id"))
    question: Mapped[str] = mapped_column(default="")
    state: Mapped[str]
    value: Mapped[float | None]
    note: Mapped[str] = mapped_column(default="")
