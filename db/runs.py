"""Tables of how images, judge scores and retrievals were made here, and of searches' replies."""

from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from annotate_app.db.base import Base, Created, Details, Id


class Run(Base):
    """One row is a run: the settings under which a step fills one system or judge.

    A run that is resumed keeps its row.
    """

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("step", "name"),)

    id: Mapped[Id]
    step: Mapped[str]
    name: Mapped[str]
    settings: Mapped[Details]
    created_at: Mapped[Created]


class RunFailure(Base):
    """One row says why a run made no image or trajectory for a prompt.

    It is deleted when a later try succeeds.
    """

    __tablename__ = "run_failures"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    prompt_id: Mapped[int] = mapped_column(ForeignKey("prompts.id"), primary_key=True)
    sample: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str]


class Trajectory(Base):
    """One row is what a system's reasoner did with one prompt.

    The pictures and passages that it kept are among the references.
    """

    __tablename__ = "trajectories"

    system_id: Mapped[int] = mapped_column(ForeignKey("systems.id"), primary_key=True)
    prompt_id: Mapped[int] = mapped_column(ForeignKey("prompts.id"), primary_key=True)
    refined_prompt: Mapped[str]
    searched: Mapped[bool]
    messages: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    searches: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    reward: Mapped[float | None]  # these two are set by recalibration
    accepted: Mapped[bool | None]


class Recording(Base):
    """One row is the outcome of one search or download, under the hash of its request."""

    __tablename__ = "recordings"

    key: Mapped[str] = mapped_column(primary_key=True)
    request: Mapped[Details]
    reply: Mapped[Details]
    created_at: Mapped[Created]
