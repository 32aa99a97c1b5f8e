"""Drop the tallies. They only summed up images and judgments, so nothing is lost."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("rater_tallies", "system_tallies"):
        op.drop_table(table)


def _counts(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer(), nullable=False) for name in names]


def downgrade() -> None:
    """Bring the tables back empty. The release that reads them fills them on `check --recount`."""
    op.create_table(
        "system_tallies",
        *_counts("system_id", "images", "judged", "rated", "newest_image"),
        sa.ForeignKeyConstraint(["system_id"], ["systems.id"], name="fk_system_tallies_system_id"),
        sa.PrimaryKeyConstraint("system_id", name="pk_system_tallies"),
    )
    op.create_table(
        "rater_tallies",
        *_counts("rater_id", "on_page", "imported", "newest_judgment"),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("first_seen", sa.DateTime(), nullable=True),
        sa.Column("last_seen", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["rater_id"], ["raters.id"], name="fk_rater_tallies_rater_id"),
        sa.PrimaryKeyConstraint("rater_id", name="pk_rater_tallies"),
    )
