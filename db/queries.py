"""Conditions that several queries must agree on."""

from sqlalchemy import ColumnElement, exists, literal_column
from sqlalchemy.orm import Mapped, aliased

from annotate_app.db.models import Invite, Judgment


def has_link(rater_id: int | Mapped[int]) -> ColumnElement[bool]:
    """One that is not revoked."""
    return exists().where(Invite.rater_id == rater_id, Invite.revoked_at.is_(None))


def is_flagged() -> ColumnElement[bool]:
    """Written out as in the partial index, which a bound parameter would not match."""
    return Judgment.flag != literal_column("''")


def is_latest() -> ColumnElement[bool]:
    """No later revision of this judgment exists."""
    later = aliased(Judgment)
    return ~exists().where(
        later.image_id == Judgment.image_id,
        later.rater_id == Judgment.rater_id,
        later.sitting == Judgment.sitting,
        later.item_id.is_not_distinct_from(Judgment.item_id),
        later.revision > Judgment.revision,
    )


def is_latest_of_item() -> ColumnElement[bool]:
    """The same for a judgment made on the page, which may have no image."""
    later = aliased(Judgment)
    return ~exists().where(later.item_id == Judgment.item_id, later.revision > Judgment.revision)
