"""The base class and the column types that all tables share."""

from datetime import UTC, datetime
from typing import Annotated, Any

from sqlalchemy import JSON, Double, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, mapped_column


def utcnow() -> datetime:
    """Return the present time in UTC without a zone, which is how every time is stored."""
    return datetime.now(UTC).replace(tzinfo=None)


Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=utcnow)]
Details = Annotated[dict[str, Any], mapped_column(JSON, default=dict)]


class Base(DeclarativeBase):
    """The base class of every table.

    No foreign key cascades: deleting a row that another depends on is an error.

    Partial indexes give their condition for SQLite alone, since naming PostgreSQL here would load
    its dialect for every command. Migrations give it for both.
    """

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {str: Text, float: Double}  # noqa: RUF012
