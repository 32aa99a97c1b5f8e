"""Keep tallies of images and judgments, and find flagged judgments by an index.

The tallies start empty. They are counted afresh after every migration, in its transaction.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "system_tallies",
        sa.Column("system_id", sa.Integer(), nullable=False),
        sa.Column("images", sa.Integer(), nullable=False),
        sa.Column("judged", sa.Integer(), nullable=False),
        sa.Column("rated", sa.Integer(), nullable=False),
        sa.Column("newest_image", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["system_id"], ["systems.id"], name="fk_system_tallies_system_id"),
        sa.PrimaryKeyConstraint("system_id", name="pk_system_tallies"),
    )
    op.create_table(
        "rater_tallies",
        sa.Column("rater_id", sa.Integer(), nullable=False),
        sa.Column("on_page", sa.Integer(), nullable=False),
        sa.Column("imported", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("first_seen", sa.DateTime(), nullable=True),
        sa.Column("last_seen", sa.DateTime(), nullable=True),
        sa.Column("newest_judgment", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["rater_id"], ["raters.id"], name="fk_rater_tallies_rater_id"),
        sa.PrimaryKeyConstraint("rater_id", name="pk_rater_tallies"),
    )
    flagged = sa.text("flag != ''")
    op.create_index(
        "ix_judgments_flagged",
        "judgments",
        ["item_id"],
        sqlite_where=flagged,
        postgresql_where=flagged,
    )


def downgrade() -> None:
    op.drop_index("ix_judgments_flagged", "judgments")
    for table in ("rater_tallies", "system_tallies"):
        op.drop_table(table)
