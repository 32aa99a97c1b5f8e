"""What the owner sets and decides."""

from sqlalchemy import JSON, CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotate_app.db.base import Base, Created, Id
from annotate_app.db.benchmark import ANSWER_STATES, VALUE_WHEN_SCORED


class Crowd(Base):
    """An open link. Each worker who comes through it becomes a rater."""

    __tablename__ = "crowds"

    id: Mapped[Id]
    token_hash: Mapped[str] = mapped_column(unique=True)
    places: Mapped[int]
    quota: Mapped[int | None]  # blocks per worker
    consent: Mapped[str]
    code: Mapped[str]
    languages: Mapped[list[str]] = mapped_column(JSON)
    closed: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]


class GoldAnswer(Base):
    __tablename__ = "gold_answers"
    __table_args__ = (
        CheckConstraint("use IN ('practice', 'qualification', 'gold')", name="use"),
        CheckConstraint(ANSWER_STATES, name="state"),
        CheckConstraint(VALUE_WHEN_SCORED, name="value"),
    )

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    criterion_id: Mapped[int] = mapped_column(ForeignKey("criteria.id"), primary_key=True)
    use: Mapped[str]
    state: Mapped[str]
    value: Mapped[float | None]
    feedback: Mapped[str]


class Adjudication(Base):
    """A ruling on a disputed row or, with no criterion, on a flag. Append-only."""

    __tablename__ = "adjudications"

    id: Mapped[Id]
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    criterion_id: Mapped[int | None] = mapped_column(ForeignKey("criteria.id"))
    ruling: Mapped[str]
    note: Mapped[str]
    created_at: Mapped[Created]
