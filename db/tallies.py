"""Counts kept beside the tables that they sum up, so that `status` need not read those through."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotate_app.db.base import Base


class SystemTally(Base):
    """Of a system's images: those with a file, with a judge's score, and with a rater's."""

    __tablename__ = "system_tallies"

    system_id: Mapped[int] = mapped_column(ForeignKey("systems.id"), primary_key=True)
    images: Mapped[int]
    judged: Mapped[int]
    rated: Mapped[int]
    newest_image: Mapped[int]  # the id up to which `images` counts


class RaterTally(Base):
    """Of a rater's judgments. The time and dates are of their work on the page."""

    __tablename__ = "rater_tallies"

    rater_id: Mapped[int] = mapped_column(ForeignKey("raters.id"), primary_key=True)
    on_page: Mapped[int]
    imported: Mapped[int]
    seconds: Mapped[float]
    first_seen: Mapped[datetime | None]
    last_seen: Mapped[datetime | None]
    newest_judgment: Mapped[int]  # the id up to which this row and `SystemTally.rated` count
