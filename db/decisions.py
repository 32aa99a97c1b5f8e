"""Tables of what the owner sets and decides: crowds, gold answers and rulings."""

from sqlalchemy import JSON, CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotate_app.db.base import Base, Created, Id
from annotate_app.db.benchmark import ANSWER_STATES, VALUE_WHEN_SCORED


class Crowd(Base):
    """One row is a crowd's open link. Each worker who comes through it becomes a rater."""

    __tablename__ = "crowds"

    id: Mapped[Id]
    token_hash: Mapped[str] = mapped_column(unique=True)
    places: Mapped[int]  # how many workers may join; these are not a slot's places
    quota: Mapped[int | None]  # blocks per worker
    consent: Mapped[str]
    code: Mapped[str]  # the completion code, shown to a worker who has finished
    languages: Mapped[list[str]] = mapped_column(JSON)
    closed: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]


class GoldAnswer(Base):
    """One row is the owner's answer for one image on one criterion, to train or test raters."""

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
    """One row is the owner's ruling on an image's disputed criterion or, with none, on its flag.

    The table is append-only, and the newest ruling on a case is the one that stands.
    """

    __tablename__ = "adjudications"

    id: Mapped[Id]
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    criterion_id: Mapped[int | None] = mapped_column(ForeignKey("criteria.id"))
    ruling: Mapped[str]
    note: Mapped[str]
    created_at: Mapped[Created]
